"""The input of learners that read DNA themselves."""

from typing import Any

from epiframe.core.sequences import Sequences
from epiframe.errors import EpiframeError


def as_parts(X: Any, parts: int | None = None) -> list[Sequences]:
    """From strings, tuples of strings, a `Sequences`, or a list with one for each part."""
    if isinstance(X, Sequences):
        found = [X]
    else:
        table = X.to_numpy() if hasattr(X, "iloc") else X
        rows: list[Any] = [None] if isinstance(X, str) else list(table)
        if rows and all(isinstance(each, Sequences) for each in rows):
            found = rows
        else:
            found = [*map(Sequences.of, _columns(rows))] or [Sequences.of([])] * (parts or 1)
    if len({len(part) for part in found}) > 1:
        raise EpiframeError("The parts have different numbers of rows.")
    if parts not in (None, len(found)):
        raise EpiframeError(f"The learner takes {parts} sequence(s) a row, not {len(found)}.")
    return found


def _columns(rows: list[Any]) -> list[tuple[str, ...]]:
    try:
        columns = [*zip(*((row,) if isinstance(row, str) else row for row in rows), strict=True)]
        if all(isinstance(text, str) for column in columns for text in column):
            return columns
    except (TypeError, ValueError):
        pass
    raise EpiframeError("This learner reads DNA. Give it a list of strings, or of pairs of them.")
