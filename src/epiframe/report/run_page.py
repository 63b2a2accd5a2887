"""`report.html`: one run, for a person."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.rows import part_names
from epiframe.evaluation.splits import Plan
from epiframe.model.model import Model
from epiframe.report import charts
from epiframe.report.motif_page import motif_section, motifs_command
from epiframe.report.page import Figure, Section, Table, write_page
from epiframe.report.performance import performance
from epiframe.report.pool import pool
from epiframe.runs import wording
from epiframe.runs.against_controls import ControlComparison
from epiframe.runs.result import Result

_MOST_CLASSES_DRAWN = 8


def write_report(
    path: Path,
    result: Result,
    comparisons: list[ControlComparison],
    dataset: Examples,
    plan: Plan,
    measured: Mapping[str, np.ndarray],
    seconds_left: float,
) -> None:
    metrics = result.metrics
    judged = wording.sections(metrics)
    subjects = (judged | {"the whole model": metrics}) if "layers" in metrics else judged
    by_subject = zip(subjects.items(), [*comparisons[1:], comparisons[0]], strict=False)
    scores = [performance(name, held, part, result.model) for (name, part), held in by_subject]
    if "layers" in metrics:
        scores[-1] = scores[-1]._replace(notes=[wording.whole_against_layers(metrics)])
    if "targets" in metrics:
        scores.insert(0, _targets(metrics))
    command = motifs_command(result.folder, result.settings["dataset"])
    sections = [
        Section("", [" ".join(wording.setting(metrics)), *metrics["notes"]]),
        *scores,
        *([_breakdown(metrics["scores_by"])] if "scores_by" in metrics else []),
        *motif_section(result.model, dataset, metrics, command, seconds_left),
        *([Section("What auto saw and chose", metrics["auto"])] if "auto" in metrics else []),
        *(pool(result, index) for index in range(len(result.members))),
        _data(result.model, dataset, plan, measured),
        _time(metrics),
    ]
    write_page(
        path,
        result.name,
        sections,
        verdict=metrics["verdict"],
        clean=wording.is_clean_win(metrics),
        command=metrics["command"],
        started_as=metrics.get("started_as"),
        versions=", ".join(f"{name} {number}" for name, number in metrics["versions"].items()),
    )


def _targets(metrics: Mapping[str, Any]) -> Section:
    scores = {title: own["test"] for title, own in metrics["targets"].items()}
    table = Table(wording.side_by_side(scores | {"mean": metrics["test"]}), "Test scores.")
    return Section("Targets", tables=[table])


def _breakdown(scores_by: Mapping[str, Any]) -> Section:
    caption = "The same model on parts of its test rows. Few rows give uncertain scores."
    table = Table(wording.breakdown_table(scores_by), caption)
    return Section(f"Test scores by {scores_by['column']}", tables=[table])


def _data(
    model: Model, dataset: Examples, plan: Plan, measured: Mapping[str, np.ndarray]
) -> Section:
    sides = {"all": slice(None), "train": plan.final, "test": plan.tested, "dropped": plan.dropped}
    counts = [dataset[rows].class_counts() for rows in sides.values()]
    table: list[list[Any]] = [["class", *sides]]
    for name in counts[0]:  # which ends with the class
        word = model.class_words.get(name[-1])
        table.append([f"{name} ({word})" if word else name, *(side[name] for side in counts)])
    lengths = dataset.lengths() if dataset.n_parts else dataset.places.lengths
    notes, parts = [], part_names(lengths.shape[1])
    for name, indices, each in zip(parts, dataset.elements.T, lengths.T, strict=True):
        span = " to ".join(f"{length:,}" for length in sorted({each.min(), each.max()}))
        notes.append(
            f"{len(np.unique(indices)):,} distinct {name}s of {span} base{'s' * (span != '1')}."
        )
    notes.append(f"{len(np.unique(plan.related)):,} groups of related rows.")
    caption = f"Rows. The data's SHA-256 is {model.metrics['data']['sha256']}."
    labelled = dataset.target.each(dataset.labels)[0][1]
    figures, whose_classes = [], "".join(f" of {title}" for title in dataset.target.titles[:1])
    dataset = dataset.by_target()[0].as_classes()
    dataset = replace(dataset, target=model.in_words(dataset.target))
    measured = {key: columns[labelled] for key, columns in measured.items()}
    for key, columns in measured.items() if len(dataset.classes) <= _MOST_CLASSES_DRAWN else ():
        for part, values in zip(parts, columns.T, strict=False):
            whose = f" of the {part}" * (columns.shape[1] > 1)
            if np.ptp(values):
                figure = _histogram(key, whose, values, dataset)
                figures.append(figure._replace(caption=f"All rows, by class{whose_classes}."))
    return Section("Data", [" ".join(notes)], [Table(table, caption)], figures)


def _histogram(key: str, whose: str, values: np.ndarray, dataset: Examples) -> Figure:
    name = wording.control_name(key)
    if key.startswith("activity"):
        values, name = np.log10(np.maximum(values, values[values > 0].min())), f"{name}, log10"
    elif key != "gc":
        values, name = np.log10(np.maximum(values, 1)), f"{name} in bases, log10"
    edges = np.histogram_bin_edges(values, int(np.clip(len(values) ** (1 / 3), 5, 30)))
    series = {}
    for label, title in enumerate(dataset.classes):
        counts = np.histogram(values[dataset.labels == label], edges)[0]
        heights = np.pad(np.repeat(counts / counts.sum(), 2), 1)
        series[title] = np.repeat(edges, 2), heights
    title = {"gc": "GC content"}.get(key, key.capitalize().replace("_", " ")) + whose
    return Figure(title, charts.lines(series, name, "share of the class"), "")


def _time(metrics: Mapping[str, Any]) -> Section:
    stages = dict(metrics["seconds"])
    total = f"{stages.pop('total'):.1f} s in all{wording.reuse(metrics)}."
    return Section(
        "Time", figures=[Figure("Time by stage", charts.bars(stages, "{:.2f} s"), total)]
    )
