"""Columns of text, which are arrays of Python's own strings."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


def objects(items: Iterable[Any]) -> np.ndarray:
    return np.fromiter(items, dtype=object)


def repeated(item: Any, count: int) -> np.ndarray:
    """`np.full` would make a string anew for each row."""
    return np.repeat(objects([item]), count)


def factorized(texts: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """The distinct values, as first met, and each one's index among them."""
    flat = texts.ravel().tolist()
    index_of = {text: index for index, text in enumerate(dict.fromkeys(flat))}
    codes = np.fromiter(map(index_of.__getitem__, flat), np.int64, len(flat))
    return list(index_of), codes.reshape(texts.shape)


def beside(columns: Mapping[str, Any], others: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Our columns, then the user's own. Of two with one name, theirs becomes input_NAME."""
    joined, ours = dict(columns), {name.casefold() for name in columns}
    for name, values in others.items():
        if name.casefold() in ours:
            while name.casefold() in ours or name in others or name in joined:
                name = f"input_{name}"
        joined[name] = values.tolist()
    return joined
