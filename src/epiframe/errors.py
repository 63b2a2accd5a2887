"""The errors that a user can fix. Front ends show them without a traceback."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral, Real
from typing import NamedTuple

# How a front end writes a setting with a value, or None if it has no such setting.
Spelling = Callable[[str, str], str | None]


class Remedy(NamedTuple):
    """A way out by one of a data set's keys, which commands spell as options."""

    purpose: str  # as it follows "To"
    key: str
    value: str


class EpiframeError(ValueError):
    """Bad input or settings. The message says where, what is wrong, and what to do.

    `Remedy`s may follow it, for each front end to word.
    """

    def worded(self, spelling: Spelling) -> str:
        sentences = []
        for part in self.args:
            if not isinstance(part, Remedy):
                sentences.append(str(part))
            elif setting := spelling(part.key, part.value):
                sentences.append(f"To {part.purpose}, use {setting}.")
        return " ".join(sentences)

    def __str__(self) -> str:
        return self.worded(lambda key, value: f"dataset.{key}={value}")


@contextmanager
def remedies_spelled(spelling: Spelling) -> Iterator[None]:
    """For a front end that lets errors through, such as a Python function."""
    try:
        yield
    except EpiframeError as error:
        if any(isinstance(part, Remedy) for part in error.args):
            error.args = (error.worded(spelling),)
        raise


class SequenceError(EpiframeError):
    """One sequence of a list is unusable; a caller that knows its origin can name it."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(index, reason)
        self.index = index
        self.reason = reason

    def worded(self, spelling: Spelling) -> str:
        return f"The sequence at index {self.index} {self.reason}"


class RowError(EpiframeError):
    """The same, once the message names its file and line. `row` is an index into the rows."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


def suggest(typed: str, choices: Iterable[str], prefix: str = "") -> str:
    """The end of a message about a mistyped name: the nearest right one, and the rest."""
    names = [prefix + choice for choice in sorted(choices, key=lambda c: (c.lower(), c))]
    by_lower_case = {name.removeprefix(prefix).lower(): name for name in names}
    nearest = get_close_matches(typed.lower(), by_lower_case, n=1, cutoff=0.5)
    guess = f"Did you mean '{by_lower_case[nearest[0]]}'? " if nearest else ""
    return f"{guess}Choose from: {', '.join(names) or '(there are none)'}."


def require_choice(name: str, value: object, choices: Iterable[str]) -> None:
    choices = list(choices)
    if value not in choices:
        raise EpiframeError(f"Unknown {name} '{value}'. {suggest(str(value), choices)}")


def require_integer(name: str, value: object, least: int, most: int | None = None) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    bounds = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise EpiframeError(f"{name} must be a whole number {bounds}, not {value!r}.")


def require_number(name: str, value: object, least: float, most: float = math.inf) -> float:
    if isinstance(value, Real) and math.isfinite(value) and least <= float(value) <= most:
        return float(value)
    bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
    raise EpiframeError(f"{name} must be a number {bounds}, not {value!r}.")
