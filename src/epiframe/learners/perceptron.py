"""What `model=lr` and `model=mlp` freeze to."""

from dataclasses import dataclass

import numpy as np

from epiframe import threads
from epiframe.core.predictor import Predictor, by_blocks, from_raw_scores, require_floats


@dataclass(eq=False)
class Perceptron(Predictor):
    """Layers of weights over standardised columns, with ReLUs between them."""

    means: np.ndarray
    scales: np.ndarray
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    regression: bool = False

    def __post_init__(self) -> None:
        require_floats("The means", self.means, None)
        require_floats("The scales", self.scales, size := len(self.means))
        for weights, biases in zip(self.weights, self.biases, strict=True):
            require_floats("A layer's weights", weights, size, None)
            require_floats("A layer's biases", biases, size := weights.shape[1])
        self._scaled_weights = self.weights[0] / self.scales[:, None]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        with threads.single_threaded_libraries():
            return from_raw_scores(by_blocks(self._raw_scores, X, len(self.means)), self.regression)

    def _raw_scores(self, block: np.ndarray) -> np.ndarray:
        values = (block - self.means) @ self._scaled_weights + self.biases[0]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            values = np.maximum(values, 0) @ weights + biases
        return np.asarray(values)
