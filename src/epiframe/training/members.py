"""A member is an encoder plus a learner."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone

from epiframe import cluster
from epiframe.core.examples import Examples
from epiframe.core.protocols import (
    Candidate,
    DistanceBased,
    FitsTogether,
    ForDistances,
    ForTrees,
    PoolsStrands,
    Space,
    TreeBased,
    offers,
)
from epiframe.core.target import Question
from epiframe.data.genome.shifted import Copies
from epiframe.encoders.features import Features, Unencoded
from epiframe.errors import EpiframeError
from epiframe.evaluation.folds import deal
from epiframe.learners.fitting import fit_with, named_by
from epiframe.model.committee import FittedMember
from epiframe.threads import Item, Output
from epiframe.training.stand_ins import spliced
from epiframe.training.together import Together


def own_part(candidate: Candidate, prefix: str) -> dict[str, Any]:
    """Of a candidate whose parameters are named like "encoder.k" and "model.C"."""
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
            encoder=clone(self.encoder).set_params(**own_part(candidate, "encoder.")),
            learner=clone(self.learner).set_params(**own_part(candidate, "model.")),
        )

    def parameters(self) -> Candidate:
        return {
            f"{prefix}.{name}": value
            for prefix, component in (("encoder", self.encoder), ("model", self.learner))
            for name, value in component.get_params(deep=False).items()
        }

    @property
    def effective_encoder(self) -> Any:
        """The encoder's smaller equivalent for this kind of learner, if it has one."""
        if offers(self.learner, TreeBased) and offers(self.encoder, ForTrees):
            return self.encoder.for_trees()
        if offers(self.learner, DistanceBased) and offers(self.encoder, ForDistances):
            return self.encoder.for_distances()
        return self.encoder

    def named_failures(self) -> AbstractContextManager[None]:
        return named_failures(f"The member {self.name}")


class MemberError(EpiframeError):
    pass


class OutOfTimeError(Exception):
    """Stops a member's validation when the run's budget is spent."""


@contextmanager
def named_failures(who: str) -> Iterator[None]:
    try:
        yield
    except (MemberError, OutOfTimeError, MemoryError):
        raise
    except EpiframeError as error:
        raise MemberError(f"{error}\n{who} failed on that.") from error
    except Exception as error:  # each library rejects parameters with an error of its own
        reason = str(error).split("\nStack trace")[0].strip()
        cause = f"{who} failed ({type(error).__name__}: {reason})."
        raise MemberError(f"{cause} Check its parameters.") from error


@dataclass(frozen=True, eq=False)
class Task:
    """Training rows, with all that a fit may need to know about them."""

    rows: Examples
    features: Features
    groups: np.ndarray
    folds: np.ndarray
    weights: np.ndarray | None
    copies: Copies | None = None  # members are fitted on these too; nothing is scored on them
    owners: np.ndarray | None = None  # where rows were added, the index of each one's original
    together: Together | None = None  # where it is one of several targets

    @property
    def target(self) -> Question:
        return self.rows.target.layers[0]

    @cached_property
    def strata(self) -> np.ndarray:
        return self.target.strata(self.rows.labels)

    @cached_property
    def _sides(self) -> np.ndarray:
        return self.target.sides(self.rows.labels)

    def score(self, metric: str, outputs: np.ndarray, rows: Any = slice(None)) -> float:
        """Of these rows, from a member's or an ensemble's outputs for all."""
        return self.target.merit(metric, self.rows.labels[rows], outputs[rows])

    def __getitem__(self, subset: np.ndarray) -> "Task":
        weights = None if self.weights is None else self.weights[subset]
        groups, folds = self.groups[subset], self.folds[subset]
        rows = self.rows[subset]
        return replace(self, rows=rows, groups=groups, folds=folds, weights=weights, owners=None)

    def with_copies(self) -> "Task":
        """The rows, followed by their copies. Each class keeps its share of the weight."""
        if self.copies is None:
            return self
        rows, owners = self.copies.appended_to(self.rows)
        groups, folds = self.groups[owners], self.folds[owners]
        weights = None if self.weights is None else self.weights[owners] * self.share_gains(owners)
        return Task(rows, self.features, groups, folds, weights, owners=owners)

    def averages_strands(self, member: Member) -> bool:
        """Whether the member's two strands can be combined only in its predictions."""
        if isinstance(member.encoder, Unencoded):
            pools = "both_strands" in named_by(member.learner.fit, self.flags)
            return self.features.both_strands and not pools
        return self.features.both_strands and not offers(member.effective_encoder, PoolsStrands)

    @property
    def flags(self) -> dict[str, bool]:
        """For a learner that combines the strands itself, or has a loss for measurements."""
        return {"both_strands": self.features.both_strands, "regression": self.target.regression}

    @property
    def values(self) -> np.ndarray:
        return self.target.values(self.rows.labels)

    def as_fitted(self, member: Member) -> "Task":
        """With all rows that the member is fitted on. A row's orientations share its weight."""
        task = self.with_copies()
        owners = np.arange(len(task.rows)) if task.owners is None else task.owners
        if not self.averages_strands(member):
            return replace(task, owners=owners)
        features, rows = task.features.oriented(task.rows)
        each = np.arange(len(rows)) // (turns := len(rows) // len(task.rows))
        weights = None if task.weights is None else task.weights[each] / turns
        return Task(
            rows, features, task.groups[each], task.folds[each], weights, None, owners[each]
        )

    def is_learnable(self, rows: np.ndarray) -> bool:
        return len(np.unique(self._sides[rows])) == len(np.unique(self._sides))

    def share_gains(self, rows: np.ndarray) -> np.ndarray:
        """For each of these rows, how many times as common its stratum is in all rows."""
        own = self.strata[rows]
        whole, part = (np.bincount(each)[own] / len(each) for each in (self.strata, own))
        return np.asarray(whole / part)

    def with_own_shares(self, out_of_fold: np.ndarray) -> np.ndarray:
        """A fold with many of a class, or high values, leaves few to learn from, and scores low."""
        found = out_of_fold.astype(float)
        own = found[: len(self.rows)]
        for held in self.held_out:
            own[held] = self.target.recentred(own[held], self.rows.labels, ~held)
        return found

    @cached_property
    def digest(self) -> str:
        task = self.with_copies()
        arrays: list[Any] = [task.values, task.groups, task.folds, task.weights]
        if self.together:
            arrays += [self.features.digest(self.features.dataset), vars(self.together)]
        return str(joblib.hash([self.features.digest(task.rows), len(self.rows), arrays], "sha1"))

    def remember(self, member: Member, job: Any, compute: Callable[[], Output]) -> Output:
        """The result of a job on these rows, from the cache if it is there."""
        components = [member.effective_encoder, member.learner]
        return self.features.cache.remember(components, lambda: [self.digest, job], compute)

    @cached_property
    def stand_ins(self) -> Features:
        rows = spliced(self.rows, self.strata)
        return Features(rows, self.features.both_strands)

    def on_stand_ins(self, member: FittedMember, some: slice = slice(None)) -> np.ndarray:
        """NaN if an encoder refuses one, as it may a row that was spliced from unknown bases."""
        rows = self.stand_ins.dataset[some]
        with suppress(EpiframeError):
            return member.predict_proba(self.stand_ins, rows)
        return np.full((len(rows), len(self.target.names)), np.nan)

    @cached_property
    def held_out(self) -> list[np.ndarray]:
        """A mask for each inner fold."""
        return [self.folds == fold for fold in np.unique(self.folds)]

    def fit(self, estimator: Any, X: Any, **more: Any) -> Any:
        """Fit a fresh copy, passing whichever of the extras its `fit` names."""
        folds = self.folds
        if not np.ptp(folds):  # what is left of them is no split for the estimator to use
            groups = self.groups if np.ptp(self.groups) else np.arange(len(folds))
            folds = deal(groups, self.strata, [1, 1, 1], seed=0)
        extras = {"sample_weight": self.weights, "groups": self.groups, "folds": folds}
        return fit_with(clone(estimator), X, self.values, extras | self.flags | more)

    def encode(self, member: Member) -> tuple[list[Any], Any]:
        return self.features.training_matrix(member.effective_encoder, self.rows.as_classes())

    def run(
        self,
        job: Callable[["Task", Item], Output],
        items: Sequence[Item],
        advance: Callable[[], None] = lambda: None,
    ) -> list[Output]:
        """`job(task, item)` for each item. A cluster is sent the rows' numbers, not their DNA."""
        if not cluster.is_active():
            return cluster.each(job, (self,), items, advance)
        numbers = self.rows.row_numbers
        outline = (
            numbers,
            self.rows.labels,
            self.rows.target,
            self.groups,
            self.folds,
            self.weights,
            self.together,
        )
        data = self.features, self.copies
        return cluster.each(partial(_on_worker, job, outline), data, items, advance)


def _on_worker(
    job: Callable[[Task, Item], Output],
    outline: tuple[Any, ...],
    features: Features,
    copies: Copies | None,
    item: Item,
) -> Output:
    numbers, labels, target, groups, folds, weights, together = outline
    originals = features.dataset[: copies.originals if copies else None]
    rows = originals[np.searchsorted(originals.row_numbers, numbers)]
    rows = replace(rows, labels=labels, target=target)
    return job(Task(rows, features, groups, folds, weights, copies, None, together), item)


def fit_member(task: Task, member: Member) -> FittedMember:
    with member.named_failures():
        if task.together and offers(member.learner, FitsTogether):
            learner = task.together.fit(member.learner, task.features, task.rows, task.folds)
            return FittedMember(member.name, [member.encoder] * task.rows.n_parts, learner)
        whole = task.as_fitted(member)
        encoders, X = whole.encode(member)
        learner = whole.fit(member.learner, X)
        return FittedMember(member.name, encoders, learner, task.averages_strands(member))
