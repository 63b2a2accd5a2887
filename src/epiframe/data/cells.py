"""Finds the header of a CSV, TSV or xlsx table, and streams the rows below it."""

import csv
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

from epiframe.data.text import File, existing_file, open_text
from epiframe.errors import EpiframeError

Layout = TypeVar("Layout")
Lines = Iterator[tuple[str, list[str]]]

_HEADER_WITHIN = 200  # lines of titles and comments that may precede the header
_DELIMITERS = "\t,;"


class NoHeaderError(EpiframeError):
    def __init__(self, path: File, candidates: list[list[str]]) -> None:
        super().__init__(f"{path} is empty.")
        self.likeliest = max(candidates, key=lambda cells: sum(map(bool, cells)), default=[])


def is_workbook(path: File) -> bool:
    return Path(str(path)).suffix.lower() in (".xlsx", ".xlsm")


def read_cells(
    path: File, recognise: Callable[[list[str]], Layout | None]
) -> Iterator[tuple[Layout, str, list[str]]]:
    """For each row: what `recognise` made of the header, the row's origin, and its cells."""
    layout, _, lines = open_cells(path, recognise)
    return ((layout, origin, cells) for origin, cells in lines)


def open_cells(
    path: File, recognise: Callable[[list[str]], Layout | None]
) -> tuple[Layout, str, Lines]:
    """What `recognise` made of the header, the separator, and each row's origin and cells."""
    rows = (_sheet_rows if is_workbook(path) else _text_rows)(path, recognise)
    delimiter, header = next(rows)
    layout = recognise(header)
    assert layout is not None
    return layout, delimiter, _below(path, header, rows)


def _below(path: File, header: list[str], rows: Lines) -> Lines:
    found = False
    for origin, cells in rows:
        if not any(cells) or cells == header:  # files that were joined repeat their header
            continue
        if cells[0][:1] == "#" and not any(cells[1:]):  # a comment, as HiCCUPS writes one
            continue
        if any(cells[len(header) :]):
            raise EpiframeError(
                f"{origin}: {len(cells)} cells stand under a header of {len(header)}. "
                "Name every column, and quote any cell that holds the separator."
            )
        found = True
        yield origin, cells + [""] * (len(header) - len(cells))
    if not found:
        raise EpiframeError(f"{path} has a header but no rows.")


def _text_rows(path: File, recognise: Callable[[list[str]], object]) -> Lines:
    csv.field_size_limit(2**31 - 1)  # a cell may hold megabases
    candidates: list[list[str]] = []
    with open_text(path) as file:
        for number, line in enumerate(islice(file, _HEADER_WITHIN), start=1):
            readings = {
                delimiter: _clean(next(csv.reader([line], delimiter=delimiter), []))
                for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True)
            }
            candidates += readings.values()
            delimiter = next((key for key, cells in readings.items() if recognise(cells)), None)
            if delimiter is None:
                continue
            yield delimiter, readings[delimiter]
            reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
            start = number + 1
            try:
                for cells in reader:
                    yield f"{path}, line {start}", _clean(cells)
                    start = number + reader.line_num + 1
            except csv.Error as error:
                raise EpiframeError(
                    f"{path}, line {start}: {error}. Close or remove the quotation mark."
                ) from None
            return
    raise NoHeaderError(path, candidates)


def _sheet_rows(path: File, recognise: Callable[[list[str]], object]) -> Lines:
    """The rows of the first sheet that has the header."""
    import openpyxl

    file, candidates = existing_file(path), []
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except Exception as error:  # openpyxl lets zipfile's and XML's errors through
        raise EpiframeError(f"{path} is no readable workbook ({error}). Save it again.") from None
    try:
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # some programs record a wrong size
            rows = (
                (
                    f"{path}, sheet '{sheet.title}', row {number}",
                    _clean(["" if value is None else str(value) for value in values]),
                )
                for number, values in enumerate(sheet.iter_rows(values_only=True), start=1)
            )
            for _, cells in islice(rows, _HEADER_WITHIN):
                candidates.append(cells)
                if recognise(cells):
                    yield "", cells
                    yield from rows
                    return
    finally:
        workbook.close()
    raise NoHeaderError(path, candidates)


def _clean(cells: list[str]) -> list[str]:
    return [cell.strip().lstrip("\ufeff") for cell in cells]
