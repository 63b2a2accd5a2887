"""Scores of predictions. They equal scikit-learn's, and are quick enough for tuning loops."""

from collections.abc import Callable, Sequence

import numpy as np

Metrics = dict[str, float]

FEWEST_GROUPS = 10  # of test rows, for an interval or a verdict


def curve(truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Distinct scores, descending, with the true and false positives at or above each."""
    order = np.argsort(-scores)
    ranked = scores[order]
    last_of_tie = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(ranked) - 1)
    true = np.cumsum(truth[order], dtype=float)[last_of_tie]
    return ranked[last_of_tie], true, last_of_tie + 1 - true


def auroc(truth: np.ndarray, scores: np.ndarray) -> float:
    _, true, false = curve(truth, scores)
    heights = true - np.diff(true, prepend=0) / 2
    return float((np.diff(false, prepend=0) * heights).sum() / (true[-1] * false[-1]))


def aupr(truth: np.ndarray, scores: np.ndarray) -> float:
    """Average precision."""
    _, true, false = curve(truth, scores)
    return float((np.diff(true, prepend=0) * true / (true + false)).sum() / true[-1])


def pearson(values: np.ndarray, scores: np.ndarray) -> float:
    """0 where either is constant, as such scores say nothing."""
    if not (len(values) and np.ptp(values) and np.ptp(scores)):
        return 0.0
    a, b = (each - each.mean(dtype=float) for each in (values, scores))
    return float(np.clip((a * b).sum() / np.sqrt((a * a).sum()) / np.sqrt((b * b).sum()), -1, 1))


def mean_ranks(values: np.ndarray) -> np.ndarray:
    _, level, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(ties) - ties / 2)[level])


def spearman(values: np.ndarray, scores: np.ndarray) -> float:
    return pearson(mean_ranks(values), mean_ranks(scores))


def rmse(values: np.ndarray, scores: np.ndarray) -> float:
    return float(np.sqrt(np.square(values - scores).mean()))


def r2(values: np.ndarray, scores: np.ndarray) -> float:
    return float(1 - rmse(values, scores) ** 2 / values.var()) if np.ptp(values) else 0.0


Metric = Callable[[np.ndarray, np.ndarray], float]
# Those that can be the `metric`, by which the highest wins: of classes, and of a measurement.
RANKING: dict[str, Metric] = {"auroc": auroc, "aupr": aupr}
AGREEMENT: dict[str, Metric] = {"pearson": pearson, "spearman": spearman, "r2": r2}


def scored_classes(labels: np.ndarray, classes: int) -> list[int]:
    """The positive class of two; of more, each that occurs."""
    return [1] if classes == 2 else np.unique(labels).tolist()


def ranking(name: str, labels: np.ndarray, probabilities: np.ndarray) -> float:
    """AUROC and AUPR are macro-averaged over more than two classes, and NaN for only one."""
    if name in AGREEMENT:
        return AGREEMENT[name](labels, probabilities[:, 0])
    if labels.min() == labels.max():
        return float("nan")
    classes = scored_classes(labels, probabilities.shape[1])
    return float(np.mean([RANKING[name](labels == c, probabilities[:, c]) for c in classes]))


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.inf))


def _mcc(tp: np.ndarray, fp: np.ndarray, fn: np.ndarray, tn: np.ndarray) -> np.ndarray:
    return _ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))


def measure(labels: np.ndarray, probabilities: np.ndarray, predicted: np.ndarray) -> Metrics:
    """The seven metrics. With more than two classes, all but accuracy are macro-averaged."""
    classes = np.array(scored_classes(labels, probabilities.shape[1]))[:, None]
    truth, called = labels == classes, predicted == classes
    tp, fp, fn, tn = (
        cell.sum(axis=1, dtype=float)
        for cell in (truth & called, ~truth & called, truth & ~called, ~truth & ~called)
    )
    return {
        "auroc": ranking("auroc", labels, probabilities),
        "aupr": ranking("aupr", labels, probabilities),
        "f1": float(_ratio(2 * tp, 2 * tp + fp + fn).mean()),
        "accuracy": float((labels == predicted).mean()),
        "mcc": float(_mcc(tp, fp, fn, tn).mean()),
        "sensitivity": float(_ratio(tp, tp + fn).mean()),
        "specificity": float(_ratio(tn, tn + fp).mean()),
    }


def best_threshold(truth: np.ndarray, scores: np.ndarray) -> float:
    """The cut with the highest MCC, halfway between the scores on either side of it."""
    levels, true, false = curve(truth, scores)
    if len(levels) == 1:
        return 0.5
    best = _mcc(true, false, true[-1] - true, false[-1] - false)[:-1].argmax()
    return float(max(levels[best : best + 2].mean(), np.nextafter(levels[best + 1], np.inf)))


def mean_of(several: Sequence[Metrics]) -> Metrics:
    """Each metric's mean over those that have it."""
    names = dict.fromkeys(name for each in several for name in each)
    return {name: float(np.mean([e[name] for e in several if name in e])) for name in names}
