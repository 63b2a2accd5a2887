"""A number as the target, such as an enhancer's activity."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np

from epiframe.core.calibration import moved_values
from epiframe.core.metrics import AGREEMENT, Metrics, mean_ranks, rmse
from epiframe.core.target import Question, thinned

_MOST_STRATA, _ROWS_A_STRATUM = 16, 25
_HEAVY = 8.0  # the kurtosis from which ranks are learned; the normal distribution's is 3
_TRIMMED_ROWS, _TRIMMED_SHARE = 2.5, 0.001  # at each end; these count as the next value in
_LEAST_SLOPE = 0.01  # in the labels' standard deviations for one of the outputs', even if misled
_KNOTS, _POWERS = 201, np.linspace(0.5, 1.5, 21)
_FAR = 1e4  # standard deviations

Curve = tuple[np.ndarray, np.ndarray]  # the places and heights of a line that is level beyond them


@dataclass(frozen=True, eq=False)
class Measurement(Question):
    """Its one name is the label's. Members learn standardised values, and outputs have its units.

    Under heavy tails a few rows would decide a fit, so members learn the normal scores of the
    ranks. The calibration then gives the mean label of rows that have such an output.
    """

    scale: Curve | None = None  # from labels to values
    calibration: Curve | None = None  # from the ensemble's outputs to the label's units
    by_ranks: bool = False

    regression: ClassVar[bool] = True

    @property
    def rankings(self) -> tuple[str, ...]:
        return tuple(AGREEMENT)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        count = np.clip(len(labels) // _ROWS_A_STRATUM, 2, _MOST_STRATA)
        return np.unique(mean_ranks(labels) * count // len(labels), return_inverse=True)[1]

    def sides(self, labels: np.ndarray) -> np.ndarray:
        return 1 * (mean_ranks(labels) > len(labels) / 2)

    @property
    def side_names(self) -> tuple[str, ...]:
        return f"low {self.names[0]}", f"high {self.names[0]}"

    def counts(self, labels: np.ndarray) -> dict[str, int]:
        return {self.names[0]: len(labels)}

    def from_strata(
        self, evidence: np.ndarray, strata: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        sums, sizes = (np.bincount(strata, w, evidence.shape[1]) for w in (labels, None))
        means = (evidence * sums).sum(axis=1) / (evidence * sizes).sum(axis=1)
        return np.asarray(means[:, None])

    def prepared(self, labels: np.ndarray) -> "Measurement":
        places = heights = np.array([labels.min(), labels.max()])
        if np.mean(((labels - labels.mean()) / labels.std()) ** 4) > _HEAVY:
            places, heights = _normal_scores(labels) or (places, heights)
        found = np.interp(labels, places, heights)
        scale = places, (heights - found.mean()) / found.std()
        return replace(self, scale=scale, by_ranks=places is not heights)

    def values(self, labels: np.ndarray) -> np.ndarray:
        return labels if self.scale is None else np.asarray(np.interp(labels, *self.scale))

    def recentred(self, outputs: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        values = self.values(labels)
        return np.asarray(outputs + values.mean() - values[rows].mean())

    def fitted(self, labels: np.ndarray, outputs: np.ndarray) -> "Measurement":
        assert self.scale is not None
        values, centre, spread = self.values(labels), outputs.mean(), max(outputs.std(), 1e-6)
        standard = (outputs[:, 0] - centre) / spread
        slope = max(float(np.mean(standard * values)), _LEAST_SLOPE)
        if self.by_ranks:
            at, means = _smeared(labels, values, standard, slope, self.scale)
        else:
            at = np.array([-_FAR, _FAR])
            means = labels.mean() + labels.std() * slope * at
        found = replace(self, calibration=(centre + spread * at, means))
        return replace(found, false_alarms=[thinned(found.calibrated(outputs)[:, 0])])

    def calibrated(self, outputs: np.ndarray) -> np.ndarray:
        assert self.calibration is not None
        return np.asarray(np.interp(outputs, *self.calibration))

    def rescaled(
        self, outputs: np.ndarray, own: np.ndarray, common: np.ndarray
    ) -> tuple["Measurement", np.ndarray]:
        return self, moved_values(outputs, own, common)

    def measure(self, labels: np.ndarray, outputs: np.ndarray, predicted: Any = None) -> Metrics:
        metrics = {**AGREEMENT, "rmse": rmse}
        return {name: metric(labels, outputs[:, 0]) for name, metric in metrics.items()}

    def measure_alone(self, labels: np.ndarray, outputs: np.ndarray) -> Metrics:
        return self.measure(labels, self.fitted(labels, outputs).calibrated(outputs))

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """Nothing is called unless a cut is asked for."""
        return np.zeros(len(outputs), np.int64)

    def decide_among_hits(self, outputs: np.ndarray, background: int | None = 0) -> np.ndarray:
        return np.ones(len(outputs), np.int64)

    def answers(self, outputs: np.ndarray, given: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    @property
    def task(self) -> str:
        return "regression"

    def description(self) -> str:
        return f"'{self.names[0]}' is taken as a measurement, so this is regression."

    def notes(self) -> list[str]:
        heavy = (
            f"'{self.names[0]}' has heavy tails, so the model learned its ranks. The scores are "
            "still in its units, where a few rows decide Pearson's r and R2: see Spearman's too."
        )
        return [heavy] * self.by_ranks

    def rule(self) -> str:
        return f"A score is the predicted value of '{self.names[0]}', in its own units."

    @property
    def call_names(self) -> tuple[str, ...]:
        return self.side_names

    def call_scores(self, outputs: np.ndarray, background: int | None) -> np.ndarray:
        return outputs[:, 0]

    @property
    def score_range(self) -> tuple[float, float]:
        return -inf, inf

    def shades(self, scores: np.ndarray) -> np.ndarray:
        """The share of the validation rows that scored lower."""
        return np.asarray(np.searchsorted(self.false_alarms[0], scores) / len(self.false_alarms[0]))

    @property
    def effect_name(self) -> str:
        return "delta"

    @property
    def effect_unit(self) -> str:
        return self.names[0]

    def on_effect_scale(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def label_columns(self, labels: np.ndarray) -> dict[str, list[Any]]:
        return {"label": labels.tolist()}

    def from_columns(self, table: Mapping[str, Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        return np.array(table["label"], float), np.array(table["score"], float)[:, None]

    def shown_columns(self, name: str) -> dict[str, int]:
        return {name: 0}

    def output_columns(self, outputs: np.ndarray, predicted: np.ndarray) -> dict[str, list[Any]]:
        return self.columns("score", outputs)


def _normal_scores(labels: np.ndarray) -> Curve | None:
    """Labels, and where they would lie in a normal distribution. None if nearly all are equal."""
    normal = NormalDist()
    end = normal.inv_cdf(min(0.1, max(_TRIMMED_SHARE, _TRIMMED_ROWS / len(labels))))
    scores = np.linspace(end, -end, _KNOTS)
    found = np.quantile(labels, [*map(normal.cdf, scores)], method="inverted_cdf")
    places, tie = np.unique(found, return_inverse=True)
    density = np.exp(-(scores**2) / 2)
    heights = np.bincount(tie, scores * density) / np.bincount(tie, density)
    return (places, heights) if len(places) > 1 else None


def _smeared(
    labels: np.ndarray, values: np.ndarray, outputs: np.ndarray, slope: float, scale: Curve
) -> Curve:
    """From standardised outputs to the mean label, over the errors that there are (Duan 1983).

    That takes the errors to be alike for all outputs. A power corrects for it, and is chosen by
    the Poisson likelihood, which a few large labels sway less than they would the squared error.
    """
    (places, heights), at = scale, np.linspace(-8, 8, _KNOTS)
    errors = np.quantile(values - slope * outputs, (np.arange(_KNOTS) + 0.5) / _KNOTS)
    means = np.interp(slope * at[:, None] + errors, heights, places - places[0]).mean(axis=1)
    means = means / (means.max() or 1) + np.linspace(1e-6, 2e-6, _KNOTS)  # so that no scores tie
    excess = labels.clip(places[0], places[-1]) - places[0]
    curves = [each / np.interp(outputs, at, each).mean() for each in means ** _POWERS[:, None]]
    best = max(curves, key=lambda each: (excess * np.log(np.interp(outputs, at, each))).sum())
    return at, places[0] + excess.mean() * best
