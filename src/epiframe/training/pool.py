"""Trains a pool of members into one committee. A single model is a pool of one."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from epiframe import cluster, progress, threads
from epiframe.core.examples import Examples
from epiframe.core.metrics import Metrics
from epiframe.core.protocols import DescribesMembers, Space, offers
from epiframe.core.target import Question
from epiframe.data.genome.shifted import Copies
from epiframe.encoders.features import Features
from epiframe.evaluation.folds import inner_folds
from epiframe.model.committee import Committee, FittedMember
from epiframe.stopwatch import Stopwatch
from epiframe.training import nesting
from epiframe.training.budget import Budget
from epiframe.training.combining import Combiner, members_used
from epiframe.training.each_member import for_each_member
from epiframe.training.members import (
    Member,
    Task,
    fit_member,
)
from epiframe.training.selection import Validator, explain, out_of_fold
from epiframe.training.tuning import Choice, Subject, Trial, Tuner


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
    budget: Budget | None = None

    @property
    def encoders(self) -> list[Any]:
        """Those that are sure to be needed."""
        return [] if self.budget else [m.effective_encoder for pool in self.pools for m in pool]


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
    title: str
    committee: Committee
    validation: np.ndarray  # calibrated, cross-fitted probabilities for the task's rows
    reports: list[MemberReport]
    task: Task
    ensemble_trials: list[Trial]
    explanation: list[str]  # of the choices made under a budget

    def trial_counts(self) -> dict[str, int]:
        searches = {report.search_key: report.trials for report in self.reports}
        searches[_ensemble_key(self.title)] = self.ensemble_trials
        return {key: len(trials) for key, trials in searches.items() if trials}


def make_task(
    rows: Examples,
    groups: np.ndarray,
    features: Features,
    recipe: Recipe,
    folds: np.ndarray | None = None,
) -> Task:
    target = rows.target.layers[0].prepared(rows.labels)
    weights = target.weights(rows.labels) if recipe.balance != "none" else None
    folds = folds_for(rows, groups, recipe.seed) if folds is None else folds
    return Task(replace(rows, target=target), features, groups, folds, weights, recipe.copies)


def folds_for(rows: Examples, groups: np.ndarray, seed: int) -> np.ndarray:
    return inner_folds(
        groups, rows.target.strata(rows.labels), seed, rows.target.sides(rows.labels)
    )


def train_pool(
    members: list[Member],
    task: Task,
    recipe: Recipe,
    title: str,
    stopwatch: Stopwatch,
) -> TrainedPool:
    labels = task.rows.labels
    validator = Validator(task, recipe.tuner, recipe.metric, recipe.seed, title)
    # A lone untuned member is sure to be kept, so its last fit need not wait for its folds.
    is_sure = len(members) == 1 and recipe.tuner.name == "none"
    last_fit = partial(fit_member, task, members[0]) if is_sure else None
    with stopwatch("fit"), cluster.when_idle(last_fit) as early:
        found = (
            validator.within(recipe.budget, members, recipe.ensemble)
            if recipe.budget
            else validator.all(members)
        )
    watches = {each.member.tuned(each.choice.candidate): each.stopwatch for each in found}
    tuned, combiner = [*watches], Combiner(recipe.ensemble, task, recipe.metric, out_of_fold(found))

    with stopwatch("combine"), progress.task(f"{title}: combining"):
        choice = _tune(combiner, recipe, _ensemble_key(title))
        ensemble = combiner.fit(choice.candidate)
        used, scale = members_used(ensemble, len(found)), combiner.scale(ensemble, choice.candidate)
    alone, validation = combiner.outputs.copy(), combiner.validation(choice)
    if validator.must_nest(found, len(found) > 1 or not np.allclose(scale, alone[:, 0])):
        with stopwatch("fit"):
            views = validator.nested(found)
        with stopwatch("combine"), progress.task(f"{title}: combining"):
            rounds = nesting.Rounds.of(recipe.tuner, recipe.ensemble_space, choice.trials)
            validation = combiner.nested(rounds, views)
        for held, view in zip(task.held_out, views, strict=True):
            alone[held] = view[held]
    validation = nesting.on_scale(task, validation, scale)

    with stopwatch("refit"), progress.task(f"{title}: fitting", len(used)) as advance:

        def refit(member: Member) -> FittedMember:
            with watches[member]("refit"):
                fitted = task.remember(
                    member, "fit", lambda: (early or task.run(fit_member, [member]))[0]
                )
            advance(1)
            return replace(fitted, name=member.name)

        fitted = for_each_member(refit, [tuned[index] for index in used], task.features.cache.is_on)

    target = task.target.fitted(labels, validation)
    validation = target.cross_calibrated(labels, validation, task.held_out)
    by_folds = [found[i].validator.on_stand_ins(found[i].choice.candidate) for i in used]
    committee = Committee(fitted, ensemble, _refitted(target, task, by_folds, fitted, ensemble))
    details = ensemble.describe_members() if offers(ensemble, DescribesMembers) else {}
    reports = [
        MemberReport(
            tuned[index],
            each.key,
            task.target.measure_alone(labels, alone[:, index]),
            each.stopwatch.seconds,
            each.choice.trials,
            index in used,
            {name: np.asarray(values)[index].item() for name, values in details.items()},
        )
        for index, each in enumerate(found)
    ]
    explanation = explain(validator, len(members), found, used) if recipe.budget else []
    return TrainedPool(title, committee, validation, reports, task, choice.trials, explanation)


def _refitted(
    target: Question,
    task: Task,
    by_folds: list[np.ndarray],
    members: list[FittedMember],
    ensemble: Any,
) -> Question:
    """The target for the refitted members, given what their folds' fits made of the stand-ins."""
    if not any(map(len, by_folds)):
        return target
    after = [*map(task.on_stand_ins, members)]
    before = [old if len(old) else new for old, new in zip(by_folds, after, strict=True)]
    if np.isnan([before, after]).any():
        return target
    return target.following(
        *(ensemble.predict_proba(np.stack(each, 1)) for each in (before, after))
    )


def _ensemble_key(title: str) -> str:
    return f"{title}: ensemble"


def _tune(combiner: Combiner, recipe: Recipe, key: str) -> Choice:
    values = {f"ensemble.{name}": value for name, value in recipe.ensemble.get_params().items()}
    evaluate = partial(threads.thread_map, combiner.cross_fit)
    subject = Subject(key, recipe.ensemble_space, values, evaluate)
    return recipe.tuner.choose(subject, combiner.task, recipe.metric, recipe.seed)
