"""A member is an encoder plus a learner."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from epiframe import threads
from epiframe.data.dataset import Dataset
from epiframe.encoders.batch import learns
from epiframe.errors import EpiframeError
from epiframe.training.features import Features, fit_encoder

Candidate = dict[str, Any]  # parameters to try, named like "encoder.k" and "model.C"
Space = Sequence[Mapping[str, Sequence[Any]]]  # groups of such parameters, each a small grid


def _own(candidate: Candidate, prefix: str) -> dict[str, Any]:
    return {k.removeprefix(prefix): v for k, v in candidate.items() if k.startswith(prefix)}


@dataclass(frozen=True, eq=False)
class Member:
    name: str
    encoder_name: str
    learner_name: str
    encoder: Any
    learner: Any
    space: Space = ()

    def tuned(self, candidate: Candidate) -> "Member":
        return replace(
            self,
            encoder=clone(self.encoder).set_params(**_own(candidate, "encoder.")),
            learner=clone(self.learner).set_params(**_own(candidate, "model.")),
        )

    def parameters(self) -> Candidate:
        return {
            f"{prefix}.{name}": value
            for prefix, component in (("encoder", self.encoder), ("model", self.learner))
            for name, value in component.get_params(deep=False).items()
        }

    @property
    def effective_encoder(self) -> Any:
        """Trees are given the encoder's smaller equivalent, if it has one."""
        smaller = getattr(self.learner, "tree_based", False) and hasattr(self.encoder, "for_trees")
        return self.encoder.for_trees() if smaller else self.encoder

    @contextmanager
    def named_failures(self) -> Iterator[None]:
        try:
            yield
        except EpiframeError:
            raise
        except Exception as error:  # each library rejects parameters with an error of its own
            reason = str(error).split("\nStack trace")[0].strip()
            raise EpiframeError(
                f"The member {self.name} failed ({type(error).__name__}: {reason}). "
                "Check its parameters."
            ) from error


@dataclass(frozen=True, eq=False)
class FittedMember:
    name: str
    encoders: list[Any]  # one for each part
    learner: Any

    def predict_proba(self, features: Features, rows: Dataset) -> np.ndarray:
        return np.asarray(self.learner.predict_proba(features.matrix(self.encoders, rows)), float)


@dataclass(frozen=True, eq=False)
class Task:
    """Training rows, with all that a fit may need to know about them."""

    rows: Dataset
    features: Features
    groups: np.ndarray
    folds: np.ndarray
    weights: np.ndarray | None

    def __getitem__(self, subset: np.ndarray) -> "Task":
        weights = None if self.weights is None else self.weights[subset]
        groups, folds = self.groups[subset], self.folds[subset]
        return Task(self.rows[subset], self.features, groups, folds, weights)

    @cached_property
    def held_out(self) -> list[np.ndarray]:
        """A mask for each inner fold."""
        return [self.folds == fold for fold in np.unique(self.folds)]

    def fit(self, estimator: Any, X: np.ndarray, **more: Any) -> Any:
        """Fit a fresh copy, passing whichever of the extras its `fit` names."""
        extras = {"sample_weight": self.weights, "groups": self.groups, "folds": self.folds} | more
        named = inspect.signature(estimator.fit).parameters
        fitted = clone(estimator)
        fitted.fit(X, self.rows.labels, **{k: v for k, v in extras.items() if k in named})
        return fitted

    def encode(self, member: Member) -> tuple[list[Any], np.ndarray]:
        encoders = fit_encoder(member.effective_encoder, self.rows)
        return encoders, self.features.matrix(encoders, self.rows)

    def matrix_for_all_folds(self, member: Member) -> np.ndarray | None:
        """None where the encoder learns, since it must then never see held-out rows."""
        return None if learns(member.effective_encoder) else self.encode(member)[1]


def fit_member(member: Member, task: Task) -> FittedMember:
    with member.named_failures():
        encoders, X = task.encode(member)
        return FittedMember(member.name, encoders, task.fit(member.learner, X))


class CrossValidator:
    """Gives a member's out-of-fold probabilities under any candidate parameters.

    A learner may take over with a `cross_validator` method, to share work among the fits.
    """

    def __init__(self, member: Member, task: Task, advance: Callable[[float], None]) -> None:
        self._member, self._task, self._advance = member, task, advance
        self._last: tuple[dict[str, Any], Callable[[list[Candidate]], Any]] | None = None

    def __call__(self, candidates: list[Candidate]) -> list[np.ndarray]:
        results: dict[int, np.ndarray] = {}
        encodings = [_own(candidate, "encoder.") for candidate in candidates]
        for first, encoding in enumerate(encodings):
            if first in results:
                continue
            batch = [index for index, other in enumerate(encodings) if other == encoding]
            with self._member.named_failures():
                if self._last is None or self._last[0] != encoding:
                    self._last = None  # frees one encoding's matrices before the next are made
                    own = {f"encoder.{name}": value for name, value in encoding.items()}
                    self._last = encoding, self._validator(self._member.tuned(own))
                found = self._last[1]([_own(candidates[index], "model.") for index in batch])
            results.update(zip(batch, found, strict=True))
        return [results[index] for index in range(len(candidates))]

    def _validator(self, member: Member) -> Callable[[list[Candidate]], Any]:
        # The closures must not hold `self`: a cycle would keep matrices until the next collection.
        task, advance = self._task, self._advance
        X = task.matrix_for_all_folds(member)
        if X is None or not hasattr(member.learner, "cross_validator"):
            return lambda batch: fit_each(member, task, X, batch, task.held_out, advance)
        shared = member.learner.cross_validator(X, task.rows.labels, task.folds, task.weights)

        def together(batch: list[Candidate]) -> Any:
            found = shared(batch)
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

    `X` is None where the encoder learns, and so has to be fitted each time too.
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
