"""Fills the templates. Users' text is escaped there, and in `svg`."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from epiframe.report import charts
from epiframe.report.svg import Canvas
from epiframe.runs.heat_map import HeatMap
from epiframe.runs.wording import HEADINGS, cell
from epiframe.tables import text_output

_PHONE_LETTERS = 52
_LEAST_SPAN = 0.05  # of a heat map's shades, so that noise does not look like a difference


class Figure(NamedTuple):
    title: str
    canvas: Canvas
    caption: str

    @property
    def address(self) -> str:
        return "data:image/svg+xml," + quote(str(self.canvas), safe=" ,=/:")


class Link(NamedTuple):
    """A table's cell that leads to another page."""

    text: str
    address: str

    def __str__(self) -> str:
        return self.text


class Table(NamedTuple):
    rows: Sequence[Sequence[Any]]  # the headings first
    caption: str = ""
    words: Sequence[int] = (0,)  # the columns that hold text, not numbers

    @property
    def wide(self) -> bool:
        """Whether a phone must show each row as a block, to hide none of its numbers."""
        columns = zip(*self.rows, strict=True)
        return sum(2 + max(len(cell(value)) for value in each) for each in columns) > _PHONE_LETTERS


class Section(NamedTuple):
    title: str
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()
    details: Sequence[Table] = ()  # after the figures
    verdict: str = ""


def grid_figure(grid: HeatMap, metric: str) -> Figure:
    scores = np.array([row[1:] for row in grid.rows()], float)
    best = np.nanmax(scores)
    shades = 1 - (best - scores) / max(best - np.nanmin(scores), _LEAST_SPAN)
    texts = [[cell(score) for score in row] for row in scores]
    canvas = charts.heat_map(grid.encoders, grid.learners, shades, texts, ("encoder", "learner"))
    caption = f"The best member's validation {HEADINGS[metric]} in each cell. Darker is better."
    return Figure(f"Encoders and learners{grid.layer and f', {grid.layer}'}", canvas, caption)


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["cell"] = cell


def write_page(path: Path, title: str, sections: Sequence[Section], **more: Any) -> None:
    counts = Counter(figure.title for section in sections for figure in section.figures)

    def file_name(section: Section, figure: Figure) -> str:
        """Figures of several runs, or of one run's layers, are saved side by side."""
        which = section.title.replace(" and its controls", "")[:50] * (counts[figure.title] > 1)
        return "-".join(re.findall(r"\w+", f"{figure.title} {which} {title[:90]}".lower())) + ".svg"

    template = _TEMPLATES.get_template("page.html")
    with text_output(path) as file:
        file.write(template.render(title=title, parts=sections, file_name=file_name, **more))
