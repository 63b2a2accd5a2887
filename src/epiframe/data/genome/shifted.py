"""`balance=shift`: copies of the positives in moved windows, as SPEID and EPIVAN made them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences
from epiframe.data.genome.windows import Genome, flanked


def offsets(copies: int, step: int) -> list[int]:
    """-450 to +500 for 20 copies 50 apart, less 0, which is the row itself."""
    return [step * n for n in range(copies // 2 - copies + 1, copies // 2 + 1) if n]


@dataclass(frozen=True, eq=False)
class Copies:
    everything: Examples  # the data set's rows and sequences, followed by the copies'
    originals: int

    @classmethod
    def of(
        cls, dataset: Examples, rows: Examples, genome: Genome, moves: Sequence[int]
    ) -> "Copies":
        """Copies of `rows`, which are part of `dataset`. A copy keeps its original's number."""
        reach, rows = max(map(abs, moves)), rows[rows.windows.known.any(axis=1)]
        # The rows' own DNA lies in the middle, as it may have been edited.
        wide = flanked(genome, rows.windows.reshape(-1), rows.sequences[rows.parts.ravel()], reach)
        wide, index = wide.distinct()
        starts = wide.bounds[:-1, None] + reach + moves
        moved = wide.windows(starts.ravel(), np.repeat(wide.lengths - 2 * reach, len(moves)))
        parts = index.reshape(len(rows), 1, -1) * len(moves) + np.arange(len(moves))[:, None]
        parts = parts.reshape(-1, rows.n_parts)
        known = (2 * moved.unknown() < moved.lengths)[parts].all(axis=1)  # not in a gap
        copies = rows[np.repeat(np.arange(len(rows)), len(moves))[known]]
        sequences = Sequences.concatenate([dataset.sequences, moved])
        parts = np.vstack([dataset.parts, len(dataset.sequences) + parts[known]])
        everything = Examples.concatenate([dataset, copies])
        # The data set's own sequences keep their numbers, which its subsets go on using.
        own = len(dataset.sequences)
        sequences, numbers = sequences.distinct(np.append(np.arange(own), parts))
        parts = numbers[own:].reshape(parts.shape)
        return cls(replace(everything, sequences=sequences, parts=parts), len(dataset))

    def appended_to(self, rows: Examples) -> tuple[Examples, np.ndarray]:
        """The rows followed by their copies, and for each of these the index of its original."""
        copies = self.everything[self.originals :]
        index_of = np.full(self.everything.row_numbers.max() + 1, -1)
        index_of[rows.row_numbers] = np.arange(len(rows))
        owners = index_of[copies.row_numbers]
        parts = np.vstack([rows.parts, copies.parts[owners >= 0]])
        owners = np.append(np.arange(len(rows)), owners[owners >= 0])
        return replace(rows[owners], sequences=copies.sequences, parts=parts), owners
