"""A member's probabilities for rows that it was not fitted on."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from epiframe.core.protocols import Candidate, FitsSubsets, offers
from epiframe.encoders.batch import learns
from epiframe.fingerprint import content_key
from epiframe.learners.fitting import named_by
from epiframe.training import nesting
from epiframe.training.members import Member, MemberError, Task, fit_member, own_part
from epiframe.training.tuning import Choice

Advance = Callable[[float], None]  # by so many candidates


class CrossValidator:
    """Gives a member's out-of-fold probabilities under any candidate parameters."""

    def __init__(self, member: Member, task: Task, advance: Advance) -> None:
        self._member, self._task, self._advance = member, task, advance
        self._last: tuple[Candidate, _Together] | None = None
        self._tried: dict[str, np.ndarray] = {}
        self._halved: dict[str, np.ndarray] = {}

    def __call__(self, candidates: list[Candidate]) -> list[np.ndarray]:
        found = self._each(candidates, self._out_of_fold, self._tried)
        return [each[: len(self._task.rows)] for each in found]

    def on_stand_ins(self, candidate: Candidate) -> np.ndarray:
        """Each from one fold's fit. There are none if the learner made those fits itself."""
        return self._each([candidate], self._out_of_fold, self._tried)[0][len(self._task.rows) :]

    def release(self) -> None:
        """Ends a search: lets go of what was kept for its next candidates."""
        self._advance = lambda _: None
        self._last, self._halved = None, {}

    def nested(self, choice: Choice, rounds: nesting.Rounds | None, metric: str) -> np.ndarray:
        """Folds x rows x classes, on the scale of the choice's. Without `rounds`, that stands.

        A fold's own rows have the outputs of the candidate that the other rows prefer, and these
        have outputs that owe nothing to that fold.
        """
        task, halves = self._task, nesting.halves(self._task)
        distinct = {half.tobytes(): half for pair in halves for half in pair}
        compute = partial(self._from_halves, [*distinct.values()])

        def crossed(pair: tuple[np.ndarray, np.ndarray], candidate: Candidate) -> np.ndarray:
            found = self._each([candidate], compute, self._halved)[0]
            first, second = (found[[*distinct].index(half.tobytes())] for half in pair)
            return np.where(pair[0][:, None], second, first)

        scale = choice.probabilities
        chosen, owns = [choice.candidate] * len(halves), [scale] * len(halves)
        if rounds:
            self._each(rounds.candidates, compute, self._halved)
            chosen = [rounds.choose(task, metric, pair, partial(crossed, pair)) for pair in halves]
            self._each(chosen, compute, self._halved)
            owns = self(chosen)
        views = []
        for pair, own, each in zip(halves, owns, chosen, strict=True):
            view, others = nesting.on_scale(task, own, scale).copy(), crossed(pair, each)
            for half in pair:
                view[half] = nesting.on_scale(task, others[half], scale)
            views.append(view)
        self.release()
        return np.array(views)

    def _each(
        self,
        candidates: list[Candidate],
        compute: Callable[[Member, Candidate, list[Candidate]], np.ndarray],
        known: dict[str, np.ndarray],
    ) -> list[np.ndarray]:
        """Those of one encoding go together, as a learner may start one from another."""
        keys = [content_key(self._member.parameters() | candidate) for candidate in candidates]
        while new := {k: c for k, c in zip(keys, candidates, strict=True) if k not in known}:
            encoding = own_part(next(iter(new.values())), "encoder.")
            batch = {k: c for k, c in new.items() if own_part(c, "encoder.") == encoding}
            with self._member.named_failures():
                member = self._member.tuned({f"encoder.{k}": v for k, v in encoding.items()})
                found = compute(member, encoding, [own_part(c, "model.") for c in batch.values()])
            known.update(zip(batch, found, strict=True))
        return [known[key] for key in keys]

    def _out_of_fold(
        self, member: Member, encoding: Candidate, batch: list[Candidate]
    ) -> np.ndarray:
        """Candidates x rows x classes. The stand-ins follow the rows."""
        task, unreported = self._task, len(batch)

        def compute() -> np.ndarray:
            nonlocal unreported
            if not _can_share(member, task):
                unreported = 0
                return _fit_each(member, task, batch, self._advance)
            return task.run(self._together(member, encoding), [batch])[0]

        found = task.remember(member, batch, compute)
        if unreported:
            self._advance(unreported)
        return np.array([*map(task.with_own_shares, found)])

    def _from_halves(
        self, halves: list[np.ndarray], member: Member, encoding: Candidate, batch: list[Candidate]
    ) -> np.ndarray:
        """Candidates x halves x rows x classes: a fit on each half, for the rows outside it."""
        task = self._task

        def compute() -> np.ndarray:
            if _can_share(member, task):
                return task.run(self._together(member, encoding).from_halves, [(batch, halves)])[0]
            return _from_halves(task, member, batch, halves)

        return task.remember(member, [batch, "halves"], compute)

    def _together(self, member: Member, encoding: Candidate) -> "_Together":
        if self._last is None or self._last[0] != encoding:
            self._last = encoding, _Together(member)
        return self._last[1]


def _can_share(member: Member, task: Task, shortcut: str = "cross_validator") -> bool:
    """A learner's shortcut takes one matrix, so not of an encoder that would learn every row."""
    function = getattr(member.learner, shortcut, None)
    if not function or learns(member.effective_encoder):
        return False
    return not task.target.regression or "regression" in named_by(function, task.flags)


@dataclass
class _Together:
    """A job for a learner's own `cross_validator`, which it keeps for the next batch."""

    member: Member
    validator: Any = None

    def __call__(self, task: Task, batch: list[Candidate]) -> np.ndarray:
        return self._of_originals(task, self._prepared(task)(batch))

    def from_halves(self, task: Task, job: tuple[list[Candidate], list[np.ndarray]]) -> np.ndarray:
        batch, halves = job
        if not offers(validator := self._prepared(task), FitsSubsets):
            return _from_halves(task, self.member, batch, halves)
        owners = task.as_fitted(self.member).owners
        found = validator.fitted_on([half[owners] for half in halves], batch)
        return self._of_originals(task, found).astype(np.float32)

    def _prepared(self, task: Task) -> Any:
        if self.validator is None:
            whole, make = task.as_fitted(self.member), self.member.learner.cross_validator
            X, y = whole.encode(self.member)[1], whole.values
            self.validator = make(X, y, whole.folds, whole.weights, **named_by(make, whole.flags))
        return self.validator

    def _of_originals(self, task: Task, found: np.ndarray) -> np.ndarray:
        """Without the copies, and with each row's orientations averaged."""
        turns = 2**task.rows.n_parts if task.averages_strands(self.member) else 1
        *others, _, classes = np.shape(found)
        own = np.asarray(found)[..., : turns * len(task.rows), :]
        return np.asarray(own.reshape(*others, -1, turns, classes).mean(axis=-2))


def _with_parameters(member: Member, batch: list[Candidate]) -> list[Member]:
    return [replace(member, learner=clone(member.learner).set_params(**each)) for each in batch]


def _fit_each(member: Member, task: Task, batch: list[Candidate], advance: Advance) -> np.ndarray:
    """By one fit for each candidate and fold."""
    rows, folds = len(task.rows), len(task.held_out)
    jobs = list(product(_with_parameters(member, batch), range(folds)))
    found = task.run(_predict_fold, jobs, lambda: advance(1 / folds))
    outputs = np.empty((len(batch), rows + len(task.stand_ins.dataset), len(task.target.names)))
    for (own, fold), (held, stand_ins) in zip(product(outputs, range(folds)), found, strict=True):
        own[:rows][task.held_out[fold]], own[rows + fold :: folds] = held, stand_ins
    return outputs


def _predict_fold(task: Task, job: tuple[Member, int]) -> tuple[np.ndarray, np.ndarray]:
    member, fold = job
    fitted = fit_member(task[~(held := task.held_out[fold])], member)
    stand_ins = task.on_stand_ins(fitted, slice(fold, None, len(task.held_out)))
    return fitted.predict_proba(task.features, task.rows[held]), stand_ins


def _predict_held_out(task: Task, job: tuple[Member, np.ndarray]) -> np.ndarray:
    member, held = job
    kept = np.ones(len(task.rows), bool)
    kept[held] = False
    return fit_member(task[kept], member).predict_proba(task.features, task.rows[held])


def _from_halves(
    task: Task, member: Member, batch: list[Candidate], halves: list[np.ndarray]
) -> np.ndarray:
    found = task.run(_predict_beside, list(product(_with_parameters(member, batch), halves)))
    return np.reshape(found, (len(batch), len(halves), *found[0].shape))


def _predict_beside(task: Task, job: tuple[Member, np.ndarray]) -> np.ndarray:
    """A half may be too small for a member that served the folds. All rows then tie."""
    member, half = job
    found = np.zeros((len(task.rows), len(task.target.names)), np.float32)
    if task.is_learnable(half):
        with suppress(MemberError), member.named_failures():
            found[~half] = _predict_held_out(task, (member, ~half))
    return found


def leave_one_out(member: Member, task: Task, advance: Advance) -> np.ndarray:
    """Each row's probabilities from a fit on all the others. A learner may offer a shortcut."""
    with member.named_failures():
        if _can_share(member, task, "leave_one_out") and len(task.as_fitted(member).rows) == len(
            task.rows
        ):
            return task.run(_shortcut, [member], lambda: advance(1))[0]
        jobs = [(member, row) for row in np.arange(len(task.rows))[:, None]]
        return np.vstack(task.run(_predict_held_out, jobs, lambda: advance(1 / len(jobs))))


def _shortcut(task: Task, member: Member) -> np.ndarray:
    X, y = task.encode(member)[1], task.values
    leave = member.learner.leave_one_out
    return np.asarray(leave(X, y, task.weights, task.folds, **named_by(leave, task.flags)))
