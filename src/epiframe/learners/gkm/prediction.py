"""What `model=gkm` freezes to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.core.predictor import Predictor, from_raw_scores, require_floats
from epiframe.core.sequences import Sequences
from epiframe.errors import EpiframeError
from epiframe.learners.gkm import self_kernel
from epiframe.learners.gkm.changes import gains_of
from epiframe.learners.gkm.self_kernel import Comparison, inverse_roots, self_kernels
from epiframe.learners.gkm.table import Smoother, reverse_complements, row_sums, running_sums
from epiframe.learners.over_sequences import as_parts

SHORTEST, LONGEST = 3, 12


@dataclass(eq=False)
class WordWeights(Predictor):
    """A part adds the sum of its words' weights, over the root of its self-kernel.

    A part is stored as its tables, outputs x words, or where that is smaller as the codes, bounds
    and coefficients (outputs x rows) of the training rows, which give the tables in one transform.
    """

    likeness: np.ndarray
    both_strands: bool
    parts: list[list[np.ndarray]]
    intercepts: np.ndarray
    slopes: np.ndarray | None  # from each output to its log-odds; a measurement has none

    def __post_init__(self) -> None:
        require_floats("The likeness", self.likeness, None)
        require_floats("The intercepts", self.intercepts, None)
        outputs = len(self.intercepts)
        if self.slopes is not None:
            require_floats("The slopes", self.slopes, outputs)
        self._how = Comparison.of(self.likeness, bool(self.both_strands))
        if not (self.parts and SHORTEST <= self._how.length <= LONGEST):
            raise ValueError("The words' length is out of range, or there is no part.")
        for *rows, weights in self.parts:
            size = len(_checked_rows(*rows)) if rows else 4**self._how.length
            require_floats("The weights", weights, outputs, size)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the tables that are made on demand."""
        own = self.likeness, self.both_strands, self.parts, self.intercepts, self.slopes
        return type(self), own

    @cached_property
    def tables(self) -> list[np.ndarray]:
        """For each part, outputs x words. Where strands are pooled, that is in the weights."""
        return [as_tables(part, self._how) for part in self.parts]

    def outputs(self, X: Any) -> np.ndarray:
        """Rows x outputs."""
        each = zip(self.tables, as_parts(X, len(self.parts)), strict=True)
        return np.asarray(self.intercepts + sum(_scaled(*self._sums(*pair)) for pair in each))

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._probabilities(self.outputs(X))

    def predict_proba_sliding(
        self, codes: np.ndarray, starts: np.ndarray, width: int
    ) -> np.ndarray:
        starts, length = np.array(starts, np.int64), self._how.length
        first, last = (starts.min(), starts.max()) if len(starts) else (0, -width)
        if len(self.parts) > 1 or width < 0 or first < 0 or last + width > len(codes):
            raise EpiframeError("Windows are single sequences, and lie within their codes.")
        codes, starts = np.array(codes[first : last + width], np.uint8), starts - first
        running = np.stack([running_sums(table, codes, length) for table in self.tables[0]], 1)
        sums = running[starts + width] - running[starts + min(width, length - 1)]
        kernels = self_kernel.of_windows(codes, starts, width, self._how)
        return self._probabilities(self.intercepts + _scaled(sums, kernels))

    def predict_proba_mutants(
        self,
        parts: list[Sequences],
        rows: np.ndarray,
        part: np.ndarray,
        offsets: np.ndarray,
        alts: np.ndarray,
    ) -> np.ndarray:
        used, rows = np.unique(rows, return_inverse=True)
        changes = np.column_stack([rows, offsets, np.clip(alts, 0, UNKNOWN)]).astype(np.int64)
        outputs = np.tile(self.intercepts, (len(rows), 1))
        for index, whole in enumerate(as_parts(parts, len(self.parts))):
            own, tables, here = whole[used], self.tables[index], np.asarray(part) == index
            mine = changes[here]
            if ((mine[:, 1] < 0) | (mine[:, 1] >= own.lengths[mine[:, 0]])).any():
                raise EpiframeError("A change lies outside its sequence.")
            sums, kernels = (each[rows] for each in self._sums(tables, own))
            gains = gains_of(own.codes, own.bounds, mine, tables, self._how)
            sums[here] += gains[:, :-1]
            kernels[here] += gains[:, -1]
            outputs += _scaled(sums, kernels)
        return self._probabilities(outputs)

    def _sums(self, tables: np.ndarray, rows: Sequences) -> tuple[np.ndarray, np.ndarray]:
        sums = np.stack([row_sums(table, rows, False) for table in tables], axis=1)
        return sums, self_kernels(rows, self._how)

    def _probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """Several outputs are each class's odds against the rest."""
        if self.slopes is None:
            return outputs
        log_odds = outputs * self.slopes
        return from_raw_scores(log_odds if len(self.slopes) == 1 else -np.logaddexp(0, -log_odds))


def as_tables(part: list[np.ndarray], how: Comparison) -> np.ndarray:
    *rows, weights = part
    if not rows:
        return np.ascontiguousarray(weights, np.float32)
    smoother, tables = Smoother(how.likeness), np.empty((len(weights), 4**how.length), np.float32)
    for table, coefficients in zip(tables, weights, strict=True):
        smoother.fill(table, Sequences(*rows), coefficients)
        if how.both_strands:
            table += table[reverse_complements(how.length)]
    return tables


def _scaled(sums: np.ndarray, kernels: np.ndarray) -> np.ndarray:
    return np.asarray(sums * inverse_roots(kernels)[:, None])


def _checked_rows(codes: np.ndarray, bounds: np.ndarray) -> Sequences:
    kinds = codes.dtype, codes.ndim, bounds.dtype, bounds.ndim
    if kinds != (np.uint8, 1, np.int64, 1) or np.diff(np.r_[0, bounds, len(codes)]).min() < 0:
        raise ValueError("The training rows' bounds do not fit their bases.")
    return Sequences(codes, bounds)
