"""BEDPE, and FitHiC's midpoints, without a header. The first anchor is the enhancer."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from epiframe import progress
from epiframe.core.examples import Examples
from epiframe.data.delimited.grid import Grid
from epiframe.data.delimited.header import PlaceColumns
from epiframe.data.delimited.layout import Layout
from epiframe.data.delimited.splitting import Line
from epiframe.data.delimited.values import is_place, positions
from epiframe.data.formats.label_column import find_label
from epiframe.data.request import Request
from epiframe.data.source import PAIR_WINDOW

_NAME = 6  # the column, from 0
_CHROMOSOME = re.compile(r"chr\w+|\d\d?|[XY]|MT", re.IGNORECASE)
_LEAST_BIN = 100  # bases; midpoints on a finer grid are those of restriction fragments


def layout(line: Line, request: Request) -> Layout | None:
    cells = line.cells
    if len(cells) > 3 and cells[0] == cells[2] and cells[1].isdecimal() and cells[3].isdecimal():
        found = Layout("FitHiC", (), (PlaceColumns(0, 1), PlaceColumns(2, 3)), window=PAIR_WINDOW)
        return replace(found, finish=binned(next(line.grids(4, loose=True)), found))
    if not (is_place(cells) and len(cells) > 5 and _has_second_anchor(line, request)):
        return None
    label = find_label(line, range(_NAME, max(len(cells), 12)), request)
    places = PlaceColumns(0, 1, 2), PlaceColumns(3, 4, 5)
    finish = partial(_finish, label != _NAME)
    return Layout("BEDPE", (), places, label=label, window=PAIR_WINDOW, finish=finish)


def _has_second_anchor(line: Line, request: Request) -> bool:
    """A name and two numbers may follow a single element too."""
    cells = line.cells
    if not is_place(cells[3:]):
        return cells[0] == cells[3] and cells[4].isdecimal() and cells[5].isdecimal()
    first = next(line.grids(4, loose=True))
    if (first.texts(0) == first.texts(3)).any():
        return True
    return request.parts != 1 and bool(_CHROMOSOME.fullmatch(cells[3])) and cells[5] != "0"


def _finish(named: bool, grid: Grid, rows: Examples) -> Examples:
    signs = np.column_stack([grid.letters(8), grid.letters(9)])  # loop callers put scores there
    strands = np.select([signs == ord("+"), signs == ord("-")], ["+", "-"], ".")
    names = grid.texts(_NAME)
    ids = np.where(named & (names != "") & (names != "."), names, rows.ids)
    return replace(rows, ids=ids, places=replace(rows.places, strand=strands))


def binned(first: Grid, layout: Layout) -> Callable[[Grid, Examples], Examples]:
    """Widens midpoints to their bins. Those of bins of 5 kb are odd multiples of 2,500."""
    middles = np.concatenate([positions(first, own.start or 0) for own in layout.places])
    half = int(np.gcd.reduce(middles))
    width = 2 * half if 2 * half >= _LEAST_BIN and (middles // half % 2).all() else 1
    if width > 1:
        progress.note(f"{first.where(0)}: reading the midpoints as bins of {width:,} bases.")
    else:
        progress.note(f"{first.where(0)}: the midpoints lie on no grid, so an anchor is one base.")
    return lambda grid, rows: replace(rows, places=rows.places.centred(width, rows.places.start))
