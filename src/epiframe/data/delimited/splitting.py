"""Finds where a file's rows start and what separates their cells, and streams them as `Grid`s."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile

import numpy as np

from epiframe.data.delimited import kernels
from epiframe.data.delimited.grid import Grid, writable
from epiframe.data.opening import BLOCK, Text
from epiframe.errors import EpiframeError

_HEADER_WITHIN = 200  # lines of titles and comments that may precede the rows
_MOST_CELLS = 1 << 15  # of a header
_LINE = re.compile(rb"(?m)^(?!\"?##).+")
# Headers recur in files that were joined. One that reorders VCF's columns is left to be refused.
_NOT_DATA = re.compile(
    rb"(?i)\n(?:track|browser|chr|chrom1?|chromosome|seqnames)(?=[ \t,;\n])"
    rb"(?![ \t,;]+\d|.pos.(?!id.ref))"
)


@dataclass(frozen=True, eq=False)
class Line:
    """One of a file's first lines, cut by one of the delimiters that it may have."""

    text: Text
    start: int  # in the head
    stop: int
    delimiter: str
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        return self.cells[0][:1] == "#" or self.cells[0].split(" ")[0] in ("track", "browser")

    def following(self) -> list["Line"]:
        """The readings of the next line that is no comment."""
        below = readings(self.text, self.stop)
        first = next((line for line in below if not line.is_comment), None)
        return [first, *(x for x in islice(below, 3) if x.start == first.start)] if first else []

    def above(self) -> list["Line"]:
        """The lines before this one that are no comments, cut as it is where they can be."""
        found: dict[int, Line] = {}
        for line in takewhile(lambda line: line.start < self.start, readings(self.text)):
            if line.start not in found or line.delimiter == self.delimiter:
                found[line.start] = line
        return [line for line in found.values() if not line.is_comment]

    def first_row(self) -> "Line":
        """Where there is no header: this row, or a faulty one above it, which is no title."""
        rows = (line for line in self.above() if any(map(str.isdecimal, line.cells[1:])))
        alike = (
            line for line in rows if len(line.cells) > 2 or line.cells[0][:3] == self.cells[0][:3]
        )
        return replace(next(alike, self), delimiter=self.delimiter)

    def grids(self, width: int, loose: bool = False, below: bool = False) -> Iterator[Grid]:
        """The rows from this line on, or those below it."""
        text, start = self.text, self.stop + 1 if below else self.start
        delimiter = " " if loose and self.delimiter == "\t" else self.delimiter
        line, rest, blocks = text.first + text.head.count(b"\n", 0, start), b"", text.blocks()
        for block in blocks:
            block, start = rest + block[start:], max(0, start - len(block))
            if loose:
                block = _NOT_DATA.sub(b"\n#", b"\n" + block)[1:]
            whole = block[: block.rfind(b"\n") + 1]
            grid, used, lines, state = _split(whole, delimiter, width, loose, text.origin, line)
            line, rest = line + lines, block[used:]
            if len(grid):
                yield grid
            if state == kernels.STRAY_QUOTE or (state and len(rest) > 64 * BLOCK):
                break
        if rest:
            raise EpiframeError(
                f"{text.origin}{line}: a quotation mark does not end with its cell. "
                "Close or remove it."
            )

    def body(self, width: int | None = None) -> Iterator[Grid]:
        """The rows under this header, less comments and repeats of the header."""
        width, found = width or len(self.cells), False
        name = self.cells[0].encode()
        for grid in self.grids(width, below=True):
            sizes, firsts = grid.stops[:, 0] - grid.starts[:, 0], grid.text[grid.starts[:, 0]]
            kept = (grid.counts > 1) | (firsts != ord("#"))
            alike = (sizes == len(name)) & (grid.counts == len(self.cells))
            for column in range(min(2, len(self.cells))):
                if cell := self.cells[column].encode():
                    alike &= grid.text[grid.starts[:, column]] == cell[0]
                    alike &= grid.text[grid.stops[:, column] - 1] == cell[-1]
            for row in np.flatnonzero(alike):  # files that were joined repeat their header
                kept[row] = grid.row(row)[: len(self.cells)] != self.cells
            grid = grid if kept.all() else grid[kept]
            if (wide := grid.counts > width).any():
                raise EpiframeError(
                    f"{grid.where(wide.argmax())}: {grid.counts[wide.argmax()]} cells stand under "
                    f"a header of {len(self.cells)}. Name every column, and quote any cell that "
                    "holds the separator."
                )
            if len(grid):
                found = True
                yield grid
        if not found:
            raise EpiframeError(f"{self.text.name} has a header but no rows.")


def readings(text: Text, start: int = 0) -> Iterator[Line]:
    """Each of the first lines under each delimiter that it may have, the likeliest first."""
    for match in islice(_LINE.finditer(text.head, start), _HEADER_WITHIN):
        line = match[0]
        marks = sorted(",;", key=lambda mark: -line.count(mark.encode()))
        present = [mark for mark in ("\t", *marks) if mark.encode() in line]
        for delimiter in present if "\t" in present else [*present, *" "[: b" " in line], "\t"]:
            width = min(line.count(delimiter.encode()) + 1, _MOST_CELLS)
            for loose in (False, True)[: 1 + (delimiter == "\t")]:  # if a quotation mark is astray
                grid = _split(line + b"\n", delimiter, width, loose, "", 0)[0]
                if len(grid):
                    yield Line(text, *match.span(), delimiter, grid.row(0)[: grid.counts[0]])
                    break


def headers(text: Text) -> Iterator[Line]:
    """The readings that could be a header. Words between spaces are one only above like rows."""
    return filter(is_header_like, readings(text))


def is_header_like(line: Line) -> bool:
    if line.delimiter != " ":
        return True
    sizes = [len(each.cells) for each in line.following() if each.delimiter == " "]
    return bool(sizes) and sizes[0] - len(line.cells) in (0, 1)


def likeliest_header(text: Text) -> list[str]:
    cells = [line.cells for line in headers(text)]
    return max(cells, key=lambda own: sum(map(bool, own)), default=[])


def _split(
    block: bytes, delimiter: str, width: int, loose: bool, origin: str, line: int
) -> tuple[Grid, int, int, int]:
    text, most = writable(block), block.count(b"\n")
    spans, rows = np.zeros((2, most, width), np.int64), np.empty((2, most), np.int64)
    count, used, lines, state = kernels.split(text, ord(delimiter), loose, spans, rows)
    grid = Grid(text, spans[0], spans[1], origin, rows[0] + line, rows[1])
    return grid[:count], used, lines, state
