"""Turns labels as people write them into ordered classes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from epiframe.core.rows import Row
from epiframe.errors import EpiframeError, require_choice, suggest

MOST_CLASSES = 100
_YES = ("1", "true", "yes", "pos", "positive")
_NO = ("0", "-1", "false", "no", "neg", "negative")
_LAYERED_ORDERS = (("0", "1", "2"), ("non-enhancer", "weak", "strong"))
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "?", ".")


def label_key(label: object) -> str:
    """One spelling for labels that mean the same: `Strong` and `strong`, `+1`, `1.0` and `1`."""
    text = str(label).strip().casefold().replace("\u2212", "-")
    whole = re.fullmatch(r"([-+]?\d+)([.,]0*)?(e\+0+)?", text)  # the last as numpy.savetxt writes
    return str(int(whole[1])) if whole else text


class Verbatim(str):
    """A label that its file holds as text, though it may look like a number."""

    __slots__ = ()


def as_given(names: Sequence[str], rows: Sequence[Row] = ()) -> tuple[Any, ...]:
    """Each class as the user's own table has it: numbers, booleans or else text.

    `rows` tell how the classes 0 and 1 were spelled, such as no and yes.
    """
    texts = list(names)
    if texts == ["0", "1"]:
        spelled = {yes_or_no(row.label): str(row.label) for row in reversed(rows)}
        texts = [spelled.get(code, name) for code, name in enumerate(names)]
    if not any(isinstance(row.label, Verbatim) for row in rows):
        for parse in ({"false": False, "true": True}.__getitem__, int, float):
            with suppress(KeyError, ValueError):
                values = tuple(parse(label_key(text).replace("_", " ")) for text in texts)
                if len(set(values)) == len(values):
                    return values
    return tuple(texts)


def is_missing(label: object) -> bool:
    return label is None or str(label).strip().casefold() in _MISSING


def _spellings(rows: Sequence[Row]) -> dict[str, Row]:
    """The first row under each distinct label."""
    first_rows: dict[str, Row] = {}
    for row in {row.label: row for row in reversed(rows)}.values():
        if is_missing(row.label):
            found = f" (it says '{row.label}')" if row.label else ""
            raise EpiframeError(f"{row.where} has no label{found}. Label or remove it.")
        first_rows[label_key(row.label)] = row
    return first_rows


def _is_yes_or_no(keys: Sequence[str]) -> bool:
    return set(keys) <= {*_YES, *_NO} and not {"0", "-1"} <= set(keys)


def find_classes(rows: Sequence[Row], positive_label: object = None) -> tuple[str, ...]:
    """The classes in order. Of two, the second is the positive one, which is never guessed."""
    first_rows = _spellings(rows)
    keys = sorted(first_rows, key=lambda key: (len(key), key) if key.isdigit() else (0, key))
    names = [key if key.lstrip("-").isdigit() else str(first_rows[key].label) for key in keys]
    file = rows[0].origin.split(", ")[0] or "The data"
    binary = _is_yes_or_no(keys)
    if len({key in _YES for key in keys} if binary else keys) == 1:
        raise EpiframeError(
            f"{file} has one class only ('{names[0]}'). {rows[0].where} has that label, and so has "
            "every other training row. Check the column, or add rows of another class."
        )
    if len(keys) > MOST_CLASSES:
        raise EpiframeError(
            f"{file} has {len(keys):,} different labels ({', '.join(names[:3])[:60]}...), and "
            f"the limit is {MOST_CLASSES}. If they are measurements, set dataset.task=regression."
        )
    positive = None if positive_label is None else label_key(positive_label)
    if binary and (positive is None or positive in _YES):
        return ("0", "1")
    if positive is None:
        if len(keys) == 2:
            raise EpiframeError(
                f"{file} has the labels '{names[0]}' and '{names[1]}'. Say which is the positive "
                "class with dataset.positive_label=NAME."
            )
        return tuple(names)
    if positive not in keys:
        raise EpiframeError(
            f"dataset.positive_label='{positive_label}' is no label in {file}. "
            + suggest(positive, names)
        )
    if len(keys) > 2:
        raise EpiframeError(
            f"dataset.positive_label is for two classes, and {file} has {len(keys)}: "
            f"{', '.join(names)}. Remove the key, or mend the labels."
        )
    return tuple(sorted(names, key=lambda name: label_key(name) == positive))


def find_layered_classes(
    rows: Sequence[Row], declared: Sequence[str], negative_label: object, positive_label: object
) -> tuple[str, ...]:
    """Three classes for two layers: the first's negative, the second's negative, its positive."""
    if (count := len(_spellings(rows))) != 3:
        raise EpiframeError(f"dataset.task=both needs three classes, and the data has {count}.")
    name_of = {label_key(name): name for name in declared or find_classes(rows)}
    known_orders = (tuple(map(label_key, declared)), *_LAYERED_ORDERS)
    usual = next((order for order in known_orders if set(order) == set(name_of)), (None,) * 3)
    ends = {
        "negative": usual[0] if negative_label is None else label_key(negative_label),
        "positive": usual[2] if positive_label is None else label_key(positive_label),
    }
    if None in ends.values() or ends["negative"] == ends["positive"]:
        raise EpiframeError(
            f"dataset.task=both must be told the roles of {', '.join(name_of.values())}: set "
            "dataset.negative_label to the background class, and dataset.positive_label to the "
            "stronger of the other two."
        )
    for end, key in ends.items():
        require_choice(f"dataset.{end}_label", key, name_of)
    order = sorted(name_of, key=lambda key: (key == ends["positive"]) - (key == ends["negative"]))
    return tuple(name_of[key] for key in order)


def yes_or_no(label: object) -> int | None:
    """1 or 0 for the usual spellings of two classes."""
    return 1 if label_key(label) in _YES else 0 if label_key(label) in _NO else None


def code_labels(rows: Sequence[Row], classes: Sequence[str]) -> np.ndarray:
    """Each row's index into `classes`. Two classes may also be written as 1/0, yes/no and so on."""
    first_rows = _spellings(rows)
    code_of = {label_key(name): code for code, name in enumerate(classes)}
    plain = not set(code_of) & {*_YES, *_NO} or list(code_of) == ["0", "1"]
    if len(classes) == 2 and plain and not {"0", "-1"} <= set(first_rows):
        code_of = dict.fromkeys(_NO, 0) | dict.fromkeys(_YES, 1) | code_of
    for key, row in first_rows.items():
        if key not in code_of:
            raise EpiframeError(
                f"{row.where} has the unknown label '{row.label}'. {suggest(key, classes)}"
            )
    codes = {label: code_of[label_key(label)] for label in {row.label for row in rows}}
    return np.array([codes[row.label] for row in rows], np.int64)
