"""Trains a pool of members into one committee. A single model is a pool of one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone

from epiframe import progress, threads
from epiframe.data.dataset import Dataset
from epiframe.data.shifted import Copies
from epiframe.encoders.batch import width_of
from epiframe.evaluation.folds import inner_folds
from epiframe.evaluation.metrics import Metrics, best_threshold, measure
from epiframe.stopwatch import Stopwatch
from epiframe.threads import Item, Result
from epiframe.training.features import Features
from epiframe.training.members import (
    Candidate,
    FittedMember,
    Member,
    Space,
    Task,
    fit_member,
    named_failures,
    own_part,
)
from epiframe.training.predictors import Committee, decide
from epiframe.training.tuning import Choice, Subject, Trial, Tuner
from epiframe.training.validation import CrossValidator

_MOST_KEPT_SCORES = 20_000


@dataclass(frozen=True)
class Recipe:
    pools: list[list[Member]]  # one for each layer
    ensemble: Any
    tuner: Tuner = field(default_factory=Tuner)
    balance: str = "weights"
    metric: str = "auroc"
    seed: int = 0
    ensemble_space: Space = ()
    copies: Copies | None = None

    @property
    def encoders(self) -> list[Any]:
        return [member.effective_encoder for pool in self.pools for member in pool]


@dataclass(frozen=True, eq=False)
class MemberReport:
    member: Member  # with its tuned parameters
    search_key: str  # tells this search from the run's others
    validation: Metrics
    seconds: dict[str, float]
    trials: list[Trial]
    used: bool
    details: dict[str, Any]  # what the ensemble says of it


@dataclass(frozen=True, eq=False)
class TrainedPool:
    committee: Committee
    validation: np.ndarray  # cross-fitted probabilities for the task's rows
    reports: list[MemberReport]
    task: Task
    ensemble_key: str  # of the search for the ensemble's parameters
    ensemble_trials: list[Trial]


def make_task(rows: Dataset, groups: np.ndarray, features: Features, recipe: Recipe) -> Task:
    counts = np.bincount(rows.labels)
    weights = (counts.mean() / counts)[rows.labels] if recipe.balance != "none" else None
    folds = inner_folds(groups, rows.labels, recipe.seed)
    return Task(rows, features, groups, folds, weights, recipe.copies)


def train_pool(
    members: list[Member], task: Task, recipe: Recipe, title: str, stopwatch: Stopwatch
) -> TrainedPool:
    labels, watches = task.rows.labels, [Stopwatch() for _ in members]
    keys = [f"{title}: {member.name}" for member in members]
    with stopwatch("fit"):
        choices = _validate(members, keys, watches, task, recipe, title)
    tuned = [member.tuned(c.candidate) for member, c in zip(members, choices, strict=True)]
    out_of_fold = np.stack([choice.probabilities for choice in choices], axis=1)

    with stopwatch("combine"), progress.task(f"{title}: combining"):
        ensemble, combined = _combine(recipe, out_of_fold, task, key := f"{title}: ensemble")
    used, validation = members_used(ensemble, len(members)), combined.probabilities

    with stopwatch("refit"), progress.task(f"{title}: fitting", len(used)) as advance:

        def refit(index: int) -> FittedMember:
            member = tuned[index]
            with watches[index]("refit"):
                fitted = task.remember(member, "fit", partial(fit_member, member, task))
            advance(1)
            return replace(fitted, name=member.name)

        fitted = _widest_first(refit, used, tuned)

    false_alarms = [_thinned(1 - validation[labels == c, c]) for c in range(validation.shape[1])]
    committee = Committee(fitted, ensemble, _threshold(labels, validation), false_alarms)
    details = ensemble.describe_members() if hasattr(ensemble, "describe_members") else {}
    reports = [
        MemberReport(
            tuned[index],
            keys[index],
            _measure_alone(labels, choice.probabilities),
            watches[index].seconds,
            choice.trials,
            index in used,
            {name: np.asarray(values)[index].item() for name, values in details.items()},
        )
        for index, choice in enumerate(choices)
    ]
    return TrainedPool(committee, validation, reports, task, key, combined.trials)


def _validate(
    members: list[Member],
    keys: list[str],
    watches: list[Stopwatch],
    task: Task,
    recipe: Recipe,
    title: str,
) -> list[Choice]:
    """Each member's best parameters and out-of-fold probabilities."""
    tuner = recipe.tuner
    counts = [tuner.expected_trials(m.space, key) for m, key in zip(members, keys, strict=True)]
    text = f"{title}: {'validating' if tuner.name == 'none' else 'tuning'}"
    with progress.task(text, len(members) if all(counts) else None) as advance:

        def choose(index: int) -> Choice:
            member, share = members[index], 1 / (counts[index] or 1)
            evaluate = CrossValidator(member, task, lambda trials: advance(trials * share))
            subject = Subject(keys[index], member.space, member.parameters(), evaluate)
            with watches[index]("validate"):
                return tuner.choose(subject, task, recipe.metric, recipe.seed)

        return _widest_first(choose, range(len(members)), members)


def _widest_first(
    job: Callable[[int], Result], indices: Sequence[int], members: list[Member]
) -> list[Result]:
    """Wide members are slow, and would leave threads idle if they came last."""
    order = sorted(indices, key=lambda index: -width_of(members[index].effective_encoder))
    results = dict(zip(order, spread(job, order), strict=True))
    return [results[index] for index in indices]


def _combine(recipe: Recipe, out_of_fold: np.ndarray, task: Task, key: str) -> tuple[Any, Choice]:
    """The ensemble, and for each fold the probabilities of one that never saw that fold."""

    def fit(candidate: Candidate, held: np.ndarray) -> Any:
        with named_failures("The ensemble"):
            ensemble = clone(recipe.ensemble).set_params(**own_part(candidate, "ensemble."))
            return task[~held].fit(ensemble, out_of_fold[~held], metric=recipe.metric)

    def cross_fit(candidate: Candidate) -> np.ndarray:
        found = np.empty_like(out_of_fold[:, 0])
        by_fold = threads.thread_map(partial(fit, candidate), task.held_out)
        for held, fitted in zip(task.held_out, by_fold, strict=True):
            used = members_used(fitted, out_of_fold.shape[1])
            found[held] = fitted.predict_proba(out_of_fold[held][:, used])
        return found

    values = {f"ensemble.{name}": value for name, value in recipe.ensemble.get_params().items()}
    subject = Subject(key, recipe.ensemble_space, values, partial(threads.thread_map, cross_fit))
    choice = recipe.tuner.choose(subject, task, recipe.metric, recipe.seed)
    return fit(choice.candidate, np.zeros(len(task.rows), bool)), choice


def members_used(ensemble: Any, members: int) -> list[int]:
    return [int(index) for index in getattr(ensemble, "members_", range(members))]


def spread(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Run one job for each member through joblib, each with its share of the threads."""
    workers = min(threads.budget(), len(items))
    share = threads.budget() // workers

    def job(item: Item) -> Result:
        with threads.limit(share):
            return function(item)

    return list(Parallel(workers, prefer="threads")(delayed(job)(item) for item in items))


def _threshold(labels: np.ndarray, probabilities: np.ndarray) -> float | None:
    return best_threshold(labels == 1, probabilities[:, 1]) if probabilities.shape[1] == 2 else None


def _measure_alone(labels: np.ndarray, probabilities: np.ndarray) -> Metrics:
    return measure(labels, probabilities, decide(probabilities, _threshold(labels, probabilities)))


def _thinned(scores: np.ndarray) -> np.ndarray:
    """Evenly spaced ranks of the scores, which keep their quantiles."""
    kept = min(len(scores), _MOST_KEPT_SCORES)
    return np.sort(scores)[np.linspace(0, len(scores) - 1, kept).round().astype(int)]
