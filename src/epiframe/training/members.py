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
    ForDistances,
    ForTrees,
    PoolsStrands,
    Space,
    TreeBased,
    offers,
)
from epiframe.core.target import Classes, target_for
from epiframe.data.genome.shifted import Copies
from epiframe.encoders.features import Features, Unencoded
from epiframe.errors import EpiframeError
from epiframe.evaluation.folds import deal
from epiframe.learners.fitting import fit_with, named_by
from epiframe.model.committee import FittedMember
from epiframe.threads import Item, Output
from epiframe.training.stand_ins import spliced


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

    @property
    def target(self) -> Classes:
        return target_for(self.rows.classes).layers[0]

    def __getitem__(self, subset: np.ndarray) -> "Task":
        weights = None if self.weights is None else self.weights[subset]
        groups, folds = self.groups[subset], self.folds[subset]
        return Task(self.rows[subset], self.features, groups, folds, weights, self.copies)

    def with_copies(self) -> "Task":
        """The rows, followed by their copies. Each class keeps its share of the weight."""
        if self.copies is None:
            return self
        rows, owners = self.copies.appended_to(self.rows)
        groups, folds = self.groups[owners], self.folds[owners]
        gains = self.target.shares(self.rows.labels) / self.target.shares(rows.labels)
        weights = None if self.weights is None else self.weights[owners] * gains[rows.labels]
        return Task(rows, self.features, groups, folds, weights, owners=owners)

    def averages_strands(self, member: Member) -> bool:
        """Whether the member's two strands can be combined only in its predictions."""
        if isinstance(member.encoder, Unencoded):
            return self.features.both_strands and not named_by(member.learner.fit, self.strands)
        return self.features.both_strands and not offers(member.effective_encoder, PoolsStrands)

    @property
    def strands(self) -> dict[str, bool]:
        """For a learner that combines them itself."""
        return {"both_strands": self.features.both_strands}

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
        strata = self.target.strata(self.rows.labels)
        return len(np.unique(strata[rows])) == len(np.unique(strata))

    def share_gains(self, rows: np.ndarray) -> np.ndarray:
        """How many times as common each class is in all rows as in these."""
        shares = self.target.shares
        return np.asarray(shares(self.rows.labels) / shares(self.rows.labels[rows]))

    def with_own_shares(self, out_of_fold: np.ndarray) -> np.ndarray:
        """A fold with many of a class leaves few to learn from, which lowers its scores for it."""
        found = out_of_fold.astype(float)
        own = found[: len(self.rows)]
        for held in self.held_out:
            own[held] = self.target.normalised(own[held] * self.share_gains(~held))
        return found

    @cached_property
    def digest(self) -> str:
        task = self.with_copies()
        arrays = [task.rows.labels, task.groups, task.folds, task.weights]
        return str(joblib.hash([self.features.digest(task.rows), len(self.rows), arrays], "sha1"))

    def remember(self, member: Member, job: Any, compute: Callable[[], Output]) -> Output:
        """The result of a job on these rows, from the cache if it is there."""
        components = [member.effective_encoder, member.learner]
        return self.features.cache.remember(components, lambda: [self.digest, job], compute)

    @cached_property
    def stand_ins(self) -> Features:
        rows = spliced(self.rows, self.target.strata(self.rows.labels))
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
            folds = deal(groups, self.target.strata(self.rows.labels), [1, 1, 1], seed=0)
        extras = {"sample_weight": self.weights, "groups": self.groups, "folds": folds}
        return fit_with(clone(estimator), X, self.rows.labels, extras | self.strands | more)

    def encode(self, member: Member) -> tuple[list[Any], Any]:
        return self.features.training_matrix(member.effective_encoder, self.rows)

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
            self.rows.classes,
            self.groups,
            self.folds,
            self.weights,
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
    numbers, labels, classes, groups, folds, weights = outline
    originals = features.dataset[: copies.originals if copies else None]
    rows = originals[np.searchsorted(originals.row_numbers, numbers)]
    rows = replace(rows, labels=labels, classes=classes)
    return job(Task(rows, features, groups, folds, weights, copies), item)


def fit_member(task: Task, member: Member) -> FittedMember:
    with member.named_failures():
        whole = task.as_fitted(member)
        encoders, X = whole.encode(member)
        learner = whole.fit(member.learner, X)
        return FittedMember(member.name, encoders, learner, task.averages_strands(member))
