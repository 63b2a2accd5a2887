"""Trains a predictor, with a pool for each layer of its target."""

from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from epiframe import progress
from epiframe.core.examples import Examples
from epiframe.core.protocols import Asked
from epiframe.encoders.features import Features
from epiframe.model.committee import (
    Committees,
    Predictions,
    from_layers,
    plain_scorer,
)
from epiframe.stopwatch import Stopwatch
from epiframe.training.each_member import for_each_member
from epiframe.training.members import Task
from epiframe.training.pool import Recipe, TrainedPool, folds_for, make_task, train_pool
from epiframe.training.together import Together
from epiframe.training.validation import leave_one_out


@dataclass(frozen=True, eq=False)
class Trained:
    rows: Examples
    features: Features
    layers: list[TrainedPool]
    layer_rows: list[np.ndarray]  # which of the rows each layer learned from

    @property
    def predictor(self) -> Committees:
        return from_layers([layer.committee for layer in self.layers], self.rows.target.titles)

    def predict(self, rows: Examples) -> Predictions:
        found = self.predictor.predict_proba(plain_scorer(self.features, rows))
        return Predictions.of(self.predictor.target, rows.labels, found)

    def validation(self) -> Predictions:
        return self._with_own_rows([layer.validation for layer in self.layers])

    def jackknife(self) -> Predictions:
        return self._with_own_rows([_jackknife(layer) for layer in self.layers])

    def _with_own_rows(self, held_out: list[np.ndarray]) -> Predictions:
        """Predictions for the training rows, from each layer's held-out ones for its own rows."""
        by_layer = []
        for layer, own, probabilities in zip(self.layers, self.layer_rows, held_out, strict=True):
            whole = np.empty((len(self.rows), probabilities.shape[1]))
            whole[own] = probabilities
            if self.rows.target.titles:  # a gap is never scored, so it only keeps their spread
                whole[~own] = np.resize(probabilities, whole[~own].shape)
            elif not own.all():
                others = plain_scorer(self.features, self.rows[~own])
                whole[~own] = layer.committee.predict_proba(others)
            by_layer.append(whole)
        target = self.predictor.target
        return Predictions.of(target, self.rows.labels, target.join(by_layer))


def train(
    rows: Examples,
    groups: np.ndarray,
    features: Features,
    recipe: Recipe,
    title: str,
    stopwatch: Stopwatch,
) -> Trained:
    target, tasks = rows.target, []
    asked = target.layer_labels(rows.labels)
    shared = folds_for(rows, groups, recipe.seed) if target.titles else None
    for layer, (own, labels) in zip(target.layers, asked, strict=True):
        data, folds = (
            replace(rows, labels=labels, target=layer),
            None if shared is None else shared[own],
        )
        tasks.append(make_task(data[own], groups[own], features, recipe, folds))
    if shared is not None:
        everything = [_on_all_rows(task, own) for task, (own, _) in zip(tasks, asked, strict=True)]
        views = (Together(rows.row_numbers, shared, everything, n) for n in range(len(tasks)))
        tasks = [replace(task, together=view) for task, view in zip(tasks, views, strict=True)]
    layers = []
    for task, pool, name in zip(tasks, cycle(recipe.pools), target.layer_titles):
        own_recipe = replace(recipe, metric=task.target.metric_for(recipe.metric))
        layers.append(
            train_pool(pool, task, own_recipe, title + f", {name}" * bool(name), stopwatch)
        )
    return Trained(rows, features, layers, [own for own, _ in asked])


def _on_all_rows(task: Task, own: np.ndarray) -> Asked:
    y, weights = np.zeros(len(own), task.values.dtype), np.zeros(len(own))
    y[own], weights[own] = task.values, 1 if task.weights is None else task.weights
    return Asked(y, weights, len(task.target.names))


def _jackknife(layer: TrainedPool) -> np.ndarray:
    members = [report.member for report in layer.reports if report.used]
    with progress.task("Leaving out each row", len(members)) as advance:
        found = for_each_member(lambda member: leave_one_out(member, layer.task, advance), members)
    by_name = {member.name: result for member, result in zip(members, found, strict=True)}
    return layer.committee.predict_proba(lambda member: by_name[member.name])
