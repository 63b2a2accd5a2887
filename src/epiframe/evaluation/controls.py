"""Rivals that know only a row's GC, length, distance or signal, or the training rows like it.

Each estimates, from a fold's training rows, how much likelier a row's value is under each class.
The logarithms of these ratios add up over the parts of a pair, as in naive Bayes.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata

from epiframe.core.examples import Examples
from epiframe.core.metrics import auroc
from epiframe.encoders.counts import Counts
from epiframe.evaluation.related.nearest import Nearest
from epiframe.evaluation.splits import Fold, Plan

_BINS = 256
_BANDWIDTHS = (128, 64, 32, 16, 8, 4, 2, 0.5)  # in bins; of equally good ones, the first is taken
_INNER_FOLDS = 5
_OF_LINKS = ("distance", "activity", "activity_over_distance")
_OVERFIT = 0.02  # what smoothing may gain in AUROC by being scored on its own rows

# From a column of values and a fold, to each test row's log-ratios by class.
_Judge = Callable[[np.ndarray, Fold], np.ndarray]


def measurements(dataset: Examples) -> dict[str, np.ndarray]:
    """Rows x columns for each control that goes by a number, if that number varies."""
    bases = Counts(dataset.sequences).words(1)
    known = bases.sum(axis=1)  # padding with N must not hide a row's length
    gc = bases[:, 1:3].sum(axis=1) / np.maximum(known, 1)
    found = {"gc": gc[dataset.parts], "length": known[dataset.parts]}
    if dataset.places.shape[1] == 2 and dataset.is_placed.all():
        found["distance"] = dataset.distances()[:, None]
        found["activity_over_distance"] = dataset.activity_over_distance()[:, None]
    else:
        found["activity"] = dataset.activity[:, None]
    return {name: values for name, values in found.items() if (np.ptp(values, axis=0) > 0).any()}


def control_probabilities(
    measured: dict[str, np.ndarray],
    elements: np.ndarray,
    labels: np.ndarray,
    plan: Plan,
    nearest: Nearest | None = None,
) -> dict[str, np.ndarray]:
    """Each control's probabilities for `plan.tested`. A label of -1 keeps a row out of training."""
    classes = labels.max() + 1
    folds = [Fold(train[labels[train] >= 0], test) for train, test in plan.folds]
    counter = _Neighbours(labels, classes, plan)

    def evidence(judge: _Judge, columns: np.ndarray) -> np.ndarray:
        return np.vstack([np.sum([judge(each, fold) for each in columns.T], 0) for fold in folds])

    def judge_of(name: str) -> _Judge:
        """Smoothing blurs the strongest links, which a plain ranking would then seem to beat."""
        if classes == 2 and name in _OF_LINKS and not plan.leave_one_out:
            values = measured[name][:, 0]
            if name != "distance" or all(counter.is_monotonic(values, f.train) for f in folds):
                return counter.in_order
        return counter.nearby

    found = {name: evidence(judge_of(name), values) for name, values in measured.items()}
    if {"gc", "length"} <= found.keys():
        found["gc_and_length"] = found["gc"] + found["length"]
    if elements.shape[1] > 1:
        found["lookup"] = evidence(counter.identical, elements)
    if nearest is not None:
        found["nearest"] = evidence(partial(counter.most_similar, nearest), elements)
    found = {"chance": np.zeros((len(plan.tested), classes))} | found
    # Rounding keeps the ties that sums in another order would break.
    return {name: softmax(ratios.round(9), axis=1) for name, ratios in found.items()}


class _Neighbours:
    """Weighs, by class, the training rows that are like each test row."""

    def __init__(self, labels: np.ndarray, classes: int, plan: Plan) -> None:
        self._labels, self._classes = labels, classes
        self._inner = np.unique(plan.groups, return_inverse=True)[1] % _INNER_FOLDS
        self._leave_one_out = plan.leave_one_out

    def _tally(self, cells: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:
        flat = cells * self._classes + self._labels[rows]
        return np.bincount(flat, minlength=size * self._classes).reshape(size, self._classes)

    def identical(self, elements: np.ndarray, fold: Fold) -> np.ndarray:
        seen = self._tally(elements[fold.train], fold.train, elements.max() + 1)
        return self._log_ratios(seen[elements[fold.test]], fold)

    def most_similar(self, nearest: Nearest, elements: np.ndarray, fold: Fold) -> np.ndarray:
        """The labels under the most similar training sequence count for as much as it is alike."""
        seen = self._tally(elements[fold.train], fold.train, nearest.sequences)
        own, rows = elements[fold.test], seen.sum(axis=1)
        best, similarity = nearest.among(np.bincount(own, None, len(seen)) > 0, rows > 0)
        is_seen = rows[own] > self._leave_one_out
        counts = seen[np.where(is_seen, own, best[own])]
        if self._leave_one_out:  # `_log_ratios` takes the row itself away again
            counts[~is_seen, self._labels[fold.test[~is_seen]]] += 1
        return self._log_ratios(counts, fold) * np.where(is_seen, 1, similarity[own])[:, None]

    def is_monotonic(self, values: np.ndarray, rows: np.ndarray) -> bool:
        """Whether the values rank these rows' two classes as well as a curve of any shape does."""
        plain, curved = (
            auroc(self._labels[rows] == 1, np.diff(judge(values, Fold(rows, rows)))[:, 0])
            for judge in (self.in_order, self.nearby)
        )
        return plain > curved - _OVERFIT

    def in_order(self, values: np.ndarray, fold: Fold) -> np.ndarray:
        """The rank itself, in the direction that the training rows show."""
        ranks = rankdata(values) / len(values) - 0.5
        lean = np.sign(np.cov(ranks[fold.train], self._labels[fold.train])[0, 1])
        return np.outer(ranks[fold.test], [-lean, lean])

    def nearby(self, values: np.ndarray, fold: Fold) -> np.ndarray:
        """A Gaussian kernel over ranks follows an effect of any shape, on any scale.

        Its width is the one that best predicts held-out groups of the training rows.
        """
        levels, level, ties = np.unique(values[fold.train], return_inverse=True, return_counts=True)
        ranks = (np.cumsum(ties) - ties / 2) / ties.sum() * (_BINS - 1)
        cells = self._inner[fold.train] * _BINS + ranks.round().astype(np.int64)[level]
        held = self._tally(cells, fold.train, _INNER_FOLDS * _BINS).reshape(_INNER_FOLDS, _BINS, -1)
        counts = held.sum(axis=0)
        totals = np.maximum(counts.sum(axis=0), 1)

        def likelihood(kernel: np.ndarray) -> float:
            odds = kernel @ (counts - held) / totals + 1 / totals.sum()
            return float((held / totals * np.log(odds / odds.sum(axis=2, keepdims=True))).sum())

        smooth = max(_kernels(), key=likelihood) @ counts
        positions = np.interp(values[fold.test], levels, ranks)
        if self._leave_one_out:  # each row is read at its own bin, where it counts exactly once
            positions = positions.round()
        found = [np.interp(positions, range(_BINS), each) for each in smooth.T]
        return self._log_ratios(np.column_stack(found), fold)

    def _log_ratios(self, counts: np.ndarray, fold: Fold) -> np.ndarray:
        """With one imagined neighbour that has every class in its usual share."""
        totals = np.bincount(self._labels[fold.train], minlength=self._classes)
        if self._leave_one_out:
            own = self._labels[fold.test, None] == np.arange(self._classes)
            counts, totals = counts - own, totals - own
        shares = np.maximum(totals, 1) / totals.sum(axis=-1, keepdims=True)
        return np.asarray(np.log1p(counts / shares))


@cache
def _kernels() -> list[np.ndarray]:
    apart = np.subtract.outer(np.arange(_BINS), np.arange(_BINS))
    # The floor keeps out denormal numbers, which are slow to multiply.
    return [np.exp(np.maximum(-0.5 * (apart / width) ** 2, -50)) for width in _BANDWIDTHS]
