"""The model against its controls, on the same test rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from epiframe.data.dataset import Dataset
from epiframe.data.rows import part_names
from epiframe.encoders.batch import reads_rows
from epiframe.errors import EpiframeError
from epiframe.evaluation.controls import control_probabilities
from epiframe.evaluation.intervals import Bootstrap, Interval
from epiframe.evaluation.metrics import RANKING, ranking
from epiframe.evaluation.splits import Plan
from epiframe.progress import task
from epiframe.stopwatch import Stopwatch
from epiframe.training.assessment import Assessment, assess
from epiframe.training.budget import Budget
from epiframe.training.features import Features
from epiframe.training.pool import Recipe
from epiframe.training.predictors import Predictions, split_layers


@dataclass(frozen=True, eq=False)
class Contest:
    """One question put to the model and the controls: the whole task, or one layer's."""

    classes: tuple[str, ...]
    model: Predictions
    controls: dict[str, np.ndarray]  # their probabilities
    groups: np.ndarray | None  # None under the jackknife, whose optimism no interval would cover

    def metrics(self, metric: str, seed: int) -> dict[str, Any]:
        labels, everyone = self.model.labels, [self.model.probabilities, *self.controls.values()]
        resampled = None if self.groups is None else Bootstrap(labels, everyone, self.groups, seed)

        def intervals(index: int, minus: int | None = None) -> dict[str, Interval]:
            return {m: resampled.interval(m, index, minus) if resampled else None for m in RANKING}

        controls: dict[str, dict[str, Any]] = {
            name: {m: ranking(m, labels, probabilities) for m in RANKING}
            | {"intervals": intervals(index), "lead_intervals": intervals(0, minus=index)}
            for index, (name, probabilities) in enumerate(self.controls.items(), start=1)
        }
        # Taking the rival that did best on the test rows can only count against the model.
        best = max(controls, key=lambda name: controls[name][metric])
        lead = controls[best]["lead_intervals"][metric]
        return {
            "intervals": intervals(0),
            "controls": controls,
            "best_control": best,
            "beats_control": lead and lead[0] > 0,
        }


def contests(
    dataset: Dataset,
    measured: dict[str, np.ndarray],
    plan: Plan,
    test: Predictions,
    models: dict[str, np.ndarray],
) -> list[Contest]:
    """The whole task, and then each of two layers. `models` are further controls' probabilities."""
    names, labels = dataset.classes, dataset.labels
    questions = [(names, labels, test.probabilities, test.predicted, models)]
    if test.second_layer is not None:
        first, second = split_layers(test.probabilities)
        firsts, seconds = ({k: split_layers(p)[n] for k, p in models.items()} for n in (0, 1))
        hits = " or ".join(names[1:])
        questions += [
            ((names[0], hits), 1 * (labels > 0), first, 1 * (test.predicted > 0), firsts),
            (names[1:], labels - 1, second, test.second_layer, seconds),
        ]
    found = []
    for classes, truth, probabilities, predicted, others in questions:
        controls = control_probabilities(measured, dataset.parts, truth, plan) | others
        asked = truth[plan.tested] >= 0
        rows = plan.tested[asked]
        model = Predictions(truth[rows], probabilities[asked], predicted[asked], None)
        groups = None if plan.leave_one_out else plan.related[rows]
        found.append(Contest(classes, model, {k: p[asked] for k, p in controls.items()}, groups))
    return found


def one_part_recipe(recipe: Recipe, dataset: Dataset) -> Recipe:
    """Without the members that read whole rows, which would see the other part too."""
    if dataset.n_parts < 2:
        raise EpiframeError("controls=parts has no effect: it serves pairs, and these are not.")
    pools = [[member for member in pool if not reads_rows(member.encoder)] for pool in recipe.pools]
    if not all(pools):
        raise EpiframeError(
            "controls=parts needs an encoder that reads sequences alone, such as kmer: "
            "every one here reads the whole pair. Add one to the pool, or use controls=basic."
        )
    return replace(recipe, pools=pools)


def one_part_models(
    dataset: Dataset, plan: Plan, recipe: Recipe, whole: Assessment
) -> dict[str, np.ndarray]:
    """The test probabilities of the same recipe, trained on each part of the pairs alone."""
    budget = recipe.budget and Budget(whole.tried)  # the members that the whole pairs were given
    recipe, shared = replace(one_part_recipe(recipe, dataset), budget=budget), whole.final.features
    plan = replace(plan, final=plan.folds[0].train)  # no model of all rows is needed
    found = {}
    for part, name in enumerate(part_names(dataset.n_parts)):
        rows = encoded = replace(dataset, parts=dataset.parts[:, [part]])
        if copies := recipe.copies:
            encoded = replace(copies.everything, parts=copies.everything.parts[:, [part]])
            copies = replace(copies, everything=encoded)
        with task(f"Training on the {name} alone"):
            features = Features(encoded, shared.both_strands, recipe.encoders, shared.cache)
            assessment = assess(rows, plan, features, replace(recipe, copies=copies), Stopwatch())
        found[f"{name}_only"] = assessment.test.probabilities
    return found
