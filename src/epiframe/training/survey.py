"""Looks at the data, to tell which members it can serve."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.protocols import Aligned, offers
from epiframe.core.sequences import Sequences
from epiframe.encoders.batch import learns, reads_rows
from epiframe.encoders.features import Features
from epiframe.errors import EpiframeError
from epiframe.training.members import Member, Task

_SAMPLED_BASES = 2_000_000
_LONGEST_ALIGNED = 1000  # past this, columns for each position outnumber what they could tell
_CLEAR = 6  # standard deviations


@dataclass(frozen=True, eq=False)
class Survey:
    task: Task

    @cached_property
    def is_aligned(self) -> bool:
        """Whether lengths are equal, and in some class the bases depend on their position."""
        rows, lengths = self.task.rows.as_classes(), self.task.features.dataset.lengths()
        if np.ptp(lengths, axis=0).any():
            return False
        # One row of each group and class, as related rows would pass for a pattern.
        keys = np.column_stack([self.task.groups, rows.labels])
        rows = rows[np.unique(keys, axis=0, return_index=True)[1]]
        return any(
            _position_effect(rows.sequences[np.unique(part[rows.labels == label])]) > _CLEAR
            for part in rows.parts.T
            for label in np.unique(rows.labels)
        )

    @cached_property
    def _is_short(self) -> bool:
        return bool(self.task.rows[:1].lengths().sum() <= _LONGEST_ALIGNED)

    @cached_property
    def _awkward_rows(self) -> Examples:
        """Those that an encoder would fail on first. A model has to score the test rows too."""
        rows = self.task.features.dataset
        unknown = rows.sequences.unknown()[rows.parts]
        extras = np.column_stack([rows.is_placed, *map(np.isfinite, rows.numbers.values())])
        return rows[np.unique(np.hstack([rows.lengths() - unknown, -unknown, extras]).argmin(0))]

    def objection(self, member: Member) -> EpiframeError | None:
        encoder = member.effective_encoder
        if offers(encoder, Aligned) and not (self.is_aligned and self._is_short):
            return EpiframeError(
                f"Under a budget, {member.name} needs aligned sequences of equal length, "
                f"{_LONGEST_ALIGNED:,} bases at most. Use budget=null."
            )
        if reads_rows(encoder) or not learns(encoder):
            try:
                Features(self._awkward_rows, False).training_matrix(encoder, self._awkward_rows)
            except EpiframeError as error:
                return error
        return None

    def sentence(self) -> str:
        rows, sizes = self.task.rows, self.task.rows.lengths()
        spans = zip(sizes.min(axis=0), sizes.max(axis=0), strict=True)
        lengths = " and ".join(f"{a:,}" if a == b else f"{a:,} to {b:,}" for a, b in spans)
        kind = "sequences" if rows.n_parts == 1 else "pairs"
        strand = "both strands" if self.task.features.both_strands else "the given strand"
        counts = rows.class_counts().values()
        rarest = f"; the rarest class is {min(counts) / len(rows):.0%} of them" * (len(counts) > 1)
        dna = f"of {lengths} bases, {'not ' * (not self.is_aligned)}aligned, read on {strand}"
        what = f"{kind} {dna}" if rows.n_parts else "rows without DNA"
        return f"It saw {len(rows):,} {what}{rarest}."


def _position_effect(sequences: Sequences) -> float:
    """Chi-square of position by base, in standard deviations above what chance gives."""
    length = len(sequences[0])
    sample = sequences[:: 1 + len(sequences) * length // _SAMPLED_BASES]
    codes = sample.codes.reshape(len(sample), length)
    table = np.stack([(codes == base).sum(axis=0) for base in range(4)])
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / max(1, table.sum())
    chi_square = ((table - expected) ** 2 / np.where(expected > 0, expected, 1)).sum()
    freedom = max(1, 3 * (length - 1))
    return float((chi_square - freedom) / np.sqrt(2 * freedom))
