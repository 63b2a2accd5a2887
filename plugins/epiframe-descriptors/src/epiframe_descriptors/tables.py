"""Tables of physicochemical properties: the published ones, and users' own."""

import math
import re
from functools import cache
from pathlib import Path

import numpy as np

from epiframe.data.cells import NoHeaderError, read_cells
from epiframe.encoders import property_table, word_names
from epiframe.errors import EpiframeError

Table = dict[str, list[float]]

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@cache
def published(k: int) -> dict[str, np.ndarray]:
    """epiframe's tables, on the scale that iLearnPlus has them."""
    if k == 3:
        return property_table(3)
    # iLearnPlus divides by the sample standard deviation, and epiframe by the population's.
    table = {name: values * math.sqrt(15 / 16) for name, values in property_table(2).items()}
    rounded = read(Path(__file__).parent / "steps.tsv", 2)  # as iLearnPlus prints the usual six
    return table | {name: np.array(values) for name, values in rounded.items()}


def read(path: str | Path, k: int) -> Table:
    """A CSV, TSV or xlsx file with a row for each property and a column for each k-mer."""
    words = word_names(k)

    def recognise(header: list[str]) -> tuple[int, list[int]] | None:
        titles = [title.upper().replace("U", "T") for title in header]
        others = [column for column, title in enumerate(titles) if title not in words]
        if not others or any(titles.count(word) != 1 for word in words):
            return None
        columns = [titles.index(word) for word in words]
        # An untitled column before a titled one is an index, or empty.
        return next((i for i in range(min(columns)) if titles[i]), others[0]), columns

    try:
        rows = [
            (origin, cells[name], [cells[column] for column in columns])
            for (name, columns), origin, cells in read_cells(path, recognise)
        ]
    except NoHeaderError:
        raise EpiframeError(
            f"{path} has no header with a column of names and one column for each of the "
            f"{len(words)} words {words[0]} to {words[-1]}. Give each property a row under such a "
            "header; if the words run down the side, transpose the table."
        ) from None
    # 1,234 is a decimal only in a table that has no decimal point, and has a comma as in 0,5.
    numbers = [cell for _, _, cells in rows for cell in cells]
    decimal_comma = not any("." in cell for cell in numbers) and any(
        "," in cell and not _THOUSANDS.fullmatch(cell) for cell in numbers
    )
    table: Table = {}
    for origin, name, cells in rows:
        if not name or name in table:
            raise EpiframeError(f"{origin}: give this property a name of its own, not '{name}'.")
        table[name] = [
            _number(cell, decimal_comma, f"{origin}: {name} of {word}")
            for word, cell in zip(words, cells, strict=True)
        ]
        if len(set(table[name])) == 1:
            raise EpiframeError(f"{origin}: {name} is the same for every word. Remove it.")
    return table


def _number(cell: str, decimal_comma: bool, what: str) -> float:
    text = cell.replace("\N{MINUS SIGN}", "-")
    try:
        value = float(text.replace(",", ".") if decimal_comma else text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise EpiframeError(f"{what} is '{cell}'. Write a plain number, such as -1234.5.")
    return value
