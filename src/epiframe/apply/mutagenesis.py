"""Scores every single-base change of each row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from epiframe import progress
from epiframe.apply.effects import effect_columns, log_odds
from epiframe.core.alphabet import BASES
from epiframe.core.rows import Row, part_names
from epiframe.core.target import Target
from epiframe.data.inputs import batches
from epiframe.model.model import Model
from epiframe.tables import TableColumns

# An unknown base has no changes.
_OTHERS = {base: BASES.replace(base, "") for base in BASES} | {"N": ""}


class Change(NamedTuple):
    part: int
    offset: int
    ref: str
    alt: str


def _changes(row: Row) -> list[Change]:
    return [
        Change(part, offset, ref, alt)
        for part, sequence in enumerate(row.sequences)
        for offset, ref in enumerate(sequence)
        for alt in _OTHERS[ref]
    ]


def _with_mutants(row: Row) -> Iterator[Row]:
    """The row, then each change written in. All keep its places and columns."""
    yield row
    for part, offset, _, alt in _changes(row):
        texts = list(row.sequences)
        texts[part] = texts[part][:offset] + alt + texts[part][offset + 1 :]
        yield Row(row.id, tuple(texts), *row[2:])


@dataclass(frozen=True, eq=False)
class Mutagenesis:
    row: Row
    target: Target
    shown: int  # the class of the logo: the positive one, or of more than two, the predicted one
    changes: list[Change]
    ref: np.ndarray  # the row's probabilities
    alt: np.ndarray  # changes x classes

    def columns(self) -> TableColumns:
        row, count = self.row, len(self.changes)
        parts, offsets, refs, alts = zip(*self.changes, strict=True) if count else [()] * 4
        columns: dict[str, Sequence[Any]] = {"row": [row.number] * count, "id": [row.id] * count}
        if len(names := part_names(len(row.sequences))) > 1:
            columns["part"] = [names[part] for part in parts]
        columns |= {"position": [offset + 1 for offset in offsets], "ref": refs, "alt": alts}
        if row.windows:
            windows = [row.windows[part] for part in parts]
            columns["chrom"] = [window.chrom for window in windows]
            columns["pos"] = [
                window.end - offset if window.strand == "-" else window.start + offset + 1
                for window, offset in zip(windows, offsets, strict=True)
            ]
            columns["strand"] = ["reverse" if w.strand == "-" else "forward" for w in windows]
        ref = np.broadcast_to(self.ref, self.alt.shape)
        return columns | effect_columns(self.target, ref, self.alt)

    def heights(self) -> list[np.ndarray]:
        """For each base of each part, the mean log-odds that its three changes lose."""
        losses = (log_odds(self.ref) - log_odds(self.alt))[:, self.shown]
        heights = [np.zeros(len(sequence)) for sequence in self.row.sequences]
        for change, loss in zip(self.changes[::3], losses.reshape(-1, 3).mean(axis=1), strict=True):
            heights[change.part][change.offset] = loss
        return heights


def mutate(model: Model, rows: Sequence[Row]) -> Iterator[Mutagenesis]:
    """Batches run across rows, so that short sequences too give the learners enough to do."""
    mutants = chain.from_iterable(map(_with_mutants, rows))
    scores = chain.from_iterable(map(model.score, batches(mutants, model.batch_rows)))
    with progress.task("Changing every base", len(rows)) as advance:
        for row in rows:
            changes = _changes(row)
            found = np.array(list(islice(scores, 1 + len(changes))))
            shown = model.target.positive or int(model.predictor.decide(found[:1])[0])
            yield Mutagenesis(row, model.target, shown, changes, found[0], found[1:])
            advance(1)
