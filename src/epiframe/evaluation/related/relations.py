"""Related rows: their windows lie within 1 kb, their sequences are alike, or the user says so."""

from functools import cached_property

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.rows import NEAR, chromosome_key
from epiframe.evaluation.related.likeness import Likeness, components

_CHROMOSOME_STRIDE = 1 << 42  # puts all chromosomes on one line, far apart


class Relations:
    def __init__(self, dataset: Examples) -> None:
        self._dataset = dataset
        self._likeness = Likeness(dataset.sequences)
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
    def _links(self) -> dict[str, np.ndarray]:
        """Pairs of related rows, under the words for what relates them."""
        parts, named = self._dataset.parts, self._dataset.groups
        reach = np.maximum.accumulate(self._end)
        near = np.flatnonzero(self._start[1:] - reach[:-1] <= NEAR)
        row_of_part = np.repeat(np.arange(len(parts)), parts.shape[1])
        return {
            "their sequences are copies, variants or overlapping windows of one another": _chains(
                row_of_part, self._likeness.families()[parts.ravel()]
            ),
            f"their windows lie within {NEAR:,} bases of one another": np.column_stack(
                [self._row[near], self._row[near + 1]]
            ),
            "dataset.group puts them together": _chains(
                np.flatnonzero(named >= 0), named[named >= 0]
            ),
        }

    @cached_property
    def groups(self) -> np.ndarray:
        """For each row, the number of its connected set of related rows."""
        return components(np.vstack([*self._links.values()]), len(self._dataset))

    def reasons(self) -> list[str]:
        """Why the largest group holds together: the fewest causes that account for most of it."""
        largest, causes = np.bincount(self.groups).max(), self._links

        def joined_by(*names: str) -> int:
            edges = np.vstack([causes[name] for name in names])
            return int(np.bincount(components(edges, len(self._dataset))).max())

        ranked = sorted(causes, key=joined_by, reverse=True)
        enough = (ranked[:count] for count in (1, 2, 3))
        return next(names for names in enough if 2 * joined_by(*names) > largest)

    def chromosome_groups(self) -> np.ndarray:
        """For each row, the number of its chromosome. A pair across two joins them."""
        rows = len(self._dataset)
        edges = np.column_stack([self._row, rows + self._chromosome])
        return components(edges, rows + len(self._chromosome_ids))[:rows]

    def on_chromosome(self, name: str) -> np.ndarray:
        """The indices of the rows that have a part on it."""
        return self._row[self._chromosome == self.chromosome_id(name)]

    def touching(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """A mask over `rows`: which are directly related to one of `others`."""
        others = others[np.isin(self.groups[others], self.groups[rows])]
        if not others.size:
            return np.zeros(len(rows), bool)
        parts, named = self._dataset.parts, self._dataset.groups
        all_sequences = np.arange(len(self._dataset.sequences))
        ours, theirs = (np.isin(all_sequences, parts[side]) for side in (rows, others))
        related = self._likeness.resembling(ours, theirs)[parts].any(axis=1)
        related |= (named >= 0) & np.isin(named, named[others])

        other = np.isin(self._row, others)
        if other.any():
            reach = np.maximum.accumulate(self._end[other])
            last_before = np.searchsorted(self._start[other], self._end + NEAR, "right") - 1
            near = (last_before >= 0) & (reach[last_before] >= self._start - NEAR)
            related[self._row[near]] = True
        return related[rows]


def _chains(rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Pairs that link each row to the first with its key."""
    _, first, same = np.unique(keys, return_index=True, return_inverse=True)
    return np.column_stack([rows, rows[first[same]]])
