"""What the built-in learners share: scikit-learn's contract around a fit and its `Predictor`."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from epiframe import threads
from epiframe.core.predictor import Predictor
from epiframe.errors import EpiframeError

ROWS_A_BIN = 200  # enough to place a booster's bin edges, which on all rows takes a third of a fit
_CELLS_A_THREAD = 1_000_000


class Learner(ClassifierMixin, BaseEstimator):
    _floats: Any = np.float32  # what features are converted to
    _seconds: ClassVar = (1.0, 2.0)  # for any fit, and for each million cells

    def seconds_to_fit(self, rows: float, columns: float) -> float:
        return float(self._seconds[0] + self._seconds[1] * rows * columns / 1e6)

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        raise NotImplementedError

    def freeze(self) -> Predictor:
        """The fitted learner, as a model file holds it."""
        raise NotImplementedError

    @cached_property
    def _frozen(self) -> Any:
        return self.freeze()

    @property
    def _regresses(self) -> bool:
        return len(self.classes_) == 1

    @property
    def _raw_scores(self) -> int:
        """How many a row has. Two classes need only one."""
        return len(self.classes_) if len(self.classes_) > 2 else 1

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, regression: bool = False) -> Self:
        """With `regression`, y is a standardised measurement, and `predict_proba` one column."""
        self._fit(*self._checked(X, y, sample_weight, regression))
        self._frozen = self.freeze()
        return self

    def _checked(
        self, X: Any, y: Any, sample_weight: Any, regression: bool
    ) -> tuple[np.ndarray, ...]:
        """The matrix, the labels and the weights."""
        X, y = validate_data(self, X, y, dtype=self._floats, order="C")
        weights = checked_weights(sample_weight, len(X))
        return X, self._coded(y, weights, regression), weights

    def _coded(self, y: np.ndarray, weights: np.ndarray, regression: bool) -> np.ndarray:
        """Classes as 0, 1, ... A measurement counts as one class, as it has one column."""
        if regression:
            self.classes_ = np.zeros(1)
            return np.asarray_chkfinite(y, float)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(np.unique(codes[weights > 0])) < 2:
            raise EpiframeError("The labels have one class only.")
        return codes

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._checked_rows(X)
        return np.asarray(self._frozen.predict_proba(X))

    def _checked_rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=self._floats, order="C", reset=False))

    def predict(self, X: Any) -> np.ndarray:
        found = self.predict_proba(X)
        return np.asarray(found[:, 0] if self._regresses else self.classes_[found.argmax(axis=1)])

    def check_state(self) -> None:
        """Raise if attributes read from a file do not make a working model."""
        found = self.freeze().predict_proba(np.zeros((1, self.n_features_in_)))
        if found.shape != (1, len(self.classes_)):
            raise ValueError("the number of classes is inconsistent")

    def __getstate__(self) -> dict[str, Any]:
        """Private attributes are handles and caches, which are made again on demand."""
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}


def checked_weights(sample_weight: Any, rows: int) -> np.ndarray:
    weights = np.ones(rows) if sample_weight is None else np.asarray(sample_weight, np.float64)
    if weights.shape != (rows,):
        raise EpiframeError(f"sample_weight has shape {weights.shape}, but there are {rows} rows.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise EpiframeError("sample_weight must be finite, never negative, and not all zero.")
    return weights


def booster_threads(X: np.ndarray) -> int:
    """In fitting a small matrix, a booster's threads spend longer meeting than working."""
    return max(1, min(threads.budget(), X.size // _CELLS_A_THREAD))


def column_share(share: float | None, columns: int) -> float:
    """The share of columns that a boosted tree sees: by default a tenth, and at least 16."""
    return min(1.0, max(0.1, 16 / columns)) if share is None else share
