"""Turns rows of cells into `Examples`, once a format has said which column holds what."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.labels import Verbatim
from epiframe.core.places import Places
from epiframe.core.texts import objects
from epiframe.data.delimited import values
from epiframe.data.delimited.grid import Grid
from epiframe.data.delimited.header import PlaceColumns
from epiframe.errors import EpiframeError

_STRANDS = values.STRANDS | dict.fromkeys((*values.GAPS, "*", "?", "0", "both"), ".")
_GAPS = dict.fromkeys(values.GAPS, "gap")


@dataclass(frozen=True)
class Layout:
    kind: str = "table"  # the format's name, for messages
    sequences: tuple[int, ...] = ()
    places: tuple[PlaceColumns, ...] = ()
    count_from: int = 0
    label: int | None = None
    id: int | None = None
    group: int | None = None
    numbers: Mapping[str, int] = field(default_factory=dict)
    categories: Collection[str] | None = None  # which of those; by default, the first rows tell
    others: Mapping[str, int] = field(default_factory=dict)
    decimal_comma: bool = False
    verbatim_label: bool = False
    targets: tuple[int, ...] = ()  # the columns of labels, if there are several
    window: tuple[int, ...] | None = None  # the format's own, where nothing else gives one
    finish: Callable[[Grid, Examples], Examples] | None = None  # adds what only the format knows

    @property
    def used(self) -> set[int | None]:
        """The columns that a table of scores has in its own way, or has no use for."""
        return {
            *self.sequences,
            *(c for own in self.places for c in own),
            self.label,
            *self.targets,
            self.id,
        }

    def read(self, grids: Iterable[Grid]) -> Iterator[Examples]:
        seen, worded = 0, self.categories
        for grid in grids:
            if worded is None:
                named = self.numbers.items()
                worded = [name for name, at in named if values.are_categories(grid.texts(at))]
            texts = {"ids": self.id, "label_texts": self.label}
            columns = {name: grid.texts(at) for name, at in texts.items() if at is not None}
            if self.group is not None:  # NA is no group
                columns["group_texts"] = values.categories(grid.texts(self.group))
            if self.verbatim_label:
                columns["label_texts"] = objects(map(Verbatim, columns["label_texts"]))
            if self.targets:
                columns["label_texts"] = objects(zip(*map(grid.texts, self.targets), strict=True))
            if self.id is None:
                columns["ids"] = objects(map(str, range(seen, seen := seen + len(grid))))
            rows = grid.examples(
                places=self._places(grid),
                numbers={
                    name: values.numbers(grid, column, name, self.decimal_comma)
                    for name, column in self.numbers.items()
                    if name not in worded
                },
                categories={
                    name: values.categories(grid.texts(self.numbers[name])) for name in worded
                },
                others={name: grid.texts(column) for name, column in self.others.items()},
                **columns,
            )
            rows, by_part = self.finish(self._unlabelled(grid), rows) if self.finish else rows, []
            for part, column in enumerate(self.sequences):
                with rows.naming(part, len(self.sequences)):
                    by_part.append(grid.sequences(column))
            yield rows.with_sequences(by_part) if by_part else rows

    def _unlabelled(self, grid: Grid) -> Grid:
        """A label past BED's name must not pass for its strand or summit, and so move the DNA."""
        stops = grid.stops.copy()
        for column in (each for each in (self.label, *self.targets) if each and each > 3):
            is_number = ~np.isin(grid.letters(column), list(b"+-"))
            stops[is_number, column] = grid.starts[is_number, column]
        return replace(grid, stops=stops)

    def _places(self, grid: Grid) -> Places:
        if not self.places:
            return Places.nowhere(len(grid), 0)
        places = Places.joined([self.place(grid, own) for own in self.places], np.column_stack)
        if (placed := np.all(places.known, axis=1)[:, None]).all():
            return places
        return places.where(placed, Places.nowhere(*places.shape))

    def place(self, grid: Grid, columns: PlaceColumns) -> Places:
        """A row may leave its place out, or write 0 0 for it."""
        chrom = grid.words(columns.chrom)
        if columns.start is None:
            found = values.spelled_places(chrom.tolist())
            absent = ~found.known
            start, end, bad = found.start, found.end, absent & (not self.sequences)
        else:
            start = end = values.positions(grid, columns.start)
            if columns.end is not None:
                end = values.positions(grid, columns.end)
            found = Places(chrom, start, end, self._strands(grid, columns.strand))
            absent, bad = (start == 0) & (end == 0), (start < 0) | (end < start) | (chrom == "")
            if bad.any() and self.kind == "table":
                ends = (grid.texts(column) for column in columns[1:3] if column is not None)
                absent |= np.all([values.translated(e, _GAPS, "") != "" for e in ends], axis=0)
                bad &= ~absent
        start = start - self.count_from
        if (bad := bad | (start < 0) & ~absent).any():
            what = (
                "holds no place in a genome" if self.kind == "table" else f"is no {self.kind} line"
            )
            raise EpiframeError(
                f"{grid.shown(bad.argmax())} {what}. Give a chromosome, a start from "
                f"{self.count_from} and an end that is no smaller, as plain whole numbers."
            )
        # Programs write a single base, such as a transcription start site, with no width.
        end = np.maximum(end, start + 1)
        return replace(found, start=start * ~absent, end=end * ~absent)

    def _strands(self, grid: Grid, column: int | None) -> np.ndarray:
        if column is None:
            return np.full(len(grid), ".")
        strands = values.translated(texts := grid.texts(column), _STRANDS, "")
        if (unknown := strands == "").any():
            raise EpiframeError(
                f"{grid.where(unknown.argmax())}: the strand is {texts[unknown.argmax()][:30]!r}. "
                "Write +, - or a full stop."
            )
        return strands
