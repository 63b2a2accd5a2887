"""scikit-learn's contract around a learner that reads DNA, and so takes no encoder."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import compute_sample_weight
from sklearn.utils.validation import check_is_fitted, column_or_1d

from epiframe.core.sequences import Sequences
from epiframe.errors import EpiframeError
from epiframe.learners.base import Learner, checked_weights
from epiframe.learners.over_sequences import as_parts


class SequenceLearner(Learner):
    """Subclasses have the parameters below, `_fit_parts` and `freeze`."""

    reads_sequences: ClassVar = True

    reverse_complement: bool | None  # true pools the strands even without `both_strands`
    class_weight: dict[Any, float] | str | None = None

    def _fit_parts(
        self, parts: list[Sequences], y: np.ndarray, weights: np.ndarray, both_strands: bool
    ) -> None:
        """The labels are 0, 1, ... or a measurement. The weights include the classes'."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        both_strands: bool = False,
        *,
        regression: bool = False,
    ) -> Self:
        """With `both_strands`, a sequence and its reverse complement get the same score."""
        parts, y = as_parts(X), column_or_1d(y)
        if len(y) != len(parts[0]) or not len(y):
            raise EpiframeError(f"There are {len(parts[0]):,} rows and {len(y):,} labels.")
        if self.reverse_complement not in (None, True, False):
            raise EpiframeError("model.reverse_complement must be true, false or null.")
        by_class = 1 if regression else compute_sample_weight(self.class_weight, y)
        weights = checked_weights(by_class * checked_weights(sample_weight, len(y)), len(y))
        codes = self._coded(y, weights, regression)
        self.n_parts_ = len(parts)
        self._fit_parts(parts, codes, weights, bool(both_strands or self.reverse_complement))
        self._frozen = self.freeze()
        return self

    def _checked_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return as_parts(X, self.n_parts_)

    def predict_proba_sliding(
        self, codes: np.ndarray, starts: np.ndarray, width: int
    ) -> np.ndarray:
        """`predict_proba` of the windows of one array of base codes. `starts` must increase."""
        check_is_fitted(self)
        return np.asarray(self._frozen.predict_proba_sliding(codes, starts, width))

    def predict_proba_mutants(
        self,
        parts: list[Sequences],
        rows: np.ndarray,
        part: np.ndarray,
        offsets: np.ndarray,
        alts: np.ndarray,
    ) -> np.ndarray:
        """`predict_proba` after each single-base change alone. `rows` must be sorted."""
        parts = self._checked_rows(parts)
        return np.asarray(self._frozen.predict_proba_mutants(parts, rows, part, offsets, alts))
