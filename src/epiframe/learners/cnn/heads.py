"""A network's outputs for one target or several, and their loss."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from epiframe.core.predictor import from_raw_scores
from epiframe.core.protocols import Asked


class Heads:
    def __init__(self, asked: Sequence[Asked]) -> None:
        self._asked, columns = asked, [_wanted(each) for each in asked]
        widths = [each.shape[1] for each in columns]
        self.outputs = [slice(*ends) for ends in pairwise([0, *accumulate(widths)])]
        self.targets = np.hstack(columns)
        by_output = np.column_stack([each.weights for each in asked]).repeat(widths, axis=1)
        # Rows are drawn by their mean weight, and the loss makes up for the rest.
        self.weights = np.mean([each.weights for each in asked], axis=0)
        self._shares = by_output / np.where(self.weights > 0, self.weights, 1)[:, None]
        means = (by_output * self.targets).sum(axis=0) / np.maximum(by_output.sum(axis=0), 1e-9)
        self.deviations = (self.targets - means) * self._shares

    def slopes(self, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Of the cross-entropy, and of the squared error."""
        found = outputs.astype(float)
        for own, each in zip(self.outputs, self._asked, strict=True):
            width = own.stop - own.start
            found[:, own] = from_raw_scores(found[:, own], each.columns == 1)[:, -width:]
        return np.asarray((found - self.targets[rows]) * self._shares[rows])


def _wanted(asked: Asked) -> np.ndarray:
    """Two classes need only one output."""
    if asked.columns == 1:
        return asked.y[:, None]
    return np.asarray(np.eye(asked.columns)[asked.y][:, 1 if asked.columns == 2 else 0 :])
