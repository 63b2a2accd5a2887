"""95% intervals for scores and their differences, by resampling whole groups of related rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit

from epiframe.core.classes import Classes
from epiframe.core.metrics import AGREEMENT, FEWEST_GROUPS, RANKING, mean_ranks, scored_classes
from epiframe.core.target import Target
from epiframe.evaluation.folds import groups_by_class
from epiframe.jit import kernel

RESAMPLES = 1000
_LEAST_SUPPORT = 3
_MOST_CELLS = 1 << 22  # groups x resamples in memory at once

Interval = list[float] | None
# From how often each group is drawn, to scored columns x metrics x resamples.
_Scorer = Callable[[np.ndarray], list[np.ndarray]]


class Bootstrap:
    """The scores of several predictors on the same resamples, so that differences are paired."""

    def __init__(
        self,
        labels: np.ndarray,
        predictors: Sequence[np.ndarray],
        groups: np.ndarray,
        seed: int,
        target: Target | None = None,
    ) -> None:
        """Each predictor is its outputs, rows x the target's names. By default they are classes."""
        target = target or Classes(("",) * predictors[0].shape[1])
        distinct, groups = np.unique(groups, return_inverse=True)
        self._groups = count = len(distinct)
        parts = target.each(labels)
        # A ranking rests on two classes, and is as uncertain as the rarer one's groups are few.
        by_side = (
            groups_by_class(groups[own], t.sides(y), len(t.side_names)) for t, own, y in parts
        )
        self._support = min(np.sort(each)[-2] for each in by_side)
        scorers = [
            [_SCORERS[t.rankings](y, outputs[own], groups[own]) for outputs in by_predictor]
            for (t, own, y), *by_predictor in zip(
                parts, *map(target.each_output, predictors), strict=True
            )
        ]
        rng, blocks = np.random.default_rng(seed), []
        for block in np.array_split(range(RESAMPLES), count * RESAMPLES // _MOST_CELLS + 1):
            times = _tally(rng.integers(count, size=(len(block), count), dtype=np.int32))
            blocks.append([[scorer(times) for scorer in own] for own in scorers])
        by_metric: dict[str, list[Any]] = {}
        for (part, _, _), *own in zip(parts, *blocks, strict=True):
            # A resample is averaged over the classes that it holds.
            scores = np.ma.masked_invalid(np.concatenate(own, axis=-1)).mean(axis=1)
            for index, metric in enumerate(part.rankings):
                by_metric.setdefault(metric, []).append(scores[:, index])
        # Predictors x resamples.
        self._scores = {
            metric: np.ma.mean(np.ma.stack(each), axis=0) for metric, each in by_metric.items()
        }

    def interval(self, metric: str, predictor: int, minus: int | None = None) -> Interval:
        """Of a predictor's score, or of its lead over another. None where groups are too few.

        The percentiles are widened as Student's t widens the normal: plain ones are too narrow
        for few groups.
        """
        scores, count = self._scores[metric], self._support
        found = (scores[predictor] - (0 if minus is None else scores[minus])).compressed()
        if self._groups < FEWEST_GROUPS or count < _LEAST_SUPPORT:
            return None
        tail = ndtr(stdtrit(count - 1, 0.025) * np.sqrt(count / (count - 1)))
        return [float(bound) for bound in np.quantile(found, [tail, 1 - tail])]


def _of_classes(labels: np.ndarray, outputs: np.ndarray, groups: np.ndarray) -> _Scorer:
    classes = scored_classes(labels, outputs.shape[1])
    ranked = [_rank(labels == c, outputs[:, c], groups) for c in classes]
    return lambda times: [_areas(*each, times) for each in ranked]


def _of_measurement(labels: np.ndarray, outputs: np.ndarray, groups: np.ndarray) -> _Scorer:
    """From each group's sums. Rows keep the ranks that they have among all."""
    moments = []
    for a, b in ((labels, outputs[:, 0]), (mean_ranks(labels), mean_ranks(outputs[:, 0]))):
        x, y = a - a.mean(), (b - b.mean()) * (np.ptp(b) > 0)
        moments += [x, y, x * x, y * y, x * y, np.square(a - b)]
    sums = np.array([np.bincount(groups, each) for each in (*moments, None)])

    def scores(times: np.ndarray) -> list[np.ndarray]:
        *totals, rows = sums @ times[: sums.shape[1]]
        with np.errstate(divide="ignore", invalid="ignore"):
            x, y, xx, yy, xy, errors = np.reshape(totals / rows, (2, 6, -1)).swapaxes(0, 1)
            spread = np.sqrt(np.maximum((xx - x * x) * (yy - y * y), 0))
            correlations = (xy - x * y) / np.where(spread > 0, spread, np.inf)
            return [np.vstack([correlations, 1 - errors[0] / (xx - x * x)[0]])]

    return scores


_SCORERS = {tuple(RANKING): _of_classes, tuple(AGREEMENT): _of_measurement}


def _rank(truth: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, ...]:
    """By falling score: each row's truth, its group, and whether it is the last of a tie."""
    order = np.argsort(-scores)
    return truth[order], groups[order].astype(np.int32), np.diff(scores[order], append=-1) != 0


@kernel()
def _tally(drawn: np.ndarray) -> np.ndarray:
    """How often each group was drawn, groups x resamples."""
    times = np.zeros((drawn.shape[1], drawn.shape[0]), np.uint8)
    for resample in range(drawn.shape[0]):
        for group in drawn[resample]:
            times[group, resample] += 1
    return times


@kernel()
def _areas(
    truth: np.ndarray, groups: np.ndarray, ends_tie: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """AUROC and AUPR for each resample, in one walk down the ranking; NaN if a side is absent."""
    resamples = times.shape[1]
    above, tied, areas = (
        np.zeros((2, resamples)),
        np.zeros((2, resamples)),
        np.zeros((2, resamples)),
    )
    for row in range(len(truth)):
        side, drawn = tied[1 if truth[row] else 0], times[groups[row]]
        for r in range(resamples):
            side[r] += drawn[r]
        if ends_tie[row]:
            for r in range(resamples):
                false, true = above[0, r] + tied[0, r], above[1, r] + tied[1, r]
                areas[0, r] += tied[0, r] * (true - tied[1, r] / 2)
                areas[1, r] += tied[1, r] * true / max(true + false, 1.0)
                above[0, r], above[1, r], tied[0, r], tied[1, r] = false, true, 0.0, 0.0
    for r in range(resamples):
        areas[0, r] /= above[0, r] * above[1, r]
        areas[1, r] /= above[1, r]
    return areas
