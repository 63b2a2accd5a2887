"""A kernel machine for any smooth loss, from products of the kernel and a vector.

Non-linear conjugate gradients on the primal, preconditioned by the kernel (Chapelle 2007): a step
takes one product.
"""

from collections.abc import Callable

import numpy as np

Product = Callable[[np.ndarray], np.ndarray]
# From the rows' outputs to the first and second derivatives of their losses.
Loss = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

_MOST_STEPS = 1000


def squared_hinge(signs: np.ndarray, costs: np.ndarray) -> Loss:
    def derivatives(outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        curvature = 2 * costs * (signs * outputs < 1)
        return curvature * (outputs - signs), curvature

    return derivatives


def squared_error(values: np.ndarray, costs: np.ndarray) -> Loss:
    return lambda outputs: (2 * costs * (outputs - values), 2 * costs)


def solve(product: Product, loss: Loss, rows: int, tol: float) -> tuple[np.ndarray, float]:
    """The coefficients and the intercept that minimise the losses plus half the squared weights.

    It stops once the weights are within `tol` of the best, relative to their length.
    """
    coefficients, outputs, direction, moved, old_gradient = np.zeros((5, rows))
    intercept, old_size = _best_step(loss, outputs, moved, 0.0, 1.0)[1], np.inf
    for _ in range(_MOST_STEPS):
        gradient = coefficients + loss(outputs + intercept)[0]
        smoothed = product(gradient)
        if (size := _dot(gradient, smoothed)) <= tol**2 * _dot(coefficients, outputs):
            break
        momentum = max(0.0, (size - _dot(old_gradient, smoothed)) / old_size)
        direction, moved = momentum * direction - gradient, momentum * moved - smoothed
        slope, curvature = _dot(coefficients, moved), _dot(direction, moved)
        if curvature <= 0:
            break
        step, shift = _best_step(loss, outputs + intercept, moved, slope, curvature)
        coefficients, outputs = coefficients + step * direction, outputs + step * moved
        intercept, old_gradient, old_size = intercept + shift, gradient, size
    return coefficients, intercept


def _best_step(
    loss: Loss, outputs: np.ndarray, moved: np.ndarray, slope: float, curvature: float
) -> tuple[float, float]:
    """Newton's method in the step and the intercept. The last two arguments are the penalty's."""
    step = shift = 0.0
    for _ in range(20):
        first, second = loss(outputs + step * moved + shift)
        total, both = second.sum() or 1.0, _dot(second, moved)
        by_step, by_shift = slope + step * curvature + _dot(first, moved), first.sum()
        by_step_twice = curvature + _dot(second, moved * moved) - both * both / total
        change = (by_shift * both / total - by_step) / by_step_twice
        rise = -(by_shift + both * change) / total
        step, shift = step + change, shift + rise
        if abs(change) <= 1e-6 * abs(step) and abs(rise) <= 1e-9:
            break
    return step, shift


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float((a * b).sum())  # BLAS's would depend on its threads
