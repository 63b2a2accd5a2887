from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin


class Centroid(ClassifierMixin, BaseEstimator):
    """The nearest class mean, over standardised columns."""

    space = ({"temperature": [0.1, 1.0, 10.0]},)  # what `tune` searches

    def __init__(self, temperature: float = 1.0) -> None:
        self.temperature = temperature

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.classes_ = np.unique(y)
        self.scale_ = X.std(axis=0) + 1e-9
        means = [np.average(X, axis=0, weights=weights * (y == c)) for c in self.classes_]
        self.means_ = np.array(means) / self.scale_
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(-cdist(X / self.scale_, self.means_) / self.temperature, axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
