"""Keeps a fold's labels out of the choices by which that fold is scored.

The other folds' out-of-fold outputs come from members that were fitted on this one. Whatever is
chosen on those (a member, a candidate, a weight) therefore favours this fold's noise. So the other
folds are cut into two halves, and each half is scored by a fit on the other. Taken round a circle,
a half serves two folds: 5 folds need 5 fits on two fifths of the rows, and 3 need 3 on a third.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from epiframe.core.protocols import Candidate, Space
from epiframe.training.members import Task
from epiframe.training.tuning import Trial, Tuner

_DRAWN_AT_RANDOM = 10  # the trials with which TPE starts
_NEGLIGIBLE = 0.005  # in AUROC
# Measured on null rows: choosing in d directions adds this many standard errors, times root d.
_BIAS = 0.6
_ALIKE = 0.1  # a direction in which members' ranks vary less than this counts for under a half


def halves(task: Task) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each fold, two masks that share the other rows between them."""
    found = []
    in_turn = np.argsort(np.argsort(task.strata, kind="stable")) % 2 == 0
    for fold, held in enumerate(task.held_out):
        others = task.held_out[fold + 1 :] + task.held_out[:fold]
        first = np.any([np.zeros_like(held), *others[: len(others) // 2]], axis=0)
        if not (task.is_learnable(first) and task.is_learnable(~first & ~held)):
            first = in_turn & ~held  # this parts related rows, but still knows nothing of the fold
        found.append((first, ~first & ~held))
    return found


def ranks(outputs: np.ndarray) -> np.ndarray:
    """From 0 to 1, in each column."""
    return np.asarray((rankdata(outputs, axis=0) - 1) / max(1, len(outputs) - 1))


def on_scale(task: Task, outputs: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Outputs in the order of the first ones, and spread like the second.

    Those of different fits, or of fits on fewer rows, are on different scales.
    """
    if np.array_equal(outputs, scale):
        return scale
    places = (ranks(outputs) * (len(scale) - 1)).round(6)  # so that a forest's zeros stay exact
    steps, columns = np.arange(len(scale)), zip(places.T, np.sort(scale, axis=0).T, strict=True)
    found = np.column_stack([np.interp(at, steps, own) for at, own in columns])
    return task.target.normalised(found)


@dataclass(frozen=True, eq=False)
class Rounds:
    """A finished search, to be decided again by other scores.

    It crowds round what did well on all folds, so to take the best of all its candidates would be
    to follow it. Each round settles only its own parameters.
    """

    rounds: list[tuple[Collection[str], list[Candidate]]]

    @classmethod
    def of(cls, tuner: Tuner, space: Space, trials: list[Trial]) -> "Rounds":
        if tuner.name == "tpe" or not trials:
            drawn = [trial.candidate for trial in trials[:_DRAWN_AT_RANDOM]] or [{}]
            return cls([(drawn[0], drawn)])
        steps = enumerate(space)
        return cls([(group, [t.candidate for t in trials if t.step == n]) for n, group in steps])

    @property
    def candidates(self) -> list[Candidate]:
        return [candidate for _, candidates in self.rounds for candidate in candidates]

    def choose(
        self,
        task: Task,
        metric: str,
        halves: Sequence[np.ndarray],
        outputs: Callable[[Candidate], np.ndarray],
    ) -> Candidate:
        """By each candidate's outputs for the rows of these halves."""

        def score(candidate: Candidate) -> float:
            found = outputs(candidate)
            return float(np.nansum([task.score(metric, found, half) for half in halves]))

        chosen: Candidate = {}
        for names, candidates in self.rounds:
            best = max(candidates, key=score) if len(candidates) > 1 else candidates[0]
            chosen |= {name: best[name] for name in names}
        return chosen


def is_needed(task: Task, outputs: np.ndarray, candidates: float, is_combined: bool) -> bool:
    """Whether choosing on these outputs (rows x members x classes) could flatter them noticeably.

    With a signal of z standard errors, d directions of noise gain about d / sqrt(z^2 + d) of them,
    and less as the ranking nears a perfect one.
    """
    if candidates == 1 and not is_combined:
        return False
    errors, lead, directions = [], [], []
    for truth, scores in task.target.contrasts(task.rows.labels, outputs):
        places = ranks(scores)
        means = np.array([places[~truth].mean(axis=0), places[truth].mean(axis=0)])
        noise = places - means[1 * truth]
        noise /= np.maximum(noise.std(axis=0), 1e-9)
        by_group = np.zeros((task.groups.max() + 1, noise.shape[1]))
        np.add.at(
            by_group, task.groups, noise / np.where(truth, truth.sum(), -(~truth).sum())[:, None]
        )
        independent = 1 / truth.sum() + 1 / (~truth).sum()
        errors.append(np.sqrt(max(np.square(by_group).sum(axis=0).mean(), independent) / 12))
        lead.append((means[1] - means[0]).max())
        variances = np.linalg.eigvalsh(noise.T @ noise / len(truth))
        directions.append((variances / (variances + _ALIKE)).sum())
    error, free = np.mean(errors), is_combined * np.mean(directions) + 2 * np.log(candidates)
    gained = max(0.0, float(np.mean(lead)))
    flattery = _BIAS * error * free / np.sqrt((gained / error) ** 2 + free + 1e-9)
    return bool(flattery * (1 - 2 * gained) > _NEGLIGIBLE)
