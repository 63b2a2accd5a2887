"""What the built-in ensembles share."""

import numpy as np
from sklearn.base import BaseEstimator

from epiframe.core.predictor import Predictor


class Ensemble(BaseEstimator):
    def freeze(self) -> Predictor:
        """The fitted ensemble, as a model file holds it."""
        raise NotImplementedError

    def predict_proba(self, probabilities: np.ndarray) -> np.ndarray:
        return self.freeze().predict_proba(probabilities)
