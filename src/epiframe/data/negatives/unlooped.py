"""Draws an unlooped pair for each looped one, on the same chromosome and at a like distance."""

from collections.abc import Iterable, Sequence, Set
from itertools import chain

import numpy as np

from epiframe import progress
from epiframe.data.elements import Elements, Pair
from epiframe.data.genome.intervals import by_chromosome
from epiframe.data.negatives.unlooped_groups import Groups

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
_TIGHTER = (2, 1.25, 1.1, 1.05)  # where distance still tells, only matches this close are kept


def draw_unlooped(
    looped: Sequence[Pair],
    barred: Set[Pair],
    enhancers: Elements,
    promoters: Elements,
    widths: Sequence[int],
    seed: int,
) -> tuple[list[Pair], list[Pair]]:
    """The negatives, and the looped pairs that must go if distance is to say nothing."""
    first, second = enhancers.places, promoters.places

    def distances(pairs: Iterable[Pair]) -> np.ndarray:
        return np.array([abs(second[p].middle - first[e].middle) for e, p in pairs])

    def in_order(pairs: Iterable[Pair]) -> list[Pair]:
        return sorted(pairs, key=lambda pair: (first[pair[0]], second[pair[1]]))

    matches = _match(in_order(looped), barred, enhancers, promoters, widths, seed)
    kept, negatives = list(looped), [match for match, _ in matches.values()]
    for most in _TIGHTER:
        if not negatives or _alike(distances(kept), distances(negatives)):
            break
        kept = [pair for pair, (_, factor) in matches.items() if factor <= most]
        negatives = [matches[pair][0] for pair in kept]
    left_out = in_order(set(looped) - set(kept))
    if negatives:
        progress.note(
            f"Drew {len(negatives):,} unlooped pairs at a median distance of "
            f"{np.median(distances(negatives)):,.0f} bases; the looped have "
            f"{np.median(distances(kept)):,.0f}."
        )
    return in_order(negatives), left_out


def _alike(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether the AUROC between them is within 0.02 of chance, or within its standard error."""
    below = sum(np.searchsorted(np.sort(other), one, side).mean() for side in ("left", "right"))
    return bool(abs(below / len(other) / 2 - 0.5) <= max(0.02, (6 * len(other)) ** -0.5))


def _match(
    looped: Sequence[Pair],
    barred: Set[Pair],
    enhancers: Elements,
    promoters: Elements,
    widths: Sequence[int],
    seed: int,
) -> dict[Pair, tuple[Pair, float]]:
    """For each looped pair that has one, its match, and the factor that their distances needed."""
    rng, places = np.random.default_rng(seed), (enhancers.places, promoters.places)
    middles = [np.array([place.middle for place in part]) for part in places]
    groups, matches, used = Groups(places, widths, looped), {}, set(barred)
    for key, members in by_chromosome([places[0][pair[0]] for pair in looped]).items():
        left = rng.permutation([looped[index] for index in members])
        everything = [np.array(each.chromosomes[key]) for each in (enhancers, promoters)]
        in_loops = [all_[np.isin(all_, own)] for all_, own in zip(everything, left.T, strict=True)]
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
                        matches[pair] = option, factor
                        used.add(option)
                        break
            left = left[np.array([tuple(pair) not in matches for pair in left.tolist()], bool)]
    return matches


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
