"""Trains a predictor of one layer, or of two by training twice."""

from dataclasses import dataclass, replace

import numpy as np

from epiframe import progress
from epiframe.core.examples import Examples
from epiframe.encoders.features import Features
from epiframe.model.committee import (
    Committees,
    Predictions,
    from_layers,
    plain_scorer,
)
from epiframe.stopwatch import Stopwatch
from epiframe.training.each_member import for_each_member
from epiframe.training.pool import Recipe, TrainedPool, make_task, train_pool
from epiframe.training.validation import leave_one_out


@dataclass(frozen=True, eq=False)
class Trained:
    rows: Examples
    features: Features
    layers: list[TrainedPool]
    layer_rows: list[np.ndarray]  # which of the rows each layer learned from

    @property
    def predictor(self) -> Committees:
        return from_layers([layer.committee for layer in self.layers])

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
            if not own.all():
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
    target = rows.target
    asked = target.layer_labels(rows.labels)
    layers = []
    for index, (layer, pool) in enumerate(zip(target.layers, recipe.pools, strict=True)):
        own, labels = asked[index]
        data = replace(rows, labels=labels, target=layer)[own]
        task = make_task(data, groups[own], features, recipe)
        name = title if layer is target else f"{title}, layer {index + 1}"
        layers.append(train_pool(pool, task, recipe, name, stopwatch))
    return Trained(rows, features, layers, [own for own, _ in asked])


def _jackknife(layer: TrainedPool) -> np.ndarray:
    members = [report.member for report in layer.reports if report.used]
    with progress.task("Leaving out each row", len(members)) as advance:
        found = for_each_member(lambda member: leave_one_out(member, layer.task, advance), members)
    by_name = {member.name: result for member, result in zip(members, found, strict=True)}
    return layer.committee.predict_proba(lambda member: by_name[member.name])
