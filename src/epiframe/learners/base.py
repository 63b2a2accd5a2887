"""What the built-in learners share: scikit-learn's contract around a fit and a formula."""

from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from epiframe import threads
from epiframe.errors import EpiframeError

ROWS_A_BIN = 200  # enough to place a booster's bin edges, which on all rows takes a third of a fit
_CELLS_A_THREAD = 1_000_000

Space = tuple[dict[str, list[Any]], ...]  # groups of parameters to tune, each a small grid


class Learner(ClassifierMixin, BaseEstimator):
    """Fitted attributes are arrays, numbers and text, so a model file outlives library upgrades."""

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        raise NotImplementedError

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        """Rows x classes; for two classes, the second column alone will do."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._fit(*self._checked(X, y, sample_weight))
        return self

    def _checked(self, X: Any, y: Any, sample_weight: Any) -> tuple[np.ndarray, ...]:
        """The matrix, the labels as 0, 1, ... and the weights."""
        X, y = validate_data(self, X, y, dtype=np.float32, order="C")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = _check_sample_weight(sample_weight, X, ensure_non_negative=True)
        if len(np.unique(codes[weights > 0])) < 2:
            raise EpiframeError("The labels have one class only.")
        return X, codes, weights

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, order="C", reset=False)
        columns = self._probabilities(X).astype(float).reshape(len(X), -1)
        return np.hstack([1 - columns, columns]) if columns.shape[1] == 1 else columns

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def check_state(self) -> None:
        """Raise if attributes read from a file do not make a working model."""
        if self.predict_proba(np.zeros((1, self.n_features_in_))).shape != (1, len(self.classes_)):
            raise ValueError("the number of classes is inconsistent")

    def __getstate__(self) -> dict[str, Any]:
        """Private attributes are handles and caches, which are made again on demand."""
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}


def from_raw_scores(scores: np.ndarray) -> np.ndarray:
    """One column is the log-odds of the second class; more are each class's."""
    return np.asarray(expit(scores) if scores.shape[1] == 1 else softmax(scores, axis=1))


def booster_threads(X: np.ndarray) -> int:
    """In fitting a small matrix, a booster's threads spend longer meeting than working."""
    return max(1, min(threads.budget(), X.size // _CELLS_A_THREAD))


def column_share(share: float | None, columns: int) -> float:
    """The share of columns that a boosted tree sees: by default a tenth, and at least 16."""
    return min(1.0, max(0.1, 16 / columns)) if share is None else share
