"""The training rows, and the squared distances between them."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from epiframe.errors import EpiframeError
from epiframe.jit import kernel
from epiframe.learners.svm.blocks import for_each_block, spans
from epiframe.learners.svm.rbf import REORDERED, Doubles, Indices, Singles

Features = NDArray[np.floating]
Selection = slice | Indices

_BLOCK = 512
_MANY_ROWS, _WORTH_ROTATING = 10_000, 16  # the second in rows a column
_NEGLIGIBLE = 1e-4  # share of the variance
_CLOSE = np.float32(0.01)  # a distance's share of the two norms, below which too much cancels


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
        self.values, self.numbers = np.empty(X.shape, np.float32), np.arange(len(X))
        with np.errstate(over="ignore"):
            np.subtract(X, X.mean(axis=0, dtype=np.float64), out=self.values, casting="same_kind")
            self.norms = squared_norms(self.values)
        if not self.norms.max() < np.finfo(np.float32).max / 4:
            raise EpiframeError("The features are too large for the SVM's distances. Rescale them.")

    def __len__(self) -> int:
        return len(self.values)

    def products(self, rows: Selection, columns: Selection) -> Singles:
        return self._factors[rows] @ self._factors[columns].T

    @cached_property
    def _factors(self) -> Singles:
        """Many rows on their principal axes, less those along which they hardly differ.

        Frequencies of overlapping words are nearly bound by one another, so a third of the
        products' work may go. Norms and close pairs are still measured on every column.
        """
        rows, columns = len(self), len(self.values[0])
        if rows < _WORTH_ROTATING * columns or rows < _MANY_ROWS or columns < 64:
            return self.values
        blocks = (self.values[part].astype(float) for part in spans(rows, 8 * _BLOCK))
        variances, axes = np.linalg.eigh(np.asarray(sum(block.T @ block for block in blocks)))
        dropped = np.searchsorted(np.cumsum(variances), _NEGLIGIBLE * variances.sum())
        if not columns / 8 <= dropped < columns:
            return self.values
        kept = self.values @ axes[:, dropped:].astype(np.float32)
        lost = self.norms - squared_norms(kept)
        return kept if lost.max() < 10 * _NEGLIGIBLE * self.norms.mean() else self.values

    def distances(self, rows: Selection, columns: Selection) -> Singles:
        block, numbers = self.products(rows, columns), self.numbers
        _products_to_distances(block, self.values, self.norms, numbers[rows], numbers[columns])
        return block

    def all_distances(self) -> Singles:
        distances = np.empty((len(self), len(self)), np.float32)

        def fill(corner: tuple[slice, slice]) -> None:
            rows, columns = corner
            block = self.distances(rows, columns)
            distances[rows, columns], distances[columns, rows] = block, block.T

        parts = spans(len(self), _BLOCK)
        for_each_block(fill, [(a, b) for a in parts for b in parts if a.start <= b.start])
        return distances


@kernel(fastmath=REORDERED)
def _products_to_distances(
    block: Singles, values: Singles, norms: Singles, rows: Indices, columns: Indices
) -> None:
    """In place. Close pairs are measured directly, so that copies are exactly 0 apart."""
    column_norms = np.empty(len(columns), np.float32)
    for column in range(len(columns)):
        column_norms[column] = norms[columns[column]]
    for row in range(len(rows)):
        entries, norm, close_pairs = block[row], norms[rows[row]], 0
        for column in range(len(columns)):
            both = norm + column_norms[column]
            entries[column] = both - np.float32(2) * entries[column]
            close_pairs += entries[column] < _CLOSE * both
        for column in range(len(columns) if close_pairs else 0):
            if entries[column] < _CLOSE * (norm + column_norms[column]):
                a, b, total = values[rows[row]], values[columns[column]], np.float32(0)
                for feature in range(len(a)):
                    total += (a[feature] - b[feature]) * (a[feature] - b[feature])
                entries[column] = total
