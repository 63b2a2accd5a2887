"""A canvas with axes. Importing matplotlib alone would add more to a small run than all of this."""

import math
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from html import escape
from os.path import commonprefix
from typing import Any

import numpy as np

WIDTH = 360  # fits a phone at full size
LETTER = 6.8  # about the width of one
LINE = 14
INK, FAINT, GRID = "#1c2430", "#5b6675", "#e2e6ec"

Scale = Callable[[Any], Any]


def shortened(names: Sequence[str], letters: int) -> list[str]:
    """A name that is too long keeps the place where it differs from the one most like it."""

    def short(name: str) -> str:
        shared = max(
            (commonprefix([name, each]) for each in names if each != name),  # noqa: RUF071
            key=len,
            default="",
        )
        if len(shared) < letters - 1:
            return f"{name[: letters - 1]}…"
        head = (letters - 2) // 3
        word = re.split(r"[\s_(]", shared[-head:])[-1]
        rest = name[min(len(shared) - len(word), len(name) - (letters - head - 1)) :]
        cut = f"{name[:head]}…{rest}"
        return cut if len(cut) <= letters else f"{cut[: letters - 1]}…"

    return [name if len(name) <= letters else short(name) for name in names]


def wrapped(names: Sequence[str], letters: int) -> list[list[str]]:
    """The lines of each name: members differ in several places, so they are shown whole."""
    return [textwrap.wrap(name, letters) or [""] for name in shortened(names, 3 * letters)]


def _escaped(text: str) -> str:
    return escape("".join(c if c.isprintable() else " " for c in text))  # XML has no control codes


class Canvas:
    def __init__(self, height: float, width: float = WIDTH) -> None:
        self.height, self.width = round(height), round(width)
        self._elements: list[str] = []

    def add(self, tag: str, content: str = "", tip: str = "", **attributes: Any) -> None:
        pairs = " ".join(
            f'{key.replace("_", "-")}="{round(value, 1) if isinstance(value, float) else value}"'
            for key, value in attributes.items()
        )
        title = tip and f"<title>{_escaped(tip)}</title>"
        self._elements.append(f"<{tag} {pairs}>{_escaped(content)}{title}</{tag}>")

    def text(self, x: float, y: float, text: str, anchor: str = "start", **more: Any) -> None:
        """`y` is the middle of the line."""
        self.add("text", text, x=x, y=y + 4, text_anchor=anchor, **more)

    def paragraph(self, x: float, y: float, lines: Sequence[str], **more: Any) -> float:
        """Returns the level of the last line."""
        for number, line in enumerate(lines):
            self.text(x, y + LINE * number, line, **more)
        return y + LINE * (len(lines) - 1)

    def line(self, xs: Iterable[float], ys: Iterable[float], stroke: str, **more: Any) -> None:
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
        self.add("polyline", points=points, fill="none", stroke=stroke, **more)

    def x_axis(self, values: Any, title: str, left: float, top: float, bottom: float) -> Scale:
        scale, ticks = _scale(values, left, self.width - 16)
        for tick in ticks:
            self.line([scale(tick)] * 2, [top, bottom], GRID)
            self.text(scale(tick), bottom + 12, f"{tick:g}", "middle", fill=FAINT)
        self.text((left + self.width - 16) / 2, bottom + 30, title, "middle")
        return scale

    def y_axis(self, values: Any, title: str, left: float, top: float, bottom: float) -> Scale:
        scale, ticks = _scale(values, bottom, top)
        for tick in ticks:
            self.line([left, self.width - 16], [scale(tick)] * 2, GRID)
            self.text(left - 5, scale(tick), f"{tick:g}", "end", fill=FAINT)
        self.text(-(top + bottom) / 2, 8, title, "middle", transform="rotate(-90)")
        return scale

    def __str__(self) -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self.width}" height="{self.height}" '
            f'viewBox="0 0 {self.width} {self.height}" font-size="12" fill="{INK}" '
            'font-family="Helvetica, Arial, sans-serif" stroke-linejoin="round">'
            f'<rect width="100%" height="100%" fill="#fff"/>{"".join(self._elements)}</svg>'
        )


def _scale(values: Any, start: float, end: float) -> tuple[Scale, list[float]]:
    """A map from values to pixels, and the round numbers that span the values."""
    low, high = float(np.min(values)), float(np.max(values))
    span = max(high - low, 0.004)
    unit = 10 ** math.floor(math.log10(span / 5))
    step = next(unit * n for n in (1, 2, 5, 10) if span / (unit * n) <= 5.001)
    last = math.ceil(high / step - 1e-6)
    first = min(math.floor(low / step + 1e-6), last - 1)
    ticks = [round(n * step, 6) for n in range(first, last + 1)]
    return lambda value: np.interp(value, [ticks[0], ticks[-1]], [start, end]), ticks
