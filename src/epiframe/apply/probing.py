"""What a model makes of each base, in bounded time, and of sites that are planted in DNA."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from epiframe import progress
from epiframe.core.changes import Changes
from epiframe.core.examples import Examples
from epiframe.core.protocols import ScoresChanges
from epiframe.core.sequences import Sequences, bounds_of
from epiframe.encoders.features import Features
from epiframe.model.committee import FittedMember
from epiframe.model.model import Model, members_offering

MOST_BASES = 600_000  # more rows sharpen a motif little
_DOUBLINGS, _BASES_AT_ONCE = MOST_BASES >> np.arange(9)[::-1], 1 << 17

_Scorer = Callable[[Model, Examples, Changes], np.ndarray]


def scaled(model: Model, outputs: np.ndarray) -> np.ndarray:
    """The outputs that a table shows, on the scale of effects."""
    return model.target.on_effect_scale(outputs)[:, [*model.target.shown_columns("").values()]]


def importances(model: Model, rows: Examples, seconds: float) -> tuple[Examples, np.ndarray]:
    """The first rows, and for their bases x outputs, what is lost by changing each.

    Where only some members have a shortcut, the whole model gets half of the time. Further rows
    show what those members see, while the others keep their scores.
    """
    scorers: list[_Scorer] = [Model.score_changes]
    if 0 < len(members_offering(model.predictor, ScoresChanges)) < len(model.encoders):
        scorers.append(_by_shortcuts)
    bounds, found, done = bounds_of(rows.lengths().sum(axis=1)), [], 0
    with progress.task("Changing bases", min(bounds[-1], MOST_BASES)) as advance:
        for scorer in scorers:
            _losses(model, rows[:1], scorer, most=1)  # compiles, which is not the model's time
            first, started = bounds[done], time.process_time()
            # The rows double, so that noise in the clock seldom changes their number.
            for bases in np.minimum(first + _DOUBLINGS, MOST_BASES):
                while done < len(rows) and bounds[done] < bases:
                    stop = np.searchsorted(bounds[:-1], min(bases, bounds[done] + _BASES_AT_ONCE))
                    found.append(_losses(model, rows[done:stop], scorer))
                    advance(len(found[-1]))
                    done = int(stop)
                if 2 * (time.process_time() - started) > seconds / len(scorers):
                    break
    return rows[:done], np.vstack(found)


def _by_shortcuts(model: Model, rows: Examples, changes: Changes) -> np.ndarray:
    able, features = (
        members_offering(model.predictor, ScoresChanges),
        Features(rows, model.symmetric),
    )
    parts = [rows.part(part) for part in range(rows.n_parts)]
    facts = parts, changes.rows, changes.parts, changes.offsets, changes.alts

    def score(member: FittedMember) -> np.ndarray:
        if member in able:
            return np.asarray(member.learner.predict_proba_mutants(*facts))
        return np.asarray(member.predict_proba(features, rows)[changes.rows])

    return model.predictor.predict_proba(score)


def _losses(model: Model, rows: Examples, scorer: _Scorer, most: int | None = None) -> np.ndarray:
    """By one change a base, which is a third of the work of all.

    A with C and G with T are the pairs that sites tolerate least: both ring and bonds differ.
    """
    changes = Changes.all_of(rows)
    changes = changes.subset(np.flatnonzero(changes.alts == changes.refs ^ 1)[:most])
    ref, alt = scaled(model, model.score_rows(rows)), scaled(model, scorer(model, rows, changes))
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
