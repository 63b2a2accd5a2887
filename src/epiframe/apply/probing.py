"""What a model makes of each base, in bounded time, and of sites that are planted in DNA."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from epiframe import progress
from epiframe.core.changes import Changes
from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences, bounds_of
from epiframe.model.model import Model

MOST_BASES = 600_000  # more rows sharpen a motif little
_FIRST_BASES, _BASES_AT_ONCE = MOST_BASES >> 8, 1 << 17


def scaled(model: Model, outputs: np.ndarray) -> np.ndarray:
    """The outputs that a table shows, on the scale of effects."""
    return model.target.on_effect_scale(outputs)[:, [*shown_columns(model, "").values()]]


def shown_columns(model: Model, name: str) -> dict[str, int]:
    """Their names in a table, and their places among the outputs."""
    named = model.target.columns(name, np.arange(len(model.classes))[None])
    return {name: int(place) for name, (place,) in named.items()}


def importances(model: Model, rows: Examples, seconds: float) -> tuple[Examples, np.ndarray]:
    """The first rows, and for their bases x outputs, what is lost by changing each.

    One change a base is a third of the work of all. A with C and G with T are the pairs that sites
    tolerate least, as they differ both in ring and in bonds. The rows double until `seconds` of
    processor time would be passed, so that noise in the clock seldom changes their number.
    """
    bounds = bounds_of(rows.lengths().sum(axis=1))
    _losses(model, rows[:1], most=1)  # compiles, which is not the model's time
    found, done, bases, started = [], 0, _FIRST_BASES, time.process_time()
    with progress.task("Changing bases", min(bounds[-1], MOST_BASES)) as advance:
        while done < len(rows) and bases <= MOST_BASES:
            while done < len(rows) and bounds[done] < bases:
                stop = np.searchsorted(bounds[:-1], min(bases, bounds[done] + _BASES_AT_ONCE))
                found.append(_losses(model, rows[done:stop]))
                advance(len(found[-1]))
                done = int(stop)
            if 2 * (time.process_time() - started) > seconds:
                break
            bases *= 2
    return rows[:done], np.vstack(found)


def _losses(model: Model, rows: Examples, most: int | None = None) -> np.ndarray:
    changes = Changes.all_of(rows)
    changes = changes.subset(np.flatnonzero(changes.alts == changes.refs ^ 1)[:most])
    ref, alt = scaled(model, model.score(rows)), scaled(model, model.score_changes(rows, changes))
    bounds = bounds_of(rows.lengths().ravel())
    losses = np.zeros((bounds[-1], ref.shape[1]), np.float32)
    at = bounds[changes.rows * rows.n_parts + changes.parts] + changes.offsets
    losses[at] = ref[changes.rows] - alt
    return losses


def with_own_dna(rows: Examples) -> Examples:
    """With a copy of each row's parts, in order, and no other sequence."""
    dna, order = rows.sequences[rows.parts.ravel()], np.arange(rows.parts.size)
    copied = replace(dna, codes=dna.codes.copy())
    return replace(rows, sequences=copied, parts=order.reshape(rows.parts.shape))


def with_planted(rows: Examples, parts: Any, starts: np.ndarray, sites: Sequences) -> Examples:
    """Each row with a site written over one of its parts."""
    dna = (rows := with_own_dna(rows)).sequences
    shifts = dna.bounds[rows.parts[:, 0] + parts] + starts - sites.bounds[:-1]
    dna.codes[shifts.repeat(sites.lengths) + np.arange(len(sites.codes))] = sites.codes
    return rows
