"""For plugins: the rows of a CSV, TSV or xlsx table, as lists of strings."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from epiframe.data.delimited.splitting import headers, likeliest_header
from epiframe.data.opening import File, open_sheets
from epiframe.errors import EpiframeError

Layout = TypeVar("Layout")


class NoHeaderError(EpiframeError):
    """No line is the header that was looked for."""


def read_cells(
    path: File, recognise: Callable[[list[str]], Layout | None]
) -> Iterator[tuple[Layout, str, list[str]]]:
    """For each row: what `recognise` made of the header, the row's origin, and its cells."""
    sheets = open_sheets(path).values()
    for line in (line for text in sheets for line in headers(text)):
        if layout := recognise(line.cells):
            rows = ((grid, row) for grid in line.body() for row in range(len(grid)))
            return ((layout, grid.where(row), grid.row(row)) for grid, row in rows)
    empty = not any(map(likeliest_header, sheets))
    raise NoHeaderError(f"{path} is empty." if empty else f"{path} lacks the expected header.")
