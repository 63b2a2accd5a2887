"""The bootstrap: which rows a tree is grown on, and which are held out from it."""

from collections.abc import Callable

import numpy as np

from epiframe.jit import kernel, mix

_MOST_DRAWS = 2**20  # sums over a bag must fit the fields of a tally; see splits.py

Bag = tuple[np.ndarray, np.ndarray]  # each row's copies in the bag, and a mask of held-out rows
Draw = Callable[[np.uint64], Bag]


def draw_rows(weights: np.ndarray, seed: np.uint64) -> Bag:
    """Draws rows in proportion to their weights, as scikit-learn does, and holds none out."""
    shares = weights.astype(float) / weights.sum(dtype=float)
    copies = np.random.default_rng(seed).multinomial(min(len(weights), _MOST_DRAWS), shares)
    return copies, np.zeros(len(weights), bool)


class GroupBags:
    """Draws whole groups, so that a held-out row has no relative in the bag.

    Weights play no part in the draw: if heavy rows were held out less often, the number of their
    votes would give their class away.

    A group with over half of a class is too much for a tree to do without. Its rows are drawn one
    by one, and never count as held out.
    """

    def __init__(self, y: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> None:
        """`groups` are numbered from 0."""
        rows = np.arange(len(y))
        self._weights = weights.astype(float) / weights.mean(dtype=float)
        classes = [rows[(y == label) & (weights > 0)] for label in np.unique(y[weights > 0])]
        self._members = np.concatenate(classes)
        self._class_ends = np.cumsum([len(members) for members in classes])
        self._can_hold_out = np.ones(len(y), bool)
        for members in classes:
            held = np.bincount(groups[members], weights[members])
            if held.max() > 0.5 * held.sum():
                self._can_hold_out[groups == held.argmax()] = False
        units = np.where(self._can_hold_out, groups, groups.max() + 1 + rows)
        self._units = np.unique(units, return_inverse=True)[1]

    def draw(self, seed: np.uint64) -> Bag:
        copies, absent = np.empty(len(self._units), np.int64), np.empty(len(self._units), bool)
        drawn = np.zeros(self._units.max() + 1, np.int64)
        classes = self._members, self._class_ends
        _draw(self._units, self._weights, *classes, seed, drawn, copies, absent)
        return copies, absent & self._can_hold_out


@kernel()
def random_below(limit: int, seed: np.uint64, step: int) -> int:
    """A whole number from 0 to `limit - 1`: the one at this step of the seed's SplitMix64."""
    bits = mix(seed + np.uint64(step) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    return np.int64((bits * np.uint64(limit)) >> np.uint64(32))  # type: ignore[return-value]


@kernel()
def _draw(
    units: np.ndarray,
    weights: np.ndarray,
    members: np.ndarray,
    class_ends: np.ndarray,
    seed: np.uint64,
    drawn: np.ndarray,
    copies: np.ndarray,
    absent: np.ndarray,
) -> None:
    rows = len(units)
    for step in range(len(drawn)):
        drawn[random_below(len(drawn), seed, step)] += 1
    start, total = 0, 0.0
    for end in class_ends:  # a class that the draws missed gets one of its units
        missed = True
        for member in range(start, end):
            missed &= drawn[units[members[member]]] == 0
        if missed:
            drawn[units[members[start + random_below(end - start, seed, rows + start)]]] = 1
        start = end
    for row in range(rows):
        total += weights[row] * drawn[units[row]]
    # Weights become whole copies, rounded at random, so light rows are often left out.
    scale = min(max(1.0, rows / total), _MOST_DRAWS / total)
    for row in range(rows):
        rounding = (random_below(2**24, seed, 2 * rows + row) + 0.5) / 2**24
        copies[row] = int(weights[row] * drawn[units[row]] * scale + rounding)
        absent[row] = drawn[units[row]] == 0
