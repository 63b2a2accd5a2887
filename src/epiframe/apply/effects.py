"""The effect of a change to the DNA: two scores, and their difference on the target's scale."""

from collections.abc import Collection, Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from epiframe.core.target import Target
from epiframe.tables import Column, TableColumns

if TYPE_CHECKING:
    import pandas as pd


def effect_columns(target: Target, ref: np.ndarray, alt: np.ndarray) -> dict[str, Any]:
    effects = target.on_effect_scale(alt) - target.on_effect_scale(ref)
    each = {"ref_score": ref, "alt_score": alt, target.effect_name: effects}
    return {
        title: values[:, place]
        for name, values in each.items()
        for title, place in target.shown_columns(name).items()
    }


def as_frame(batches: Iterable[TableColumns]) -> "pd.DataFrame":
    import pandas as pd

    whole: dict[str, list[Column]] = {}
    for columns in batches:
        for name, values in columns.items():
            whole.setdefault(name, []).append(values)
    return pd.DataFrame({name: _joined(pieces) for name, pieces in whole.items()}, copy=False)


def beside_frame(table: "pd.DataFrame", given: Any, rows: Any, others: Collection[str]) -> Any:
    """With the index of those rows of a pandas frame, and its other columns as they were given."""
    if hasattr(given, "iloc") and hasattr(given, "columns"):
        table.index = given.index[rows]
        for name in given.columns.intersection([*others]):  # the reader made text of them
            table[f"input_{name}" if f"input_{name}" in table else name] = given[name].array[rows]
    return table


def _joined(pieces: list[Column]) -> Column:
    if all(isinstance(piece, np.ndarray) for piece in pieces):
        return np.concatenate(pieces)
    return [*chain.from_iterable(pieces)]
