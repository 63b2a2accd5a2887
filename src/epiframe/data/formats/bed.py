"""BED, narrowPeak, HOMER's peaks and Picard's intervals, without a header."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.texts import objects
from epiframe.data.delimited.grid import NO_NUMBER, Grid
from epiframe.data.delimited.header import PlaceColumns
from epiframe.data.delimited.layout import Layout
from epiframe.data.delimited.splitting import Line
from epiframe.data.delimited.values import is_place, positions, translated
from epiframe.data.formats.plain import is_dna
from epiframe.data.request import Request
from epiframe.data.source import BED_WINDOW
from epiframe.errors import EpiframeError

_STRANDS = {"+": "+", "1": "+", "-": "-", "-1": "-"}
_LEAST_DNA = 20  # bases; a shorter word could be a name or an allele


def layout(line: Line, request: Request) -> Layout | None:
    cells = line.cells
    if is_place(cells) and line.text.head.startswith((b"@HD", b"@SQ")):  # Picard's interval list
        return Layout("Picard", (), (PlaceColumns(0, 1, 2, 3),), 1, id=4, window=BED_WINDOW)
    if is_place(cells):
        dna = [i for i, cell in enumerate(cells) if is_dna(cell, _LEAST_DNA)]
        places = (PlaceColumns(0, 1, 2),)
        finish = partial(_finish, min(dna, default=None))
        return Layout("BED", tuple(dna[:1]), places, window=BED_WINDOW, finish=finish)
    if is_place(cells[1:]) and cells[4:] and cells[4] in ("+", "-", "."):
        places = (PlaceColumns(1, 2, 3, 4),)
        return Layout("HOMER", (), places, count_from=1, id=0, window=BED_WINDOW)
    return None


def _finish(dna: int | None, grid: Grid, rows: Examples) -> Examples:
    strands, names = np.full(len(grid), "."), grid.texts(3)
    if grid.counts.max() > 5:
        strands = translated(grid.texts(5), _STRANDS, ".")
    for column in (3, 4):  # people leave out the name or the score
        for sign in "+-":
            strands[(grid.letters(column) == ord(sign)) & (strands == ".")] = sign
    unnamed = (names == "") | np.isin(grid.letters(3), list(b"+-.*")) | (dna == 3)
    places = (array[unnamed, 0].tolist() for array in rows.places.arrays[:3])
    names[unnamed] = objects(map("{}:{}-{}".format, *places))
    rows = replace(rows, ids=names, places=replace(rows.places, strand=strands[:, None]))
    return with_summits(grid, rows) if grid.counts.max() >= 10 else rows


def with_summits(grid: Grid, rows: Examples) -> Examples:
    """narrowPeak's, in column 10. Other BED lines of that width have none."""
    peaks, offsets = rows.places[:, 0], positions(grid, 9)
    absent = (offsets == NO_NUMBER) | (offsets == -1) | ~peaks.known
    absent |= ~np.isin(grid.letters(5), list(b"+-.*")) & (grid.stops > grid.starts)[:, 5]
    # In BED9 and BED12, columns 7 and 8 are positions.
    absent |= (grid.integers(6) == peaks.start) & (grid.integers(7) == peaks.end)
    if grid.counts.max() >= 12:
        absent |= [bool(re.fullmatch(r"0(,\d+)*,?", blocks)) for blocks in grid.texts(11)]
    return checked_summits(grid, rows, peaks.start + offsets, absent)


def checked_summits(grid: Grid, rows: Examples, at: np.ndarray, absent: np.ndarray) -> Examples:
    peaks = rows.places[:, 0]
    if (outside := ~absent & ((at < peaks.start) | (at > peaks.end))).any():
        raise EpiframeError(
            f"{grid.where(row := outside.argmax())}: the summit lies outside the peak "
            f"{peaks.at(row)}. In narrowPeak, column 10 counts from the peak's start, or is -1. "
            "For other files, remove that column."
        )
    return replace(rows, summits=np.where(absent, -1, at))
