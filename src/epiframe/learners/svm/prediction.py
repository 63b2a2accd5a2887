"""What a fitted SVM freezes to."""

from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.typing import ArrayLike

from epiframe.core.predictor import Predictor, as_matrix, require_floats
from epiframe.errors import EpiframeError, require_number
from epiframe.jit import kernel
from epiframe.learners.svm.blocks import for_each_block, spans
from epiframe.learners.svm.calibration import probabilities
from epiframe.learners.svm.points import Features, squared_norms
from epiframe.learners.svm.rbf import FUSED, Doubles, rbf_minus_one, weighted_sum
from epiframe.learners.svm.windows import WindowTables

_ROWS, _VECTORS = 512, 512


@dataclass(eq=False)
class SupportVectors(Predictor):
    """An SVM for each pair of classes, and a sigmoid on its decision values.

    A measurement counts as one class, and is the decision value of one SVM.
    """

    vectors: Features
    coefficients: Doubles  # pairs x vectors
    intercepts: Doubles
    slopes: Doubles
    offsets: Doubles
    gamma: float
    width: int
    classes: int

    def __post_init__(self) -> None:
        pairs = comb(self.classes, 2) or 1
        require_floats("The SVM's vectors", self.vectors, None, self.width)
        require_floats("The SVM's coefficients", self.coefficients, pairs, len(self.vectors))
        for name in ("intercepts", "slopes", "offsets"):
            require_floats(f"The SVM's {name}", getattr(self, name), pairs)
        require_number("The SVM's least slope", self.slopes.min(), 1e-300)
        self.gamma = require_number("The SVM's gamma", self.gamma, 1e-300)
        self._tables: WindowTables | None = None

    def decisions(self, X: Features) -> Doubles:
        """Pairs x rows."""
        X = as_matrix(X, self.width, X.dtype)
        sums = _kernel_sums(X, self.vectors, self.coefficients, self.gamma)
        return sums + self.intercepts[:, None]

    def predict_proba(self, X: Features) -> Doubles:
        return self._probabilities(self.decisions(X))

    def predict_proba_windows(
        self, words: ArrayLike, length: int, step: int, scale: ArrayLike, extra: ArrayLike
    ) -> Doubles:
        """`predict_proba` of the rows `[counts * scale[r], extra[r]]`, without making them.

        Row r counts the values in `words[r * step : r * step + length]`, except negative ones.
        """
        columns = np.asarray(extra, np.float32)
        if columns.ndim != 2 or columns.shape[1] > self.width:
            raise EpiframeError(f"extra must be a table of at most {self.width} columns.")
        tables, vocabulary = self._tables, self.width - columns.shape[1]
        if tables is None or tables.vocabulary != vocabulary:
            tables = self._tables = WindowTables(self.vectors, self.coefficients, vocabulary)
        sums = tables.kernel_sums(words, length, step, scale, columns, self.gamma)
        return self._probabilities(sums + self.intercepts[:, None])

    def _probabilities(self, decisions: Doubles) -> Doubles:
        if self.classes == 1:
            return decisions.T
        return probabilities(self.slopes[:, None] * decisions + self.offsets[:, None], self.classes)


def _kernel_sums(X: Features, vectors: Features, coefficients: Doubles, gamma: float) -> Doubles:
    """Decision values less their intercepts, as pairs x rows.

    The products are in float64: in float32, BLAS rounds a row differently in different batches,
    by enough to show in its score.
    """
    sums = np.zeros((len(coefficients), len(X)))
    origin = vectors[0].astype(np.float64)

    def score(rows: slice) -> None:
        points = X[rows] - origin
        norms = squared_norms(points)
        for tile in spans(len(vectors), _VECTORS):
            support = vectors[tile] - origin
            weights = np.ascontiguousarray(coefficients[:, tile])
            products = points @ support.T
            sums[:, rows] += _tile_sums(products, norms, squared_norms(support), weights, gamma)

    for_each_block(score, spans(len(X), _ROWS))
    return sums


@kernel(fastmath=FUSED)
def _tile_sums(
    products: Doubles, row_norms: Doubles, vector_norms: Doubles, weights: Doubles, gamma: float
) -> Doubles:
    sums = np.empty((len(weights), len(products)))
    values = np.empty(len(vector_norms), np.float32)
    for row in range(len(products)):
        norm, dots = row_norms[row], products[row]
        for vector in range(len(values)):
            values[vector] = rbf_minus_one(gamma * (norm + vector_norms[vector] - 2 * dots[vector]))
        for pair in range(len(weights)):
            sums[pair, row] = weighted_sum(values, weights[pair])
    return sums
