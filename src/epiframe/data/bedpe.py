"""BEDPE without a header."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from epiframe.core.labels import yes_or_no
from epiframe.core.rows import Place, Row
from epiframe.data.lines import read_fields
from epiframe.data.positions import coordinates, number
from epiframe.data.text import File
from epiframe.errors import EpiframeError

_NAME = 6  # the column, from 0
_MOST_SPELLINGS = 8  # a column with more different values holds no label


def anchors(fields: Sequence[str]) -> tuple[Place, Place] | None:
    if len(fields) < 6:
        return None
    # Loop callers put scores where BEDPE has strands.
    strands = [field if field in ("+", "-") else "." for field in (*fields[8:10], ".", ".")]
    first = coordinates(fields[0], fields[1], fields[2], strands[0])
    second = coordinates(fields[3], fields[4], fields[5], strands[1])
    return (first, second) if first and second else None


def read_bedpe(path: File, labelled: bool, label: str | None = None) -> Iterator[Row]:
    """The first anchor is the enhancer. `label` is a column's number, if it need not be found."""
    column = int(label) - 1 if label and label.isdecimal() else _label_column(path, labelled)
    for count, (origin, fields) in enumerate(read_fields(path, "BEDPE")):
        if (places := anchors(fields)) is None:
            raise EpiframeError(
                f"{origin}: {' '.join(fields)[:70]!r} is no BEDPE line. Give a chromosome, a start "
                "and a greater end for each of two anchors, separated by tabs."
            )
        named = len(fields) > _NAME and column != _NAME and fields[_NAME] not in ("", ".")
        value = fields[column] if column is not None and column < len(fields) else None
        yield Row(fields[_NAME] if named else str(count), (), value, places, False, origin)


def _label_column(path: File, required: bool) -> int | None:
    """The one column that holds two classes."""
    values: dict[int, Counter[str]] = defaultdict(Counter)
    for _, fields in read_fields(path, "BEDPE"):
        for column in range(_NAME, len(fields)):
            if len(seen := values[column]) <= _MOST_SPELLINGS:
                seen[fields[column]] += 1
    found = [column for column, seen in values.items() if _is_yes_and_no(seen)]
    if required and not found:  # two names, of which `dataset.positive_label` picks one
        found = [column for column, seen in values.items() if _is_two_names(seen)]
    if len(found) != 1 and required:
        columns = " and ".join(str(column + 1) for column in found)
        raise EpiframeError(
            f"{path} could have its labels in columns {columns}. Name one `label` in a header, or "
            "set dataset.label=NUMBER."
            if found
            else f"{path} has no column with both labels, such as 1 and 0. Add one. For loops "
            "alone, give dataset.enhancers=BED and dataset.promoters=BED (or GTF)."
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
