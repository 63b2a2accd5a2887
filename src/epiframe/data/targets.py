"""Decides what the labels are, classes or measurements, and reads them so."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from epiframe.core.classes import target_for
from epiframe.core.examples import Examples
from epiframe.core.labels import find_classes, find_layered_classes, is_missing, label_key
from epiframe.core.measurement import Measurement
from epiframe.core.several import Several
from epiframe.core.target import Question, Target
from epiframe.core.texts import factorized, objects
from epiframe.data.datasets import listed
from epiframe.data.delimited.values import number
from epiframe.data.source import Source
from epiframe.errors import EpiframeError

TASKS = ("classification", "regression", "both")
_FEW = 10  # distinct whole numbers, which are classes
_SEVERAL, _LEAST_ROWS = 25, 5  # so many are classes too, if they count up and each has these rows
_LARGEST = 1e100  # its square must be finite


def find_target(rows: Examples, source: Source, keys: Mapping[str, Any]) -> Target:
    """From the training rows' labels, what a data set declares, and its keys."""
    if not len(rows):
        raise EpiframeError("Every row is a test row, which leaves none to train on.")
    if not source.targets:
        name = re.sub(r"^\d+$", r"column \g<0>", source.column_names.get("label", "label"))
        return _one_target(rows, name, source.classes, keys)
    if keys["task"] == "both":
        raise EpiframeError("dataset.task=both serves one target. Give dataset.label one column.")
    found: list[Question] = []
    # Each of these serves the targets that have such a class.
    unused = positives = {*map(label_key, listed(keys["positive_label"]))}
    for index, title in enumerate(source.targets):
        with _naming(title):
            if not len(own := _column(rows, index)[1]):
                raise EpiframeError("No training row has a label.")
            spelled = {*map(label_key, set(own.label_texts))} if positives else set()
            named = positives & spelled if len(spelled) == 2 else set()
            own_keys = {**keys, "positive_label": min(named) if len(named) == 1 else None}
            found += _one_target(own, title, source.classes, own_keys).layers
            unused = unused - named
    if unused:
        raise EpiframeError(f"dataset.positive_label='{min(unused)}' is no target's class of two.")
    return Several.of(source.targets, found)


def _one_target(
    rows: Examples, name: str, declared: Sequence[str] | None, keys: Mapping[str, Any]
) -> Target:
    task, positive, negative = (keys[key] for key in ("task", "positive_label", "negative_label"))
    if negative is not None and task != "both":
        raise EpiframeError(
            "dataset.negative_label has no effect without dataset.task=both. "
            "For two classes, use dataset.positive_label."
        )
    if task == "regression" and positive is not None:
        raise EpiframeError("dataset.positive_label has no effect on dataset.task=regression.")
    is_open = task is None and positive is None and not declared
    if task == "regression" or (is_open and _are_measurements(rows.label_texts)):
        if not np.ptp(values := _measurements(rows)):
            raise EpiframeError(
                f"{rows.where(0)} has the label {values[0]:g}, and so has every other training "
                "row. There is nothing to learn: is that the right column?"
            )
        return Measurement((name,))
    declared = declared if positive is None and negative is None else None
    if task == "both":
        return target_for(
            find_layered_classes(rows.label_rows(), declared or (), negative, positive), 2
        )
    return target_for(declared or find_classes(rows.label_rows(), positive))


def labelled(rows: Examples, target: Target) -> Examples:
    if target.titles:
        labels = np.full((len(rows), len(target.titles)), np.nan)
        for index, (title, layer) in enumerate(zip(target.titles, target.layers, strict=True)):
            with _naming(title):
                known, own = _column(rows, index)
                labels[known, index] = labelled(own, layer).labels
        return replace(rows, labels=labels, target=target)
    if isinstance(target, Measurement):
        return replace(rows, labels=_measurements(rows), target=target)
    return replace(rows.labelled(target.names), target=target)


def has_label(texts: np.ndarray) -> np.ndarray:
    distinct, codes = factorized(texts)
    return np.asarray(~np.array([*map(is_missing, distinct)], bool)[codes])


def _column(rows: Examples, index: int) -> tuple[np.ndarray, Examples]:
    """Which rows have a label for one of several targets, and those rows."""
    texts = objects(own[index] if isinstance(own, tuple) else own for own in rows.label_texts)
    return (known := has_label(texts)), replace(rows, label_texts=texts)[known]


@contextmanager
def _naming(title: str) -> Iterator[None]:
    try:
        yield
    except EpiframeError as error:
        raise EpiframeError(f"The target '{title}': {error}") from None


def _are_measurements(texts: np.ndarray) -> bool:
    """Whether most are numbers, and those are more than a few whole ones."""
    distinct, codes = factorized(texts)
    values = _numbers(distinct)[codes]
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if 2 * counts.sum() <= has_label(texts).sum():
        return False
    if (levels % 1).any():
        return True
    counts_up = levels[0] in (0, 1) and np.ptp(levels) < len(levels) <= _SEVERAL
    return len(levels) > _FEW and not (counts_up and counts.min() >= _LEAST_ROWS)


def _measurements(rows: Examples) -> np.ndarray:
    distinct, codes = factorized(rows.label_texts)
    values = _numbers(distinct)[codes]
    if (bad := ~(np.abs(values) < _LARGEST)).any():
        text, where = rows.label_texts[bad.argmax()], rows.where(bad.argmax())
        others = f" ({bad.sum():,} rows are like it.)" * int(bad.sum() > 1)
        if is_missing(text):
            fault = "has no label" + f" (it says '{text}')" * bool(text)
        elif np.isfinite(values[bad.argmax()]) or re.fullmatch("[-+]?inf(inity)?", label_key(text)):
            fault = f"has the label '{text}', which is infinite"
        else:
            fault = f"has the label '{str(text)[:30]}', where the labels are measurements"
        raise EpiframeError(
            f"{where} {fault}. Write a plain number, such as 1234.5, or remove the row.{others}"
        )
    return np.asarray(values)


def _numbers(texts: Sequence[Any]) -> np.ndarray:
    """NaN for what is none. 1,234 has a decimal comma only if another text surely has one."""
    found = [number(str(text), False) for text in texts]
    if any(
        value is not None and re.fullmatch(r"[^.]*,[^.]*", str(text))
        for text, value in zip(texts, found, strict=True)
    ):
        found = [number(str(text), True) for text in texts]
    return np.array(found, float)
