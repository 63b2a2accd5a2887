"""From the decision values of each pair of classes to votes and probabilities."""

from itertools import combinations

import numpy as np
from scipy.special import softmax

from epiframe.jit import kernel
from epiframe.learners.svm.rbf import Doubles

# A prior on the slope. Differences as small as the solver's tolerance must not be magnified.
_SLOPE_PRECISION = 1 / 100**2
_LEAST_SPREAD = 0.01  # of the log-odds, where the decision values say nothing or mislead


def class_pairs(classes: int) -> list[tuple[int, int]]:
    """The two-class problems. A positive decision value favours the second class."""
    return list(combinations(range(classes), 2))


def fit_sigmoid(values: Doubles, signed_weights: Doubles) -> tuple[float, float]:
    """The slope and offset of the log-odds (Platt 1999). The slope is always positive."""
    values, signed_weights = values[signed_weights != 0], signed_weights[signed_weights != 0]
    if len(values) == 0:
        return 1.0, 0.0
    weights = np.abs(signed_weights) / np.abs(signed_weights).mean()
    is_positive = signed_weights > 0
    positives, negatives = weights[is_positive].sum(), weights[~is_positive].sum()
    targets = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre = values.mean()
    least_slope = _LEAST_SPREAD / max(values.std(), 0.1)
    slope, offset = _newton(values - centre, targets, weights, least_slope)
    return slope, offset - slope * centre


def probabilities(log_odds: Doubles, classes: int) -> Doubles:
    """Couple pairs x rows of log-odds into rows x classes (Price et al. 1994).

    A class's probability is one over the sum of every class's odds against it.
    """
    log_totals = np.zeros((classes, log_odds.shape[1]))
    for (first, second), odds in zip(class_pairs(classes), log_odds, strict=True):
        log_totals[first] = np.logaddexp(log_totals[first], odds)
        log_totals[second] = np.logaddexp(log_totals[second], -odds)
    return np.ascontiguousarray(softmax(-log_totals, axis=0).T)


def votes(decisions: Doubles, classes: int) -> Doubles:
    """Each class's wins, plus less than a third for its margins: the form of scikit-learn's SVC."""
    wins, margins = np.zeros((2, classes, decisions.shape[1]))
    for (first, second), values in zip(class_pairs(classes), decisions, strict=True):
        wins[first] += values <= 0
        wins[second] += values > 0
        margins[first] -= values
        margins[second] += values
    return (wins + margins / (3 * (np.abs(margins) + 1))).T


@kernel()
def _newton(
    values: Doubles, targets: Doubles, weights: Doubles, least_slope: float
) -> tuple[float, float]:
    """Weighted logistic regression, halving any step that does not lower the loss."""
    slope, offset, best_loss = least_slope, 0.0, np.inf
    slope_step = offset_step = 0.0
    for _ in range(200):
        new_slope, new_offset = slope + slope_step, offset + offset_step
        loss = _SLOPE_PRECISION * new_slope**2 / 2
        by_slope, by_offset = _SLOPE_PRECISION * new_slope, 0.0
        by_slope_twice, by_both, by_offset_twice = _SLOPE_PRECISION, 0.0, 1e-12
        for row in range(len(values)):
            value, log_odds = values[row], new_slope * values[row] + new_offset
            odds = np.exp(-abs(log_odds))
            chance = (1.0 if log_odds > 0 else odds) / (1 + odds)
            loss += weights[row] * (np.log(1 + odds) + max(log_odds, 0.0) - targets[row] * log_odds)
            error = weights[row] * (chance - targets[row])
            variance = weights[row] * chance * (1 - chance)
            by_slope += error * value
            by_offset += error
            by_slope_twice += variance * value * value
            by_both += variance * value
            by_offset_twice += variance
        if loss > best_loss:
            slope_step, offset_step = slope_step / 2, offset_step / 2
            continue
        slope, offset, best_loss = new_slope, new_offset, loss
        lean = by_both / by_offset_twice
        slope_step = (lean * by_offset - by_slope) / (by_slope_twice - lean * by_both)
        slope_step = max(slope_step, least_slope - slope)
        offset_step = -by_offset / by_offset_twice - lean * slope_step
        if -(by_slope * slope_step + by_offset * offset_step) < 1e-8 * len(values):
            return slope + slope_step, offset + offset_step
    return slope, offset
