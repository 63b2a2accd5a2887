"""The three uses of the solver: a calibrated fit, a grid under cross-validation, a jackknife."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epiframe.errors import require_choice
from epiframe.learners.svm.batch import BatchSolver, map_sharing
from epiframe.learners.svm.calibration import fit_sigmoid, probabilities
from epiframe.learners.svm.matrices import KernelMatrix
from epiframe.learners.svm.rbf import Doubles
from epiframe.learners.svm.solver import Problem, Solution, solve_without
from epiframe.learners.svm.training_set import Settings, TrainingSet
from epiframe.threads import thread_map

_ENOUGH_TO_CALIBRATE = 2000  # held-out rows
_ENOUGH_OF_A_CLASS = 100
_CALIBRATION_TOL = 0.1  # a sigmoid's two numbers need no more


@dataclass(frozen=True)
class PairModel:
    """The SVM of one pair of classes. Its sigmoid applies to centred decision values."""

    solution: Solution
    slope: float
    offset: float

    def decision_offset(self) -> float:
        """The offset of the same sigmoid on plain decision values."""
        return self.offset - self.slope * (self.solution.mean_output() + self.solution.intercept())


def train(data: TrainingSet, settings: Settings, solver: BatchSolver) -> list[PairModel]:
    folds = _calibration_folds(data)
    models = []
    for weights in data.signed_weights(settings):
        final = Problem(weights, np.zeros_like(folds[0]), settings.C, settings.gamma, settings.tol)
        tol = max(settings.tol, _CALIBRATION_TOL)
        trials = [replace(final, held_out=fold, tol=tol) for fold in folds]
        chains = [*([trial] for trial in trials[:-1]), [trials[-1], final]]
        solved = solver.solve(chains, lambda _, solution: solution)
        values = [_held_out_values(t, chain[0]) for t, chain in zip(trials, solved, strict=True)]
        slope, offset = fit_sigmoid(
            np.concatenate(values), np.concatenate([weights[fold] for fold in folds])
        )
        models.append(PairModel(solved[-1][-1], slope, offset))
    return models


def _calibration_folds(data: TrainingSet) -> list[NDArray[np.bool_]]:
    """The first folds that hold enough rows between them: all, unless the data are large."""
    held_out = np.zeros_like(data.folds[0])
    for count, fold in enumerate(data.folds, start=1):
        held_out |= fold & (data.weights > 0)
        sizes = np.bincount(data.labels[held_out], minlength=len(data.classes))
        if sizes.sum() >= _ENOUGH_TO_CALIBRATE and sizes.min() >= _ENOUGH_OF_A_CLASS:
            return data.folds[:count]
    return data.folds


def _held_out_values(problem: Problem, solution: Solution) -> Doubles:
    return solution.centred()[problem.held_out]


class SharedKernel:
    """Out-of-fold probabilities of candidate parameters. It keeps the distances between calls."""

    def __init__(self, data: TrainingSet, parameters: dict[str, Any]) -> None:
        self.data, self.parameters = data, parameters
        self._solvers: dict[tuple[str, float], BatchSolver] = {}

    def __call__(self, candidates: Iterable[Mapping[str, Any]]) -> Doubles:
        """An array of candidates x rows x classes."""
        wanted = [self._settings(candidate) for candidate in candidates]
        values = self._held_out_values(wanted, self.data.folds)
        calibrated = thread_map(lambda each: self._calibrate(each, values[each]), list(values))
        results = dict(zip(values, calibrated, strict=True))
        shape = len(wanted), len(self.data.X), len(self.data.classes)
        return np.reshape([results[each] for each in wanted], shape)

    def fitted_on(
        self, subsets: list[NDArray[np.bool_]], candidates: Iterable[Mapping[str, Any]]
    ) -> Doubles:
        """Candidates x subsets x rows x classes: each subset's fit ranks the rows outside it."""
        wanted = [self._settings(candidate) for candidate in candidates]
        values = self._held_out_values(wanted, [~subset for subset in subsets])
        classes = len(self.data.classes)
        found = np.zeros((len(wanted), len(subsets), len(self.data.X), classes))
        for index, settings in enumerate(wanted):
            for number, subset in enumerate(subsets):
                by_pair = np.array(values[settings][number :: len(subsets)])
                spread = by_pair.std(axis=1, keepdims=True) + 1e-12
                found[index, number, ~subset] = probabilities(by_pair / spread, classes)
        return found

    def _held_out_values(
        self, wanted: list[Settings], folds: list[NDArray[np.bool_]]
    ) -> dict[Settings, list[Doubles]]:
        """For each pair of classes, and within that for each fold."""
        values: dict[Settings, list[Doubles]] = {}
        for backend in dict.fromkeys((each.device, each.memory_mb) for each in wanted):
            if backend not in self._solvers:
                self._solvers = {backend: BatchSolver(self.data.X, *backend)}
            grid = [each for each in wanted if (each.device, each.memory_mb) == backend]
            values |= self._solve(grid, folds, self._solvers[backend])
        return values

    def _settings(self, candidate: Mapping[str, Any]) -> Settings:
        for name in candidate:
            require_choice("SVM parameter", name, self.parameters)
        return self.data.settings({**self.parameters, **candidate})

    def _solve(
        self, grid: list[Settings], folds: list[NDArray[np.bool_]], solver: BatchSolver
    ) -> dict[Settings, list[Doubles]]:
        paths: dict[Settings, list[Settings]] = {}  # candidates that differ in C alone, ascending
        for settings in sorted(dict.fromkeys(grid), key=lambda each: each.C):
            paths.setdefault(replace(settings, C=0), []).append(settings)
        layout = [
            (path, weights, fold)
            for path in paths.values()
            for weights in self.data.signed_weights(path[0])
            for fold in folds
        ]
        chains = [
            [Problem(weights, fold, each.C, each.gamma, each.tol) for each in path]
            for path, weights, fold in layout
        ]
        values: dict[Settings, list[Doubles]] = {settings: [] for settings in grid}
        for (path, _, _), solved in zip(
            layout, solver.solve(chains, _held_out_values), strict=True
        ):
            for settings, held_out_values in zip(path, solved, strict=True):
                values[settings].append(held_out_values)
        return values

    def _calibrate(self, settings: Settings, values_by_pair_and_fold: list[Doubles]) -> Doubles:
        pieces, pairs = iter(values_by_pair_and_fold), self.data.signed_weights(settings)
        values, log_odds = np.empty(len(self.data.X)), np.empty((len(pairs), len(self.data.X)))
        for pair, weights in enumerate(pairs):
            for fold in self.data.folds:
                values[fold] = next(pieces)
            for fold in self.data.folds:
                slope, offset = fit_sigmoid(values, weights * ~fold)
                log_odds[pair, fold] = slope * values[fold] + offset
        return probabilities(log_odds, len(self.data.classes))


def jackknife(data: TrainingSet, settings: Settings) -> Doubles:
    """Each row's probabilities from the SVM refitted without it, under the full fit's sigmoid."""
    solver = BatchSolver(data.X, settings.device, settings.memory_mb)
    models = train(data, settings, solver)
    kernel = solver.kernel(settings.gamma)
    log_odds = []
    for model in models:
        refit = partial(_value_without, kernel, model.solution, settings.tol)
        values = np.array(map_sharing(kernel, refit, range(len(data.X))))
        log_odds.append(model.slope * values + model.offset)
    return probabilities(np.array(log_odds), len(data.classes))


def _value_without(kernel: KernelMatrix, solution: Solution, tol: float, row: int) -> float:
    return solve_without(kernel, solution, row, tol).centred()[row]
