"""The closing tables."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from epiframe.experiment.result import Result

_HEADINGS = {
    "auroc": "AUROC",
    "aupr": "AUPR",
    "f1": "F1",
    "accuracy": "Acc.",
    "mcc": "MCC",
    "sensitivity": "Sens.",
    "specificity": "Spec.",
}
_MEMBERS_SHOWN = 10


def console() -> Console:
    """Users' text is never read as markup, and a log's lines are not wrapped."""
    screen = Console(markup=False, emoji=False, highlight=False)
    if not screen.is_terminal:
        screen.width = 200
    return screen


def _print_table(headings: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for number, heading in enumerate(headings):
        table.add_column(heading, justify="right" if number else "left", overflow="fold")
    for row in rows:
        table.add_row(*(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row))
    console().print(table)


def print_scores(metrics: Mapping[str, Any]) -> None:
    layers = metrics.get("layers", ())
    sections = {f"layer {number} ": layer for number, layer in enumerate(layers, start=1)}
    sections["whole " if layers else ""] = metrics
    rows = [
        [prefix + side, *(section[side][name] for name in _HEADINGS)]
        for prefix, section in sections.items()
        for side in ("validation", "test")
        if side in section
    ]
    _print_table(["", *_HEADINGS.values()], rows)


def print_result(result: "Result") -> None:
    screen, metrics = console(), result.metrics
    rows, classes = metrics["rows"], list(metrics["data"]["classes"])
    screen.print(f"\n{result.name}", style="bold")
    screen.print(f"Test: {metrics['split']['description']}.")
    positive = f" Positive class: {classes[1]}." if len(classes) == 2 else ""
    screen.print(f"Rows: {rows['train']:,} to train, {rows['test']:,} to test.{positive}")
    for layer, reports in enumerate(result.members, start=1):
        if len(reports) > 1:
            _print_members(reports, f"layer {layer}: " if len(result.members) > 1 else "")
    print_scores(metrics)
    for note in metrics["notes"]:
        screen.print(note, style="yellow", soft_wrap=True)
    screen.print(f"Results: {result.folder} ({metrics['seconds']['total']:.1f} s)", soft_wrap=True)


def _print_members(reports: list[Any], prefix: str) -> None:
    ranked = sorted(reports, key=lambda report: (not report.used, -report.validation["auroc"]))
    shown, details = ranked[:_MEMBERS_SHOWN], list(reports[0].details)
    _print_table(
        [f"{prefix}{len(shown)} of {len(reports)} members", "validation AUROC", "used", *details],
        (
            [r.member.name, r.validation["auroc"], "yes" if r.used else "no", *r.details.values()]
            for r in shown
        ),
    )


def print_sweep(folder: Path) -> None:
    """In the order of the jobs: those of one sweep may differ in their data or splits."""
    files = sorted(folder.glob("*/metrics.json"), key=lambda file: file.parent.name.zfill(9))
    jobs = {file.parent.name: json.loads(file.read_text(encoding="utf-8")) for file in files}
    columns = [(side, name) for side in ("validation", "test") for name in ("auroc", "aupr")]
    _print_table(
        ["job", *(f"{side} {_HEADINGS[name]}" for side, name in columns)],
        (
            [f"{number}: {job['name']}", *(job[side][name] for side, name in columns)]
            for number, job in jobs.items()
        ),
    )
    console().print(f"Results: {folder}\nCompare them with: epiframe ui", soft_wrap=True)
