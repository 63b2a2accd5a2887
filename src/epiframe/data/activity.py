"""Activity, and the ABC score (Fulco et al. 2019) with contact estimated from distance."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.texts import factorized
from epiframe.data.delimited.header import ASSAYS, NO_SIGNAL, column_named, is_outcome, key_of
from epiframe.data.delimited.values import categories

_NEAREST = 5000  # bases; as in ABC, contact rises no further within this distance
_POWER = -1.0  # of the distance


def usual_activity(numbers: Mapping[str, np.ndarray], tracks: Sequence[str]) -> tuple[str, ...]:
    """Accessibility and H3K27ac where names tell them; else the tracks; else any other signal."""
    signals = [
        name
        for name in dict.fromkeys([*tracks, *numbers])
        if not (re.search(NO_SIGNAL, key_of(name)) or is_outcome(name))
        and not (numbers[name] < 0).any()
        and not np.isin(numbers[name][~np.isnan(numbers[name])], (0, 1)).all()
    ]
    named = ([name for name in signals if re.search(assay, key_of(name))][:1] for assay in ASSAYS)
    found = [name for own in named for name in own] or [n for n in signals if n in tracks]
    return tuple(dict.fromkeys(found or signals))


def activity_of(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Their geometric mean. A gap, or a value below zero, counts as no signal."""
    return np.asarray(np.prod(np.fmax(columns, 0) ** (1 / len(columns)), axis=0))


def genes_of(rows: Examples) -> np.ndarray:
    """A number for each promoter in each cell type: the rows that share one are its candidates."""
    genes = rows.places[:, 1].numbered()
    if name := column_named(rows.others, "cell_type"):
        kinds, codes = factorized(rows.others[name])
        genes = np.unique(genes * len(kinds) + codes, return_inverse=True)[1]
    return genes


def with_gene_groups(rows: Examples) -> Examples:
    """Pairs that name one gene are related, even if its start sites lie far apart."""
    name = column_named(rows.others, "gene")
    if name is None or rows.places.shape[1] != 2 or rows.group_texts.any():
        return rows
    return replace(rows, group_texts=categories(rows.others[name]))


def abc_scores(activity: np.ndarray, distances: np.ndarray, genes: np.ndarray) -> np.ndarray:
    effects = activity * np.maximum(distances, _NEAREST) ** _POWER
    order = np.argsort(effects)  # so that not even rounding depends on the order of the rows
    totals = np.bincount(genes[order], effects[order])[genes]
    return np.asarray(effects / np.where(totals > 0, totals, 1))
