"""What `model=deepforest` freezes to, and `model=rf`, which is one layer of one forest."""

from dataclasses import dataclass

import numpy as np

from epiframe.core.predictor import Predictor, by_blocks
from epiframe.learners.trees.nodes import Arrays, Forests


@dataclass(eq=False)
class Cascade(Predictor):
    """Each layer after the first reads the features and the last layer's probabilities."""

    layers: list[Arrays]
    forests: int  # in a layer
    width: int
    classes: int
    span: list[float] | None = None  # of a measurement, whose place in it is a second class's share

    def __post_init__(self) -> None:
        widened = self.width + self.forests * self.classes
        self._first, *self._later = (
            Forests(layer, self.forests, widened if depth else self.width, self.classes)
            for depth, layer in enumerate(self.layers)
        )

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        found = by_blocks(self._through_layers, X, self.width)
        return found if self.span is None else (found * self.span).sum(axis=1, keepdims=True)

    def _through_layers(self, block: np.ndarray) -> np.ndarray:
        found = self._first.predict_proba(block)
        for layer in self._later:
            inputs = np.hstack([block, found.reshape(len(block), -1)], dtype=np.float32)
            found = layer.predict_proba(inputs)
        return np.asarray(found.mean(axis=1))
