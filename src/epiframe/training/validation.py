"""A member's probabilities for rows that it was not fitted on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from epiframe.encoders.batch import learns
from epiframe.training.members import Candidate, Member, Task, fit_member, own_part

Advance = Callable[[float], None]  # by so many candidates


class CrossValidator:
    """Gives a member's out-of-fold probabilities under any candidate parameters."""

    def __init__(self, member: Member, task: Task, advance: Advance) -> None:
        self._member, self._task, self._advance = member, task, advance
        self._last: tuple[Candidate, _Together] | None = None

    def __call__(self, candidates: list[Candidate]) -> list[np.ndarray]:
        results: dict[int, np.ndarray] = {}
        encodings = [own_part(candidate, "encoder.") for candidate in candidates]
        for first, encoding in enumerate(encodings):
            if first in results:
                continue
            batch = [index for index, other in enumerate(encodings) if other == encoding]
            with self._member.named_failures():
                found = self._batch(encoding, [own_part(candidates[i], "model.") for i in batch])
            results.update(zip(batch, found, strict=True))
        return [results[index] for index in range(len(candidates))]

    def _batch(self, encoding: Candidate, batch: list[Candidate]) -> np.ndarray:
        """The cache's unit is the batch, as a learner may start one candidate from another."""
        member = self._member.tuned({f"encoder.{name}": value for name, value in encoding.items()})
        task, unreported = self._task, len(batch)

        def compute() -> np.ndarray:
            nonlocal unreported
            if not _can_share(member, "cross_validator"):
                unreported = 0
                return _fit_each(member, task, batch, task.held_out, self._advance)
            if self._last is None or self._last[0] != encoding:
                self._last = encoding, _Together(member)
            return task.run(self._last[1], [batch])[0]

        found = task.remember(member, batch, compute)
        if unreported:
            self._advance(unreported)
        return found


def _can_share(member: Member, hook: str) -> bool:
    """A learner's shortcut takes one matrix, so not of an encoder that would learn every row."""
    return hasattr(member.learner, hook) and not learns(member.effective_encoder)


@dataclass
class _Together:
    """A job for a learner's own `cross_validator`, which it keeps for the next batch."""

    member: Member
    validator: Any = None

    def __call__(self, task: Task, batch: list[Candidate]) -> np.ndarray:
        if self.validator is None:
            whole = task.with_copies()
            X, y = whole.encode(self.member)[1], whole.rows.labels
            self.validator = self.member.learner.cross_validator(X, y, whole.folds, whole.weights)
        return np.asarray(self.validator(batch))[:, : len(task.rows)]


def _fit_each(
    member: Member,
    task: Task,
    batch: list[Candidate],
    held_out: Sequence[np.ndarray],
    advance: Advance,
) -> np.ndarray:
    """Candidates x rows x classes, by one fit for each candidate and each set of held-out rows."""
    members = [replace(member, learner=clone(member.learner).set_params(**c)) for c in batch]
    jobs = list(product(members, held_out))
    found = task.run(_predict_held_out, jobs, lambda: advance(1 / len(held_out)))
    probabilities = np.empty((len(batch), len(task.rows), len(task.rows.classes)))
    for (index, held), values in zip(product(range(len(batch)), held_out), found, strict=True):
        probabilities[index, held] = values
    return probabilities


def _predict_held_out(task: Task, job: tuple[Member, np.ndarray]) -> np.ndarray:
    member, held = job
    kept = np.ones(len(task.rows), bool)
    kept[held] = False
    return fit_member(task[kept], member).predict_proba(task.features, task.rows[held])


def leave_one_out(member: Member, task: Task, advance: Advance) -> np.ndarray:
    """Each row's probabilities from a fit on all the others. A learner may offer a shortcut."""
    with member.named_failures():
        if _can_share(member, "leave_one_out") and task.copies is None:
            return task.run(_shortcut, [member], lambda: advance(1))[0]
        each_row = list(np.arange(len(task.rows))[:, None])
        return np.asarray(_fit_each(member, task, [{}], each_row, advance)[0])


def _shortcut(task: Task, member: Member) -> np.ndarray:
    X, y = task.encode(member)[1], task.rows.labels
    return np.asarray(member.learner.leave_one_out(X, y, task.weights, task.folds))
