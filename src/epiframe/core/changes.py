"""Single-base changes to rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences

_OTHERS = np.array([np.delete(np.arange(4), base) for base in range(4)], np.uint8)


class Changes(NamedTuple):
    """A column for each fact. The changes are in the order of rows, parts, bases and letters."""

    rows: np.ndarray
    parts: np.ndarray
    offsets: np.ndarray
    refs: np.ndarray
    alts: np.ndarray

    @classmethod
    def all_of(cls, rows: Examples) -> "Changes":
        """Every change of every known base."""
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
