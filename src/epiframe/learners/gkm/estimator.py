"""The scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from epiframe import threads
from epiframe.core.protocols import Space
from epiframe.core.sequences import Sequences
from epiframe.errors import EpiframeError, require_choice, require_integer, require_number
from epiframe.learners.gkm.likeness import KERNELS, likeness
from epiframe.learners.gkm.prediction import LONGEST, SHORTEST, WordWeights, as_tables
from epiframe.learners.gkm.self_kernel import Comparison, inverse_roots, self_kernels
from epiframe.learners.gkm.solver import Loss, Product, solve, squared_error, squared_hinge
from epiframe.learners.gkm.table import Smoother, row_sums
from epiframe.learners.sequence_learner import SequenceLearner


@dataclass(eq=False, repr=False)
class GkmSVM(SequenceLearner):
    """The gapped k-mer SVM (Ghandi et al. 2014; Lee 2016), with the squared hinge loss.

    Several classes are each told from the rest, and a measurement is fitted by ridge regression.
    A pair's kernel is the mean of its parts'.

    Args:
        l: The length of a word.
        k: How many of a word's bases are informative. By default all but four, and at least half.
        d: Words with more mismatches add nothing. By default 3, or no limit for "counts".
        kernel: "lsgkm" is ls-gkm's `-t 2`, and "counts" counts shared gapped k-mers (`-t 0`).
        C: The cost of a row inside the margin, which class and sample weights multiply. The
            default behaves like ls-gkm's 1, whose hinge is not squared.
        reverse_complement: True pools the strands, whatever `fit` is told.
        class_weight: None, "balanced", or a weight for each label.
        tol: The solver stops once the weights are this close to the best, relative to their size.
    """

    l: int = 10  # noqa: E741
    k: int | None = None
    d: int | None = None
    kernel: str = "lsgkm"
    C: float = 0.75
    reverse_complement: bool | None = None
    class_weight: dict[Any, float] | str | None = None
    tol: float = 0.03

    space: ClassVar[Space] = (
        {"reverse_complement": [None, True]},
        {"l": [8, 9, 10, 11]},
        {"C": [0.1, 0.25, 0.75, 2.0]},
    )

    def _fit_parts(
        self, parts: list[Sequences], y: np.ndarray, weights: np.ndarray, both_strands: bool
    ) -> None:
        how = Comparison.of(self._likeness(), both_strands)
        costs = weights * require_number("model.C", self.C, 1e-9, 1e6)
        tol = require_number("model.tol", self.tol, 1e-6, 1)
        if max(part.lengths.max() for part in parts) < how.length:
            raise EpiframeError(f"No sequence has {how.length} bases. Give a smaller model.l.")
        scales = [inverse_roots(self_kernels(part, how)) / len(parts) ** 0.5 for part in parts]
        if self._regresses:
            losses, slopes = [squared_error(y, costs)], None
        else:
            members = y == np.arange(len(self.classes_))[-self._raw_scores :, None]
            losses = [squared_hinge(np.where(own, 1.0, -1.0), costs) for own in members]
            slopes = _slopes((members * weights).sum(axis=1) / weights.sum())

        def solved(loss: Loss) -> tuple[np.ndarray, float]:
            return solve(kernel_product(parts, scales, how), loss, len(y), tol)

        coefficients, intercepts = map(
            np.array, zip(*threads.thread_map(solved, losses), strict=True)
        )
        stored = [
            _smaller(part, coefficients * scale / len(parts) ** 0.5, how)
            for part, scale in zip(parts, scales, strict=True)
        ]
        self.weights_ = WordWeights(how.likeness, both_strands, stored, intercepts, slopes)

    def _likeness(self) -> np.ndarray:
        require_choice("model.kernel", self.kernel, KERNELS)
        length = require_integer("model.l", self.l, SHORTEST, LONGEST)
        k = max(length - 4, (length + 1) // 2) if self.k is None else self.k
        d = (3 if self.kernel == "lsgkm" else length) if self.d is None else self.d
        k, d = require_integer("model.k", k, 1, length), require_integer("model.d", d, 0, length)
        return likeness(self.kernel, length, k, d)

    def seconds_to_fit(self, rows: float, columns: float) -> float:
        cells, bases = 4 ** (len(self._likeness()) - 1), rows * columns
        products = 8 + bases**0.5 / 60
        return float(products * (1.5e-9 * cells + 7e-9 * bases) + 5e-11 * bases * columns)

    def freeze(self) -> WordWeights:
        return self.weights_

    def decision_function(self, X: Any) -> np.ndarray:
        """A value a row for two classes, else a column for each class against the rest."""
        parts = self._checked_rows(X)
        outputs = self.weights_.outputs(parts)
        return outputs[:, 0] if self._raw_scores == 1 else outputs


def kernel_product(parts: list[Sequences], scales: list[np.ndarray], how: Comparison) -> Product:
    """The rows' kernel matrix times a vector, with no matrix."""
    smoother = Smoother(how.likeness)
    table = smoother.empty()

    def product(vector: np.ndarray) -> np.ndarray:
        found = np.zeros(len(vector))
        for rows, scale in zip(parts, scales, strict=True):
            smoother.fill(table, rows, vector * scale)
            found += scale * row_sums(table, rows, how.both_strands)
        return found

    return product


def _smaller(rows: Sequences, coefficients: np.ndarray, how: Comparison) -> list[np.ndarray]:
    part = [rows.codes, rows.bounds, coefficients.astype(np.float32)]
    # A model file holds about three bases in a byte, and a weight in four bytes.
    if len(rows.codes) / 3 < 4 * 4**how.length * len(coefficients):
        return [each.copy() for each in part]
    return [as_tables(part, how)]


def _slopes(shares: np.ndarray) -> np.ndarray:
    """An output estimates 2p - 1. This line has the right log-odds at 0 and at a class's share.

    It takes no held-out rows, so a fit on a fold and one on all rows are on one scale.
    """
    mean = np.clip(np.abs(2 * shares - 1), 1e-6, 1 - 1e-6)
    return np.asarray(2 * np.arctanh(mean) / mean)
