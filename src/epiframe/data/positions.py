"""Coordinates and numbers, as programs and spreadsheets write them."""

import math
import re
from collections.abc import Sequence

from epiframe.core.rows import Place
from epiframe.errors import EpiframeError

_STRANDS = {"+": "+", "1": "+", "-": "-", "-1": "-"}


def coordinates(chrom: str, start: str, end: str, strand: str = ".") -> Place | None:
    try:
        first, last = _position(start), _position(end)
    except ValueError:
        return None
    return (
        Place(chrom, first, last, _STRANDS.get(strand, "."))
        if chrom and 0 <= first < last
        else None
    )


def _position(text: str) -> int:
    """A whole number, also as spreadsheets (1,200,000), pandas (12.0) and R (1e+05) write it."""
    if text.isdecimal():
        return int(text)
    if re.fullmatch(r"\d{1,3}([,. '\u00a0\u202f]\d{3})+", text):
        return int(re.sub(r"\D", "", text))
    # A spreadsheet's 1.23E+08 has lost digits, unless it shows them all.
    if (shown := re.fullmatch(r"\d\.(\d+)E\+(\d\d)", text)) and len(shown[1]) >= int(shown[2]):
        return round(float(text))
    return int(float(text)) if re.fullmatch(r"-?\d+\.0+|\d(\.\d+)?e\+\d\d", text) else int(text)


def summit(fields: Sequence[str], place: Place, origin: str) -> int | None:
    """Where a narrowPeak line has its summit. Other BED lines of that width have none."""
    if len(fields) < 10 or fields[5] not in ("+", "-", ".", "*", ""):
        return None
    has_blocks = len(fields) >= 12 and re.fullmatch(r"0(,\d+)*,?", fields[11])
    if has_blocks or coordinates(place.chrom, fields[6], fields[7], place.strand) == place:
        return None  # BED9 and BED12, whose columns 7 and 8 are positions
    try:
        offset = _position(fields[9])
    except ValueError:
        return None
    if not -1 <= offset <= place.end - place.start:
        raise EpiframeError(
            f"{origin}: the summit {offset:,} lies outside the peak {place}. In narrowPeak, column "
            "10 counts from the peak's start, or is -1. For other files, keep six columns."
        )
    return None if offset == -1 else place.start + offset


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
