"""The training rows, and the squared distances between them."""

import numpy as np
from numpy.typing import NDArray

from epiframe.errors import EpiframeError
from epiframe.learners.svm.blocks import for_each_block, spans
from epiframe.learners.svm.rbf import Doubles, Indices, Singles

Features = NDArray[np.floating]
Selection = slice | Indices

_BLOCK = 512


def scale_gamma(X: Features, sample_weight: Doubles | None = None) -> float:
    """One over the sum of the columns' variances: a typical pair of rows has a kernel of e^-2."""
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    shares = weights / weights.sum()
    origin = X[np.argmax(shares)].astype(np.float64)  # among the rows, so that little cancels
    mean, mean_square = np.zeros(X.shape[1]), 0.0
    for rows in spans(len(X), _BLOCK):
        shifted = X[rows] - origin
        mean += np.einsum("i,ij->j", shares[rows], shifted)
        mean_square += np.sum(shares[rows] * squared_norms(shifted))
    variance = float(mean_square - np.sum(mean**2))
    return 1 / variance if variance > 0 else 1.0


def squared_norms(X: Features) -> Features:
    return np.einsum("ij,ij->i", X, X)


class Points:
    """Rows in float32. Centred, because `a.a + b.b - 2 a.b` loses its digits far from zero."""

    def __init__(self, X: Features) -> None:
        self.values = np.empty(X.shape, np.float32)
        with np.errstate(over="ignore"):
            np.subtract(X, X.mean(axis=0, dtype=np.float64), out=self.values, casting="same_kind")
            self.norms = squared_norms(self.values)
        if not self.norms.max() < np.finfo(np.float32).max / 4:
            raise EpiframeError("The features are too large for the SVM's distances. Rescale them.")

    def __len__(self) -> int:
        return len(self.values)

    def products(self, rows: Selection, columns: Selection) -> Singles:
        return self.values[rows] @ self.values[columns].T

    def all_distances(self) -> Singles:
        distances = np.empty((len(self), len(self)), np.float32)

        def fill(corner: tuple[slice, slice]) -> None:
            rows, columns = corner
            block = self.norms[rows, None] + self.norms[columns] - 2 * self.products(rows, columns)
            distances[rows, columns], distances[columns, rows] = block, block.T

        parts = spans(len(self), _BLOCK)
        for_each_block(fill, [(a, b) for a in parts for b in parts if a.start <= b.start])
        np.fill_diagonal(distances, 0)
        return distances
