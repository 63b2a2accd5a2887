"""The effect of a change to the DNA: two scores, and the difference of their log-odds."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from epiframe.core.target import Target
from epiframe.tables import TableColumns

if TYPE_CHECKING:
    import pandas as pd

# Several learners work in float32, which cannot tell a score nearer to 1 than this from 1.
SCORE_MARGIN = 1e-7


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Each class against the rest; finite even for a probability of 0 or 1."""
    inside = np.clip(probabilities, SCORE_MARGIN, 1 - SCORE_MARGIN)
    return np.asarray(np.log(inside / (1 - inside)))


def effect_columns(target: Target, ref: np.ndarray, alt: np.ndarray) -> dict[str, list[Any]]:
    return (
        target.columns("ref_score", ref)
        | target.columns("alt_score", alt)
        | target.columns("delta_log_odds", log_odds(alt) - log_odds(ref))
    )


def as_frame(batches: Iterable[TableColumns]) -> "pd.DataFrame":
    import pandas as pd

    whole: dict[str, list[Any]] = {}
    for columns in batches:
        for name, values in columns.items():
            whole.setdefault(name, []).extend(values)
    return pd.DataFrame(whole)
