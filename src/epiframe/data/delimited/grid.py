"""A block of rows, whose cells stay bytes until a column is asked for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences
from epiframe.core.texts import objects
from epiframe.data.delimited import kernels

NO_NUMBER = -(1 << 60)


@dataclass(frozen=True, eq=False)
class Grid:
    text: np.ndarray
    starts: np.ndarray  # rows x columns, into `text`
    stops: np.ndarray
    origin: str  # such as "peaks.bed, line "
    lines: np.ndarray
    counts: np.ndarray  # of each row's cells, which may be more than the columns

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: Any) -> "Grid":
        arrays = ("starts", "stops", "lines", "counts")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    @property
    def width(self) -> int:
        return int(self.starts.shape[1])

    def where(self, row: Any) -> str:
        return f"{self.origin}{self.lines[row]}"

    def shown(self, row: Any) -> str:
        """The start of a message about a row."""
        return f"{self.where(row)}: {' '.join(self.row(row)).strip()[:70]!r}"

    def row(self, row: Any) -> list[str]:
        return strings(self.text, self.starts[row], self.stops[row])

    def texts(self, column: int) -> np.ndarray:
        return objects(strings(self.text, self.starts[:, column], self.stops[:, column]))

    def words(self, column: int) -> np.ndarray:
        """The same as `texts`, with one string for all the cells that repeat a short word."""
        starts, stops = self.starts[:, column].copy(), self.stops[:, column].copy()
        if (stops - starts).max(initial=0) > 8:
            return self.texts(column)
        _, firsts, codes = np.unique(kernels.packed(self.text, starts, stops), True, True)
        return np.asarray(objects(strings(self.text, starts[firsts], stops[firsts]))[codes])

    def letters(self, column: int) -> np.ndarray:
        """Each cell's byte, or 0 unless it has exactly one."""
        single = self.stops[:, column] - self.starts[:, column] == 1
        return np.asarray(self.text[self.starts[:, column]] * single)

    def integers(self, column: int) -> np.ndarray:
        """`NO_NUMBER` where a cell is not plain digits."""
        found = np.full(len(self), NO_NUMBER)
        starts, stops = self.starts[:, column].copy(), self.stops[:, column].copy()
        kernels.integers(self.text, starts, stops, found)
        return found

    def sequences(self, column: int) -> Sequences:
        return Sequences.from_text(self.text, self.starts[:, column], self.stops[:, column])

    def examples(self, **columns: Any) -> Examples:
        return Examples.of(len(self), origins=self.origin, lines=self.lines, **columns)


def strings(text: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> list[str]:
    """Spans of UTF-8, decoded at once. No text that is read holds a zero byte."""
    joined = np.zeros((stops - starts).sum() + len(starts), np.uint8)
    kernels.join(text, starts.copy(), stops.copy(), joined)
    found = (whole := joined.tobytes().decode(errors="replace")).split("\0")[:-1]
    return found if whole.isascii() else [each.strip() for each in found]


def writable(block: bytes) -> np.ndarray:
    return np.frombuffer(bytearray(block), np.uint8)
