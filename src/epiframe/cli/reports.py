"""The closing tables."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

from epiframe.runs import wording
from epiframe.runs.layout import REPORT
from epiframe.runs.wording import HEADINGS

if TYPE_CHECKING:
    from epiframe.runs.comparison import League
    from epiframe.runs.result import Result

_MEMBERS_SHOWN = 10


def console() -> Console:
    """Users' text is never read as markup, and a log's lines are not wrapped."""
    screen = Console(markup=False, emoji=False, highlight=False)
    if not screen.is_terminal:
        screen.width = 200
    return screen


def _print_table(
    headings: Iterable[str], rows: Iterable[Iterable[Any]], words: Collection[int] = (0,)
) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for number, heading in enumerate(headings):
        table.add_column(heading, justify="left" if number in words else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(wording.cell, row))
    console().print(table)


def print_scores(metrics: Mapping[str, Any], sides: Sequence[str] = ("validation", "test")) -> None:
    headings, *rows = wording.score_table(metrics, sides)
    _print_table(headings, rows)
    if "scores_by" in metrics:
        headings, *rows = wording.breakdown_table(metrics["scores_by"])
        _print_table(headings, rows)


def print_result(result: "Result") -> None:
    screen, metrics = console(), result.metrics
    screen.print(f"\n{result.name}", style="bold")
    for line in (*wording.setting(metrics), *metrics.get("auto", ())):
        screen.print(line, soft_wrap=True)
    for title, reports in zip(result.model.target.layer_titles, result.members, strict=True):
        if len(reports) > 1:
            _print_members(reports, title and f"{title}: ")
    print_scores(metrics)
    screen.print(result.model.target.rule(), soft_wrap=True)
    for subject, section in wording.sections(metrics).items():
        headings, *rows = wording.control_table(subject, section, metrics["metric"])
        _print_table(headings, rows)
    for note in metrics["notes"]:
        screen.print(note, style="yellow", soft_wrap=True)
    time = f"{metrics['seconds']['total']:.1f} s{wording.reuse(metrics)}"
    screen.print(f"Results: {result.folder} ({time}). Start with report.html.", soft_wrap=True)
    is_plain = not result.settings["budget"] and all(len(own) == 1 for own in result.members)
    if is_plain and result.model.window:
        screen.print("For a model that is usually better, add experiment=auto budget=60.")
    screen.print(metrics["verdict"], style="bold", soft_wrap=True)


def _print_members(reports: list[Any], prefix: str) -> None:
    metric = next(iter(reports[0].validation))
    ranked = sorted(reports, key=lambda report: (not report.used, -report.validation[metric]))
    shown, details = ranked[:_MEMBERS_SHOWN], list(reports[0].details)
    _print_table(
        [
            f"{prefix}{len(shown)} of {len(reports)} members",
            f"validation {HEADINGS[metric]}",
            "used",
            *details,
        ],
        (
            [r.member.name, r.validation[metric], "yes" if r.used else "no", *r.details.values()]
            for r in shown
        ),
    )


def print_comparison(leagues: Sequence["League"]) -> None:
    screen = console()
    for league in leagues:
        screen.print(f"\n{league.title}", style="bold", soft_wrap=True)
        for note in league.notes:
            screen.print(note, soft_wrap=True)
        for grid in league.grids:
            layer = grid.layer and f"{grid.layer}: "
            corner = f"{layer}best validation {HEADINGS[league.metric]}"
            _print_table([corner, *grid.learners], grid.rows())
        headings, *rows = league.table()
        _print_table(headings, rows, words=(0, 1))
        if (report := Path(league.rows[0]["folder"], REPORT)).exists():
            screen.print(f"Each folder has a report, such as {report}", soft_wrap=True)
        if league.verdict:
            screen.print(league.verdict, style="bold", soft_wrap=True)
