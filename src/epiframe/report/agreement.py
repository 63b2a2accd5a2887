"""The report's figures for a measurement: predicted against measured, and the residuals."""

from collections.abc import Mapping

import numpy as np

from epiframe.model.committee import Predictions
from epiframe.report import charts
from epiframe.report.page import Figure

_MOST_DOTS, _BINS, _LEAST_IN_BIN = 2000, 10, 20
_SMALL = 0.02  # a range that the axes cannot show
_FAR = 6  # the range, in spreads of the middle 80%, from which a few rows would fill a chart


def agreement(model: Predictions, scores: Mapping[str, float], heading: str) -> list[Figure]:
    (name,), measured, predicted = model.target.names, model.labels, model.probabilities[:, 0]
    bins = np.array_split(np.argsort(predicted), np.clip(len(measured) // _LEAST_IN_BIN, 1, _BINS))
    means = np.array([[predicted[own].mean(), measured[own].mean()] for own in bins]).T
    some = np.random.default_rng(0).permutation(len(measured))[:_MOST_DOTS]
    dots = np.array([predicted[some], measured[some]])
    caption = "Each dot is a test row."
    if len(some) < len(measured):
        caption = f"The dots are {len(some):,} of the test rows, drawn at random."
    if 0 < _FAR * np.ptp(np.quantile(measured, [0.1, 0.9])) < np.ptp(measured):
        unit = 10 ** np.floor(np.log10(np.quantile(np.abs(measured[measured != 0]), 0.1)))
        dots, means = (np.sign(each) * np.log10(1 + np.abs(each) / unit) for each in (dots, means))
        name = f"log10(1 + {name}{f' / {unit:g}' * int(unit != 1)})"
        caption += " The axes are logarithmic, as the values have heavy tails."
    elif 0 < np.ptp(measured) < _SMALL:
        unit = 10 ** np.floor(np.log10(np.ptp(measured)))
        dots, means, name = dots / unit, means / unit, f"{name} / {unit:g}"
    span, line = np.array([dots[0].min(), dots[0].max()]), "mean of rows with like predictions"
    fit = f"Pearson r {scores['pearson']:.3f}, Spearman {scores['spearman']:.3f}"
    series = {line: tuple(means), "perfect": (span, span)}
    against = charts.lines(
        series,
        f"predicted {name}",
        f"measured {name}",
        dots=tuple(dots),
        heading=f"{heading}. {fit}",
    )
    series = {line: (means[0], means[1] - means[0]), "perfect": (span, 0 * span)}
    errors = dots[0], dots[1] - dots[0]
    residuals = charts.lines(series, f"predicted {name}", "measured minus predicted", dots=errors)
    return [
        Figure("Predicted against measured", against, caption),
        Figure(
            "Residuals",
            residuals,
            "A mean that leaves 0 shows predictions that are too high or too low.",
        ),
    ]
