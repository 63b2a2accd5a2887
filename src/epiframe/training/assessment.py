"""Trains and tests on each fold of a plan, and trains the model to keep."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.metrics import mean_of
from epiframe.encoders.features import Features
from epiframe.evaluation.splits import Plan
from epiframe.model.committee import Predictions
from epiframe.stopwatch import Stopwatch
from epiframe.training.layers import Trained, train
from epiframe.training.pool import Recipe


@dataclass(frozen=True, eq=False)
class Assessment:
    final: Trained
    tests: list[Predictions]  # for each fold's test rows
    validations: list[Predictions]  # for each fold's training rows
    # For replaying a time budget: each search's trials, and each pool's members with their groups.
    trial_counts: dict[str, int]
    tried: dict[str, dict[str, int]]

    @property
    def test(self) -> Predictions:
        return Predictions.pooled(self.tests)

    def metrics(self) -> dict[str, Any]:
        """Test metrics over all folds' rows together; validation metrics averaged over folds."""
        metrics: dict[str, Any] = {
            "test": self.test.metrics(),
            "validation": mean_of([fold.metrics() for fold in self.validations]),
        }
        by_layer = zip(*(fold.layer_metrics() for fold in self.validations), strict=True)
        if layers := list(zip(self.test.layer_metrics(), by_layer, strict=True)):
            each = [{"test": test, "validation": mean_of(folds)} for test, folds in layers]
            titles = self.test.target.titles
            metrics |= (
                {"targets": dict(zip(titles, each, strict=True))} if titles else {"layers": each}
            )
        if len(self.tests) > 1:
            metrics["folds"] = [fold.metrics() for fold in self.tests]
        return metrics


def assess(
    dataset: Examples, plan: Plan, features: Features, recipe: Recipe, stopwatch: Stopwatch
) -> Assessment:
    tests, validations, trial_counts, tried = [], [], {}, {}
    if recipe.budget:
        others = [fold.train for fold in plan.folds if not np.array_equal(fold.train, plan.final)]
        labels = dataset.labels[np.concatenate([plan.final, *others])]
        asked = dataset.target.layer_labels(labels)
        recipe.budget.rows_to_come = sum(int(own.sum()) for own, _ in asked)

    def train_on(rows: np.ndarray, title: str) -> Trained:
        trained = train(dataset[rows], plan.groups[rows], features, recipe, title, stopwatch)
        for layer in trained.layers:
            trial_counts.update(layer.trial_counts())
            tried[layer.title] = {r.member.name: len(r.member.space) for r in layer.reports}
        return trained

    final = train_on(plan.final, "Model")
    for number, fold in enumerate(plan.folds, start=1):
        is_final = np.array_equal(fold.train, plan.final)
        trained = final if is_final else train_on(fold.train, f"Fold {number} of {len(plan.folds)}")
        with stopwatch("evaluate"):
            validations.append(trained.validation())
            rows = dataset[fold.test]
            tests.append(trained.jackknife() if plan.leave_one_out else trained.predict(rows))
    if len(tests) > 1:
        common = np.concatenate([fold.probabilities for fold in validations])
        tests = [_on_one_scale(*fold, common) for fold in zip(tests, validations, strict=True)]
    return Assessment(final, tests, validations, trial_counts, tried)


def _on_one_scale(test: Predictions, validation: Predictions, common: np.ndarray) -> Predictions:
    """Folds' calibrations differ by chance, which would scramble the order of their pooled rows.

    So a row takes the place among all validation scores that it has among its own fold's.
    """
    target = test.target
    by_layer = map(target.split, (test.probabilities, validation.probabilities, common))
    each = zip(target.layers, *by_layer, strict=True)
    layers, outputs = zip(*(layer.rescaled(*own) for layer, *own in each), strict=True)
    return Predictions.of(target.with_layers(layers), test.labels, target.join(outputs))
