"""Sends many rows down small trees by putting every split to all of them.

That is more comparisons than following each row, but on bytes the processor does 32 or 64 at once.
A tree's leaves are numbered from the left, and a row's state is the first leaf that it can still
reach. Splits come depth first, so the rows at a split are those whose state is its first leaf.
"""

import numpy as np

from epiframe.jit import kernel

_LANES = 128  # rows are padded to a multiple of this, so that none is left to a slow scalar loop


class Sweep:
    """From the checked arrays of a `Walk`."""

    def __init__(
        self,
        roots: np.ndarray,
        nodes: np.ndarray,
        links: np.ndarray,
        columns: np.ndarray,
        thresholds: np.ndarray,
        votes: np.ndarray,
    ) -> None:
        is_leaf, at, starts = nodes < 0, np.flatnonzero(nodes >= 0), np.sort(roots, axis=None)
        leaves_before: np.ndarray = np.cumsum(is_leaf) - is_leaf
        first_leaves = leaves_before[starts]
        split_bounds = np.append(starts - first_leaves, len(at))
        own_first = np.repeat(first_leaves, np.diff(split_bounds))
        # Complex numbers sort by column and then by threshold.
        pairs = columns.astype(complex)
        pairs.imag = thresholds
        distinct, pair = np.unique(pairs, return_inverse=True)
        pair = pair[nodes[at]]
        used, first_cuts, place = np.unique(distinct.real, return_index=True, return_inverse=True)
        cut_bounds = np.append(first_cuts, len(distinct))
        self._cuts = used.astype(np.uint32), cut_bounds, distinct.imag.astype(np.float32)
        splits = np.column_stack(
            [
                pair - first_cuts[place[pair]],
                leaves_before[at] - own_first,
                leaves_before[links[at]] - own_first,
            ]
        )
        self._dtype = np.min_scalar_type(max(splits.max(initial=0), *np.diff(cut_bounds), 1))
        self._splits = place[pair].astype(np.uint32), splits.astype(self._dtype), split_bounds
        sets = np.argsort(roots, axis=None) // roots.shape[1]
        self._leaves = sets, first_leaves, np.ascontiguousarray(votes[links[is_leaf]].T)
        self._shape = len(roots), votes.shape[1]

    def sums(self, X: np.ndarray) -> np.ndarray:
        bins = np.empty((len(self._cuts[0]), -(-len(X) // _LANES) * _LANES), self._dtype)
        _bin(X, *self._cuts, bins)
        sums = np.zeros((*self._shape, len(X)))
        _sweep(bins, *self._splits, *self._leaves, sums)
        return sums.transpose(2, 0, 1)


@kernel()
def _bin(
    X: np.ndarray, columns: np.ndarray, bounds: np.ndarray, cuts: np.ndarray, bins: np.ndarray
) -> None:
    """A value's bin is the number of its column's cuts that it exceeds."""
    rows = bins.shape[1]
    values, counts = np.zeros(rows, np.float32), np.empty(rows, np.int32)
    for place, column in enumerate(columns):
        for row in range(len(X)):
            values[row] = X[row, column]
        for row in range(rows):
            counts[row] = 0
        for cut in cuts[bounds[place] : bounds[place + 1]]:
            for row in range(rows):
                counts[row] += values[row] > cut
        for row in range(rows):
            bins[place, row] = counts[row]


@kernel(forceinline=True)
def _moved(state: int, value: int, split: tuple[int, int, int, int]) -> int:
    _, cut, first_leaf, first_on_the_right = split
    return first_on_the_right if (state == first_leaf) & (value > cut) else state


@kernel(forceinline=True)
def _split(places: np.ndarray, splits: np.ndarray, index: int, last: int) -> tuple[int, ...]:
    """Past a tree's end, its last split again, which then moves no row."""
    at = np.uint64(index if index < last else last)
    return places[at], splits[at, 0], splits[at, 1], splits[at, 2]


@kernel()
def _sweep(
    bins: np.ndarray,
    places: np.ndarray,
    splits: np.ndarray,
    bounds: np.ndarray,
    sets: np.ndarray,
    first_leaves: np.ndarray,
    votes: np.ndarray,
    sums: np.ndarray,
) -> None:
    states = np.empty(bins.shape[1], bins.dtype)
    for tree in range(len(sets)):
        for row in range(len(states)):
            states[row] = 0
        last = bounds[tree + 1] - 1
        for index in range(bounds[tree], last + 1, 4):  # four to a pass over the states
            a, b = _split(places, splits, index, last), _split(places, splits, index + 1, last)
            c, d = _split(places, splits, index + 2, last), _split(places, splits, index + 3, last)
            for row in range(len(states)):
                state = _moved(_moved(states[row], bins[a[0], row], a), bins[b[0], row], b)
                states[row] = _moved(_moved(state, bins[c[0], row], c), bins[d[0], row], d)
        for label in range(len(votes)):
            leaves, totals = votes[label, first_leaves[tree] :], sums[sets[tree], label]
            for row in range(len(totals)):
                totals[row] += leaves[states[row]]
