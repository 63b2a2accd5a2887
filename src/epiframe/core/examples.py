"""Checked rows, with each distinct sequence stored once."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from epiframe.core import alphabet
from epiframe.core.labels import code_labels
from epiframe.core.rows import Row, part_names, part_prefixes
from epiframe.errors import EpiframeError, SequenceError

if TYPE_CHECKING:
    import pandas as pd


def _objects(items: Iterable[Any]) -> np.ndarray:
    return np.fromiter(items, dtype=object)


@dataclass(frozen=True, eq=False)
class Examples:
    rows: np.ndarray  # of Row
    sequences: np.ndarray  # distinct strings of A, C, G, T and N; subsets share this array
    parts: np.ndarray  # rows x parts, indexing `sequences`
    labels: np.ndarray  # indexing `classes`; -1 where there are none
    classes: tuple[str, ...] = ()
    artifacts: Mapping[str, str] = field(default_factory=dict)  # file name -> text, for the run

    @classmethod
    def from_rows(cls, rows: Iterable[Row]) -> "Examples":
        """Check the rows' letters, and store them without labels."""
        index_of: dict[str, int] = {}
        distinct: list[str] = []
        kept: list[Row] = []
        parts: list[list[int]] = []
        for row in rows:
            texts = (row.sequences,) if isinstance(row.sequences, str) else row.sequences
            if not texts or (parts and len(texts) != len(parts[0])):
                raise EpiframeError(
                    f"{row.where} has {len(texts)} sequences, where every row needs the same "
                    "number, and at least one."
                )
            indices = []
            for part, text in enumerate(texts):
                if (index := index_of.get(text)) is None:
                    sequence = _checked(text, row, part, len(texts))
                    index = index_of.setdefault(sequence, len(distinct))
                    if index == len(distinct):
                        distinct.append(sequence)
                indices.append(index)
            parts.append(indices)
            kept.append(Row(str(row.id), tuple(distinct[index] for index in indices), *row[2:]))
        if not kept:
            raise EpiframeError("There are no rows.")
        return cls(_objects(kept), _objects(distinct), np.array(parts), np.full(len(kept), -1))

    @classmethod
    def of_sequences(cls, sequences: Sequence[str], stand_in: Row) -> "Examples":
        """Single sequences that are checked already, and too many to be given a `Row` each."""
        count = len(sequences)
        rows = np.repeat(_objects([stand_in]), count)
        return cls(rows, _objects(sequences), np.arange(count)[:, None], np.full(count, -1))

    def labelled(self, classes: Sequence[str]) -> "Examples":
        return replace(self, labels=code_labels(list(self.rows), classes), classes=tuple(classes))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> "Examples":
        """The subset that a slice, a mask or an index array selects."""
        return replace(self, rows=self.rows[rows], parts=self.parts[rows], labels=self.labels[rows])

    @property
    def n_parts(self) -> int:
        return int(self.parts.shape[1])

    @property
    def is_test(self) -> np.ndarray:
        return np.array([row.test for row in self.rows], bool)

    @property
    def is_training(self) -> np.ndarray:
        """Which rows the file itself marks as training rows."""
        return np.array([row.training for row in self.rows], bool)

    @property
    def groups(self) -> np.ndarray:
        """A number for each of the user's own groups; -1 for a row that is in none."""
        codes: dict[str, int] = {}
        names = ("" if row.group is None else str(row.group) for row in self.rows)
        return np.array([codes.setdefault(name, len(codes)) if name else -1 for name in names], int)

    def lengths(self) -> np.ndarray:
        """The length of each part, rows x parts."""
        return np.fromiter(map(len, self.sequences), np.int64)[self.parts]

    def class_counts(self) -> dict[str, int]:
        counts = np.bincount(self.labels, minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    def repeats(self) -> dict[str, int]:
        """Rows that repeat an earlier one, and distinct inputs that have more than one label."""
        distinct = np.unique(np.column_stack([self.parts, self.labels]), axis=0)
        _, labels_of_input = np.unique(distinct[:, :-1], axis=0, return_counts=True)
        return {
            "repeated": len(self) - len(distinct),
            "conflicting": int((labels_of_input > 1).sum()),
        }

    def digest(self) -> str:
        """A SHA-256 of everything in the data that can change a result."""
        digest = hashlib.sha256(repr(self.classes).encode())
        for sequence in self.sequences:
            digest.update(f"{sequence}\n".encode())
        for array in (self.parts, self.labels, self.is_test):
            digest.update(array.astype("<i8").tobytes())
        for row in self.rows:
            places = [tuple(place) for place in (*row.places, *row.windows)]
            digest.update(repr((places, row.columns)).encode())
        if ((groups := self.groups) >= 0).any():
            digest.update(groups.astype("<i8").tobytes())
        return digest.hexdigest()

    @contextmanager
    def locating(self, indices: np.ndarray) -> Iterator[None]:
        """Restates an error about one of `sequences[indices]` with its file and record."""
        try:
            yield
        except SequenceError as error:
            row, part = np.argwhere(self.parts == indices[error.index])[0]
            raise _error(self.rows[row], part, self.n_parts, error.reason) from None

    def describe_rows(self, coordinates: bool | None = None) -> dict[str, list[Any]]:
        """The columns that identify rows in a table, with coordinates if any row has them."""
        columns: dict[str, list[Any]] = {
            "row": [row.number for row in self.rows],
            "id": [row.id for row in self.rows],
        }
        if any(row.places for row in self.rows) if coordinates is None else coordinates:
            for part, prefix in enumerate(part_prefixes(self.n_parts)):
                for index, name in enumerate(("chrom", "start", "end")):
                    columns[prefix + name] = [
                        row.places[part][index] if row.places else "" for row in self.rows
                    ]
        return columns

    def to_frame(self) -> "pd.DataFrame":
        """The rows as a table that `dataset=table` and `epiframe predict` read."""
        import pandas as pd

        columns = self.describe_rows()
        for name, indices in zip(part_names(self.n_parts), self.parts.T, strict=True):
            columns[name] = list(self.sequences[indices])
        for name in self.rows[0].columns or () if len(self) else ():
            columns[name] = [row.columns[name] for row in self.rows]
        if self.classes:
            columns["label"] = [self.classes[label] for label in self.labels]
        return pd.DataFrame(columns)


def _checked(text: str, row: Row, part: int, parts: int) -> str:
    try:
        sequence = alphabet.canonical(text)
    except ValueError as error:
        raise _error(row, part, parts, str(error)) from None
    if not sequence:
        raise _error(row, part, parts, "is empty. Fill it in or remove it.")
    return sequence


def _error(row: Row, part: int, parts: int, reason: str) -> EpiframeError:
    return EpiframeError(f"{row.where}: the {part_names(parts)[part]} {reason}")
