"""A job's results, on disk: a row for each sequence in SQLite, and an array of all windows."""

import csv
import io
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from epiframe.core.target import target_for
from epiframe.tables import as_spreadsheet_text
from epiframe.web import schema

# The score is NaN and the label -1 where there is none.
WINDOW = np.dtype([("score", "f4"), ("label", "i2"), ("strand", "S1")])
_COLUMNS = [*schema.Sequence.model_fields, "first"]  # `first` is its place among all windows
_CHUNK = 1 << 16
_STRANDS = {"+": "forward", "-": "reverse", ".": "both"}  # a spreadsheet takes signs for formulas


class Writer:
    def __init__(self, folder: Path) -> None:
        self._database = sqlite3.connect(folder / "sequences", check_same_thread=False)
        self._database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            f"CREATE TABLE sequences (row INTEGER PRIMARY KEY, {', '.join(_COLUMNS[1:])})"
        )
        self._file = (folder / "windows").open("wb")
        self.windows = self.called = 0

    def add_windows(self, scores: np.ndarray, labels: np.ndarray, strands: Any) -> None:
        windows = np.empty(len(scores), WINDOW)
        windows["score"], windows["label"], windows["strand"] = scores, labels, strands
        self._file.write(windows.tobytes())
        self.windows += len(windows)

    def add_sequences(self, rows: list[dict[str, Any]]) -> None:
        self.called += sum(row["called"] for row in rows)
        self._database.executemany(
            f"INSERT INTO sequences VALUES ({', '.join('?' * len(_COLUMNS))})",
            ([row.get(column) for column in _COLUMNS] for row in rows),
        )

    def close(self) -> None:
        self._file.close()
        self._database.commit()
        self._database.close()


class Results:
    """Holds its files open, so it can be read to the end even if the job is forgotten meanwhile."""

    def __init__(self, folder: Path, classes: Sequence[str], summary: schema.Summary) -> None:
        self._file = (folder / "windows").open("rb")
        self._database = sqlite3.connect(folder / "sequences", check_same_thread=False)
        self._database.row_factory = sqlite3.Row
        self._classes, self._step = classes, summary.step
        self._background = classes.index(summary.background) if summary.background else -1

    def close(self) -> None:
        self._file.close()
        self._database.close()

    def sequences(self, offset: int, limit: int, by_score: bool = False) -> schema.Sequences:
        order = "score DESC, row" if by_score else "row"
        rows = self._database.execute(
            f"SELECT * FROM sequences ORDER BY {order} LIMIT ? OFFSET ?", (limit, offset)
        )
        items = [
            schema.Sequence(**dict(row) | {"probabilities": json.loads(row["probabilities"])})
            for row in rows
        ]
        (total,) = self._database.execute("SELECT max(row) + 1 FROM sequences").fetchone()
        return schema.Sequences(total=total, items=items)

    def sequence(self, row: int) -> Any:
        return self._database.execute("SELECT * FROM sequences WHERE row = ?", (row,)).fetchone()

    def within(self, sequence: Any, start: int, end: int | None) -> range:
        """The numbers of the windows that start from `start` and before `end`."""
        first, last = -(-start // self._step), None if end is None else -(-end // self._step)
        return range(sequence["windows"])[first:last]

    def windows(
        self, sequence: Any, span: range, called: bool, offset: int, limit: int
    ) -> schema.Windows:
        total, items = 0, []
        for numbers, windows in self._chunks(sequence, span, called):
            page = slice(max(0, offset - total), max(0, offset + limit - total))
            items += [
                schema.Window.model_validate(
                    dict(zip(schema.Window.model_fields, line, strict=True))
                )
                for line in self._lines(sequence, numbers[page], windows[page])
            ]
            total += len(numbers)
        return schema.Windows(total=total, items=items)

    def track(self, sequence: Any, span: range, bins: int) -> Iterator[schema.Bin]:
        size = max(1, -(-len(span) // bins))
        for first in span[::size]:
            windows = self._read(sequence, first, min(first + size, span.stop))
            known = windows[windows["label"] >= 0]
            best = known[known["score"].argmax()] if len(known) else None
            yield schema.Bin(
                start=first * self._step,
                end=(first + len(windows) - 1) * self._step + sequence["width"],
                score=None if best is None else best["score"],
                predicted=None if best is None else self._classes[best["label"]],
                mean=None if best is None else known["score"].mean(),
            )

    def sequences_csv(self, pairs: bool) -> Iterator[str]:
        names = ["row", "id", "length", "windows", "called", "best_start", "score", "predicted"]
        names[2:6] = ["promoter_id"] if pairs else names[2:6]
        classes = self._classes if not target_for(self._classes).positive else ()
        lines = (
            [
                *(as_spreadsheet_text(row[name]) for name in names),
                *(json.loads(row["probabilities"]) or [None] * len(classes))[: len(classes)],
                row["note"],
                *([] if pairs else [_STRANDS.get(row["strand"])]),
            ]
            for row in self._database.execute("SELECT * FROM sequences")
        )
        last = ["note"] if pairs else ["note", "strand"]
        return _csv([*names, *(f"score_{name}" for name in classes), *last], lines)

    def windows_csv(self, called: bool) -> Iterator[str]:
        safe = {name: as_spreadsheet_text(name) for name in (*self._classes, None)}

        def lines() -> Iterator[tuple[Any, ...]]:
            for row in self._database.execute("SELECT * FROM sequences"):
                name = (row["row"], as_spreadsheet_text(row["id"]))
                for chunk in self._chunks(row, range(row["windows"]), called):
                    for start, end, score, label, strand in self._lines(row, *chunk):
                        digits = "" if score is None else f"{score:.6g}"
                        yield *name, start, end, digits, safe[label], _STRANDS.get(strand)

        return _csv(["row", "id", "start", "end", "score", "predicted", "strand"], lines())

    def _read(self, sequence: Any, first: int, last: int) -> np.ndarray:
        self._file.seek((sequence["first"] + first) * WINDOW.itemsize)
        return np.frombuffer(self._file.read((last - first) * WINDOW.itemsize), WINDOW)

    def _chunks(
        self, sequence: Any, span: range, called: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for first in span[::_CHUNK]:
            windows = self._read(sequence, first, min(first + _CHUNK, span.stop))
            is_call = (windows["label"] >= 0) & (windows["label"] != self._background)
            kept = np.flatnonzero(is_call | (not called))
            yield first + kept, windows[kept]

    def _lines(
        self, sequence: Any, numbers: np.ndarray, windows: np.ndarray
    ) -> Iterator[tuple[int, int, float | None, str | None, Any]]:
        width, starts = sequence["width"], (numbers * self._step).tolist()
        for start, (score, label, strand) in zip(starts, windows.tolist(), strict=True):
            known = (score, self._classes[label], strand.decode()) if label >= 0 else (None,) * 3
            yield start, start + width, *known


def _csv(header: list[str], lines: Iterable[Sequence[Any]]) -> Iterator[str]:
    remaining = chain([header], lines)
    while batch := list(islice(remaining, 2000)):
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(batch)
        yield text.getvalue()
