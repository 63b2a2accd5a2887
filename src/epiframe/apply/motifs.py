"""The motifs that drive a model's score: found, tested by planting them, and named."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from epiframe import threads
from epiframe.apply.effects import as_frame
from epiframe.apply.mutagenesis import located
from epiframe.apply.probing import (
    MOST_BASES,
    importances,
    scaled,
    shown_columns,
    with_own_dna,
    with_planted,
)
from epiframe.core.alphabet import BASES
from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences
from epiframe.data.negatives.shuffles import shuffled
from epiframe.errors import EpiframeError
from epiframe.model.model import Model, mostly_unknown
from epiframe.motifs.discovery import discover
from epiframe.motifs.library import Library
from epiframe.motifs.matching import Match, likeness, matches
from epiframe.motifs.scanning import SITE_BITS, Scanner, Sites
from epiframe.tables import TableColumns

if TYPE_CHECKING:
    import pandas as pd

SECONDS = 10.0
_BEATS_CHANCE = 2.58  # standard errors: one model in 200 that learned nothing passes
_BEATS_JUMBLED = 4.0  # likewise, and high, as there are many patterns
_STANDS_OUT = 1.5  # standard deviations of what jumbled letters do; asked of minor patterns
_MINOR, _NEGLIGIBLE = 0.25, 0.02  # shares of another pattern's weight
_ALIKE, _SHARED_SITES = 0.7, 0.6  # from which a pattern repeats another
_FEWEST_PLANTED, _MOST_PLANTED = 24, 200
_AMBIGUOUS = {"AG": "R", "CT": "Y", "CG": "S", "AT": "W", "GT": "K", "AC": "M"}


@dataclass(frozen=True, eq=False)
class Motif:
    matrix: np.ndarray  # positions x the shares of A, C, G and T
    matches: list[Match]  # the best first
    effects: np.ndarray  # of planting a site, on each output
    output: int  # the one that it drives most
    weight: float  # the importance of its sites to that output
    sites: Sites  # their sequences are the rows' parts, row by row

    @property
    def title(self) -> str:
        return self.matches[0].name if self.matches else self.consensus

    @property
    def consensus(self) -> str:
        """In IUPAC codes, after Cavener (1987)."""
        letters = []
        for shares in self.matrix:
            *_, second, first = np.argsort(shares, kind="stable")
            if shares[first] > max(0.5, 2 * shares[second]):
                letters.append(BASES[first])
            else:
                both = "".join(sorted(BASES[first] + BASES[second]))
                letters.append(_AMBIGUOUS[both] if shares[[first, second]].sum() > 0.75 else "N")
        return "".join(letters)


@dataclass(frozen=True, eq=False, repr=False)
class Motifs:
    """The weightiest first. `table` and `sites` are motifs.tsv and sites.tsv."""

    model: Model
    rows: Examples
    library: Library
    motifs: list[Motif]
    notes: list[str]

    def __len__(self) -> int:
        return len(self.motifs)

    def __repr__(self) -> str:
        return f"<epiframe motifs: {', '.join(self.titles) or ' '.join(self.notes)}>"

    @property
    def titles(self) -> list[str]:
        return [own.title for own in self.motifs]

    @property
    def table(self) -> "pd.DataFrame":
        return as_frame([self.columns()])

    @property
    def sites(self) -> "pd.DataFrame":
        return as_frame([self.site_columns()])

    @property
    def outputs(self) -> list[str]:
        """What `Motif.effects` are on."""
        return [self.model.classes[place] for place in shown_columns(self.model, "").values()]

    def share(self, motif: Motif) -> float:
        """Of the rows, those that have a site."""
        return len(np.unique(motif.sites.sequences // self.rows.n_parts)) / len(self.rows)

    def offsets(self, motif: Motif) -> np.ndarray:
        """Of each site's middle, from the middle of its sequence."""
        lengths = self.rows.lengths().ravel()[motif.sites.sequences]
        return np.asarray(motif.sites.starts + (len(motif.matrix) - lengths) / 2)

    def columns(self) -> TableColumns:
        motifs, best = self.motifs, [own.matches[0] if own.matches else None for own in self.motifs]
        columns: dict[str, list[Any]] = {
            "rank": [*range(1, len(motifs) + 1)],
            "consensus": [own.consensus for own in motifs],
            "match": [own and own.name for own in best],
            "match_id": [own and own.id for own in best],
            "p_value": [own and own.p_value for own in best],
            "effect": [float(own.effects[own.output]) for own in motifs],
            "sites": [len(own.sites.bits) for own in motifs],
            "share_of_rows": [*map(self.share, motifs)],
            "median_offset": [float(np.median(self.offsets(own))) for own in motifs],
            "other_matches": [" ".join(each.name for each in own.matches[1:]) for own in motifs],
        }
        if len(outputs := self.outputs) > 1:
            columns["target"] = [outputs[own.output] for own in motifs]
            for index, name in enumerate(shown_columns(self.model, "effect")):
                columns[name] = [float(own.effects[index]) for own in motifs]
        return columns

    def site_columns(self) -> TableColumns:
        """Positions count from 1 along the row; `start` and `end` are the genome's, as in BED."""
        none = Sites(*(np.zeros(0, int) for _ in Sites._fields))
        each = [
            own.sites._replace(motifs=0 * own.sites.motifs + n) for n, own in enumerate(self.motifs)
        ]
        sites, rows = Sites(*map(np.concatenate, zip(none, *each, strict=True))), self.rows
        row, part = np.divmod(sites.sequences, rows.n_parts)
        lengths = np.array([len(own.matrix) for own in self.motifs], int)[sites.motifs]
        columns = {"rank": sites.motifs + 1, "motif": np.array(self.titles, object)[sites.motifs]}
        columns |= located(rows, row, part) | {"position": sites.starts + 1}
        reverse = sites.reverse > 0
        firsts = rows.sequences.bounds[rows.parts[row, part]] + sites.starts
        columns["sequence"] = np.asarray(rows.sequences.windows(firsts, lengths, reverse))
        if rows.windows.shape[1]:
            windows = rows.windows[row, part]
            turned = windows.strand == "-"
            start = np.where(
                turned, windows.end - sites.starts - lengths, windows.start + sites.starts
            )
            columns |= {"chrom": windows.chrom, "start": start, "end": start + lengths}
            reverse = reverse ^ turned
        columns |= {
            "strand": np.where(reverse, "reverse", "forward"),
            "bits": sites.bits.astype(float).round(2),
        }
        return {name: own.tolist() for name, own in columns.items()}

    def as_meme(self) -> str:
        """MEME's minimal format."""
        lines = ["MEME version 4\n\nALPHABET= ACGT\n\nstrands: + -\n"]
        lines.append("Background letter frequencies\nA 0.25 C 0.25 G 0.25 T 0.25\n")
        for rank, (motif, title) in enumerate(zip(self.motifs, self.titles, strict=True), start=1):
            sizes = f"alength= 4 w= {len(motif.matrix)} nsites= {len(motif.sites.bits)} E= 0"
            lines.append(f"MOTIF motif_{rank} {'_'.join(title.split())}")
            lines.append(f"letter-probability matrix: {sizes}")
            lines += [*(" ".join(f"{share:.6f}" for share in row) for row in motif.matrix), ""]
        return "\n".join([*lines, ""])


def motifs_of(model: Model, rows: Examples, library: Library, seconds: float = SECONDS) -> Motifs:
    """`seconds` of processor time, about, bound the rows whose bases are changed."""
    if not model.reads_dna:
        raise EpiframeError("This model reads no DNA, so it has no motifs. Use `epiframe explain`.")
    rows = rows[~mostly_unknown(rows.sequences.unknown()[rows.parts], rows.lengths()).any(axis=1)]
    if not len(rows):
        raise EpiframeError("Most bases of every row are unknown (N). Check the input and genome.")
    if not (learned := _learned_outputs(model)):
        why = "The model did no better than chance on its test rows, so it has no motifs to report."
        return Motifs(model, rows, library, [], [why])
    rng = np.random.default_rng(model.provenance.seed)
    probed, importance = importances(model, rows[rng.permutation(len(rows))], seconds)
    dna = probed.sequences[probed.parts.ravel()]
    importance /= (units := importance.std(axis=0).clip(1e-9))  # outputs may differ in scale
    with threads.single_threaded_libraries():
        found = [(own, n) for n in learned for own in discover(dna, importance[:, n])]
    found.sort(key=lambda pair: -abs(pair[0].weight))
    plants = len(importance) // 500 if len(probed) < len(rows) else _MOST_PLANTED
    plants = min(max(plants, _FEWEST_PLANTED), _MOST_PLANTED)  # fewer for a slow model
    dna, motifs = rows.sequences[rows.parts.ravel()], list[Motif]()
    for pattern, output in found:
        share = abs(pattern.weight / motifs[0].weight) if motifs else 1
        if share < _NEGLIGIBLE or any(likeness(pattern.matrix, m.matrix) > _ALIKE for m in motifs):
            continue
        matrix, sites = _sites_of(pattern.matrix, dna)
        if len(sites.bits) < 2:
            continue
        some = sites.subset(np.resize(rng.permutation(len(sites.bits)), plants))
        gains, jumbled = _planting(model, rows, some, matrix, rng)
        sign = np.sign(pattern.weight)
        if _drives(sign * gains[:, output], sign * jumbled[:, output], share):
            named, effects = matches(matrix, library), gains.mean(axis=0)
            output = learned[abs(effects / units)[learned].argmax()]
            motif = Motif(matrix, named, effects, output, pattern.weight, sites)
            motifs += [] if any(_is_part_of(motif, each) for each in motifs) else [motif]
    return Motifs(model, rows, library, motifs, _notes(rows, probed, bool(motifs)))


def _drives(gains: np.ndarray, jumbled: np.ndarray, share: float) -> bool:
    """Whether the order of its letters matters. Any model likes some words a little by chance."""
    lead = gains - jumbled
    least = _BEATS_JUMBLED * lead.std(ddof=1) / math.sqrt(len(lead))
    least = max(least, _STANDS_OUT * jumbled.std() * (share < _MINOR), 1e-6)
    return bool(min(lead.mean(), gains.mean()) > least)


def _is_part_of(minor: Motif, motif: Motif) -> bool:
    """Whether it is only another view of that motif: by its sites, its name, or as a piece."""
    ours, theirs = ((own.sites.sequences << 32) + own.sites.starts for own in (minor, motif))
    first, last = ours - len(motif.matrix) + 3, ours + len(minor.matrix) - 3  # to share 3 bases
    shared = np.mean(np.searchsorted(theirs, last, "right") > np.searchsorted(theirs, first))
    pieces = (motif.matrix[at : at + len(minor.matrix)] for at in range(len(motif.matrix) - 5))
    is_piece = not minor.matches and any(likeness(minor.matrix, own) > _ALIKE for own in pieces)
    is_same = shared > _SHARED_SITES or minor.title == motif.title or is_piece
    return bool(is_same and abs(minor.weight) < _MINOR * abs(motif.weight))


def _learned_outputs(model: Model) -> list[int]:
    """Of the outputs that are shown, those whose target the model has learned."""
    each = [*map(model.only, model.targets)] or [model]
    passed = [beats_chance(own.metrics) for own in each for _ in shown_columns(own, "")]
    return [index for index, is_learned in enumerate(passed) if is_learned]


def beats_chance(metrics: Mapping[str, Any]) -> bool:
    """A one-sided test of the held-out score. Fitted noise has patterns too, which mean nothing."""
    rows, scores = metrics["rows"]["test"], metrics["test"]
    if "auroc" in scores:  # Mann and Whitney's variance, for the rarest class against the rest
        share = min(counts := metrics["data"]["classes"].values()) / sum(counts)
        name, chance, error = "auroc", 0.5, 1 / math.sqrt(12 * rows * share * (1 - share))
    else:
        name, chance, error = "spearman", 0.0, 1 / math.sqrt(rows - 1)
    if interval := metrics["intervals"][name]:  # wider, where rows are related
        error = max(error, (scores[name] - interval[0]) / 1.96)
    return bool((scores[name] or 0) - chance > _BEATS_CHANCE * error)


def _sites_of(matrix: np.ndarray, dna: Sequences) -> tuple[np.ndarray, Sites]:
    """The matrix on the strand that most sites are on, and the best of sites that overlap."""
    scanner = Scanner([matrix])
    sites = scanner.sites(dna, min(SITE_BITS, max(0.8 * scanner.highest[0], 1)))
    kept: list[int] = []
    places, bits = ((sites.sequences << 32) + sites.starts).tolist(), sites.bits.tolist()
    for index, place in enumerate(places):
        if not kept or place - places[kept[-1]] >= len(matrix):
            kept.append(index)
        elif bits[index] > bits[kept[-1]]:
            kept[-1] = index
    sites = sites.subset(kept)
    if 2 * sites.reverse.sum() > len(sites.reverse):
        return matrix[::-1, ::-1], sites._replace(reverse=~sites.reverse)
    return matrix, sites


def _planting(
    model: Model, rows: Examples, sites: Sites, matrix: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Sites x outputs: what the consensus adds at each one's place in its row's shuffle, and what
    its letters do when they are jumbled."""
    (own, parts), best = np.divmod(sites.sequences, rows.n_parts), matrix.argmax(axis=1)
    rows = with_own_dna(rows[own])
    rows = replace(rows, sequences=shuffled(rows.sequences, model.provenance.seed))
    codes = np.where(sites.reverse[:, None], 3 - best[::-1], best)
    words = map(Sequences.from_matrix, (codes, rng.permuted(codes, axis=1)))
    planted = (with_planted(rows, parts, sites.starts, each) for each in words)
    before, *after = (scaled(model, model.score(each)) for each in (rows, *planted))
    return after[0] - before, after[1] - before


def _notes(rows: Examples, probed: Examples, any_found: bool) -> list[str]:
    some = f"{len(probed):,} of the" if len(probed) < len(rows) else "all"
    notes = [f"Patterns were sought in {some} {len(rows):,} rows."]
    if len(probed) < len(rows) and probed.lengths().sum() < 0.99 * MOST_BASES:
        notes.append("The time allowed no more; a higher --seconds may show rarer motifs.")
    if not any_found:
        notes.append(
            "None recurs and moves the score more than its own letters jumbled. The model may rest "
            "on composition, or the rows may be too few."
        )
    return notes
