"""Related rows: their windows lie within 1 kb, or they share much of a sequence."""

from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from epiframe.core.examples import Examples
from epiframe.core.rows import NEAR, chromosome_key
from epiframe.evaluation.overlap import Overlaps

_CHROMOSOME_STRIDE = 1 << 42  # puts all chromosomes on one line, far apart


class Relations:
    def __init__(self, dataset: Examples) -> None:
        self._dataset = dataset
        self._overlaps = Overlaps(dataset.sequences)
        self._chromosome_ids: dict[str, int] = {}
        placed = [
            (index, self.chromosome_id(window.chrom), window.start, window.end)
            for index, row in enumerate(dataset.rows)
            for window in row.windows or row.places
        ]
        windows = np.array(placed, np.int64).reshape(-1, 4)
        windows[:, 2:] += windows[:, 1:2] * _CHROMOSOME_STRIDE
        in_order = windows[np.argsort(windows[:, 2], kind="stable")]
        self._row, self._chromosome, self._start, self._end = in_order.T

    def chromosome_id(self, name: str) -> int:
        return self._chromosome_ids.setdefault(chromosome_key(name), len(self._chromosome_ids))

    @cached_property
    def groups(self) -> np.ndarray:
        """For each row, the number of its connected set of related rows."""
        rows, sequences = len(self._dataset), len(self._dataset.sequences)
        everything = np.ones(sequences, bool)
        reach = np.maximum.accumulate(self._end)
        joined = np.flatnonzero(self._start[1:] - reach[:-1] <= NEAR)
        row_of_part = np.repeat(np.arange(rows), self._dataset.n_parts)
        edges = [
            np.column_stack([row_of_part, rows + self._dataset.parts.ravel()]),
            rows + self._overlaps.pairs(everything, everything),
            np.column_stack([self._row[joined], self._row[joined + 1]]),
        ]
        return _components(np.vstack(edges), rows + sequences)[:rows]

    def chromosome_groups(self) -> np.ndarray:
        """For each row, the number of its chromosome. A pair across two joins them."""
        rows = len(self._dataset)
        edges = np.column_stack([self._row, rows + self._chromosome])
        return _components(edges, rows + len(self._chromosome_ids))[:rows]

    def on_chromosome(self, name: str) -> np.ndarray:
        """The indices of the rows that have a part on it."""
        return self._row[self._chromosome == self.chromosome_id(name)]

    def touching(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """A mask over `rows`: which are directly related to one of `others`."""
        parts, all_sequences = self._dataset.parts, np.arange(len(self._dataset.sequences))
        ours, theirs = (np.isin(all_sequences, parts[side]) for side in (rows, others))
        theirs[self._overlaps.pairs(ours, theirs)[:, 0]] = True
        related = theirs[parts].any(axis=1)

        other = np.isin(self._row, others)
        if other.any():
            reach = np.maximum.accumulate(self._end[other])
            last_before = np.searchsorted(self._start[other], self._end + NEAR, "right") - 1
            near = (last_before >= 0) & (reach[last_before] >= self._start - NEAR)
            related[self._row[near]] = True
        return related[rows]


def _components(edges: np.ndarray, nodes: int) -> np.ndarray:
    graph = coo_array((np.ones(len(edges), bool), edges.T), shape=(nodes, nodes))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)
