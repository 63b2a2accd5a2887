"""`scores_by=COLUMN`: the test scores for each value of a column, such as the cell type."""

from typing import Any

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.rows import part_prefixes
from epiframe.core.texts import factorized
from epiframe.data.delimited.header import NAMES, Header, key_of
from epiframe.errors import EpiframeError, suggest
from epiframe.model.committee import Predictions

_MOST_VALUES = 200


def column_of(rows: Examples, name: str) -> np.ndarray:
    """One of the user's other columns, or the chromosome."""
    columns = {**rows.numbers, **rows.others}
    if parts := rows.places.shape[1]:
        spellings = NAMES["chrom"] if key_of(name) in NAMES["chrom"] else ["chrom"]
        for spelling in (*spellings, f"{part_prefixes(parts)[0]}chrom"):
            columns.setdefault(spelling, rows.places.chrom[:, 0])
    if (at := Header("The table", [*columns]).column([name])) is None:
        raise EpiframeError(f"There is no column '{name}' to score by. {suggest(name, columns)}")
    require_few(name, texts := [*columns.values()][at])
    return texts


def require_few(name: str, texts: np.ndarray) -> None:
    if (count := len(set(texts))) > _MOST_VALUES:
        raise EpiframeError(
            f"The column '{name}' has {count:,} different values, and scores are given for at "
            f"most {_MOST_VALUES}. Name one that sorts the rows into a few kinds."
        )


def scores_by(name: str, texts: np.ndarray, test: Predictions) -> dict[str, Any]:
    require_few(name, texts)
    values, codes = factorized(texts)
    scores = {}
    for code in sorted(range(len(values)), key=lambda code: str(values[code]).casefold()):
        own = codes == code
        measured = test.target.measure(
            test.labels[own], test.probabilities[own], test.predicted[own]
        )
        if not np.ptp(test.labels[own]):  # with one label, only the share of right answers tells
            measured = {
                key: v if key in ("accuracy", "rmse") else np.nan for key, v in measured.items()
            }
        scores[str(values[code])] = {"rows": int(own.sum()), **measured}
    return {"column": name, "test": scores}
