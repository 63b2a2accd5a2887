"""What the built-in ensembles freeze to. Each is given only the members that it uses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from epiframe.core.predictor import Predictor, from_raw_scores, require_floats


@dataclass(eq=False)
class WeightedMean(Predictor):
    weights: np.ndarray

    def __post_init__(self) -> None:
        require_floats("The members' weights", self.weights, None)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.weights @ X) if len(self.weights) > 1 else X[:, 0]


@dataclass(eq=False)
class WeightedLogs(Predictor):
    weights: np.ndarray
    biases: np.ndarray  # for each class
    floors: np.ndarray  # what each member's probability of 0 counts as

    def __post_init__(self) -> None:
        require_floats("The members' weights", self.weights, None)
        require_floats("The classes' biases", self.biases, None)
        require_floats("The members' floors", self.floors, len(self.weights), 1)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        logs = np.log(np.maximum(X, self.floors))
        return from_raw_scores(np.tensordot(logs, self.weights, (1, 0)) + self.biases)


@dataclass(eq=False)
class Stack(Predictor):
    learner: Any
    floors: np.ndarray | None  # a measurement has none, and goes to the learner as it is
    class_weights: np.ndarray

    def __post_init__(self) -> None:
        if self.floors is not None:
            require_floats("The members' floors", self.floors, None, 1)
        require_floats("The classes' weights", self.class_weights, None)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        if self.floors is None:
            return np.asarray(self.learner.predict_proba(X[:, :, 0]))
        found = self.learner.predict_proba(log_odds(X, self.floors)) * self.class_weights
        return np.asarray(found / found.sum(axis=1, keepdims=True))


def log_odds(probabilities: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Each class against the first. On this scale, evidence adds up."""
    logs = np.log(np.maximum(probabilities, floors))
    return np.asarray((logs[:, :, 1:] - logs[:, :, :1]).reshape(len(logs), -1), np.float32)
