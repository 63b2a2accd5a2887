"""`ensemble=none`."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from epiframe.core.metrics import ranking


class BestMember(BaseEstimator):
    """No ensemble: the one member, or of several, the best on validation."""

    def fit(self, probabilities: np.ndarray, y: np.ndarray, metric: str = "auroc") -> Self:
        scores = [ranking(metric, y, member) for member in probabilities.swapaxes(0, 1)]
        self.members_ = np.array([np.argmax(scores)])
        return self

    def predict_proba(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities[:, 0]
