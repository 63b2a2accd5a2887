"""From the decision values of each pair of classes to votes and probabilities."""

from itertools import combinations

import numpy as np

from epiframe.jit import kernel
from epiframe.learners.svm.rbf import REORDERED, Doubles, rbf_minus_one

# A prior on the slope. Differences as small as the solver's tolerance must not be magnified.
_SLOPE_PRECISION = 1 / 100**2
_LEAST_SPREAD = 0.01  # of the log-odds, where the decision values say nothing or mislead


def class_pairs(classes: int) -> list[tuple[int, int]]:
    """The two-class problems. A positive decision value favours the second class."""
    return list(combinations(range(classes), 2))


@kernel(fastmath=REORDERED)
def fit_sigmoid(values: Doubles, signed_weights: Doubles) -> tuple[float, float]:
    """The slope and offset of the log-odds (Platt 1999). The slope is always positive."""
    rows = positives = negatives = total = squares = 0.0
    for row in range(len(values)):
        weight = signed_weights[row]
        rows += weight != 0
        positives += max(weight, 0.0)
        negatives += max(-weight, 0.0)
        total += abs(weight) * values[row]
        squares += abs(weight) * values[row] ** 2
    if rows == 0:
        return 1.0, 0.0
    unit, centre = rows / (positives + negatives), total / (positives + negatives)
    spread = np.sqrt(max(squares / (positives + negatives) - centre**2, 0.0))
    least_slope = _LEAST_SPREAD / max(spread, 0.1)
    high_target, low_target = 1 - 1 / (unit * positives + 2), 1 / (unit * negatives + 2)
    reach = 0.0
    for row in range(len(values)):
        reach = max(reach, abs(values[row] - centre) if signed_weights[row] != 0 else 0.0)

    slope, offset = least_slope, 0.0
    for _ in range(1000):  # Newton's method on the weighted log-loss
        by_slope, by_offset = _SLOPE_PRECISION * slope, 0.0
        by_slope_twice, by_both, by_offset_twice = _SLOPE_PRECISION, 0.0, 1e-12
        for row in range(len(values)):
            value, weight = values[row] - centre, unit * signed_weights[row]
            log_odds = slope * value + offset
            odds = 1.0 + rbf_minus_one(abs(log_odds))
            chance = (1.0 if log_odds > 0 else odds) / (1 + odds)
            error = abs(weight) * (chance - (high_target if weight > 0 else low_target))
            variance = abs(weight) * chance * (1 - chance)
            by_slope += error * value
            by_offset += error
            by_slope_twice += variance * value * value
            by_both += variance * value
            by_offset_twice += variance
        lean = by_both / by_offset_twice
        slope_step = (lean * by_offset - by_slope) / (by_slope_twice - lean * by_both)
        slope_step = max(slope_step, least_slope - slope)
        offset_step = -by_offset / by_offset_twice - lean * slope_step
        # Curvature grows by at most e^change, so a step shortened like this cannot overshoot.
        change = abs(slope_step) * reach + abs(offset_step) + 1e-12
        slope += slope_step * np.log1p(change) / change
        offset += offset_step * np.log1p(change) / change
        if change < 1e-3:
            break
    return slope, offset - slope * centre


def probabilities(log_odds: Doubles, classes: int) -> Doubles:
    """Couple pairs x rows of log-odds into rows x classes (Price et al. 1994).

    A class's probability is one over the sum of every class's odds against it.
    """
    totals = np.ones((classes, log_odds.shape[1]))
    all_odds = np.exp(np.clip(log_odds, -600, 600))
    for (first, second), odds in zip(class_pairs(classes), all_odds, strict=True):
        totals[first] += odds
        totals[second] += 1 / odds
    shares = 1 / totals
    return np.ascontiguousarray((shares / shares.sum(axis=0)).T)


def votes(decisions: Doubles, classes: int) -> Doubles:
    """Each class's wins, plus less than a third for its margins: the form of scikit-learn's SVC."""
    wins, margins = np.zeros((2, classes, decisions.shape[1]))
    for (first, second), values in zip(class_pairs(classes), decisions, strict=True):
        wins[first] += values <= 0
        wins[second] += values > 0
        margins[first] -= values
        margins[second] += values
    return (wins + margins / (3 * (np.abs(margins) + 1))).T
