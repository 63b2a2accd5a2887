"""Tables with a cell for every word. A word's index has two bits a base, the first base highest."""

import numpy as np

from epiframe import threads
from epiframe.core.sequences import Sequences
from epiframe.jit import kernel
from epiframe.learners.gkm.likeness import eigenvalues

_LEAF_BASES = 6  # 16 kB, so that a leaf and its copy stay in the fastest cache
_BASES_A_THREAD = 500_000


class Smoother:
    """From a coefficient for each row to a weight for each word: its likeness to theirs."""

    def __init__(self, likeness: np.ndarray) -> None:
        self.length = len(likeness) - 1
        leaf = min(self.length, _LEAF_BASES)
        index = np.arange(4**leaf)
        nonzero = np.bitwise_count((index | index >> 1) & 0x555)
        scales = (eigenvalues(likeness) / 4**self.length).astype(np.float32)
        self._scales = scales[np.arange(self.length - leaf + 1)[:, None] + nonzero]

    def empty(self) -> np.ndarray:
        return np.empty(4**self.length, np.float32)

    def fill(self, table: np.ndarray, rows: Sequences, coefficients: np.ndarray) -> np.ndarray:
        table.fill(0)
        _add_rows(table, rows.codes, rows.bounds, self.length, coefficients.astype(np.float32))
        _convolve(table, self._scales)
        return table


def row_sums(table: np.ndarray, rows: Sequences, both_strands: bool) -> np.ndarray:
    """The sum of the cells of each row's words, and with `both_strands` of their complements."""
    pieces = max(1, min(threads.budget(), len(rows.codes) // _BASES_A_THREAD))
    edges, length = np.arange(pieces + 1) * len(rows) // pieces, word_length(table)

    def piece(i: int) -> np.ndarray:
        bounds = rows.bounds[edges[i] : edges[i + 1] + 1]
        return np.asarray(_row_sums(table, rows.codes, bounds, length, both_strands))

    return np.concatenate(threads.thread_map(piece, range(pieces)))


def word_length(table: np.ndarray) -> int:
    return table.shape[-1].bit_length() // 2


@kernel(inline="always")
def _next(word: int, other: int, known: int, base: int, length: int) -> tuple[int, int, int]:
    """A word, its reverse complement and the run of known bases, one base further on."""
    word = (word << 2 | base & 3) & (1 << 2 * length) - 1
    other = other >> 2 | (~base & 3) << 2 * length - 2
    return word, other, known + 1 if base < 4 else 0


@kernel()
def _add_rows(
    table: np.ndarray, codes: np.ndarray, bounds: np.ndarray, length: int, values: np.ndarray
) -> None:
    for row in range(len(values)):
        word, known, value = 0, 0, values[row]
        for base in codes[bounds[row] : bounds[row + 1]]:
            word, _, known = _next(word, 0, known, np.int64(base), length)
            if known >= length:
                table[np.uint64(word)] += value


@kernel()
def words_sum(table: np.ndarray, codes: np.ndarray, length: int, both_strands: bool) -> float:
    word, other, known, total, other_total = 0, 0, 0, 0.0, 0.0
    for base in codes:
        word, other, known = _next(word, other, known, np.int64(base), length)
        if known >= length:
            total += table[np.uint64(word)]
            if both_strands:
                other_total += table[np.uint64(other)]
    return total + other_total


@kernel()
def _row_sums(
    table: np.ndarray, codes: np.ndarray, bounds: np.ndarray, length: int, both_strands: bool
) -> np.ndarray:
    sums = np.empty(len(bounds) - 1)
    for row in range(len(sums)):
        sums[row] = words_sum(table, codes[bounds[row] : bounds[row + 1]], length, both_strands)
    return sums


@kernel()
def running_sums(table: np.ndarray, codes: np.ndarray, length: int) -> np.ndarray:
    """At i, the sum over the words that lie within the first i bases."""
    sums = np.zeros(len(codes) + 1)
    word, known, total = 0, 0, 0.0
    for i in range(len(codes)):
        word, _, known = _next(word, 0, known, np.int64(codes[i]), length)
        if known >= length:
            total += table[np.uint64(word)]
        sums[i + 1] = total
    return sums


def reverse_complements(length: int) -> np.ndarray:
    """The index of each word's reverse complement."""
    others = np.zeros(1, np.int32)
    for done in range(length):  # one more base at the end is one more at the other's start
        others = (others[:, None] + (np.arange(3, -1, -1, dtype=np.int32) << 2 * done)).ravel()
    return others


@kernel()
def _convolve(table: np.ndarray, scales: np.ndarray) -> None:
    """Transform, scale and transform back, depth first, so that most passes stay in a cache."""
    leaf = scales.shape[1]
    spare = np.empty(leaf, np.float32)
    for start in range(0, len(table), leaf):
        size, nonzero = len(table), 0
        while size > leaf:
            if start % size == 0:
                _transform_first_base(table[start : start + size])
            size //= 4
            nonzero += start // size % 4 != 0
        cells, scale = table[start : start + leaf], scales[nonzero]
        one, other = _transform_leaf(cells, spare)
        for i in range(leaf):
            one[i] *= scale[i]
        _transform_leaf(one, other)  # an even number of swaps in all, so it ends in `cells`
        stop, size = start + leaf, 4 * leaf
        while size <= len(table) and stop % size == 0:
            _transform_first_base(table[stop - size : stop])
            size *= 4


@kernel(inline="always")
def _butterfly(a: float, b: float, c: float, d: float) -> tuple[float, float, float, float]:
    return (a + b) + (c + d), (a - b) + (c - d), (a + b) - (c + d), (a - b) - (c - d)


@kernel(inline="always")
def _quarters(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    size = len(cells) // 4
    return cells[:size], cells[size : 2 * size], cells[2 * size : 3 * size], cells[3 * size :]


@kernel()
def _transform_first_base(cells: np.ndarray) -> None:
    a, b, c, d = _quarters(cells)
    for i in range(len(a)):
        a[i], b[i], c[i], d[i] = _butterfly(a[i], b[i], c[i], d[i])


@kernel()
def _transform_leaf(cells: np.ndarray, spare: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The array with the result, and the other. Each pass moves the last base to the front."""
    size = len(cells)
    while size > 1:
        a, b, c, d = _quarters(spare)
        for i in range(len(a)):
            j = np.uint64(4 * i)
            a[i], b[i], c[i], d[i] = _butterfly(
                cells[j], cells[j + np.uint64(1)], cells[j + np.uint64(2)], cells[j + np.uint64(3)]
            )
        cells, spare, size = spare, cells, size // 4
    return cells, spare
