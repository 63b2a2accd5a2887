"""The kinds of chart. Series differ in their dashes too, so that they can be told in grey."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from epiframe.report.svg import FAINT, LETTER, WIDTH, Canvas, shortened, wrapped

BLUE, GREY, _GUIDE = "#0b5cad", "#7b8794", "#aab2bd"
_COLOURS = (BLUE, "#d55e00", "#00875f", "#b5548a", "#b07c00", "#3d9bd1", "#222", GREY)
_DASHES = ("none", "6 3", "2 2", "8 3 2 3", "4 4", "10 3", "1 3")
_PALEST, _DARKEST = np.array([240, 246, 252]), np.array([8, 64, 129])
_FEW_DOTS = 150

Points = tuple[Any, Any]


def lines(
    series: Mapping[str, Points],
    x_title: str,
    y_title: str,
    unit_square: bool = False,
    guide: tuple[float, float] | None = None,
    dots: Points = ((), ()),
    guide_name: str = "",
    heading: str = "",
) -> Canvas:
    """`guide` is the heights, at the left and the right, of a faint line to judge by."""
    canvas, left, top = Canvas(0), 52, 10
    bottom = top + WIDTH - 16 - left if unit_square else 254
    xs, ys = (np.concatenate(each) for each in zip(dots, *series.values(), strict=True))
    x = canvas.x_axis((0, 1) if unit_square else xs, x_title, left, top, bottom)
    y = canvas.y_axis((0, 1) if unit_square else ys, y_title, left, top, bottom)
    styles: dict[str, dict[str, Any]] = {
        name: {"stroke": colour, "stroke_width": 1.6 if n else 2.4, "stroke_dasharray": dashes}
        for n, (name, colour, dashes) in enumerate(zip(series, cycle(_COLOURS), cycle(_DASHES)))
    }
    look = (3, BLUE, 0.6) if len(dots[0]) <= _FEW_DOTS else (1.6, GREY, 0.4)
    for cx, cy in zip(x(dots[0]), y(dots[1]), strict=True):
        canvas.add("circle", cx=cx, cy=cy, r=look[0], fill=look[1], fill_opacity=look[2])
    if guide:
        canvas.line(x([0, 1]), y(guide), _GUIDE)
    for name, points in reversed([*series.items()]):
        canvas.line(x(points[0]), y(points[1]), **styles[name])
    if guide_name:
        styles[guide_name] = {"stroke": _GUIDE}
    _legend(canvas, bottom + 52, heading, styles)
    return canvas


def _legend(canvas: Canvas, y: float, heading: str, styles: Mapping[str, dict[str, Any]]) -> None:
    """The canvas grows to hold it."""
    if heading:
        y = canvas.paragraph(16, y, *wrapped([heading], 48), font_weight="bold") + 17
    columns = 1 if max(map(len, styles), default=0) > 19 else 2
    for number, (text, style) in enumerate(
        zip(wrapped([*styles], 46), styles.values(), strict=True)
    ):
        at = 16 + 172 * (number % columns)
        canvas.line([at, at + 24], [y, y], **style)
        last = canvas.paragraph(at + 30, y, text)
        canvas.height = round(last + 11)
        if (number + 1) % columns == 0:
            y = last + 17


class Mark(NamedTuple):
    value: float
    filled: bool = True
    interval: Sequence[float] | None = None
    name: str = ""


def strips(rows: Mapping[str, Sequence[Mark]], title: str) -> Canvas:
    """A row of marks for each name, on one axis."""
    left, step = 14 + LETTER * min(19, max(map(len, rows))), 30 if len(rows) < 10 else 17
    bottom = 8 + step * len(rows)
    canvas = Canvas(bottom + 40)
    values = [v for row in rows.values() for m in row for v in (m.value, *(m.interval or ()))]
    x = canvas.x_axis(values, title, left, 4, bottom)
    labels = shortened([*rows], 21)
    for number, (name, marks) in enumerate(rows.items()):
        y = 6 + step * (number + 0.5)
        canvas.text(left - 10, y, labels[number], "end", tip=name)
        for mark in sorted(marks, key=lambda mark: mark.filled):
            colour = BLUE if mark.filled else GREY
            if mark.interval:
                canvas.line(x(mark.interval), [y, y], colour, stroke_width=2)
            fill, tip = colour if mark.filled else "#fff", f"{mark.name or name}: {mark.value:.3f}"
            canvas.add("circle", tip=tip, cx=x(mark.value), cy=y, r=4, fill=fill, stroke=colour)
    return canvas


def bars(values: Mapping[str, float], template: str) -> Canvas:
    canvas, longest = Canvas(0), max(map(abs, values.values())) or 1
    for name, value in zip(wrapped([*values], 45), values.values(), strict=True):
        y = canvas.paragraph(0, canvas.height + 8, name)
        length = max(1, (WIDTH - 16) * abs(value) / longest)
        canvas.text(WIDTH - 16, y, template.format(value), "end", fill=FAINT)
        canvas.add("rect", x=0, y=y + 8, width=length, height=7, fill=BLUE if value > 0 else GREY)
        canvas.height = round(y + 20)
    return canvas


def heat_map(
    rows: Sequence[str],
    columns: Sequence[str],
    shades: np.ndarray,
    texts: Sequence[Sequence[str]],
    titles: tuple[str, str],
) -> Canvas:
    """Shades run from 0 to 1; NaN leaves a cell empty. `titles` are the rows' and the columns'."""
    left = 26 + LETTER * min(17, max(map(len, rows)))
    snug = 8 + LETTER * max(len(text) for row in texts for text in row)
    across = max(snug, 26, min(110, (WIDTH - left - 2) / len(columns)))
    down, header = min(48, max(24, 240 / len(rows))), LETTER * min(17, max(map(len, columns)))
    upright = header > across + 12
    top = 30 + (header if upright else 12)
    canvas = Canvas(top + down * len(rows) + 2, max(WIDTH, left + across * len(columns) + 2))
    canvas.text(left + across * len(columns) / 2, 8, titles[1], "middle", fill=FAINT)
    turned: dict[str, Any] = {"transform": "rotate(-90)"}
    canvas.text(-top - down * len(rows) / 2, 8, titles[0], "middle", fill=FAINT, **turned)
    for j, (name, label) in enumerate(zip(columns, shortened(columns, 17), strict=True)):
        x = left + across * (j + 0.5)
        if upright:
            canvas.text(6 - top, x, label, tip=name, **turned)
        else:
            canvas.text(x, top - 11, label, "middle", tip=name)
    for i, (name, label) in enumerate(zip(rows, shortened(rows, 17), strict=True)):
        y = top + down * i
        canvas.text(left - 6, y + down / 2, label, "end", tip=name)
        for j in np.flatnonzero(np.isfinite(shades[i])).tolist():
            x, shade = left + across * j, shades[i, j]
            fill = "#" + bytes((_PALEST + shade * (_DARKEST - _PALEST)).astype(np.uint8)).hex()
            canvas.add("rect", x=x, y=y, width=across - 1, height=down - 1, fill=fill)
            ink = "#fff" if shade > 0.62 else "#000"
            canvas.text(x + across / 2, y + down / 2, texts[i][j], "middle", fill=ink)
    return canvas
