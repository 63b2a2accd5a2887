"""Says which known motif a variant, or an important stretch of bases, belongs to.

Of a thousand motifs, some match anywhere. The model's own responses choose among them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from epiframe.apply.mutagenesis import Mutagenesis
from epiframe.apply.probing import scaled, with_planted
from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences, bounds_of
from epiframe.core.texts import repeated
from epiframe.model.model import Model
from epiframe.motifs.library import Library
from epiframe.motifs.scanning import Scanner, bits_of

_LEAST_CORRELATION, _LEAST_SHARE, _ABOVE_USUAL, _MOST_SITES = 0.7, 0.3, 3.0, 8
_LEAST_BITS = 1.0  # low, or a weak site would go to a motif that matches a piece of it by chance
_VARIANT_BITS, _LEAST_CHANGE = 6.0, 1.5  # the second is about three times the affinity
_BACKGROUNDS, _FEW = 16, 200


class Site(NamedTuple):
    part: int
    start: int  # from 0
    end: int
    name: str


def named_sites(found: Mutagenesis, library: Library) -> list[Site]:
    """In the first row: sites whose matrix foretells the effects of the changes within them."""
    sites = []
    for part, gains in enumerate(found.gains()):
        dna, sizes = found.rows.part(part)[:1], abs(gains).sum(axis=1)
        hits, sums = library.scanner.sites(dna, _LEAST_BITS), np.r_[0, sizes.cumsum()]
        lengths = library.lengths[hits.motifs]
        means = (sums[hits.starts + lengths] - sums[hits.starts]) / lengths
        hits, fits = hits.subset(means > _ABOVE_USUAL * np.median(sizes)), []
        for motif, start, reverse in zip(hits.motifs, hits.starts, hits.reverse, strict=True):
            bits = bits_of(library.matrices[motif])[:: 1 - 2 * reverse, :: 1 - 2 * reverse]
            span = slice(start, start + len(bits))
            foretold = bits - bits[np.arange(len(bits)), dna.codes[span], None]
            explained = abs(np.vdot(foretold, gains[span])) / np.linalg.norm(foretold)
            if explained > _LEAST_CORRELATION * np.linalg.norm(gains[span]):
                fits.append((explained, Site(part, start, span.stop, library.names[motif])))
        chosen: list[Site] = []
        fits.sort(reverse=True)
        for explained, site in fits:
            is_apart = all(site.end <= other.start or other.end <= site.start for other in chosen)
            chosen += [site] * bool(is_apart and explained > _LEAST_SHARE * fits[0][0])
        sites += chosen[:_MOST_SITES]
    return sites


@dataclass(eq=False)
class VariantNamer:
    model: Model
    library: Callable[[], Library]  # opened only once a variant needs it
    background: Examples
    part: int  # that the variants lie in
    least: np.ndarray  # for each output, the effect that a motif needs; any word has a little
    _responses: dict[int, np.ndarray] = field(default_factory=dict)

    def names(
        self, refs: Sequences, alts: Sequences, margins: np.ndarray, effects: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For windows that differ between their margins: the motif, and `made` or `broken`.

        The model must respond to the motif in the way, and by enough, to explain the effect.
        """
        library = self.library()
        # For many variants it is quicker to plant every motif first, and to scan for few.
        sought, scanner = (
            self._responsive if len(refs) > _FEW else (np.arange(len(library)), library.scanner)
        )
        before, after = (scanner.best(each, margins) for each in (refs, alts))
        bits, change = np.maximum(before, after), after - before
        rows, motifs = np.nonzero((bits >= _VARIANT_BITS) & (abs(change) >= _LEAST_CHANGE))
        names, kinds = repeated("", len(refs)), repeated("", len(refs))
        if len(rows):
            outputs = (abs(effects) / self.least.clip(1e-9)).argmax(axis=1)[rows]  # units differ
            made = change[rows, motifs] > 0
            responses = self._responses_to(sought[motifs])[np.arange(len(rows)), outputs]
            ratios = np.where(made, responses, -responses) / effects[rows, outputs]
            fit = ratios * bits[rows, motifs] / scanner.highest[motifs]
            order = np.argsort(fit, kind="stable")
            order = order[ratios[order] > 0.5]  # of a row's, the last and best stays
            names[rows[order]] = np.array(library.names, object)[sought[motifs[order]]]
            kinds[rows[order]] = np.array(["broken", "made"], object)[1 * made[order]]
        return names, kinds

    @cached_property
    def _responsive(self) -> tuple[np.ndarray, Scanner]:
        matrices = self.library().matrices
        sought = np.flatnonzero(self._responses_to(np.arange(len(matrices))).any(axis=1))
        sought = np.union1d(sought, [0])  # a scanner needs one
        return sought, Scanner([matrices[motif] for motif in sought])

    def _responses_to(self, motifs: np.ndarray) -> np.ndarray:
        """Motifs x outputs: the mean effect of planting the consensus; 0 if that may be chance."""
        distinct, inverse = np.unique(motifs, return_inverse=True)
        if new := [motif for motif in distinct.tolist() if motif not in self._responses]:
            some = self.background[np.arange(_BACKGROUNDS) * len(self.background) // _BACKGROUNDS]
            model, width = self.model, some.lengths()[0, self.part]
            best = [self.library().matrices[motif].argmax(axis=1)[:width] for motif in new]
            words = Sequences(np.concatenate(best).astype(np.uint8), bounds_of([*map(len, best)]))
            which, rows = np.divmod(np.arange(len(new) * _BACKGROUNDS), _BACKGROUNDS)
            words = words.windows(words.bounds[which], words.lengths[which], reverse=rows % 2)
            starts = (width - words.lengths) // 2
            planted = with_planted(some[rows], self.part, starts, words)
            before, after = (scaled(model, model.score_rows(each)) for each in (some, planted))
            gains = after.reshape(len(new), _BACKGROUNDS, -1) - before
            means, errors = gains.mean(axis=1), gains.std(axis=1, ddof=1) / _BACKGROUNDS**0.5
            means *= abs(means) > np.maximum(3 * errors, self.least)
            self._responses.update(zip(new, means, strict=True))
        return np.array([self._responses[motif] for motif in distinct.tolist()])[inverse]
