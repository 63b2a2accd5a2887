"""Turns a model's scores into probabilities, and keeps their order."""

from dataclasses import dataclass

import numpy as np

_SEGMENTS = 6
_STIFFNESS = 1.0  # pulls neighbouring slopes together, so that few rows give Platt's one line
_LEAST_SLOPE = 0.01  # in log-odds for a standard deviation of the scores, even if these mislead
_LEVELS = 200  # distinct scores in a standard deviation, for the fit
_QUANTILES = 101
_SUREST = 16.0  # log-odds; much further, and scores near 1 would round to the same number


@dataclass(frozen=True, eq=False)
class Calibration:
    """For each scored class, a rising broken line from its log-odds to the calibrated ones.

    Past the first and last knots it rises by the logarithm, which gives a forest's 0 a place.
    """

    knots: np.ndarray  # scored classes x knots
    slopes: np.ndarray  # before, between and after the knots; all above 0
    offsets: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, truth: np.ndarray) -> "Calibration":
        """`scores` and `truth` are rows x scored classes."""
        lines = [_fit(*each) for each in zip(scores.T, truth.T, strict=True)]
        return cls(*map(np.array, zip(*lines, strict=True)))

    def following(self, before: np.ndarray, after: np.ndarray) -> "Calibration":
        """For a model that gives the scores `after` where the calibrated one gave `before`."""
        old, new = (_log_odds(each).clip(*self.knots[:, [0, -1]].T) for each in (before, after))
        stretch = np.clip((new.std(axis=0) + 1e-9) / (old.std(axis=0) + 1e-9), 0.5, 2)[:, None]
        knots = new.mean(axis=0)[:, None] + stretch * (self.knots - old.mean(axis=0)[:, None])
        return Calibration(knots, self.slopes / stretch, self.offsets)

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        lines = zip(_log_odds(scores).T, self.knots, self.slopes, strict=True)
        found = np.column_stack([_along(*line) for line in lines]) + self.offsets
        found /= np.sqrt(np.sqrt(1 + np.square(np.square(found / _SUREST))))
        return _probability(found)


def moved(scores: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """`moved_values` for probabilities."""
    return _probability(moved_values(*map(_log_odds, (scores, before, after))))


def moved_values(values: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Where values would lie, were values like `before` spread like `after`. Each column alone."""
    old, new = (
        np.quantile(each, np.linspace(0, 1, _QUANTILES), axis=0) for each in (before, after)
    )
    inside = [np.interp(*each) for each in zip(values.T, old.T, new.T, strict=True)]
    return np.asarray(np.column_stack(inside) + values - np.clip(values, old[0], old[-1]))


def _probability(log_odds: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def _log_odds(scores: np.ndarray) -> np.ndarray:
    tiny = np.finfo(float).smallest_subnormal
    return np.asarray(np.log(scores + tiny) - np.log(np.maximum(1 - scores, tiny)))


def _along(values: np.ndarray, knots: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    heights = np.append(0, np.cumsum(slopes[1:-1] * np.diff(knots)))
    beyond = values - np.clip(values, knots[0], knots[-1])
    tails = np.where(beyond < 0, -slopes[0], slopes[-1]) * np.log1p(2 * np.abs(beyond)) / 2
    return np.asarray(np.interp(values, knots, heights) + tails)


def _fit(scores: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The knots, slopes and offset of the highest penalised likelihood."""
    from scipy.optimize import minimize

    values, hits, misses = _log_odds(scores), truth.sum(), (~truth).sum()
    soft = (scores > 0) & (scores < 1)
    knots, spread = np.zeros(_SEGMENTS + 1), 1.0
    if soft.any():  # knots go where either class is, however rare
        places, evenly = np.linspace(0, 1, _SEGMENTS + 1), np.where(truth, misses, hits)[soft]
        knots = np.quantile(values[soft], places, weights=evenly, method="inverted_cdf")
        spread = max(values[soft].std(), 1e-6)

    # Targets stop short of 0 and 1, so that classes that never overlap have a finite fit.
    targets = np.where(truth, 1 - 0.5 / (hits + 1), 0.5 / (misses + 1))
    level = np.unique(np.round(values * _LEVELS / spread), return_inverse=True)[1]
    sizes, wanted = np.bincount(level), np.bincount(level, targets)
    values = np.bincount(level, values) / sizes
    units = np.array([1, *[1 / spread] * _SEGMENTS, 1]).clip(max=1 / spread)
    rises = np.column_stack([_along(values, knots, slopes) for slopes in np.diag(units)])
    centres = sizes @ rises / sizes.sum()
    rises -= centres

    def loss(guess: np.ndarray) -> tuple[float, np.ndarray]:
        found, bends = rises @ guess[1:] + guess[0], np.diff(guess[1:])
        surprise = np.logaddexp(0, found)
        errors = sizes * np.exp(found - surprise) - wanted
        pulls = -_STIFFNESS * np.diff(bends, prepend=0, append=0)
        value = sizes @ surprise - wanted @ found + _STIFFNESS * (bends @ bends) / 2
        return value, np.append(errors.sum(), errors @ rises + pulls)

    bounds = [(None, None), *[(_LEAST_SLOPE, None)] * len(units)]
    best = minimize(loss, np.full(len(bounds), _LEAST_SLOPE), jac=True, bounds=bounds).x
    return knots, best[1:] * units, best[0] - centres @ best[1:]
