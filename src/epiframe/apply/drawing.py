"""The figures of `epiframe explain`: sequence logos, and bars for features."""

import math
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path as Outline
from matplotlib.textpath import TextPath

from epiframe.apply.mutagenesis import Mutagenesis
from epiframe.apply.named_sites import Site
from epiframe.core.rows import part_names
from epiframe.tables import TableColumns

# Okabe and Ito's colours, which people with colour blindness can tell apart.
_COLOURS = {"A": "#009E73", "C": "#0072B2", "G": "#E69F00", "T": "#D55E00"}
_GREY, _SHADE = "#555555", "#e8edf4"
_BARS = 25
_LINE_BASES = 100
_LEGEND = "Height: the mean {} lost by changing the base. Above the line, it helps the score."

# A logo is laid out in inches, on one set of axes: a set for each line would take seconds.
_WIDTH, _LEFT, _RIGHT, _TOP = 11.0, 0.7, 0.25, 0.78
_HEADING, _RULER, _LOWEST_LETTER = 0.35, 0.38, 0.002


def logo(found: Mutagenesis, sites: Sequence[Site], target: str = "") -> Figure:
    """Wrapped in lines. Each part of a pair has its own scale."""
    row, heights = found.rows.rows[0], found.heights()
    longest = max(map(len, heights))
    per_line = longest if longest <= 1.2 * _LINE_BASES else _LINE_BASES
    lines = [math.ceil(len(each) / per_line) for each in heights]
    line_height = float(np.clip(5 / sum(lines), 0.5, 1.6))
    heading = _HEADING * (len(heights) > 1)
    tops = -_TOP - np.cumsum([0, *(heading + count * (line_height + _RULER) for count in lines)])
    figure = Figure((_WIDTH, -tops[-1]))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(tops[-1], 0))
    axes.set_axis_off()

    title = f"{_shown(row.id) or f'Row {row.number}'}: score {found.ref[0, found.shown]:.4g}"
    name, unit = _shown(found.target.names[found.shown]), _shown(found.target.effect_unit)
    of_class = (
        f" for {name}"
        if found.target.task == "regression"
        else f" for class {name}" + f" of {_shown(target)}" * bool(target)
    )
    _write(axes, _LEFT, -0.28, title + of_class, size=12, weight="bold", color="black")
    moved = any(each.any() for each in heights)
    legend = _LEGEND.format(unit) if moved else "No single change moves the score."
    _write(axes, _LEFT, -0.5, legend, size=9)
    for part, name in enumerate(part_names(len(heights))):
        top = tops[part] - heading
        if heading:
            _write(axes, _LEFT, top + 0.19, name, size=10, weight="bold")
        _draw_lines(axes, row.sequences[part], heights[part], top, per_line, line_height)
        for site in (each for each in sites if each.part == part):
            _mark(axes, site, top, per_line, line_height)
    return figure


def _mark(axes: Axes, site: Site, top: float, per_line: int, line_height: float) -> None:
    """A shade behind its letters, and its name above them, on each line that it reaches."""
    step = (_WIDTH - _LEFT - _RIGHT) / per_line
    for line in range(site.start // per_line, (site.end - 1) // per_line + 1):
        first, last = np.clip(np.array([site.start, site.end]) - line * per_line, 0, per_line)
        x, y = _LEFT + first * step, top - line * (line_height + _RULER)
        shade = Rectangle((x, y), (last - first) * step, -line_height, color=_SHADE, zorder=0)
        axes.add_artist(shade)
        _write(axes, x, y + 0.03, _shown(site.name, 24), size=8, weight="bold", color="black")


def _draw_lines(
    axes: Axes, text: str, heights: np.ndarray, top: float, per_line: int, line_height: float
) -> None:
    low, high = min(0, heights.min()), max(0, heights.max())
    step, scale = (_WIDTH - _LEFT - _RIGHT) / per_line, line_height / (high - low or 1)
    letters: dict[str, list[np.ndarray]] = {}
    for first in range(0, len(text), per_line):
        zero, count = top - line_height - low * scale, min(per_line, len(text) - first)
        axes.plot([_LEFT, _LEFT + count * step], [zero, zero], color="#bbbbbb", linewidth=0.5)
        for value in {low, high}:
            _write(
                axes, _LEFT - 0.08, zero + value * scale, f"{value:.2g}", ha="right", va="center"
            )
        for index in range(first, first + count):
            x = _LEFT + (index - first) * step
            if abs(height := heights[index] * scale) > _LOWEST_LETTER:
                glyph = np.asarray(_glyph(text[index]).vertices) * (0.94 * step, abs(height))
                corner = np.array([x, zero + min(height, 0)])
                letters.setdefault(text[index], []).append(glyph + corner)
            if index == first or (index + 1) % (10 if len(text) <= 1000 else 20) == 0:
                _write(axes, x + step / 2, top - line_height - 0.14, str(index + 1), ha="center")
        top -= line_height + _RULER
    for base, glyphs in letters.items():
        outline = Outline(np.vstack(glyphs), np.tile(np.asarray(_glyph(base).codes), len(glyphs)))
        axes.add_artist(PathPatch(outline, facecolor=_COLOURS[base], linewidth=0))


def feature_bars(features: TableColumns, unit: str) -> Figure:
    names, members, importance = (
        features[column][:_BARS] for column in ("feature", "members", "importance")
    )
    if len(set(members)) > 1:
        encoders = [_shown(each.partition(" + ")[0]) for each in members]
        names = [f"{name}  in {own}" for name, own in zip(names, encoders, strict=True)]
    signs = np.sign(features.get("effect", np.zeros(_BARS))[: len(names)])
    figure = Figure((8, 1.5 + 0.24 * len(names)), layout="constrained")
    axes = figure.add_subplot()
    figure.suptitle("The features that the model relies on for these rows")
    for sign, colour, label in (
        (1, _COLOURS["T"], "more of it raises the score"),
        (-1, _COLOURS["C"], "more of it lowers the score"),
        (0, _GREY, None),
    ):
        if len(bars := np.flatnonzero(signs == sign)):
            axes.barh(bars, np.array(importance)[bars], color=colour, label=label)
    axes.set_yticks(range(len(names)), [_shown(name) for name in names], parse_math=False)
    axes.set_xlabel(f"mean change in {_shown(unit)} when its value is exchanged", parse_math=False)
    axes.set_ylim(len(names), -1)
    axes.spines[["top", "right"]].set_visible(False)
    if signs.any():
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def save(figure: Figure, path: Path) -> None:
    """In SVG, text stays text, which can be edited and has every script's letters."""
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(path, dpi=130)


@cache
def _glyph(base: str) -> Outline:
    """The letter, stretched over the unit square."""
    letter = TextPath((0, 0), base, prop=FontProperties(family="DejaVu Sans", weight="bold"))
    box = letter.get_extents()
    return Outline((letter.vertices - box.min) / box.size, letter.codes)


def _shown(text: str, most: int = 70) -> str:
    """Control characters would make an SVG file invalid."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return printable if len(printable) <= most else f"{printable[: most - 1]}…"


def _write(axes: Axes, x: float, y: float, text: str, **style: object) -> None:
    axes.text(x, y, text, {"size": 7, "color": _GREY} | style, parse_math=False, usetex=False)
