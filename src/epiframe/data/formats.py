"""Tells tables, BED, BEDPE and BENGI's files apart by what they hold."""

from collections.abc import Mapping, Sequence
from itertools import chain, islice

from epiframe.core.rows import PAIR_WINDOW, Source
from epiframe.data.bed import BED_WINDOW, read_bed
from epiframe.data.bedpe import anchors, read_bedpe
from epiframe.data.bengi import bengi_row, read_bengi
from epiframe.data.cells import is_workbook
from epiframe.data.lines import read_fields
from epiframe.data.positions import coordinates
from epiframe.data.table import UnknownHeaderError, read_table
from epiframe.data.text import File
from epiframe.errors import EpiframeError


def open_columns(
    path: File,
    labelled: bool,
    chosen: Mapping[str, str] | None = None,
    preferred: Mapping[str, str] | None = None,
    columns: Sequence[str] = (),
) -> Source:
    """A table if a header says what it holds, and otherwise a format with fixed columns."""
    try:
        first = next(table := read_table(path, labelled, chosen, preferred, columns))
        return Source(chain([first], table))
    except UnknownHeaderError:
        label = {**(preferred or {}), **(chosen or {})}.get("label")
        # Under a header, the label is the column that is named so, never one that looks like it.
        if is_workbook(path) or (labelled and _has_header(path, preferred)):
            raise
        if (source := _headerless(path, labelled, label)) is None:
            raise
    if group := (chosen or {}).get("group"):
        raise EpiframeError(
            f"{path} has no header, and so no column '{group}', which dataset.group names. "
            "Give a table whose first row names the coordinates and that column."
        )
    if columns:
        raise EpiframeError(
            f"{path} has no header, and so no column '{columns[0]}', which dataset.columns names. "
            "Give a table whose first row names the coordinates and that column."
        )
    return source


def _has_header(path: File, preferred: Mapping[str, str] | None) -> bool:
    try:
        return bool(next(read_table(path, False, preferred=preferred)))
    except UnknownHeaderError:
        return False


def _headerless(path: File, labelled: bool, label: str | None) -> Source | None:
    # Several lines are tried, so that the right reader names a fault in the first.
    head = [fields for _, fields in islice(read_fields(path, "data"), 10)]
    if any(bengi_row(fields, "") for fields in head):
        return Source(read_bengi(path), window=PAIR_WINDOW)
    if any(map(anchors, head)):
        return Source(read_bedpe(path, labelled, label), window=PAIR_WINDOW)
    if any(len(fields) >= 3 and coordinates(*fields[:3]) for fields in head):
        if labelled:
            raise EpiframeError(
                f"{path} is BED: single elements, with no labels. Give a positive and a negative "
                "file, with dataset=bed in a run, or else with --positive and --negative."
            )
        return Source(read_bed(path), window=BED_WINDOW)
    return None
