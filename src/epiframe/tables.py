"""Writes tables and JSON to a file or to standard output."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson
from xopen import xopen

from epiframe.files import atomic

Column = Sequence[Any] | np.ndarray
TableColumns = Mapping[str, Column]

_WORTH_LOADING_NUMBA = 10_000  # bytes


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


def table_lines(columns: Sequence[Column], delimiter: str) -> str:
    """As the csv module writes them, but a column at a time, which is many times faster."""
    if len({*map(len, columns)}) > 1:
        raise ValueError("The columns differ in length.")
    texts = [_as_lines(column, delimiter) for column in columns if len(column)]
    starts = np.cumsum([0, *map(len, texts)])[:-1]
    letters = np.frombuffer(b"".join(texts), np.uint8)
    arrange = _compiled() if len(letters) > _WORTH_LOADING_NUMBA else _side_by_side
    return str(arrange(letters, starts, ord(delimiter)).data, errors="surrogatepass")


def _as_lines(column: Column, delimiter: str) -> bytes:
    if isinstance(column, np.ndarray) and column.dtype not in (np.int64, np.float64):
        column = column.tolist()
    kinds = {float} if isinstance(column, np.ndarray) else set(map(type, column))
    if kinds == {float}:  # many times as fast as `repr`, and as exact, but for NaN and infinity
        text = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY)
        if b"null" not in text:
            return text[1:-1].replace(b",", b"\n") + b"\n"
    if delimiter == ",":
        column = [*map(as_spreadsheet_text, column)]
    cells = column if kinds == {str} else ["" if cell is None else str(cell) for cell in column]
    needs_quotes = re.compile(f'["{delimiter}\r\n]').search
    if needs_quotes("".join(cells)):
        cells = ['"' + c.replace('"', '""') + '"' if needs_quotes(c) else c for c in cells]
    return "\n".join(cells).encode(errors="surrogatepass") + b"\n"


@cache
def _compiled() -> Callable[..., np.ndarray]:
    from epiframe.jit import kernel

    return kernel()(_side_by_side)


def _side_by_side(letters: np.ndarray, starts: np.ndarray, delimiter: int) -> np.ndarray:
    """From one column after another, with a line for each cell, to one row after another."""
    found, written = np.empty(len(letters), np.uint8), np.uint64(0)
    while written < len(found):
        for column in range(len(starts)):
            at, is_quoted = np.uint64(starts[column]), False
            while letters[at] != ord("\n") or is_quoted:
                found[written], is_quoted = letters[at], is_quoted ^ (letters[at] == ord('"'))
                at, written = at + np.uint64(1), written + np.uint64(1)
            found[written] = delimiter if column + 1 < len(starts) else ord("\n")
            starts[column], written = at + np.uint64(1), written + np.uint64(1)
    return found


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
