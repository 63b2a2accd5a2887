"""A measurement is fitted by the least-squares SVM (Suykens and Vandewalle 1999)."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from epiframe import threads
from epiframe.errors import EpiframeError
from epiframe.learners.base import checked_weights
from epiframe.learners.gkm.solver import Product, solve, squared_error
from epiframe.learners.svm.blocks import for_each_block, spans
from epiframe.learners.svm.matrices import FullKernel
from epiframe.learners.svm.points import Features, Points, scale_gamma
from epiframe.learners.svm.rbf import Doubles, Indices, Singles
from epiframe.learners.svm.training_set import Settings

_MOST_CENTRES, _ROWS = 3000, 1024
_LEAST_EIGENVALUE = 1e-6  # relative to the greatest; float32 holds nothing of a smaller one
_LOOSER = 10  # the solver's relative error in the weights, against LIBSVM's `tol`


class Ridge:
    """Minimises C times half the squared errors, plus half the squared weights.

    Where the kernel matrix would not fit in memory, the model is a sum over some of the rows
    (Nystrom's method), and is still fitted to all.
    """

    def __init__(
        self, X: Features, y: Any, sample_weight: Any, parameters: dict[str, Any], folds: Any = None
    ) -> None:
        self._X, self._y, self._parameters, self._folds = X, y, parameters, folds
        self._weights, self._points = checked_weights(sample_weight, len(X)), Points(X)
        self._scale_gamma = scale_gamma(X, self._weights)
        if (settings := self.settings({})).device != "cpu":
            raise EpiframeError("svm fits a measurement on the CPU only. Use device=cpu.")
        self.centres: Indices = np.arange(len(X))
        if (fitting := int(settings.memory_mb * 2**20 / (8 * len(X)))) < len(X):
            drawn = np.random.default_rng(0).permutation(len(X))
            self.centres = np.sort(drawn[: np.clip(fitting, 2, _MOST_CENTRES)])

    def settings(self, candidate: Mapping[str, Any]) -> Settings:
        return Settings.of({**self._parameters, **candidate}, lambda: self._scale_gamma, ())

    def fit(self) -> tuple[Doubles, float]:
        """The centres' coefficients, and the intercept."""
        kernel = self._kernel((settings := self.settings({})).gamma)
        coefficients, intercept = self._solve(kernel, settings, self._weights)
        return kernel.of_centres(coefficients), intercept

    def __call__(self, candidates: Iterable[Mapping[str, Any]]) -> Doubles:
        """Out-of-fold predictions, as candidates x rows x 1."""
        wanted = [*map(self.settings, candidates)]
        found = np.empty((len(wanted), len(self._X), 1))
        folds = [self._folds == fold for fold in np.unique(self._folds)]
        for gamma in dict.fromkeys(each.gamma for each in wanted):
            kernel = self._kernel(gamma)

            def held_out(job: tuple[int, np.ndarray], kernel: _Kernel = kernel) -> None:
                index, held = job
                coefficients, intercept = self._solve(kernel, wanted[index], self._weights * ~held)
                found[index, held, 0] = kernel(coefficients)[held] + intercept

            own = [index for index, each in enumerate(wanted) if each.gamma == gamma]
            threads.thread_map(held_out, [(index, held) for index in own for held in folds])
        return found

    def _solve(
        self, kernel: Product, settings: Settings, weights: Doubles
    ) -> tuple[Doubles, float]:
        loss = squared_error(self._y, settings.C * weights / 2)
        return solve(kernel, loss, len(weights), _LOOSER * settings.tol)

    @cached_property
    def _distances(self) -> Singles:
        if len(self.centres) == len(self._X):
            return self._points.all_distances()
        found = np.empty((len(self._X), len(self.centres)), np.float32)

        def fill(rows: slice) -> None:
            found[rows] = self._points.distances(rows, self.centres)

        for_each_block(fill, spans(len(found), _ROWS))
        return found

    def _kernel(self, gamma: float) -> "_Kernel":
        return _Kernel(FullKernel(self._distances, gamma).matrix, self.centres)


class _Kernel:
    """Rows x centres of the kernel less one, which changes nothing for vectors that sum to 0."""

    def __init__(self, matrix: Singles, centres: Indices) -> None:
        self._matrix, self._inverse = matrix, None
        if len(centres) < len(matrix):
            among = matrix[centres].astype(float)
            among -= among.mean(axis=0)
            values, axes = np.linalg.eigh(among - among.mean(axis=1, keepdims=True))
            kept = values > _LEAST_EIGENVALUE * values[-1]
            self._inverse = axes[:, kept] / values[kept] @ axes[:, kept].T

    def __call__(self, vector: Doubles) -> Doubles:
        return np.asarray(self._matrix @ self.of_centres(vector).astype(np.float32), float)

    def of_centres(self, vector: Doubles) -> Doubles:
        if self._inverse is None:
            return vector
        return np.asarray(self._inverse @ (vector.astype(np.float32) @ self._matrix))
