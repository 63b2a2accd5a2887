"""The effect of a change to the DNA: two scores, and their difference on the target's scale."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from epiframe.core.target import Target
from epiframe.tables import TableColumns

if TYPE_CHECKING:
    import pandas as pd


def effect_columns(target: Target, ref: np.ndarray, alt: np.ndarray) -> dict[str, list[Any]]:
    return (
        target.columns("ref_score", ref)
        | target.columns("alt_score", alt)
        | target.columns(
            target.effect_name, target.on_effect_scale(alt) - target.on_effect_scale(ref)
        )
    )


def as_frame(batches: Iterable[TableColumns]) -> "pd.DataFrame":
    import pandas as pd

    whole: dict[str, list[Any]] = {}
    for columns in batches:
        for name, values in columns.items():
            whole.setdefault(name, []).extend(values)
    return pd.DataFrame(whole)
