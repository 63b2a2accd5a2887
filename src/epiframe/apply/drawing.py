"""The figures of `epiframe explain`: sequence logos, and bars for features."""

import math
import warnings
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.textpath import TextPath

from epiframe.apply.mutagenesis import Mutagenesis
from epiframe.data.rows import part_names
from epiframe.tables import Columns

# Okabe and Ito's colours, which people with colour blindness can tell apart.
_COLOURS = {"A": "#009E73", "C": "#0072B2", "G": "#E69F00", "T": "#D55E00"}
_GREY = "#555555"
_BARS = 25
_LINE_BASES = 100

# A logo is laid out in inches, on one set of axes: a set for each line would take seconds.
_WIDTH, _LEFT, _RIGHT, _TOP = 11.0, 0.7, 0.25, 0.7
_HEADING, _RULER = 0.25, 0.3


def logo(found: Mutagenesis) -> Figure:
    """Wrapped in lines, all on one scale."""
    row, heights = found.row, found.heights()
    longest = max(map(len, heights))
    per_line = longest if longest <= 1.2 * _LINE_BASES else _LINE_BASES
    lines = sum(math.ceil(len(each) / per_line) for each in heights)
    line_height = float(np.clip(5 / lines, 0.5, 1.6))
    heading = _HEADING * (len(heights) > 1)
    total = _TOP + heading * len(heights) + lines * (line_height + _RULER)
    figure = Figure((_WIDTH, total))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(-total, 0))
    axes.set_axis_off()

    low, high = min(0, *(each.min() for each in heights)), max(0, *(each.max() for each in heights))
    label = f"{_shown(row.id) or f'Row {row.number}'}: score {found.ref[found.shown]:.4g}"
    of_class = f" for {_shown(found.classes[found.shown])}" * (len(found.classes) > 2)
    _write(axes, _LEFT, -0.28, label + of_class, size=12, weight="bold", color="black")
    legend = "Height: the mean log-odds lost by changing the base. Tall letters support the score."
    _write(axes, _LEFT, -0.5, legend if low < high else "No single change moves the score.", size=9)

    step, scale = (_WIDTH - _LEFT - _RIGHT) / per_line, line_height / (high - low or 1)
    letters: dict[str, list[np.ndarray]] = {base: [] for base in _COLOURS}
    top = -_TOP
    for name, text, own in zip(part_names(len(heights)), row.sequences, heights, strict=True):
        if heading:
            top -= heading
            _write(axes, _LEFT, top + 0.07, name, size=10, weight="bold")
        for first in range(0, len(text), per_line):
            zero, count = top - high * scale, min(per_line, len(text) - first)
            axes.plot([_LEFT, _LEFT + count * step], [zero, zero], color="#bbbbbb", linewidth=0.5)
            for value in (low, high) if (high - low) else ():
                y = zero + value * scale
                _write(axes, _LEFT - 0.08, y, f"{value:.2g}", ha="right", va="center")
            for index in range(first, first + count):
                x = _LEFT + (index - first) * step
                if abs(height := own[index] * scale) > 1e-3:
                    glyph = _glyph(text[index]).vertices * (0.94 * step, abs(height))
                    letters[text[index]].append(glyph + np.array([x, zero + min(height, 0)]))
                if index == first or (index + 1) % (10 if lines <= 10 else 20) == 0:
                    y = top - line_height - 0.14
                    _write(axes, x + step / 2, y, str(index + 1), ha="center")
            top -= line_height + _RULER
    for base, glyphs in letters.items():
        if glyphs:
            outline = Outline(np.vstack(glyphs), np.tile(_glyph(base).codes, len(glyphs)))
            axes.add_artist(PathPatch(outline, facecolor=_COLOURS[base], linewidth=0, gid=base))
    return figure


def feature_bars(features: Columns) -> Figure:
    names, members, importance = (
        features[column][:_BARS] for column in ("feature", "members", "importance")
    )
    if len(set(members)) > 1:
        names = [f"{name}  ({_shown(own, 30)})" for name, own in zip(names, members, strict=True)]
    signs = np.sign(features.get("effect", np.zeros(_BARS))[: len(names)])
    figure = Figure((8, 1.5 + 0.24 * len(names)), layout="constrained")
    axes = figure.add_subplot(title="The features that the model relies on for these rows")
    for sign, colour, label in (
        (1, _COLOURS["T"], "more of it raises the score"),
        (-1, _COLOURS["C"], "more of it lowers the score"),
        (0, _GREY, None),
    ):
        if len(bars := np.flatnonzero(signs == sign)):
            axes.barh(bars, np.array(importance)[bars], color=colour, label=label)
    axes.set_yticks(range(len(names)), [_shown(name) for name in names], parse_math=False)
    axes.set(xlabel="mean change in log-odds when its value is exchanged", ylim=(len(names), -1))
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
