"""What `model=lr` and `model=mlp` freeze to."""

from dataclasses import dataclass

import numpy as np

from epiframe.core.predictor import Predictor, as_matrix, from_raw_scores, require_floats


@dataclass(eq=False)
class Perceptron(Predictor):
    """Layers of weights over standardised columns, with ReLUs between them."""

    means: np.ndarray
    scales: np.ndarray
    weights: list[np.ndarray]
    biases: list[np.ndarray]

    def __post_init__(self) -> None:
        require_floats("The means", self.means, None)
        require_floats("The scales", self.scales, size := len(self.means))
        for weights, biases in zip(self.weights, self.biases, strict=True):
            require_floats("A layer's weights", weights, size, None)
            require_floats("A layer's biases", biases, size := weights.shape[1])

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        values = (as_matrix(X, len(self.means)) - self.means) / self.scales
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = (np.maximum(values, 0) if layer else values) @ weights + biases
        return from_raw_scores(values)
