"""What a fitted built-in learner or ensemble freezes to."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from epiframe import threads
from epiframe.errors import EpiframeError

_BLOCK_ROWS = 512


class Predictor(ABC):
    """A dataclass of arrays, numbers and text, with the formula that turns them into scores.

    Its module imports NumPy and Numba alone. A model file holds its fields, and may be damaged, so
    `__post_init__` checks them. `STORED` in model/packing.py gives it a name in that file.
    """

    @abstractmethod
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Rows x classes, from a learner's features or an ensemble's rows x members x classes.

        A measurement has one column.
        """


@dataclass(eq=False)
class Regressor(Predictor):
    """Holds any fitted scikit-learn regressor."""

    estimator: Any

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.reshape(self.estimator.predict(X), (-1, 1))


def require_floats(name: str, array: Any, *shape: int | None) -> None:
    """None stands for any size."""
    if not (
        isinstance(array, np.ndarray)
        and array.dtype in (np.float32, np.float64)
        and array.ndim == len(shape)
        and all(size in (has, None) for has, size in zip(array.shape, shape, strict=True))
        and array.size
        and np.isfinite(array).all()
    ):
        raise ValueError(f"{name} must be finite numbers of shape {shape}.")


def as_matrix(X: np.ndarray, width: int, dtype: Any = np.float32) -> np.ndarray:
    """Features that are safe to give to a kernel, which checks no bounds."""
    X = np.ascontiguousarray(X, dtype)
    if X.shape[1:] != (width,):
        raise EpiframeError(f"The learner takes {width:,} columns, and is given {X.shape}.")
    if not np.isfinite(X).all():
        raise EpiframeError("A feature is not a finite number. Check the encoder and its input.")
    return X


def by_blocks(score: Callable[[np.ndarray], np.ndarray], X: np.ndarray, width: int) -> np.ndarray:
    """Scores checked blocks of rows side by side. Each is small enough to stay in the cache."""
    blocks = [X[start : start + _BLOCK_ROWS] for start in range(0, len(X), _BLOCK_ROWS)]
    return np.vstack(threads.thread_map(lambda block: score(as_matrix(block, width)), blocks))


def from_raw_scores(scores: np.ndarray, regression: bool = False) -> np.ndarray:
    """One column is a measurement, or the log-odds of the second class; more are each class's."""
    if regression:
        return scores
    if scores.shape[1] == 1:
        second = 1 / (1 + np.exp(np.minimum(-scores, 700)))
        return np.hstack([1 - second, second])
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
