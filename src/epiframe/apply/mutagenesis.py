"""Scores every single-base change of each row."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from epiframe import progress
from epiframe.apply.effects import effect_columns
from epiframe.core.alphabet import BASES
from epiframe.core.changes import Changes
from epiframe.core.examples import Examples
from epiframe.core.rows import part_names
from epiframe.core.sequences import bounds_of
from epiframe.core.target import Target
from epiframe.model.model import Model
from epiframe.tables import TableColumns

_LETTERS = np.array([*BASES], object)
_BASES_AT_ONCE = 1 << 16  # of the rows; each gives three changes


@dataclass(frozen=True, eq=False)
class Mutagenesis:
    rows: Examples
    target: Target
    changes: Changes
    ref: np.ndarray  # the model's outputs for the rows
    alt: np.ndarray  # and for the changes

    def each_row(self) -> Iterator["Mutagenesis"]:
        bounds = bounds_of(np.bincount(self.changes.rows, minlength=len(self.rows)))
        for row in range(len(self.rows)):
            one, own = slice(row, row + 1), slice(bounds[row], bounds[row + 1])
            changes = self.changes.subset(own)
            changes = changes._replace(rows=changes.rows - row)
            yield Mutagenesis(self.rows[one], self.target, changes, self.ref[one], self.alt[own])

    def columns(self) -> TableColumns:
        rows, (row, part, offset, refs, alts) = self.rows, self.changes
        columns = located(rows, row, part)
        columns |= {"position": offset + 1, "ref": _LETTERS[refs], "alt": _LETTERS[alts]}
        if rows.windows.shape[1]:
            windows = rows.windows[row, part]
            reverse = windows.strand == "-"
            columns["chrom"] = windows.chrom
            columns["pos"] = np.where(reverse, windows.end - offset, windows.start + offset + 1)
            columns["strand"] = np.where(reverse, "reverse", "forward")
        return columns | effect_columns(self.target, self.ref[row], self.alt)

    @property
    def shown(self) -> int:
        """The class of the first row's logo: the positive one, or else the predicted one."""
        return self.target.shown(self.ref)

    def gains(self) -> list[np.ndarray]:
        """For each part of the first row, bases x letters: the effect of writing each there."""
        scale, (row, part, offset, _, alts) = self.target.on_effect_scale, self.changes
        effects = (scale(self.alt) - scale(self.ref[:1]))[:, self.shown]
        gains = [np.zeros((length, len(BASES))) for length in self.rows.lengths()[0]]
        for number, each in enumerate(gains):
            own = (row == 0) & (part == number)
            each[offset[own], alts[own]] = effects[own]
        return gains

    def heights(self) -> list[np.ndarray]:
        """For each base of each part of the first row, how much its changes lose on average."""
        return [-each.sum(axis=1) / 3 for each in self.gains()]


def located(rows: Examples, row: np.ndarray, part: np.ndarray) -> dict[str, np.ndarray]:
    """The columns that say which sequence each line of a table is about."""
    columns = {"row": rows.row_numbers[row], "id": rows.ids[row]}
    if rows.n_parts > 1:
        columns["part"] = np.array(part_names(rows.n_parts), object)[part]
    return columns


def mutate(model: Model, rows: Examples) -> Iterator[Mutagenesis]:
    """Some rows at a time, so that short sequences too give the learners enough to do."""
    lots = bounds_of(rows.lengths().sum(axis=1))[:-1] // _BASES_AT_ONCE
    with progress.task("Changing every base", len(rows)) as advance:
        for lot in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(lots)) + 1):
            changes = Changes.all_of(some := rows[lot])
            ref, alt = model.score_rows(some), model.score_changes(some, changes)
            yield Mutagenesis(some, model.target, changes, ref, alt)
            advance(len(lot))
