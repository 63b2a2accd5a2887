"""Draws an unlooped pair for each looped one, on the same chromosome and at a like distance."""

from collections import defaultdict
from collections.abc import Sequence, Set
from itertools import chain

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from epiframe import progress
from epiframe.data.elements import Elements
from epiframe.data.rows import NEAR, Place, chromosome_key

Pair = tuple[int, int]  # the indices of an enhancer and of a promoter

# Tried in turn: whether both elements are in some loop, whether the promoter lies on the same
# side of the enhancer, and by what factor the distance may differ.
_TIERS = (
    (True, True, 1.05),
    (True, True, 1.05),
    (False, True, 1.05),
    (False, True, 1.1),
    (False, False, 1.1),
    (False, False, 1.25),
    (False, False, 1.5),
    (False, False, 2),
)
_PROBES = 128  # enhancers tried for each pair in each tier
_AT_ONCE = 2048
_LARGEST_GROUP = 0.02  # negatives join groups of related rows up to this share of the positives


def draw_unlooped(
    looped: Sequence[Pair],
    barred: Set[Pair],
    enhancers: Elements,
    promoters: Elements,
    widths: Sequence[int],
    seed: int,
) -> list[Pair]:
    rng, places = np.random.default_rng(seed), (enhancers.places, promoters.places)
    middles = [np.array([place.middle for place in part]) for part in places]
    groups, drawn, used = _Groups(places, widths, looped), {}, set(barred)
    on_chromosome = defaultdict(list)
    for pair in sorted(looped, key=lambda pair: (places[0][pair[0]], places[1][pair[1]])):
        on_chromosome[chromosome_key(places[0][pair[0]].chrom)].append(pair)
    for key, own in on_chromosome.items():
        everything = [np.array(each.chromosomes[key]) for each in (enhancers, promoters)]
        in_loops = [
            part[np.isin(part, found)]
            for part, found in zip(everything, np.array(own).T, strict=True)
        ]
        left = rng.permutation(own)
        for only_looped, same_side, factor in _TIERS:
            offsets = middles[1][left[:, 1]] - middles[0][left[:, 0]]
            pools = in_loops if only_looped else everything
            probes = chain.from_iterable(
                _probe(offsets[first : first + _AT_ONCE], pools, middles, same_side, factor, rng)
                for first in range(0, len(offsets), _AT_ONCE)
            )
            for pair, options in zip(map(tuple, left.tolist()), probes, strict=True):
                for option in map(tuple, options[options[:, 0] >= 0].tolist()):
                    if option not in used and groups.admit(option):
                        drawn[pair] = option
                        used.add(option)
                        break
            left = left[np.array([tuple(pair) not in drawn for pair in left.tolist()], bool)]
    negatives = sorted(drawn.values(), key=lambda pair: (places[0][pair[0]], places[1][pair[1]]))
    if negatives:
        theirs, ours = (
            np.median(
                [abs(middles[1][promoter] - middles[0][enhancer]) for enhancer, promoter in pairs]
            )
            for pairs in (looped, negatives)
        )
        short = len(looped) - len(negatives)
        progress.note(
            f"Drew {len(negatives):,} unlooped pairs at a median distance of {ours:,.0f} bases; "
            f"the looped have {theirs:,.0f}."
            + (
                f" For {short:,} there was none at a like distance, so distance may tell "
                "the classes apart."
                if short
                else ""
            )
        )
    return negatives


def _probe(
    offsets: np.ndarray,
    pools: list[np.ndarray],
    middles: list[np.ndarray],
    same_side: bool,
    factor: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Offsets x probes x 2: random pairs at about each offset, or -1 where a probe found none."""
    shape = (len(offsets), _PROBES)
    targets = pools[1][np.argsort(middles[1][pools[1]], kind="stable")]
    enhancers = rng.choice(pools[0], shape)
    wanted = offsets[:, None] * (1 if same_side else rng.choice([-1, 1], shape))
    ends = middles[0][enhancers] + wanted / factor, middles[0][enhancers] + wanted * factor
    first = np.searchsorted(middles[1][targets], np.minimum(*ends), "left")
    counts = np.searchsorted(middles[1][targets], np.maximum(*ends), "right") - first
    promoters = targets[
        np.minimum(first + (rng.random(shape) * counts).astype(int), len(targets) - 1)
    ]
    found = np.stack([np.where(counts > 0, enhancers, -1), promoters], axis=2)
    # Weighted by the promoters in reach, or lone promoters would be drawn more than their share.
    order = np.argsort(rng.exponential(size=shape) / np.maximum(counts, 1e-9), axis=1)
    return np.take_along_axis(found, order[:, :, None], axis=1)


class _Groups:
    """The groups of related rows that the split will find, or slightly larger ones."""

    def __init__(
        self, places: Sequence[Sequence[Place]], widths: Sequence[int], looped: Sequence[Pair]
    ) -> None:
        self._places, self._widths, self._sets = places, widths, DisjointSet()
        self._cell = max(NEAR, max(widths) // 3)
        for pair in looped:
            self._join(self._cells(pair))
        self._largest = max(_LARGEST_GROUP * len(self._sets), 6 * len(self._cells(looped[0])))

    def _cells(self, pair: Pair) -> list[tuple[str, int]]:
        """The stretches of a grid that the pair's windows touch. Related rows share one."""
        cells = []
        for places, index, width in zip(self._places, pair, self._widths, strict=True):
            chrom, start, end, _ = places[index].centred(width + NEAR + 2)
            key = chromosome_key(chrom)
            cells += [(key, cell) for cell in range(start // self._cell, end // self._cell + 1)]
        return cells

    def _join(self, cells: list[tuple[str, int]]) -> None:
        for cell in cells:
            self._sets.add(cell)
            self._sets.merge(cells[0], cell)

    def admit(self, pair: Pair) -> bool:
        """Add the pair, unless it would join groups into one that is too large."""
        cells = self._cells(pair)
        roots = {self._sets[cell] for cell in cells if cell in self._sets}
        if len(roots) > 1 and sum(map(self._sets.subset_size, roots)) > self._largest:
            return False
        self._join(cells)
        return True
