"""A member's probabilities for rows that it was not fitted on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from epiframe import threads
from epiframe.training.members import Candidate, Member, Task, fit_member, own_part


class CrossValidator:
    """Gives a member's out-of-fold probabilities under any candidate parameters.

    A learner may take over with a `cross_validator` method, to share work among the fits.
    """

    def __init__(self, member: Member, task: Task, advance: Callable[[float], None]) -> None:
        self._member, self._task, self._advance = member, task, advance
        self._last: tuple[dict[str, Any], Callable[[list[Candidate]], Any]] | None = None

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
        unreported = len(batch)

        def compute() -> np.ndarray:
            nonlocal unreported
            unreported = 0
            if self._last is None or self._last[0] != encoding:
                self._last = None  # frees one encoding's matrices before the next are made
                self._last = encoding, self._validator(member)
            return np.asarray(self._last[1](batch))

        found = self._task.remember(member, batch, compute)
        self._advance(unreported)
        return found

    def _validator(self, member: Member) -> Callable[[list[Candidate]], Any]:
        # The closures must not hold `self`: a cycle would keep matrices until the next collection.
        task, advance = self._task, self._advance
        whole = task.with_copies() if hasattr(member.learner, "cross_validator") else task
        X = whole.matrix_for_all_folds(member)
        if X is None or not hasattr(member.learner, "cross_validator"):
            return lambda batch: fit_each(member, task, X, batch, task.held_out, advance)
        shared = member.learner.cross_validator(X, whole.rows.labels, whole.folds, whole.weights)

        def together(batch: list[Candidate]) -> Any:
            found = np.asarray(shared(batch))[:, : len(task.rows)]
            advance(len(batch))
            return found

        return together


def fit_each(
    member: Member,
    task: Task,
    X: np.ndarray | None,
    batch: list[Candidate],
    held_out: Sequence[np.ndarray],
    advance: Callable[[float], None],
) -> np.ndarray:
    """Candidates x rows x classes, by one fit for each candidate and each set of held-out rows.

    `X` is None where each fit needs a matrix of its own.
    """
    probabilities = np.empty((len(batch), len(task.rows), len(task.rows.classes)))

    def fit_one(job: tuple[int, np.ndarray]) -> None:
        index, held = job
        kept = np.ones(len(task.rows), bool)
        kept[held] = False
        learner = clone(member.learner).set_params(**batch[index])
        if X is None:
            fitted = fit_member(replace(member, learner=learner), task[kept])
            probabilities[index, held] = fitted.predict_proba(task.features, task.rows[held])
        else:
            probabilities[index, held] = task[kept].fit(learner, X[kept]).predict_proba(X[held])
        advance(1 / len(held_out))

    threads.thread_map(fit_one, list(product(range(len(batch)), held_out)))
    return probabilities


def leave_one_out(member: Member, task: Task, advance: Callable[[float], None]) -> np.ndarray:
    """Each row's probabilities from a fit on all the others. A learner may offer a shortcut."""
    with member.named_failures():
        X = task.matrix_for_all_folds(member)
        if X is None or not hasattr(member.learner, "leave_one_out"):
            each_row = list(np.arange(len(task.rows))[:, None])
            return np.asarray(fit_each(member, task, X, [{}], each_row, advance)[0])
        probabilities = member.learner.leave_one_out(X, task.rows.labels, task.weights, task.folds)
    advance(1)
    return np.asarray(probabilities)
