"""Tables whose header names their sequences or coordinates: users' own, and many programs'."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.places import parse_place
from epiframe.core.rows import part_names
from epiframe.data.delimited.grid import NO_NUMBER, Grid
from epiframe.data.delimited.header import MIDPOINTS, NAMES, Header, PlaceColumns
from epiframe.data.delimited.layout import Layout
from epiframe.data.delimited.splitting import Line, is_header_like
from epiframe.data.delimited.values import positions
from epiframe.data.formats import bed, bedpe, regions
from epiframe.data.request import Request
from epiframe.data.source import BED_WINDOW
from epiframe.errors import EpiframeError, Remedy


def recognises(line: Line, request: Request) -> bool:
    def width(each: Line) -> int:
        layouts = _layouts(Header(each.text.name, each.cells), each, request)
        return len(each.cells) if layouts and is_header_like(each) else 0

    # A title such as "Sequence" may stand above the header.
    return bool(own := width(line)) and all(width(each) <= own for each in line.following())


def read(line: Line, request: Request) -> tuple[Layout, Iterator[Grid]]:
    cells, first = line.cells, next(line.grids(len(line.cells) + 1, below=True), None)
    if first is not None and (first.counts > len(cells)).all():  # R gives row names no title
        cells = ["", *cells]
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
    if len(layout.places) == 1:
        layout = _as_peaks(layout, header, first, request)
    elif header.column(MIDPOINTS) is not None:
        layout = replace(layout, finish=bedpe.binned(first, layout))
    return named(layout, header, request, line.delimiter), chain([first], grids)


def named(layout: Layout, header: Header, request: Request, delimiter: str) -> Layout:
    """With the columns that the request names, and the user's others."""
    for role, name in request.chosen.items():
        if _column(header, role, request) is None:
            raise header.lacks(name, role)
    label = _column(header, "label", request)
    layout = replace(layout, label=layout.label if label is None else label)
    if request.labelled and layout.label is None:
        raise header.lacks(request.preferred.get("label", "label"), "label")
    numbers = {}
    for name in request.numbers:
        if (column := header.column([name])) is None:
            raise header.lacks(name, "columns", "[A,B]")
        if column == layout.label:
            raise EpiframeError(
                f"{header.path}: '{name}' is the label, and would give the answer away. "
                "Remove it from dataset.columns."
            )
        numbers[name] = column
    return replace(
        layout,
        group=_column(header, "group", request),
        numbers=numbers,
        others=other_columns(header, layout.used),
        decimal_comma=delimiter == ";",
    )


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
    pair, count_from = header.pair(), header.count_from
    single = header.element()
    if not single and (single := header.point()):
        count_from = 1
    if not single and (region := header.role("region")) is not None:
        below = (each.cells for each in line.following() if each.delimiter == line.delimiter)
        if any(parse_place("".join(cells[region : region + 1])) for cells in below):
            single = PlaceColumns(region)
    placed = {
        1: Layout(places=(single,) if single else (), count_from=count_from),
        2: Layout(places=pair or (), count_from=header.count_from),
    }
    roles, layouts = {*request.chosen, *request.preferred}, []
    for parts in [n for n in (1, 2) if roles & set(part_names(n))] or [1, 2]:
        found = [_column(header, role, request) for role in part_names(parts)]
        if len(columns := tuple(each for each in found if each is not None)) == parts:
            layouts.append(replace(placed[parts], sequences=columns))
    return layouts or [own for own in (placed[2], placed[1]) if own.places][:1]


def _as_peaks(layout: Layout, header: Header, first: Grid, request: Request) -> Layout:
    """With what the first rows tell of how positions count, and with any summit."""
    (place,) = layout.places
    if place.start is None:
        if layout.sequences:  # the DNA is there, and its place only relates it to other rows
            return layout
        return replace(layout, count_from=regions.count_from(first.where(0), request))
    if place.end is not None and (width := header.role("width")) is not None:
        extra = (
            positions(first, width) - positions(first, place.end) + positions(first, place.start)
        )
        if np.ptp(extra) == 0 and extra[0] in (0, 1):
            layout = replace(layout, count_from=int(extra[0]))
    if place == (0, 1, 2, 5) and any(
        word in "".join(header.keys[9:10]) for word in ("peak", "summit")
    ):
        return replace(layout, finish=bed.with_summits, window=BED_WINDOW)
    if (summit := header.role("summit")) is not None:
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
