"""What a run says of the user's columns: those that it left unused, and those to distrust."""

from contextlib import suppress

import numpy as np
from scipy.stats import kendalltau

from epiframe.core.examples import Examples
from epiframe.core.texts import factorized
from epiframe.data.delimited.header import is_outcome
from epiframe.data.delimited.values import as_numbers
from epiframe.data.load import Provenance

_MOST_ROWS, _MOST_LISTED, _ROWS_A_LEVEL = 20_000, 30, 20
_TELLING = 0.9  # Somers' D; of two classes, an AUROC of 0.95


def suspects(rows: Examples) -> list[str]:
    """The input columns that are named like an outcome, or that alone all but tell the label."""
    columns = dict(rows.numbers)
    for name, texts in rows.categories.items():
        if len(sizes := np.bincount(codes := factorized(texts)[1])) <= len(rows) / _ROWS_A_LEVEL:
            columns[name] = (np.bincount(codes, rows.labels) / sizes)[codes]
    return [name for name, values in columns.items() if _is_suspect(name, values, rows.labels)]


def sampled(rows: Examples) -> Examples:
    return rows[np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS]]


def notes(rows: Examples, provenance: Provenance, takes_columns: bool) -> list[str]:
    found = []
    if activity := provenance.signals.activity:
        made_of = f"the geometric mean of {' and '.join(activity)}" if activity[1:] else activity[0]
        found.append(f"Activity is {made_of}. To choose, use dataset.activity.")
    if not rows.n_parts:
        found.append("No DNA was read. To let members read it, use dataset.genome=FILE.")
    if takes_columns and rows.places.shape[1] and not provenance.columns:
        found += _unused(rows)
    return found


def _unused(rows: Examples) -> list[str]:
    listed: tuple[list[str], list[str]] = [], []
    for name, texts in rows.others.items():
        with suppress(ValueError):
            values = as_numbers(texts, decimal_comma=True)
            if len(np.unique(values[~np.isnan(values)])) > 1:
                listed[_is_suspect(name, values, rows.labels)].append(name)
    usable, outcomes = (
        ", ".join(n[:_MOST_LISTED]) + ", ..." * bool(n[_MOST_LISTED:]) for n in listed
    )
    if not usable:
        return []
    return [
        f"These numeric columns were not used: {usable}. To learn from those that are known "
        "before the experiment, such as chromatin signal, name them in 'dataset.columns=[A,B]'."
        + f" Leave out these, which look like its outcomes: {outcomes}."
        * bool(outcomes)
    ]


def _is_suspect(name: str, values: np.ndarray, labels: np.ndarray) -> bool:
    values = np.where(np.isnan(values), -np.inf, values)  # a gap may tell, too
    own, theirs = (_unequal_pairs(each) for each in (values, labels))
    agreement = own and abs(kendalltau(values, labels).statistic) * np.sqrt(own / theirs)
    return is_outcome(name) or bool(agreement >= _TELLING)


def _unequal_pairs(values: np.ndarray) -> int:
    return int(len(values) ** 2 - (np.unique(values, return_counts=True)[1] ** 2).sum())
