"""Columns as bytes: each value becomes the number of its bin."""

from typing import NamedTuple

import numpy as np

from epiframe import threads
from epiframe.jit import kernel

BINS = 255
SLOTS = 256  # the values of a byte
_COLUMNS_A_TASK = 16  # a cache line of each row


class Binned(NamedTuple):
    columns: np.ndarray  # columns x rows
    edges: np.ndarray  # columns x SLOTS; a value is in a bin above b if it exceeds edge b

    def beside(self, other: "Binned") -> "Binned":
        return Binned(*(np.vstack(pair) for pair in zip(self, other, strict=True)))


def bin_columns(X: np.ndarray) -> Binned:
    columns = np.empty(X.shape[::-1], np.uint8)
    edges = np.full((X.shape[1], SLOTS), np.inf, np.float32)

    def fill(start: int) -> None:
        block = slice(start, start + _COLUMNS_A_TASK)
        # Two copies, because the first makes the transposition stay in the cache.
        values = X[:, block].copy().T.copy()
        _fill(values, np.sort(values), edges[block], columns[block])

    threads.thread_map(fill, range(0, X.shape[1], _COLUMNS_A_TASK))
    return Binned(columns, edges)


@kernel()
def _fill(values: np.ndarray, ordered: np.ndarray, edges: np.ndarray, bins: np.ndarray) -> None:
    """A bin for each distinct value if they are few enough, else bins of about equal size."""
    rows = values.shape[1]
    for column in range(len(values)):
        distinct = 1
        for row in range(1, rows):
            distinct += ordered[column, row] > ordered[column, row - 1]
        filled = start = 0
        for row in range(1, rows):
            below, above = ordered[column, row - 1], ordered[column, row]
            full = distinct <= BINS or (row - start) * (BINS - filled) >= rows - start
            if full and above > below:
                middle = np.float32(0.5 * below + 0.5 * above)
                edges[column, filled] = middle if middle < above else below
                filled, start = filled + 1, row
        for row in range(rows):
            found = np.uint64(0)
            for bit in range(7, -1, -1):  # a binary search without branches
                last = found + np.uint64((1 << bit) - 1)
                found += np.uint64(values[column, row] > edges[column, last]) << np.uint64(bit)
            bins[column, row] = found
