"""Scores every single-base change of each row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from epiframe import progress, threads
from epiframe.apply.effects import effect_columns, log_odds
from epiframe.core.alphabet import BASES, UNKNOWN
from epiframe.core.examples import Examples
from epiframe.core.rows import part_names
from epiframe.core.sequences import Sequences, bounds_of
from epiframe.core.target import Target
from epiframe.model.model import Model
from epiframe.tables import TableColumns

_LETTERS = np.array([*BASES], object)
_OTHERS = np.array([np.delete(np.arange(4), base) for base in range(4)], np.uint8)
_BASES_AT_ONCE = 1 << 14  # of the rows; each gives three changes


class Changes(NamedTuple):
    """A column for each fact. The changes are in the order of rows, parts, bases and letters."""

    rows: np.ndarray
    parts: np.ndarray
    offsets: np.ndarray
    refs: np.ndarray
    alts: np.ndarray

    @classmethod
    def of(cls, rows: Examples) -> "Changes":
        """An unknown base has none."""
        dna = rows.sequences[rows.parts.ravel()]
        at = np.flatnonzero(dna.codes != UNKNOWN)
        owners = np.searchsorted(dna.bounds, at, "right") - 1
        facts = *np.divmod(owners, rows.n_parts), at - dna.bounds[owners], dna.codes[at]
        return cls._make([*(each.repeat(3) for each in facts), _OTHERS[dna.codes[at]].ravel()])

    def subset(self, chosen: Any) -> "Changes":
        return Changes(*(column[chosen] for column in self))

    def written_into(self, rows: Examples) -> Examples:
        """A row for each change. It keeps its original's other part, places and numbers."""
        changed, each = rows[self.rows], np.arange(len(self.rows))
        own = changed.parts[each, self.parts]
        starts = rows.sequences.bounds[own]
        mutants = rows.sequences.windows(starts, rows.sequences.bounds[own + 1] - starts)
        mutants.codes[mutants.bounds[:-1] + self.offsets] = self.alts
        originals, parts = np.unique(changed.parts, return_inverse=True)
        parts[each, self.parts] = len(originals) + each
        sequences = Sequences.concatenate([rows.sequences[originals], mutants])
        return replace(changed, sequences=sequences, parts=parts)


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
        columns = {"row": rows.row_numbers[row], "id": rows.ids[row]}
        if rows.n_parts > 1:
            columns["part"] = np.array(part_names(rows.n_parts), object)[part]
        columns |= {"position": offset + 1, "ref": _LETTERS[refs], "alt": _LETTERS[alts]}
        if rows.windows.shape[1]:
            windows = rows.windows[row, part]
            reverse = windows.strand == "-"
            columns["chrom"] = windows.chrom
            columns["pos"] = np.where(reverse, windows.end - offset, windows.start + offset + 1)
            columns["strand"] = np.where(reverse, "reverse", "forward")
        listed: dict[str, Sequence[Any]] = {name: own.tolist() for name, own in columns.items()}
        return listed | effect_columns(self.target, self.ref[row], self.alt)

    @property
    def shown(self) -> int:
        """The class of the first row's logo: the positive one, or else the predicted one."""
        return self.target.positive or int(self.target.decide(self.ref)[0])

    def heights(self) -> list[np.ndarray]:
        """For each base of each part of the first row, the mean log-odds that its changes lose."""
        losses = (log_odds(self.ref[0]) - log_odds(self.alt))[:, self.shown]
        heights, (row, part, offset, *_) = [], self.changes
        for number, length in enumerate(self.rows.lengths()[0]):
            own = (row == 0) & (part == number)
            heights.append(np.bincount(offset[own], losses[own], length) / 3)
        return heights


def mutate(model: Model, rows: Examples) -> Iterator[Mutagenesis]:
    """Some rows at a time, so that short sequences too give the learners enough to do."""
    lots = bounds_of(rows.lengths().sum(axis=1))[:-1] // _BASES_AT_ONCE
    with progress.task("Changing every base", len(rows)) as advance:
        for lot in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(lots)) + 1):
            yield _mutated(model, rows[lot])
            advance(len(lot))


def _mutated(model: Model, rows: Examples) -> Mutagenesis:
    changes, ref = Changes.of(rows), model.score(rows)
    alt = threads.thread_map(
        lambda batch: model.score(changes.subset(batch).written_into(rows)),
        model.batches(rows.lengths().sum(axis=1)[changes.rows]),
    )
    return Mutagenesis(rows, model.target, changes, ref, np.vstack([ref[:0], *alt]))
