"""Coordinates and numbers, as programs and spreadsheets write them."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from epiframe.core.places import NOWHERE, Places, parse_place
from epiframe.core.texts import factorized, objects
from epiframe.data.delimited.grid import NO_NUMBER, Grid
from epiframe.errors import EpiframeError

STRANDS = {
    **dict.fromkeys(("+", "1", "+1", "plus", "forward", "fwd", "f"), "+"),
    **dict.fromkeys(("-", "-1", "\u2212", "minus", "reverse", "rev", "r"), "-"),
}
GAPS = ("", ".", "na", "nan", "n/a", "#n/a", "null")
_WORDS = dict.fromkeys(GAPS, math.nan) | {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_NUMERIC = re.compile(r"\W*\d[\d\W]*([eE][-+]?\d+)?")  # also 1,234 and <5%, which `number` refuses
# The commonest spellings, which are read in one pass over all names.
_PLAIN_PLACES = (
    re.compile(r"(?ma)^([\w.]+):(\d{1,12})-(\d{1,12})(?:\(([-+])\))?$"),
    re.compile(r"(?mai)^(chr[a-z\d]+)_(\d{1,12})_(\d{1,12})()$"),
)
_MAYBE_PLACE = re.compile(r"[-_](?<=[\d,][-_])\d")


def position(text: str) -> int:
    """A whole number, also as spreadsheets (1,200,000), pandas (12.0) and R (1e+05) write it."""
    # A spreadsheet's 1.23E+08 has lost digits, unless it shows them all.
    shown = re.fullmatch(r"\d\.(\d+)E\+(\d\d)", text)
    if re.fullmatch(r"\d{1,3}([,. '\u00a0\u202f]\d{3}){1,3}", text):
        return int(re.sub(r"\D", "", text))
    if re.fullmatch(r"[-+]?\d+([.,]0+)?|\d(\.\d+)?e\+\d\d", text) or (
        shown and len(shown[1]) >= int(shown[2])
    ):
        return round(value) if abs(value := float(text.replace(",", "."))) < 1e12 else NO_NUMBER
    return NO_NUMBER


def is_place(cells: Sequence[str]) -> bool:
    """Whether these start with a chromosome, a start and an end."""
    return len(cells) > 2 and bool(cells[0]) and 0 <= position(cells[1]) <= position(cells[2])


def positions(grid: Grid, column: int) -> np.ndarray:
    """`NO_NUMBER` where there is none."""
    found = grid.integers(column)
    if (unusual := found == NO_NUMBER).any():
        texts, codes = factorized(grid[unusual].texts(column))
        found[unusual] = np.array([position(text) for text in texts])[codes]
    return found


def translated(texts: np.ndarray, meanings: Mapping[str, str], otherwise: str) -> np.ndarray:
    """Each text's meaning, in any case."""
    distinct, codes = factorized(texts)
    return np.array([meanings.get(text.lower(), otherwise) for text in distinct], str)[codes]


def spelled_places(names: Sequence[str]) -> Places:
    """The places that names such as `chr1:100-300` spell, and `NOWHERE` for the others."""
    if not _MAYBE_PLACE.search(joined := "\n".join(names)):
        return Places.nowhere(len(names))
    plain = _PLAIN_PLACES[":" not in names[0]].findall(joined)
    if len(plain) == len(names) == joined.count("\n") + 1:
        chrom, start, end, strand = zip(*plain, strict=True)
        bases = np.fromiter(map(int, start + end), np.int64).reshape(2, -1)
        if (bases[0] < bases[1]).all():
            strands = np.array([each or "." for each in strand])
            return Places(objects(chrom), bases[0], bases[1], strands)
    return Places.of(parse_place(name) or NOWHERE for name in names)


def numbers(grid: Grid, column: int, name: str, decimal_comma: bool) -> np.ndarray:
    try:
        return as_numbers(texts := grid.texts(column), decimal_comma)
    except ValueError as error:
        raise EpiframeError(
            f"{grid.where((texts == str(error)).argmax())}: the column '{name}' holds "
            f"{str(error)[:30]!r}. Write a plain number, such as 1234.5, or leave the cell empty."
        ) from None


def as_numbers(texts: np.ndarray, decimal_comma: bool) -> np.ndarray:
    """NaN in a gap, and 1 and 0 for true and false. Any other text is raised as a ValueError."""
    with suppress(ValueError):
        if np.isfinite(found := texts.astype(float)).all() and "_" not in "".join(texts):
            return found
    distinct, codes = factorized(texts)
    values = [_WORDS.get(text.lower(), number(text, decimal_comma)) for text in distinct]
    if None in values:
        raise ValueError(distinct[values.index(None)])
    return np.array(values, float)[codes]


def are_categories(texts: np.ndarray) -> bool:
    """Whether these are mostly words. A few words among numbers are slips, and are refused."""
    filled = [text for text in texts if text.lower() not in GAPS]
    numeric = sum(bool(_NUMERIC.fullmatch(text)) for text in filled)
    return 2 * numeric < len(filled) and any(text.lower() not in _WORDS for text in filled)


def categories(texts: np.ndarray) -> np.ndarray:
    """In one case, and with one spelling for a gap."""
    distinct, codes = factorized(texts)
    return objects("" if text.lower() in GAPS else text.casefold() for text in distinct)[codes]


def number(text: str, decimal_comma: bool) -> float | None:
    """A finite number. Without `decimal_comma`, 1,234 could mean two things, and is none."""
    if "," in text:
        if re.fullmatch(r"[-+\u2212]?\d{1,3}([. \u00a0\u202f]\d{3})+,\d+", text):
            text = re.sub(r"[.\s]", "", text)
        elif re.fullmatch(r"[-+\u2212]?\d{1,3}(,\d{3})+\.\d+", text):
            text = text.replace(",", "")
        elif not decimal_comma and re.fullmatch(r"[-+\u2212]?[1-9]\d{0,2},\d{3}", text):
            return None
    try:
        value = float(text.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in text else None
