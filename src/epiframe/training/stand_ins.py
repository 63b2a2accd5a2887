"""Rows that are new both to the folds' fits and to the fit on all rows.

The calibration is learned from the first and serves the second, whose scores may be spread
otherwise: a booster that has more rows to memorise gives a rare class higher ones. No real row is
left to show that, so rows are spliced from pieces of others.
"""

from dataclasses import replace

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences

_MOST_ROWS, _PIECES = 400, 4


def spliced(rows: Examples, strata: np.ndarray) -> Examples:
    """Each piece keeps its position, and comes from a row of the same stratum."""
    rng = np.random.default_rng(0)
    chosen = rng.permutation(len(rows))[:_MOST_ROWS]
    order = np.argsort(strata, kind="stable")
    first = np.searchsorted(strata[order], strata[chosen])
    last = np.searchsorted(strata[order], strata[chosen], "right")

    def donors(count: int) -> np.ndarray:
        return np.asarray(order[rng.integers(first, last, (count, len(chosen))).T])

    by_part, piece = [], np.arange(_PIECES)
    for part, lengths in zip(rows.parts.T, rows.lengths().T, strict=True):
        own = donors(_PIECES)
        own = np.where((lengths[own] < _PIECES).any(axis=1, keepdims=True), own[:, :1], own)
        starts, stops = (lengths[own] * (piece + end) // _PIECES for end in (0, 1))
        offsets = rows.sequences.bounds[part[own]]
        pieces = rows.sequences.windows((offsets + starts).ravel(), (stops - starts).ravel())
        by_part.append(Sequences(pieces.codes, pieces.bounds[::_PIECES].copy()))
    numbers = {name: column[donors(1)[:, 0]] for name, column in rows.numbers.items()}
    found = replace(rows[chosen], numbers=numbers)
    return found.with_sequences(by_part) if by_part else found
