"""The page of `epiframe compare`."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from epiframe.report.page import Link, Section, Table, grid_figure, write_page
from epiframe.runs.comparison import League
from epiframe.runs.layout import REPORT


def write_comparison(path: Path, leagues: list[League], problems: list[str]) -> None:
    rule = "Runs are ranked by validation score, and only within a set of the same data and split."
    sections = [Section("", [rule, *(f"Left out: {problem}" for problem in problems)])]
    for league in leagues:
        figures = [grid_figure(grid, league.metric) for grid in league.grids]
        table = Table(_linked(league, path), words=(0, 1))
        sections.append(Section(league.title, league.notes, [table], figures, (), league.verdict))
    write_page(path, "Comparison of runs", sections)


def _linked(league: League, page: Path) -> list[list[Any]]:
    """Each run's name leads to its report, also after all of them have moved together."""
    headings, *rows = league.table()
    for cells, row in zip(rows, league.rows, strict=True):
        if (report := Path(row["folder"], REPORT).absolute()).exists():
            near = report.anchor == page.absolute().anchor
            address = os.path.relpath(report.resolve(), page.resolve().parent) if near else None
            cells[0] = Link(
                cells[0], quote(Path(address).as_posix()) if address else report.as_uri()
            )
    return [headings, *rows]
