"""The search for a node's split, where nearly all of a forest's time goes.

A *tally* packs three sums into one integer, so that one addition keeps them all: distinct rows,
copies, and copies of the class that the node separates from the rest. For a measurement the last
is the sum of its values, as whole numbers, and the fall in Gini impurity is then that in variance.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from epiframe.jit import kernel
from epiframe.learners.trees.bags import random_below

_BITS = 21
FIELD = 2**_BITS - 1
# The bins are held twice: by column, then by row. The rows of a node this small stay in the cache
# while its whole subtree is grown, where a column would be fetched for a few bytes of it.
_SMALL_NODE = 600
_SPARSE_NODE = 200  # with fewer rows, it pays to note which bins they are in


@kernel()
def tally(copies: int, hits: int) -> int:
    return (1 << 2 * _BITS) + (copies << _BITS) + hits


@kernel(inline="always")
def locate(bins: np.ndarray, columns: int, rows: int, column: int, size: int) -> tuple[int, int]:
    """Where a column starts in `bins`, and its stride, for a node of this size."""
    if size > _SMALL_NODE:
        return np.uint64(column * rows), np.uint64(1)  # type: ignore[return-value]
    return np.uint64(len(bins) // 2 + column), np.uint64(columns)  # type: ignore[return-value]


@kernel(inline="always")
def _gain(left: int, total: int) -> tuple[float, float]:
    """The fall in Gini impurity, up to a factor, as a numerator and a denominator."""
    copies, all_copies = (left >> _BITS) & FIELD, (total >> _BITS) & FIELD
    excess = float((left & FIELD) * all_copies - (total & FIELD) * copies)
    return excess * excess, float(copies * (all_copies - copies))


@kernel(inline="always")
def _allowed(left: int, size: int, least: int) -> bool:
    return least <= left >> 2 * _BITS <= size - least


@kernel()
def find_split(
    bins: np.ndarray,
    rows: np.ndarray,
    tallies: np.ndarray,
    order: np.ndarray,
    tries: int,
    least: int,
    extra: bool,
    regression: bool,
    seed: np.uint64,
    values: np.ndarray,
    histogram: np.ndarray,
    occupied: np.ndarray,
) -> tuple[int, int]:
    """The best of `tries` random columns and the last bin to go left; column -1 if there is none.

    An extra tree tries one random cut in each column, and any other tree every cut. More columns
    are tried while all are constant. Each side gets `least` rows. `order` lists the columns, and
    the last three arrays are scratch space, of which two are found and left at zero.
    """
    size, columns = len(rows), len(order)
    all_rows = len(bins) // (2 * columns)
    total = 0
    for index in range(size):
        total += tallies[index]
    perfect = (total & FIELD) * (((total >> _BITS) & FIELD) - (total & FIELD)) * (1 - 1e-12)
    perfect = np.inf if regression else perfect
    best, best_column, best_cut, varied = -1.0, -1, 0, False
    for attempt in range(columns):
        if (attempt >= tries and varied) or best >= perfect:
            break
        pick = attempt + random_below(columns - attempt, seed, 2 * attempt)
        column = order[pick]
        order[pick], order[attempt] = order[attempt], column
        first, stride = locate(bins, columns, all_rows, column, size)

        if extra:
            for index in range(size):
                values[index] = bins[first + stride * rows[index]]
            low = high = values[0]
            for index in range(size):
                low, high = min(low, values[index]), max(high, values[index])
            if low == high:
                continue
            varied = True
            cut = np.int64(low) + random_below(np.int64(high - low), seed, 2 * attempt + 1)
            left = 0
            for index in range(size):
                left += tallies[index] * (values[index] <= np.uint8(cut))
            gain, per = _gain(left, total)
            if gain > best * per and _allowed(left, size, least):
                best, best_column, best_cut = gain / per, column, cut
            continue

        if size < _SPARSE_NODE:
            for index in range(size):
                value = np.uint64(bins[first + stride * rows[index]])
                histogram[value] += tallies[index]
                occupied[value >> np.uint64(6)] |= np.uint64(1) << (value & np.uint64(63))
        else:
            for index in range(size):
                histogram[bins[first + stride * rows[index]]] += tallies[index]
            for word in range(4):
                occupied[word] = ~np.uint64(0)
        varied = varied or histogram[bins[first + stride * rows[0]]] != total
        left = 0
        for word in range(4):
            bits, occupied[word] = occupied[word], 0
            while bits:
                slot = np.uint64(64 * word) + trailing_zeros(bits)  # type: ignore[call-arg]
                bits &= bits - np.uint64(1)
                left += histogram[slot]
                histogram[slot] = 0
                gain, per = _gain(left, total)
                if gain > best * per and _allowed(left, size, least):
                    best, best_column, best_cut = gain / per, column, np.int64(slot)

    if best_column >= 0 and not extra:  # cut in the middle of the gap between the two sides
        first, stride = locate(bins, columns, all_rows, best_column, size)
        below: Any = 0
        above: Any = 255
        for index in range(size):
            found = np.int64(bins[first + stride * rows[index]])
            below = max(below, found if found <= best_cut else 0)
            above = min(above, found if found > best_cut else 255)
        best_cut = (below + above - 1) // 2
    return best_column, best_cut
