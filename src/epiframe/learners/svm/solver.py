"""One two-class problem, solved by working sets, and restarted from a neighbour's solution."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from epiframe.learners.svm.matrices import KernelMatrix
from epiframe.learners.svm.rbf import Doubles
from epiframe.learners.svm.smo import optimise_working_set, select_working_set

MOST_STEPS = 10_000_000  # LIBSVM's limit
_GAP_LEFT_BY_A_ROUND = 0.05
_STEPS_PER_MEMBER = 50


@dataclass(frozen=True)
class Problem:
    """All problems span all rows, so that they share a kernel and score held-out rows for free."""

    signed_weights: Doubles  # the label times the weight; 0 for a row of neither class
    held_out: NDArray[np.bool_]
    C: float
    gamma: float
    tol: float

    def bounds(self) -> Doubles:
        return np.where(self.held_out, 0.0, self.C * self.signed_weights)


@dataclass(frozen=True)
class Solution:
    """The terms are those of `smo`."""

    bounds: Doubles
    coefficients: Doubles
    residuals: Doubles

    def intercept(self) -> float:
        """The mean residual of the free rows, else the middle of the range that is optimal."""
        is_free = (self.coefficients != 0) & (self.coefficients != self.bounds)
        if is_free.any():
            return float(self.residuals[is_free].mean())
        _, *extremes = select_working_set(self.bounds, self.coefficients, self.residuals, 0, 0)
        finite = [extreme for extreme in extremes if np.isfinite(extreme)]
        return sum(finite) / max(len(finite), 1)

    def outputs(self) -> Doubles:
        """Every row's decision value, less the intercept."""
        return np.sign(self.bounds) - self.residuals

    def mean_output(self) -> float:
        """Over the training rows, by weight."""
        costs = np.abs(self.bounds)
        return float((costs * self.outputs()).sum() / (costs.sum() or 1.0))

    def centred(self) -> Doubles:
        """Decision values less their mean on the training rows, so that fits can be pooled.

        At a small C the intercept swings between -1 and 1 with the class counts, and would
        drown the differences between rows.
        """
        return self.outputs() - self.mean_output()


def solve_chain(kernel: KernelMatrix, chain: Sequence[Problem]) -> Iterator[Solution]:
    """Solve problems in order, each from the last. Along a chain, C and the rows may only grow."""
    coefficients = outputs = np.zeros(len(chain[0].held_out))
    at_bound, last_C = np.zeros(len(coefficients), bool), chain[0].C
    for problem in chain:
        bounds = problem.bounds()
        # Rows at their bound mostly stay there as C grows. Where there are few, little changes.
        if np.count_nonzero(at_bound) > 0.3 * np.count_nonzero(coefficients):
            growth = problem.C / last_C
            grown = growth * coefficients
            stays = at_bound | (np.abs(grown) > np.abs(bounds))  # the second by rounding alone
            coefficients, outputs = np.where(stays, bounds, grown), growth * outputs
        solution = Solution(bounds, coefficients.copy(), np.sign(bounds) - outputs)
        _optimise(kernel, solution, problem.tol)
        yield solution
        coefficients, outputs, last_C = solution.coefficients, solution.outputs(), problem.C
        at_bound = (coefficients == bounds) & (bounds != 0)


def solve_without(kernel: KernelMatrix, solution: Solution, row: int, tol: float) -> Solution:
    """The solution of the same problem with one row left out."""
    bounds, coefficients = solution.bounds.copy(), solution.coefficients.copy()
    surplus, direction = abs(coefficients[row]), np.sign(bounds[row])
    bounds[row] = coefficients[row] = 0
    # The coefficients must still sum to zero: the rows most eager to move take up the surplus.
    limits = direction * np.maximum(direction * bounds, 0)
    while surplus > 0 and (movable := coefficients != limits).any():
        taker = np.argmax(np.where(movable, direction * solution.residuals, -np.inf))
        room = abs(limits[taker] - coefficients[taker])
        is_filled = room <= surplus * (1 + 1e-12)
        coefficients[taker] = (
            limits[taker] if is_filled else coefficients[taker] + direction * surplus
        )
        surplus = surplus - room if surplus - room > 1e-12 * room else 0
    refit = Solution(bounds, coefficients, np.sign(bounds) - solution.outputs())
    changes = coefficients - solution.coefficients
    if changes.any():  # else the row was no support vector
        kernel.subtract(np.flatnonzero(changes), changes[changes != 0], refit.residuals)
        _optimise(kernel, refit, tol)
    return refit


def warn_unconverged() -> None:
    message = "The SVM stopped before it converged. Lower C, or raise tol."
    warnings.warn(message, ConvergenceWarning, stacklevel=2)


def _optimise(kernel: KernelMatrix, solution: Solution, tol: float) -> None:
    """Improve a feasible solution in place, until it meets LIBSVM's stopping rule."""
    bounds, coefficients, residuals = solution.bounds, solution.coefficients, solution.residuals
    state = bounds, coefficients, residuals
    steps = 0
    while True:
        members, highest, lowest = select_working_set(
            *state, kernel.newcomers, kernel.largest_working_set
        )
        if highest - lowest < tol:
            return
        matrix, members = kernel.restrict(members)
        # Rows outside the set will spoil a precise answer, so seek one only if there are none.
        share = 1e-4 if len(members) == len(bounds) else _GAP_LEFT_BY_A_ROUND
        target_gap = max(0.9 * tol, share * (highest - lowest))
        most_steps = min(_STEPS_PER_MEMBER * len(members), MOST_STEPS - steps)
        before = coefficients[members]
        steps += optimise_working_set(matrix, members, *state, lowest, target_gap, most_steps)
        del matrix  # or two blocks would be held at once
        changes = coefficients[members] - before
        moved = np.flatnonzero(changes)
        if len(moved) == 0:
            return warn_unconverged()
        kernel.subtract(members[moved], changes[moved], residuals)
