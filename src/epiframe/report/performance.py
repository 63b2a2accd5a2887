"""The report's figures of the test rows: the controls, curves, calibration and confusion."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from epiframe.core.metrics import auroc, curve, scored_classes
from epiframe.data.load import OWN_FILES
from epiframe.model.committee import Predictions
from epiframe.model.model import Model
from epiframe.report import charts
from epiframe.report.agreement import agreement
from epiframe.report.page import Figure, Section, Table
from epiframe.runs.against_controls import ControlComparison
from epiframe.runs.wording import HEADINGS, control_name, control_table, side_by_side

_STEPS = np.linspace(0, 1, 201)
_CALIBRATION_BINS, _LEAST_IN_BIN = 10, 20
_MOST_CLASSES_DRAWN = 40

_Heading = Callable[[str], str]  # of a figure's legend, from the task


def performance(
    subject: str,
    comparison: ControlComparison,
    section: Mapping[str, Any],
    trained: Model,
) -> Section:
    metrics, data, target = trained.metrics, trained.provenance, comparison.model.target
    metric, model = section.get("metric", metrics["metric"]), comparison.model
    if trained.class_words:
        model = replace(model, target=(target := trained.in_words(target)))
        comparison = replace(comparison, classes=target.names, model=model)
    about = [
        data.name * (data.name not in OWN_FILES),
        f"({data.nature})" * bool(data.caveat),
        subject * (subject in trained.targets and subject not in target.names),
    ]

    def heading(task: str) -> str:
        start = " ".join(filter(None, about))
        return f"{start}{': ' * bool(start)}{task}, {len(model.labels):,} test rows"

    view = _VIEWS[target.task](comparison, section, heading)
    title = (
        f"{subject if 'targets' in metrics else subject.capitalize()} and its controls"
        + f": {view.task}" * ("layers" in metrics)
    )
    caption = "A control knows one simple thing about a row, and has the model's training rows."
    if section["intervals"][metric]:
        caption += " Intervals resample whole groups of related test rows."
    sides = {side: section[side] for side in ("validation", "test")}
    sides |= {f"test, fold {n}": fold for n, fold in enumerate(section.get("folds", ()), start=1)}
    advice = "Validation is out-of-fold on the training rows: choose among runs by it alone."
    return Section(
        title,
        [section["verdict"]] if "targets" in metrics else (),
        [Table(control_table(subject, section, metric), caption + view.caption)],
        [*view.figures[:2], _intervals(section, metric), *view.figures[2:]],
        [Table(side_by_side(sides), advice), *view.details],
    )


class _View(NamedTuple):
    """What depends on the kind of label."""

    task: str
    figures: list[Figure]
    caption: str = ""
    details: Sequence[Table] = ()


def _of_classes(
    comparison: ControlComparison, section: Mapping[str, Any], heading: _Heading
) -> _View:
    classes, model = comparison.classes, comparison.model
    task = (
        f"{classes[1]} against {classes[0]}" if model.target.positive else f"{len(classes)} classes"
    )
    figures = [*_curves(comparison, section, heading(task)), _calibration(model)]
    if len(classes) <= _MOST_CLASSES_DRAWN:
        figures.append(_confusion(model, classes))
    if model.target.positive:
        return _View(task, figures)
    caption = " Scores and curves are the mean over classes, each against the rest."
    return _View(task, figures, caption, [_by_class(model, classes)])


def _of_measurement(
    comparison: ControlComparison, section: Mapping[str, Any], heading: _Heading
) -> _View:
    (name,) = comparison.classes
    return _View(name, agreement(comparison.model, section["test"], heading(name)))


_VIEWS = {"classification": _of_classes, "regression": _of_measurement}


def _curves(
    comparison: ControlComparison, section: Mapping[str, Any], heading: str
) -> list[Figure]:
    labels, rocs, precisions = comparison.model.labels, {}, {}
    scored = scored_classes(labels, len(comparison.classes))
    for key, probabilities in (
        {"model": comparison.model.probabilities} | comparison.controls
    ).items():
        if key != "chance":
            by_class = [_heights(labels == c, probabilities[:, c]) for c in scored]
            sensitivity, precision = np.mean(by_class, axis=0)
            name, areas = control_name(key), section["controls"].get(key, section["test"])
            rocs[f"{name}, AUROC {areas['auroc']:.3f}"] = (
                np.append(0, _STEPS),
                np.append(0, sensitivity),
            )
            precisions[f"{name}, AUPR {areas['aupr']:.3f}"] = _STEPS, precision
    share = float(np.isin(labels, scored).mean() / len(scored))
    square = partial(charts.lines, unit_square=True, heading=heading)
    rates = "false positive rate", "true positive rate"
    roc = square(rocs, *rates, guide=(0, 1), guide_name="chance, AUROC 0.500")
    chance = f"chance, AUPR {share:.3f}"
    recall = square(precisions, "recall", "precision", guide=(share, share), guide_name=chance)
    return [Figure("ROC", roc, ""), Figure("Precision and recall", recall, "")]


def _heights(truth: np.ndarray, scores: np.ndarray) -> list[np.ndarray]:
    """The ROC curve and the precision-recall curve, at even steps."""
    _, true, false = curve(truth, scores)
    sensitivity = np.interp(_STEPS, np.append(0, false / false[-1]), np.append(0, true / true[-1]))
    reached = np.searchsorted(true, np.maximum(_STEPS * true[-1], 1))
    return [sensitivity, (true / (true + false))[reached]]


def _intervals(section: Mapping[str, Any], metric: str) -> Figure:
    rows = {"model": [charts.Mark(section["test"][metric], True, section["intervals"][metric])]}
    for key, control in sorted(section["controls"].items(), key=lambda item: -item[1][metric]):
        rows[control_name(key)] = [
            charts.Mark(control[metric], False, control["intervals"][metric])
        ]
    caption = "These test rows allow no interval."
    if section["intervals"][metric]:
        caption = (
            "95% intervals. The verdict goes by the table's paired lead, not by their overlap."
        )
    return Figure("Scores", charts.strips(rows, f"test {HEADINGS[metric]}"), caption)


def _calibration(model: Predictions) -> Figure:
    if model.target.positive:
        scores, hits = model.probabilities[:, 1], model.labels == 1
        titles = "mean score", "share of positive rows"
    else:
        scores = model.probabilities.max(axis=1)
        hits = model.probabilities.argmax(axis=1) == model.labels
        titles = "mean score of the likeliest class", "share of rows in that class"
    count = int(np.clip(len(scores) // _LEAST_IN_BIN, 2, _CALIBRATION_BINS))
    edges = np.quantile(scores, np.arange(1, count) / count)
    _, bins, sizes = np.unique(np.digitize(scores, edges), return_inverse=True, return_counts=True)
    points = np.bincount(bins, scores) / sizes, np.bincount(bins, hits) / sizes
    caption = (
        "Test rows in bins of equal size. Scores were calibrated on validation rows, and lie near "
        "the grey line if the classes are as common here as in training."
    )
    return Figure(
        "Calibration", charts.lines({"model": points}, *titles, True, (0, 1), points), caption
    )


def _confusion(model: Predictions, classes: tuple[str, ...]) -> Figure:
    counts = np.zeros((len(classes), len(classes)), np.int64)
    np.add.at(counts, (model.labels, model.predicted), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    texts = [[f"{count:,}" for count in row] for row in counts]
    canvas = charts.heat_map(classes, classes, shares, texts, ("true", "predicted"))
    caption = "Test rows, shaded by their share of the true class."
    return Figure(
        "Confusion matrix",
        canvas,
        f"{caption} {model.target.rule()}",
    )


def _by_class(model: Predictions, classes: tuple[str, ...]) -> Table:
    rows: list[list[Any]] = [["class", "test rows", "AUROC", "Sens."]]
    for label, name in enumerate(classes):
        own = model.labels == label
        found = float((model.predicted[own] == label).mean())
        rows.append([name, int(own.sum()), auroc(own, model.probabilities[:, label]), found])
    return Table(rows)
