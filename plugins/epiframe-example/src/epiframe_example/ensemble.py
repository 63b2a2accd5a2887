from typing import Self

import numpy as np
from sklearn.base import BaseEstimator


class TopMean(BaseEstimator):
    """The mean of the few members that give the true class the most probability."""

    def __init__(self, keep: int = 3) -> None:
        self.keep = keep

    def fit(self, probabilities: np.ndarray, y: np.ndarray) -> Self:
        """`probabilities` is rows x members x classes, and out-of-fold."""
        of_the_truth = probabilities[np.arange(len(y)), :, y].mean(axis=0)
        self.members_ = np.argsort(-of_the_truth, kind="stable")[: self.keep]
        return self

    def predict_proba(self, probabilities: np.ndarray) -> np.ndarray:
        """Only the members in `members_` are refitted and passed here."""
        return probabilities.mean(axis=1)
