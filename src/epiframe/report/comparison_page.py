"""The page of `epiframe compare`."""

from pathlib import Path

from epiframe.report.page import Section, Table, grid_figure, write_page
from epiframe.runs.comparison import League


def write_comparison(path: Path, leagues: list[League], problems: list[str]) -> None:
    rule = "Runs are ranked by validation score, and only within a set of the same data and split."
    sections = [Section("", [rule, *(f"Left out: {problem}" for problem in problems)])]
    for league in leagues:
        figures = [grid_figure(grid, league.metric) for grid in league.grids]
        table = Table(league.table(), words=(0, 1, 2))
        sections.append(Section(league.title, league.notes, [table], figures))
    write_page(path, "Comparison of runs", sections)
