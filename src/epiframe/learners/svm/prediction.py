"""The kernel sums of new rows."""

import numpy as np

from epiframe.jit import kernel
from epiframe.learners.svm.blocks import for_each_block, spans
from epiframe.learners.svm.points import Features, squared_norms
from epiframe.learners.svm.rbf import FUSED, Doubles, rbf_minus_one, weighted_sum

_ROWS, _VECTORS = 512, 512


def kernel_sums(X: Features, vectors: Features, coefficients: Doubles, gamma: float) -> Doubles:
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
