"""Tables whose header names their sequences or coordinates: users' own, and many programs'."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.places import parse_place
from epiframe.core.rows import part_names
from epiframe.data.delimited.grid import NO_NUMBER, Grid
from epiframe.data.delimited.header import MIDPOINTS, NAMES, Header, PlaceColumns
from epiframe.data.delimited.layout import Layout
from epiframe.data.delimited.splitting import Line, is_header_like, readings
from epiframe.data.delimited.values import is_place, positions
from epiframe.data.formats import bed, bedpe, regions
from epiframe.data.formats.plain import is_dna
from epiframe.data.request import Request
from epiframe.data.source import BED_WINDOW, PAIR_WINDOW
from epiframe.errors import EpiframeError, Remedy, suggest

_UNTOLD = -1  # how places such as chr1:100-300 count: the user must say


def recognises(line: Line, request: Request) -> bool:
    def width(each: Line) -> int:
        layouts = _layouts(Header(each.text.name, each.cells), each, request)
        return len(each.cells) if layouts and is_header_like(each) else 0

    if not (own := width(line)):
        return False
    # A title such as "Sequence" may stand above the header, and BED's may name only some columns.
    is_title = any(width(each) > own for each in islice(readings(line.text, line.stop), 10))
    is_partial = any(len(each.cells) > own and is_place(each.cells) for each in line.following())
    return not (is_title or is_partial)


def read(line: Line, request: Request) -> tuple[Layout, Iterator[Grid]]:
    cells, first = line.cells, next(line.grids(len(line.cells) + 1, below=True), None)
    is_wider = first is not None and (first.counts > len(cells)).all()
    if first is not None and is_wider and not is_dna(first.row(0)[0], least=8):
        cells = ["", *cells]  # R gives row names no title
    header, grids = Header(line.text.name, cells), line.body(len(cells))
    layouts = _layouts(header, replace(line, cells=cells), request)
    if len(layouts) > 1:
        layouts = [own for own in layouts if len(own.sequences or own.places) == request.parts]
    if len(layouts) != 1:
        raise EpiframeError(
            f"{header.path} has columns both for single sequences and for pairs.",
            Remedy("read single sequences", "sequence", "COLUMN"),
            Remedy("read pairs", "enhancer", "COLUMN"),
        )
    first, layout = next(grids), layouts[0]
    layout = replace(layout, id=_column(header, "id", request))
    if layout.id is None and not cells[0] and first.integers(0).min() < 0:
        layout = replace(layout, id=0)  # row names that are more than numbers
    if layout.count_from == _UNTOLD:
        layout = replace(layout, count_from=regions.count_from(first.where(0), request))
    elif len(layout.places) == 1:
        layout = _as_peaks(layout, header, first, request)
    elif header.column(MIDPOINTS) is not None:
        layout = replace(layout, finish=bedpe.binned(first, layout))
    if not (layout.sequences or layout.finish) and _has_points(layout, first):
        layout = replace(layout, window=BED_WINDOW if len(layout.places) == 1 else PAIR_WINDOW)
    layout = named(layout, header, request, line.delimiter)
    is_text = layout.label is not None and cells[layout.label] in line.text.text_columns
    return replace(layout, verbatim_label=is_text), chain([first], grids)


def named(layout: Layout, header: Header, request: Request, delimiter: str) -> Layout:
    """With the columns that the request names, and the user's others."""
    for role, name in request.chosen.items():
        if _column(header, role, request) is None:
            raise header.lacks(name, role)
    label = _column(header, "label", request)
    layout = replace(layout, label=layout.label if label is None else label)
    if request.targets and not layout.targets:
        layout = replace(layout, targets=tuple(_target(header, name) for name in request.targets))
    if request.labelled and layout.label is None and not layout.targets:
        raise header.lacks(request.preferred.get("label", "label"), "label")
    numbers = {}
    for name in request.numbers:
        if (column := header.column([name])) is None:
            raise header.lacks(name, "columns", "[A,B]")
        if column in (layout.label, *layout.targets):
            raise EpiframeError(
                f"{header.path}: '{name}' is the label, and would give the answer away. "
                "Remove it from dataset.columns."
            )
        numbers[name] = column
    return replace(
        layout,
        group=_column(header, "group", request),
        numbers=numbers,
        categories=request.categories,
        others=other_columns(header, layout.used),
        decimal_comma=delimiter == ";",
    )


def _has_points(layout: Layout, first: Grid) -> bool:
    """Single bases, such as start sites, stand for the DNA around them."""
    parts = (layout.place(first, columns) for columns in layout.places)
    return any((part.end - part.start).max() == 1 for part in parts)


def _target(header: Header, name: str) -> int:
    """A run's own predictions.tsv has the second spelling."""
    if (column := header.column([name, f"label_{name}"])) is None:
        raise EpiframeError(f"{header.path} has no column '{name}'. {suggest(name, header.shown)}")
    return column


def other_columns(header: Header, used: set[int | None]) -> dict[str, int]:
    others: dict[str, int] = {}
    for column, name in enumerate(header.cells):
        if name and column not in used:
            others[f"{name}_{column + 1}" if name in others else name] = column
    return others


def unrecognised(header: Header, request: Request) -> EpiframeError:
    for role, name in request.chosen.items():
        if header.column([name]) is None and role != "label":
            return header.lacks(name, role)
    return EpiframeError(
        f"{header.path} has no column 'sequence' (or 'seq', 'text'), nor 'enhancer' and "
        f"'promoter', nor 'chrom', 'start' and 'end'; it has: {', '.join(header.shown[:20])}. "
        "It is not FASTA, BED or plain DNA either. Name the columns so in a header.",
        Remedy("read DNA from another column", "sequence", "COLUMN"),
    )


def _column(header: Header, role: str, request: Request) -> int | None:
    if role in request.chosen:
        return header.column([request.chosen[role]])
    return header.column([*filter(None, [request.preferred.get(role)]), *NAMES[role]])


def _layouts(header: Header, line: Line, request: Request) -> list[Layout]:
    """Those with DNA, or else the one that has coordinates alone."""

    def spells_places(column: int) -> bool:
        below = (each.cells for each in line.following() if each.delimiter == line.delimiter)
        return any(parse_place("".join(cells[column : column + 1])) for cells in below)

    single, count_from = header.element(), header.count_from
    pair = header.pair(is_wanted=request.parts == 2 or not single)
    places = {1: (single,) if single else (), 2: pair or ()}
    roles, layouts = {*request.chosen, *request.preferred}, []
    for parts in [n for n in (1, 2) if roles & set(part_names(n))] or [1, 2]:
        found = [_column(header, role, request) for role in part_names(parts)]
        if len(columns := tuple(each for each in found if each is not None)) == parts:
            if parts == 2 and spells_places(columns[0]):
                return [Layout(places=tuple(map(PlaceColumns, columns)), count_from=_UNTOLD)]
            layouts.append(Layout(sequences=columns, places=places[parts], count_from=count_from))
    if layouts:
        return layouts
    if own := (request.parts == 1 and places[1]) or places[2] or places[1]:
        return [Layout(places=own, count_from=count_from)]
    if point := header.point():
        return [Layout(places=(point,), count_from=1)]
    if (region := header.role("region")) is None or not spells_places(region):
        return []
    return [Layout(places=(PlaceColumns(region),), count_from=_UNTOLD)]


def _as_peaks(layout: Layout, header: Header, first: Grid, request: Request) -> Layout:
    """With what the first rows tell of how positions count, and with any summit."""
    (place,) = layout.places
    if (
        place.start is not None
        and place.end is not None
        and (width := header.role("width")) is not None
    ):
        extra = (
            positions(first, width) - positions(first, place.end) + positions(first, place.start)
        )
        if np.ptp(extra) == 0 and extra[0] in (0, 1):
            layout = replace(layout, count_from=int(extra[0]))
    if list(place) == [0, 1, 2, None]:  # BED's own order, under other names
        taken = {*layout.used, _column(header, "label", request)}
        for column in range(3, min(6, first.width)):
            signs = set(first.letters(column).tolist())
            if signs <= set(b"+-.*") and signs & set(b"+-") and column not in taken:
                layout = replace(layout, places=(place := place._replace(strand=column),))
    is_narrow_peak = re.search(r"peak|summit|^\D{0,8}10$", "".join(header.keys[9:10]))
    if place[:3] == (0, 1, 2) and is_narrow_peak and not layout.count_from:
        return replace(layout, finish=bed.with_summits, window=BED_WINDOW)
    of_ucsc = ["peak"] * ("signalvalue" in header.keys)
    if (summit := header.column([*NAMES["summit"], *of_ucsc])) is not None:
        count_from = layout.count_from if request.count_from is None else request.count_from
        layout = replace(layout, finish=partial(_with_summits, summit, count_from))
    is_peak_caller = layout.finish or {"peakid", "pileup"} & set(header.keys)
    return replace(layout, window=BED_WINDOW) if is_peak_caller else layout


def _with_summits(column: int, count_from: int, grid: Grid, rows: Examples) -> Examples:
    """A summit is a position within its peak, or else counts from the peak's start."""
    peaks, given = rows.places[:, 0], positions(grid, column)
    at = given - count_from
    summits = np.where((peaks.start <= at) & (at < peaks.end), at, peaks.start + at)
    absent = (given == NO_NUMBER) | (given == -1) | ~peaks.known
    return bed.checked_summits(grid, rows, summits, absent)
