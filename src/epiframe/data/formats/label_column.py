"""Finds the labels in a file that has no header."""

from collections import Counter
from collections.abc import Sequence

from epiframe.core.labels import yes_or_no
from epiframe.data.delimited.splitting import Line
from epiframe.data.delimited.values import is_place, number
from epiframe.data.request import Request
from epiframe.errors import EpiframeError, Remedy

_MOST_SPELLINGS = 8  # a column with more different values holds no label
_OF_BED = {"name": "4", "score": "5", "signalvalue": "7", "pvalue": "8", "qvalue": "9"}


def numbered_label(line: Line, request: Request) -> int | None:
    """The column, where the request gives its number."""
    return column_number(
        request.chosen.get("label") or request.preferred.get("label", ""), line, request
    )


def column_number(name: str, line: Line, request: Request) -> int | None:
    """Of a name that is a number from 1, or that BED and narrowPeak give to a column."""
    if is_place(line.cells) and all(len(each.cells) != len(line.cells) for each in line.above()):
        name = _OF_BED.get(name.casefold(), name)
    if name.isdecimal() and 1 <= int(name) <= len(line.cells):
        return int(name) - 1
    if name.isdecimal() and request.labelled:
        raise EpiframeError(f"{line.text.name} has no column {name}, but {len(line.cells)}.")
    return None


def find_label(line: Line, columns: Sequence[int], request: Request) -> int | None:
    """The one of these columns that holds two classes."""
    if (
        (label := numbered_label(line, request)) is not None
        or "label" in request.chosen
        or request.targets
    ):
        return label
    if not columns:
        return None
    values = {column: Counter[str]() for column in columns}
    for grid in line.grids(max(columns) + 1, loose=True):
        for column, seen in values.items():
            if len(seen) <= _MOST_SPELLINGS:
                seen.update(filter(None, grid.texts(column)))
        if not request.labelled:  # then it only keeps labels from being taken for names
            break
    found = [column for column, seen in values.items() if _is_yes_and_no(seen)]
    if request.labelled and not found:  # two names, of which `dataset.positive_label` picks one
        found = [column for column, seen in values.items() if _is_two_names(seen)]
    if request.labelled and len(found) > 1:
        raise EpiframeError(
            f"{line.text.name} could have its labels in columns "
            f"{' and '.join(str(column + 1) for column in found)}. Name one `label` in a header.",
            Remedy("choose one", "label", "NUMBER"),
        )
    return found[0] if len(found) == 1 else None


def _is_yes_and_no(seen: Counter[str]) -> bool:
    """A stray word among them is left for the labels' own check, which names its line."""
    strays = [value for value in seen if yes_or_no(value) is None]
    return (
        len(seen) <= _MOST_SPELLINGS
        and {0, 1} <= set(map(yes_or_no, seen))
        and all(number(value, True) is None for value in strays)
    )


def _is_two_names(seen: Counter[str]) -> bool:
    words = all(value.strip("+-.*") and number(value, True) is None for value in seen)
    return words and len(seen) == 2 < seen.total()
