"""`balance=shift`: copies of the positives in moved windows, as SPEID and EPIVAN made them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.rows import Place, Row
from epiframe.data.genome import Genome
from epiframe.data.windows import cut


def offsets(copies: int, step: int) -> list[int]:
    """-450 to +500 for 20 copies 50 apart, less 0, which is the row itself."""
    return [step * n for n in range(copies // 2 - copies + 1, copies // 2 + 1) if n]


@dataclass(frozen=True, eq=False)
class Copies:
    everything: Examples  # the data set's rows and sequences, followed by the copies'
    originals: int

    @classmethod
    def of(
        cls, dataset: Examples, rows: Examples, genome: Genome, moves: Sequence[int]
    ) -> "Copies":
        """Copies of `rows`, which are part of `dataset`. A copy keeps its original's number."""
        reach = max(map(abs, moves))

        @cache
        def moved(window: Place) -> list[str]:
            width = window.end - window.start
            wide = cut(genome, window._replace(start=window.start - reach, end=window.end + reach))
            return [wide[reach + move : reach + move + width] for move in moves]

        def copies_of(row: Row) -> Iterator[Row]:
            for sequences in zip(*map(moved, row.windows), strict=True):
                if all(2 * each.count("N") < len(each) for each in sequences):  # not in a gap
                    yield row._replace(sequences=sequences)

        made = chain.from_iterable(map(copies_of, rows.rows))
        return cls(Examples.from_rows(chain(dataset.rows, made)), len(dataset))

    def appended_to(self, rows: Examples) -> tuple[Examples, np.ndarray]:
        """The rows followed by their copies, and for each of these the index of its original."""
        copies = self.everything[self.originals :]
        index_of = np.full(self.everything.row_numbers.max() + 1, -1)
        index_of[rows.row_numbers] = np.arange(len(rows))
        owners = index_of[copies.row_numbers]
        parts = np.vstack([rows.parts, copies.parts[owners >= 0]])
        owners = np.append(np.arange(len(rows)), owners[owners >= 0])
        return replace(rows[owners], sequences=copies.sequences, parts=parts), owners
