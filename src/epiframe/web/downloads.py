"""A job's results as CSV, a batch of lines at a time."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any

import numpy as np

from epiframe.tables import table_lines
from epiframe.web.results import Results

Columns = dict[str, Any]

_ROWS_AT_ONCE = 1 << 13
_STRANDS = {"+": "forward", "-": "reverse", ".": "both"}  # a spreadsheet takes signs for formulas


def as_csv(batches: Iterable[Columns], has_classes: bool) -> Iterator[str]:
    yield "\ufeff"  # without the mark, Excel misreads names that are not ASCII
    for number, columns in enumerate(batches):
        for name in () if has_classes else ("called", "predicted"):
            columns.pop(name, None)
        if not number:
            yield table_lines([[name] for name in columns], ",")
        if "strand" in columns:
            strands = zip(columns["strand"], columns["score"], strict=True)
            columns["strand"] = ["" if score is None else _STRANDS[own] for own, score in strands]
        yield table_lines([*columns.values()], ",")


def sequences(results: Results, pairs: bool) -> Iterator[Columns]:
    """The columns of `predict` stand beside the score, for those that were scored whole."""
    names = ["promoter_id"] if pairs else ["length", "windows", "called", "best_start"]
    none = np.full(len(results.target.names), np.nan).tobytes()
    for rows in _batches(results, results.rows()):
        columns = {name: rows[name] for name in ("row", "id", *names, "score", "predicted")}
        outputs = np.frombuffer(b"".join([own or none for own in rows["outputs"]]))
        outputs = np.where(np.isnan(outputs), np.array(None), outputs).reshape(len(rows["id"]), -1)
        for name, values in results.target.columns("score", outputs).items():
            columns.setdefault(name, values)
        yield columns | {name: rows[name] for name in ("note", "strand")[: 2 - pairs]}


def windows(results: Results, called: bool) -> Iterator[Columns]:
    for is_single, sequences in groupby(results.rows(), lambda row: row["windows"] == 1):
        for columns in (_single if is_single else _slid)(results, sequences, called):
            columns["score"] = [own and float(f"{own:.6g}") for own in columns["score"]]
            yield columns


def _slid(results: Results, sequences: Iterator[Any], called: bool) -> Iterator[Columns]:
    for row in sequences:
        for numbers, own in results.chunks(row, range(row["windows"]), called):
            names = {name: [row[name]] * len(own) for name in ("row", "id")}
            yield names | results.columns(row, numbers, own)


def _single(results: Results, sequences: Iterator[Any], called: bool) -> Iterator[Columns]:
    """A sequence's only window is its best, which its row holds already."""
    for rows in _batches(results, sequences):
        rows |= {"start": [0] * len(rows["id"]), "end": rows["width"]}
        kept = np.flatnonzero(np.array(rows["called"]) | (not called))
        names = "row", "id", "start", "end", "score", "predicted", "strand"
        yield {name: np.array(rows[name], object)[kept].tolist() for name in names}


def _batches(results: Results, rows: Iterator[Any]) -> Iterator[Columns]:
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        columns = dict(zip(batch[0].keys(), zip(*batch, strict=True), strict=True))
        yield columns | {"predicted": [*map(results.class_of, columns["label"])]}
