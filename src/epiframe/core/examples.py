"""Rows as columns, with each distinct sequence stored once."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from epiframe.core.classes import Classes
from epiframe.core.labels import as_given, code_labels
from epiframe.core.places import NOWHERE, Place, Places
from epiframe.core.rows import Row, part_names, part_prefixes
from epiframe.core.sequences import Sequences, bounds_of
from epiframe.core.target import Target
from epiframe.core.texts import beside, factorized, objects, repeated
from epiframe.errors import EpiframeError, RowError, SequenceError

if TYPE_CHECKING:
    import pandas as pd

# The columns that are one array each, and what they hold unless a reader says more.
_BLANKS: dict[str, Any] = {
    "ids": "",
    "headers": "",
    "origins": "",
    "lines": -1,
    "row_numbers": 0,
    "label_texts": None,
    "labels": -1,
    "group_texts": "",
    "is_test": False,
    "is_training": False,
    "summits": -1,
    "activity": np.nan,
    "abc": np.nan,
}
# The mappings from the user's names to columns, and what stands in a gap.
_TABLES = {"numbers": np.array([np.nan]), "categories": objects([""]), "others": objects([""])}
_AT_ONCE = 1 << 14
_NO_TARGET = Classes(())


@dataclass(frozen=True, eq=False, repr=False)
class Examples:
    sequences: Sequences  # distinct; subsets share them
    parts: np.ndarray  # rows x parts, indexing `sequences`; no parts where there is no DNA
    places: Places  # rows x parts, or rows x 0; a row has a place for each part, or none
    windows: Places  # likewise: where the sequences lie, if they were cut around the places
    ids: np.ndarray
    headers: np.ndarray  # of FASTA records, whole; an id is the first word of one
    origins: np.ndarray  # for messages, with `lines`: "peaks.bed, line "
    lines: np.ndarray  # -1 where the origin is whole
    row_numbers: np.ndarray  # positions in the input, from 0
    label_texts: np.ndarray  # as written, and of several targets in a tuple; None where none
    labels: np.ndarray  # indexing `classes`, or measurements; -1 where there are none
    group_texts: np.ndarray  # empty for a row that is in none of the user's groups
    is_test: np.ndarray  # the data set's own test rows
    is_training: np.ndarray  # only where the file itself marks a row so
    summits: np.ndarray  # of peaks, whose windows centre there; else -1
    activity: np.ndarray  # of the element, or the enhancer, where there is signal; else NaN
    abc: np.ndarray  # likewise, of a pair: its ABC score
    numbers: Mapping[str, np.ndarray] = field(default_factory=dict)  # NaN in a gap
    categories: Mapping[str, np.ndarray] = field(default_factory=dict)  # text; empty in a gap
    others: Mapping[str, np.ndarray] = field(default_factory=dict)  # the user's columns, as text
    target: Target = _NO_TARGET  # what the labels are
    artifacts: Mapping[str, str] = field(default_factory=dict)  # file name -> text, for the run

    @classmethod
    def of(cls, count: int, **columns: Any) -> "Examples":
        """Rows with these columns, each an array or one value for all. The rest are blank."""
        for name, blank in _BLANKS.items():
            if not isinstance(value := columns.get(name, blank), np.ndarray):
                is_text = not isinstance(value, int | float)
                columns[name] = repeated(value, count) if is_text else np.full(count, value)
        none = Sequences(np.empty(0, np.uint8), np.zeros(1, np.int64))
        nowhere, parts = Places.nowhere(count, 0), np.empty((count, 0), np.int64)
        blanks: dict[str, Any] = {
            "sequences": none,
            "parts": parts,
            "places": nowhere,
            "windows": nowhere,
        }
        return cls(**blanks | columns)

    @classmethod
    def from_rows(cls, rows: Iterable[Row]) -> "Examples":
        """Check the rows' letters, and store them without classes."""
        if not (rows := list(rows)):
            raise EpiframeError("There are no rows.")
        column = dict(zip(Row._fields, zip(*rows, strict=True), strict=True))
        texts = [(own,) if isinstance(own, str) else own for own in column["sequences"]]
        for row, own in zip(rows, texts, strict=True):
            if len(own) != len(texts[0]) or not (own or row.places or row.columns):
                raise EpiframeError(
                    f"{row.where} has {len(own)} sequences, where every row needs the same "
                    "number, and at least one."
                )
        numbers = [own or {} for own in column["columns"]]
        found = cls.of(
            len(rows),
            ids=objects(map(str, column["id"])),
            origins=objects(column["origin"]),
            row_numbers=np.array(column["number"]),
            label_texts=objects(column["label"]),
            group_texts=objects("" if name is None else str(name) for name in column["group"]),
            is_test=np.array(column["test"], bool),
            is_training=np.array(column["training"], bool),
            summits=np.array([-1 if summit is None else summit for summit in column["summit"]]),
            places=_places_of(rows, column["places"]),
            windows=_places_of(rows, column["windows"]),
            numbers={
                name: np.array([own.get(name, np.nan) for own in numbers])
                for name in dict.fromkeys(chain.from_iterable(numbers))
            },
        )
        by_part = []
        for part, own in enumerate(zip(*texts, strict=True)):
            with found.naming(part, len(texts[0])):
                by_part.append(Sequences.of(own))
        return found.with_sequences(by_part) if by_part else found

    @classmethod
    def of_sequences(cls, sequences: Iterable[str], stand_in: Row) -> "Examples":
        """Single sequences, too many to be named each, and not searched for repeats."""
        count = len(checked := Sequences.of(sequences))
        named = {"ids": stand_in.id, "origins": stand_in.origin}
        return cls.of(count, sequences=checked, parts=np.arange(count)[:, None], **named)

    @classmethod
    def concatenate(cls, batches: Sequence["Examples"]) -> "Examples":
        """The batches' rows in order, with the sequences that they use, each once."""
        if not batches:
            raise EpiframeError("There are no rows.")
        first = batches[0]
        for batch in batches:
            if batch.n_parts != first.n_parts:
                raise EpiframeError(
                    f"{batch.where(0)} has {batch.n_parts} sequences and {first.where(0)} has "
                    f"{first.n_parts}, where every row needs the same number."
                )
        offsets = bounds_of([len(batch.sequences) for batch in batches])
        sequences, parts = Sequences.concatenate([batch.sequences for batch in batches]).distinct(
            np.vstack([batch.parts + at for batch, at in zip(batches, offsets, strict=False)])
        )
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(batch, name) for batch in batches]) for name in _BLANKS
        }
        for name in ("places", "windows"):
            columns[name] = _stacked(batches, [getattr(batch, name) for batch in batches])
        for name, gap in _TABLES.items():
            tables = [(getattr(batch, name), gap.repeat(len(batch))) for batch in batches]
            columns[name] = {
                key: np.concatenate([table.get(key, gaps) for table, gaps in tables])
                for key in dict.fromkeys(key for table, _ in tables for key in table)
            }
        return replace(first, sequences=sequences, parts=parts, **columns)

    def with_sequences(self, by_part: Sequence[Sequences]) -> "Examples":
        """With this DNA: for each part, a sequence for each row."""
        for part, own in enumerate(by_part):
            if not (lengths := own.lengths).all():
                with self.naming(part, len(by_part)):
                    raise SequenceError(int(lengths.argmin()), "is empty. Fill it in or remove it.")
        order = np.arange(len(self) * len(by_part)).reshape(len(by_part), -1).T
        sequences, parts = Sequences.concatenate(by_part).distinct(order)
        return replace(self, sequences=sequences, parts=parts)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<epiframe data: {len(self):,} rows of {self.n_parts} part(s)>"

    def __getitem__(self, rows: Any) -> "Examples":
        """The subset that a slice, a mask or an index array selects."""
        arrays = (*_BLANKS, "parts", "places", "windows")
        columns = {name: getattr(self, name)[rows] for name in arrays}
        for name in _TABLES:
            columns[name] = {key: column[rows] for key, column in getattr(self, name).items()}
        return replace(self, **columns)

    @property
    def n_parts(self) -> int:
        return int(self.parts.shape[1])

    @property
    def elements(self) -> np.ndarray:
        """Rows x parts: a number for each distinct sequence, or without DNA, each place."""
        return self.parts if self.n_parts else self.places.numbered()

    def part(self, part: int) -> Sequences:
        """One sequence for each row."""
        return self.sequences[self.parts[:, part]]

    def lengths(self) -> np.ndarray:
        """The length of each part, rows x parts."""
        return np.asarray(self.sequences.bounds[self.parts + 1] - self.sequences.bounds[self.parts])

    @property
    def is_placed(self) -> np.ndarray:
        return np.asarray(self.places.known.any(axis=1))

    @property
    def spans(self) -> Places:
        """Where the DNA lies: a row's windows, or else its places."""
        if self.windows.shape != self.places.shape:
            return self.windows if self.windows.shape[1] else self.places
        return self.windows.where(self.windows.known, self.places)

    def centred(self, widths: Sequence[int]) -> Places:
        """Windows around each summit, or else each midpoint."""
        summits = self.summits[:, None]
        centres = np.where(summits >= 0, summits, self.places.middle)
        return self.places.centred(np.array(widths, np.int64), centres)

    def distances(self) -> np.ndarray:
        """Between the midpoints of pairs; on two chromosomes, further than any along one."""
        twice = self.places.start + self.places.end
        if not (same := np.equal(*self.places.chrom.T)).all():  # one may be spelled in two ways
            same = np.equal(*self.places.chromosomes()[1].T)
        return np.where(same, abs(twice[:, 0] - twice[:, 1]) / 2, 1e12)

    def activity_over_distance(self) -> np.ndarray:
        return np.asarray(self.activity / np.maximum(self.distances(), 1))

    @property
    def groups(self) -> np.ndarray:
        """A number for each of the user's own groups; -1 for a row that is in none."""
        return factorized(np.append(objects([""]), self.group_texts))[1][1:] - 1

    def label_rows(self) -> list[Row]:
        """The first row under each spelling of a label, for `core.labels` to judge."""
        codes = factorized(self.label_texts[::-1])[1][::-1]
        firsts = np.unique(codes, return_index=True)[1][::-1].tolist()
        return [Row(self.ids[i], (), self.label_texts[i], origin=self.origin(i)) for i in firsts]

    def labelled(self, classes: Sequence[str]) -> "Examples":
        rows = self.label_rows()
        code_of = dict(zip((row.label for row in rows), code_labels(rows, classes), strict=True))
        labels = np.fromiter(map(code_of.__getitem__, self.label_texts), np.int64, len(self))
        return replace(self, labels=labels, target=Classes(tuple(classes)))

    def given_labels(self) -> tuple[Any, ...]:
        """Each class as the user wrote it. Other targets have none."""
        if not self.classes or self.target.task != "classification" or self.target.titles:
            return ()
        return as_given(self.classes, self.label_rows())

    def class_counts(self) -> dict[str, int]:
        return self.target.counts(self.labels)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.names

    def by_target(self) -> list["Examples"]:
        """For each target that the rows have, those that have a label for it."""
        each = self.target.each(self.labels)
        return [replace(self[own], labels=labels, target=target) for target, own, labels in each]

    def as_classes(self) -> "Examples":
        """For whatever needs classes: a measurement's are its lower and its upper half."""
        sides = self.target.sides(self.labels)
        return replace(self, labels=sides, target=Classes(self.target.side_names))

    def repeats(self) -> dict[str, int]:
        """Rows that repeat an earlier one, and distinct inputs that have more than one label."""
        inputs = np.zeros(len(self), np.int64)
        for part in self.elements.T:
            inputs = np.unique(inputs * (part.max() + 1) + part, return_inverse=True)[1]
        kinds = np.unique(np.nan_to_num(self.labels, nan=np.inf), axis=0, return_inverse=True)[1]
        firsts = np.unique(kinds * len(self) + inputs, return_index=True)[1]
        return {
            "repeated": len(self) - len(firsts),
            "conflicting": int((np.bincount(inputs[firsts]) > 1).sum()),
        }

    def digest(self) -> str:
        """A SHA-256 of everything in the data that can change a result. Stored runs hold it."""
        digest = hashlib.sha256(repr(self.classes).encode())
        for first in range(0, len(self.sequences), _AT_ONCE):
            digest.update("\n".join([*self.sequences[first : first + _AT_ONCE], ""]).encode())
        for array in (self.parts, self.labels, self.is_test):
            digest.update(array.astype("<f8" if array.dtype.kind == "f" else "<i8").tobytes())
        for some in (self[first : first + _AT_ONCE] for first in range(0, len(self), _AT_ONCE)):
            if not (some.spans.shape[1] or some.numbers):
                digest.update(b"([], None)" * len(some))
                continue
            rows = zip(_by_row(some.places), _by_row(some.windows), some._numbers(), strict=True)
            digest.update("".join([repr(([*a, *b], own)) for a, b, own in rows]).encode())
        if ((groups := self.groups) >= 0).any():
            digest.update(groups.astype("<i8").tobytes())
        for name, texts in self.categories.items():
            digest.update("\n".join([name, *texts, ""]).encode())
        return digest.hexdigest()

    def origin(self, row: Any) -> str:
        return f"{self.origins[row]}{self.lines[row] if self.lines[row] >= 0 else ''}"

    def where(self, row: Any) -> str:
        """A row's file, line and id, for a message."""
        return Row(self.ids[row], origin=self.origin(row)).where

    @contextmanager
    def naming(self, part: int, parts: int) -> Iterator[None]:
        """Restates an error about one of a part's sequences, one for each row, with its origin."""
        try:
            yield
        except SequenceError as error:
            text = f"{self.where(error.index)}: the {part_names(parts)[part]} {error.reason}"
            raise RowError(text, error.index) from None

    @contextmanager
    def locating(self, indices: np.ndarray) -> Iterator[None]:
        """Restates an error about one of `sequences[indices]` with its file and record."""
        try:
            yield
        except SequenceError as error:
            row, part = np.argwhere(self.parts == indices[error.index])[0].tolist()
            with self.naming(part, self.n_parts):
                raise SequenceError(row, error.reason) from None

    @cached_property
    def rows(self) -> np.ndarray:
        """A `Row` for each, for plugins. It is slow: read the columns where speed matters."""
        used, parts = np.unique(self.parts, return_inverse=True)
        texts = np.asarray(self.sequences[used])[parts.reshape(self.parts.shape)]
        columns = {
            "id": self.ids,
            "sequences": map(tuple, texts),
            "label": self.label_texts,
            "places": (tuple(map(Place._make, own)) for own in _by_row(self.places)),
            "test": self.is_test.tolist(),
            "origin": map(self.origin, range(len(self))),
            "windows": (tuple(map(Place._make, own)) for own in _by_row(self.windows)),
            "columns": self._numbers(),
            "number": self.row_numbers.tolist(),
            "summit": [None if summit < 0 else summit for summit in self.summits.tolist()],
            "group": [name or None for name in self.group_texts],
            "training": self.is_training.tolist(),
        }
        return objects(map(Row, *(columns[name] for name in Row._fields)))

    def _numbers(self) -> list[dict[str, float] | None]:
        rows = zip(*(column.tolist() for column in self.numbers.values()), strict=True)
        named = (zip(self.numbers, row, strict=True) for row in rows)
        found = [{name: value for name, value in own if value == value} or None for own in named]
        return found or [None] * len(self)

    def describe_rows(self, coordinates: bool | None = None) -> dict[str, list[Any]]:
        """The columns that identify rows in a table, with coordinates if any row has them."""
        columns = {"row": self.row_numbers.tolist(), "id": self.ids.tolist()}
        placed = self.is_placed
        if placed.any() if coordinates is None else coordinates:
            parts = self.n_parts or self.places.shape[1]
            places = self.places if placed.any() else Places.nowhere(len(self), parts)
            for part, prefix in enumerate(part_prefixes(parts)):
                for name in ("chrom", "start", "end"):
                    values = getattr(places, name)[:, part].astype(object)
                    columns[prefix + name] = np.where(placed, values, "").tolist()
        return columns

    def with_others(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        return beside(columns, self.others)

    def to_frame(self) -> "pd.DataFrame":
        """The rows as a table that `dataset=table` and `epiframe predict` read."""
        import pandas as pd

        columns: dict[str, Any] = self.describe_rows()
        texts = np.asarray(self.sequences)[self.parts.T]
        columns |= zip(part_names(self.n_parts), map(list, texts), strict=True)
        columns |= {**self.numbers, **self.categories}
        if given := self.given_labels():
            columns["label"] = np.array(given)[self.labels].tolist()
        elif self.classes:
            columns |= self.target.label_columns(self.labels)
        others = {name: own for name, own in self.others.items() if name not in columns}
        return pd.DataFrame(beside(columns, others))


def _places_of(rows: list[Row], places: Sequence[Sequence[Any]]) -> Places:
    parts = max(map(len, places))
    for row, own in zip(rows, places, strict=True) if parts else ():
        if len(own) not in (0, parts):
            raise EpiframeError(f"{row.where} needs one place for each of {parts} parts, or none.")
    flat = chain.from_iterable(own or [NOWHERE] * parts for own in places)
    return Places.of(flat).reshape(len(rows), parts)


def _stacked(batches: Sequence[Examples], pieces: list[Places]) -> Places:
    parts = max(piece.shape[1] for piece in pieces)
    for batch, piece in zip(batches, pieces, strict=True):
        if piece.shape[1] not in (0, parts):
            raise EpiframeError(f"{batch.where(0)} needs one place for each of {parts} parts.")
    return Places.joined(
        [own if own.shape[1] else Places.nowhere(len(own), parts) for own in pieces]
    )


def _by_row(places: Places) -> list[Any]:
    """Each row's places as plain tuples."""
    parts = (
        zip(*(a[:, i].tolist() for a in places.arrays), strict=True) for i in range(places.shape[1])
    )
    found = [own if own[0][1] < own[0][2] else () for own in zip(*parts, strict=True)]
    return found or [()] * len(places)
