"""A job's results, on disk: a row for each sequence in SQLite, and an array of all windows."""

import sqlite3
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from epiframe.core.target import Target
from epiframe.web import schema

# The score is NaN and the label -1 where there is none.
WINDOW = np.dtype([("score", "f4"), ("label", "i2"), ("strand", "S1")])
# `first` is a sequence's place among all windows, and `outputs` has the bytes of the model's.
_COLUMNS = (
    "id, promoter_id, length, first, windows, width, called, best_start, score, label, strand, "
    "outputs, note"
)
_CHUNK = 1 << 16


class Writer:
    def __init__(self, folder: Path) -> None:
        self._database = sqlite3.connect(folder / "sequences", check_same_thread=False)
        self._database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            f"CREATE TABLE sequences (row INTEGER PRIMARY KEY, {_COLUMNS})"
        )
        self._file = (folder / "windows").open("wb")
        self.windows = self.called = self.noted = 0
        self.extremes = np.nan, np.nan  # the lowest and the highest score

    def add_windows(self, scores: np.ndarray, labels: np.ndarray, strands: Any) -> None:
        windows = np.empty(len(scores), WINDOW)
        windows["score"], windows["label"], windows["strand"] = scores, labels, strands
        self._file.write(windows.tobytes())
        self.windows += len(windows)
        seen = np.append(scores, self.extremes)
        self.extremes = np.fmin.reduce(seen), np.fmax.reduce(seen)

    def add_sequences(self, rows: np.ndarray, **columns: Any) -> None:
        """Each column is an array, or one value for all. SQLite stores NaN as NULL."""
        cells = {
            name: own.tolist() if isinstance(own, np.ndarray) else [own] * len(rows)
            for name, own in columns.items()
        }
        self.called += sum(cells["called"])
        self.noted += sum(map(bool, cells["note"]))
        self._database.executemany(
            f"INSERT INTO sequences (row, {', '.join(cells)}) VALUES (?{', ?' * len(cells)})",
            zip(rows.tolist(), *cells.values(), strict=True),
        )

    def close(self) -> None:
        self._file.close()
        self._database.commit()
        self._database.close()


class Results:
    """Holds its files open, so it can be read to the end even if the job is forgotten meanwhile."""

    def __init__(self, folder: Path, target: Target, summary: schema.Summary) -> None:
        self._file = (folder / "windows").open("rb")
        self._database = sqlite3.connect(folder / "sequences", check_same_thread=False)
        self._database.row_factory = sqlite3.Row
        self.target, self._step, self._total = target, summary.step, summary.sequences
        self.classes, background = summary.classes, summary.background
        self._background = target.call_names.index(background) if background else -1

    def close(self) -> None:
        self._file.close()
        self._database.close()

    def rows(self, offset: int = 0, limit: int = -1, by_score: bool = False) -> sqlite3.Cursor:
        order = "score DESC, row" if by_score else "row"
        query = f"SELECT * FROM sequences ORDER BY {order} LIMIT ? OFFSET ?"
        return self._database.execute(query, (limit, offset))

    def sequence(self, row: int) -> Any:
        return self._database.execute("SELECT * FROM sequences WHERE row = ?", (row,)).fetchone()

    def sequences(self, offset: int, limit: int, by_score: bool = False) -> schema.Sequences:
        items = []
        for row in map(dict, self.rows(offset, limit, by_score)):
            if row["score"] is None:
                row |= dict.fromkeys(("strand", "outputs"))
            by_class = row["outputs"] and len(self.target.names) > 1
            outputs = np.frombuffer(row["outputs"]).tolist() if by_class else None
            predicted = self.class_of(row["label"])
            items.append(schema.Sequence(**row, predicted=predicted, probabilities=outputs))
        return schema.Sequences(total=self._total, items=items)

    def class_of(self, label: int | None) -> str | None:
        return self.classes[label] if self.classes and label is not None and label >= 0 else None

    def within(self, sequence: Any, start: int, end: int | None) -> range:
        """The numbers of the windows that start from `start` and before `end`."""
        first, last = -(-start // self._step), None if end is None else -(-end // self._step)
        return range(sequence["windows"])[first:last]

    def windows(
        self, sequence: Any, span: range, called: bool, by_score: bool, offset: int, limit: int
    ) -> schema.Windows:
        total, numbers, windows = 0, np.empty(0, int), np.empty(0, WINDOW)
        for more_numbers, more in self.chunks(sequence, span, called):
            page = slice(max(0, offset - total), max(0, offset + limit - total))
            taken = slice(None) if by_score else page
            numbers = np.append(numbers, more_numbers[taken])
            windows = np.append(windows, more[taken])
            if by_score:  # those with no score sort last
                best = np.argsort(-windows["score"], kind="stable")[: offset + limit]
                numbers, windows = numbers[best], windows[best]
            total += len(more)
        skipped = offset * by_score
        columns = self.columns(sequence, numbers[skipped:], windows[skipped:])
        lines = map(zip, repeat(columns), zip(*columns.values(), strict=True))
        return schema.Windows(total=total, items=[schema.Window(**dict(own)) for own in lines])

    def track(self, sequence: Any, span: range, bins: int) -> Iterator[schema.Bin]:
        size = max(1, -(-len(span) // bins))
        for first in span[::size]:
            windows = self._read(sequence, first, min(first + size, span.stop))
            scores = windows["score"][known := np.flatnonzero(~np.isnan(windows["score"]))]
            best = known[scores.argmax()] if len(known) else None
            yield schema.Bin(
                start=first * self._step,
                end=(first + len(windows) - 1) * self._step + sequence["width"],
                best_start=None if best is None else (first + best) * self._step,
                score=None if best is None else scores.max(),
                predicted=None if best is None else self.class_of(windows["label"][best]),
                mean=None if best is None else scores.mean(),
            )

    def chunks(
        self, sequence: Any, span: range, called: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Windows' numbers, and the windows."""
        for first in span[::_CHUNK]:
            windows = self._read(sequence, first, min(first + _CHUNK, span.stop))
            is_call = (windows["label"] >= 0) & (windows["label"] != self._background)
            kept = np.flatnonzero(is_call | (not called))
            yield first + kept, windows[kept]

    def columns(self, sequence: Any, numbers: np.ndarray, windows: np.ndarray) -> dict[str, Any]:
        starts, known = numbers * self._step, ~np.isnan(windows["score"])
        return {
            "start": starts.tolist(),
            "end": (starts + sequence["width"]).tolist(),
            "score": np.where(known, windows["score"], np.array(None)).tolist(),
            "predicted": [*map(self.class_of, windows["label"].tolist())],
            "strand": np.where(known, windows["strand"].astype(str), np.array(None)).tolist(),
        }

    def _read(self, sequence: Any, first: int, last: int) -> np.ndarray:
        self._file.seek((sequence["first"] + first) * WINDOW.itemsize)
        return np.frombuffer(self._file.read((last - first) * WINDOW.itemsize), WINDOW)
