"""Writes tables and JSON to a file or to standard output."""

import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import orjson
from xopen import xopen

from epiframe.files import atomic

TableColumns = Mapping[str, Sequence[Any]]


@contextmanager
def text_output(path: Path | None) -> Iterator[IO[str]]:
    """A file that appears only once whole, compressed if its name says so; or standard output."""
    if path is None:
        yield sys.stdout
        return
    with atomic(path) as partial, xopen(partial, "wt", encoding="utf-8", newline="") as file:
        yield file


def is_csv(path: Path | None) -> bool:
    return path is not None and path.name.lower().removesuffix(".gz").endswith(".csv")


def as_spreadsheet_text(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that prevents it."""
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell


def with_gaps(values: Iterable[Any], present: Iterable[bool]) -> list[Any]:
    """A column that has the values where `present` is true, and is empty elsewhere."""
    remaining = iter(values)
    return [next(remaining) if each else None for each in present]


def write_table(path: Path | None, batches: Iterable[TableColumns]) -> int:
    """Write TSV, or CSV for a name that ends so, and return the number of rows."""
    written, delimiter = 0, "," if is_csv(path) else "\t"
    with text_output(path) as file:
        for number, columns in enumerate(batches):
            if not number:
                file.write(table_lines([[name] for name in columns], delimiter))
            file.write(table_lines([*columns.values()], delimiter))
            written += len(next(iter(columns.values())))
    return written


def table_lines(columns: Sequence[Sequence[Any]], delimiter: str) -> str:
    """As the csv module writes them, but a column at a time, which is several times faster."""
    cells = [_as_cells(column, delimiter) for column in columns]
    return "\n".join([*map(delimiter.join, zip(*cells, strict=True)), ""])


def _as_cells(column: Sequence[Any], delimiter: str) -> Iterable[str]:
    kinds = set(map(type, column))
    # Many times as fast as `repr`, and as exact, but it has no word for NaN or infinity.
    if kinds == {float} and "null" not in (text := orjson.dumps([*column]).decode()):
        return text[1:-1].split(",")
    if kinds <= {int, float}:
        return map(repr, column)
    if delimiter == ",":
        column = [*map(as_spreadsheet_text, column)]
    cells = column if kinds == {str} else ["" if cell is None else str(cell) for cell in column]
    needs_quotes = re.compile(f'["{delimiter}\r\n]').search
    if needs_quotes("".join(cells)):
        return ('"' + c.replace('"', '""') + '"' if needs_quotes(c) else c for c in cells)
    return cells


def as_json(value: Any, indent: int | None = None) -> str:
    """Standard JSON: a score that is undefined is null, and other objects are their text."""

    def plain(item: Any) -> Any:
        if isinstance(item, Mapping):
            return {key: plain(each) for key, each in item.items()}
        if isinstance(item, list | tuple):
            return [plain(each) for each in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    return json.dumps(plain(value), indent=indent, ensure_ascii=False, default=repr)


def write_json(path: Path | None, value: Any) -> None:
    with text_output(path) as file:
        file.write(as_json(value, indent=2) + "\n")
