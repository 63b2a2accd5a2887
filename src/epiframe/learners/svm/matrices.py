"""The kernel matrix as the solver sees it: held whole, or as a cache of its rows."""

from math import isqrt

import numpy as np

from epiframe.jit import kernel
from epiframe.learners.svm.blocks import for_each_block, spans
from epiframe.learners.svm.points import Points, Selection
from epiframe.learners.svm.rbf import Doubles, Indices, Singles, fill_rbf
from epiframe.learners.svm.smo import LARGEST_WORKING_SET, subtract_rows
from epiframe.threads import thread_map

_ROWS, _COLUMNS = 1024, 1024  # of one matrix product


class FullKernel:
    """Every entry, from distances that other values of gamma share. Threads may share it too."""

    newcomers = 128
    largest_working_set = LARGEST_WORKING_SET

    def __init__(self, distances: Singles, gamma: float) -> None:
        self.matrix, numbers = np.empty_like(distances), np.arange(len(distances))
        thread_map(
            lambda rows: fill_rbf(distances[rows], gamma, self.matrix, numbers[rows], 0),
            spans(len(distances), _ROWS),
        )

    def restrict(self, members: Indices) -> tuple[Singles, Indices]:
        """A matrix to optimise `members` on, and the members, to which it may add."""
        size = len(self.matrix)
        if 0.7 * size < len(members) and size <= self.largest_working_set:
            members = np.arange(size)  # packing most of a row costs more than it saves
        return self.matrix, members

    def subtract(self, rows: Indices, weights: Doubles, residuals: Doubles) -> None:
        subtract_rows(self.matrix, rows, weights, residuals, 0, len(residuals))


class CachedKernel:
    """The rows used most recently, within a budget of bytes. It serves one solver at a time.

    A whole row is computed only once its coefficient moves, so most rows never are.
    """

    newcomers = 512

    def __init__(self, points: Points, gamma: float, memory: int) -> None:
        self.points, self.gamma = points, gamma
        size, entries = len(points), memory // 4
        self.largest_working_set = min(max(isqrt(entries // 4), 16), LARGEST_WORKING_SET)
        capacity = min(max((entries - self.largest_working_set**2) // size, 2), size)
        self.store = np.empty((capacity, size), np.float32)
        self.slot_of_row = np.full(size, -1)
        self.row_in_slot = np.full(capacity, -1)
        self.last_used = np.zeros(capacity, np.int64)
        self.clock = 0

    def restrict(self, members: Indices) -> tuple[Singles, Indices]:
        """The kernel among `members`, and the members."""
        block = np.empty((len(members), len(members)), np.float32)
        slots = self.slot_of_row[members]
        held, missing = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
        self._touch(slots[held])
        thread_map(
            lambda part: _copy(self.store, slots, members, held[part], block),
            spans(len(held), _ROWS // 4),
        )
        for_each_block(
            lambda part: self._compute(members[missing[part]], members, block, missing[part], 0),
            spans(len(missing), _ROWS // 4),
        )
        return block, members

    def subtract(self, rows: Indices, weights: Doubles, residuals: Doubles) -> None:
        is_held = self.slot_of_row[rows] >= 0
        self._subtract_held(rows[is_held], weights[is_held], residuals)
        rows, weights = rows[~is_held], weights[~is_held]
        for part in spans(len(rows), min(_ROWS, len(self.store))):
            self._load(rows[part])
            self._subtract_held(rows[part], weights[part], residuals)

    def _subtract_held(self, rows: Indices, weights: Doubles, residuals: Doubles) -> None:
        slots = self.slot_of_row[rows]
        self._touch(slots)
        thread_map(
            lambda part: subtract_rows(
                self.store, slots, weights, residuals, part.start, part.stop
            ),
            spans(len(residuals), 8 * _COLUMNS),
        )

    def _load(self, rows: Indices) -> None:
        slots = np.argsort(self.last_used, kind="stable")[: len(rows)]
        evicted = self.row_in_slot[slots]
        self.slot_of_row[evicted[evicted >= 0]] = -1
        self.slot_of_row[rows], self.row_in_slot[slots] = slots, rows
        for_each_block(
            lambda part: self._compute(rows, part, self.store, slots, part.start),
            spans(len(self.points), _COLUMNS),
        )

    def _compute(
        self, rows: Indices, columns: Selection, out: Singles, out_rows: Indices, out_start: int
    ) -> None:
        fill_rbf(self.points.distances(rows, columns), self.gamma, out, out_rows, out_start)

    def _touch(self, slots: Indices) -> None:
        self.clock += 1
        self.last_used[slots] = self.clock


KernelMatrix = FullKernel | CachedKernel


@kernel()
def _copy(store: Singles, slots: Indices, members: Indices, held: Indices, block: Singles) -> None:
    for member in held:
        source, target = store[slots[member]], block[member]
        for column in range(len(members)):
            target[column] = source[np.uintp(members[column])]
