"""The model against its controls, on the same test rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.target import Target
from epiframe.evaluation.controls import control_probabilities
from epiframe.evaluation.intervals import Bootstrap, Interval
from epiframe.evaluation.related.nearest import Nearest
from epiframe.evaluation.splits import Plan
from epiframe.model.committee import Predictions


@dataclass(frozen=True, eq=False)
class ControlComparison:
    """One question put to the model and the controls: the whole task, or one layer's."""

    classes: tuple[str, ...]
    model: Predictions
    controls: dict[str, np.ndarray]  # their probabilities
    groups: np.ndarray | None  # None under the jackknife, whose optimism no interval would cover

    def metrics(self, metric: str, seed: int) -> dict[str, Any]:
        labels, everyone = self.model.labels, [self.model.probabilities, *self.controls.values()]
        target, groups = self.model.target, self.groups
        resampled = None if groups is None else Bootstrap(labels, everyone, groups, seed, target)
        rankings = target.rankings

        def intervals(index: int, minus: int | None = None) -> dict[str, Interval]:
            return {m: resampled.interval(m, index, minus) if resampled else None for m in rankings}

        controls: dict[str, dict[str, Any]] = {
            name: {m: target.score(m, labels, probabilities) for m in rankings}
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


def against_controls(
    dataset: Examples,
    measured: dict[str, np.ndarray],
    plan: Plan,
    test: Predictions,
    models: dict[str, np.ndarray],
) -> list[ControlComparison]:
    """The whole task, and then each of its layers. `models` are further controls' probabilities."""
    target, groups = test.target, None if plan.leave_one_out else plan.related[plan.tested]
    nearest = Nearest(dataset.sequences) if dataset.n_parts else None

    def of_controls(target: Target, own: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
        """They tell the strata apart, which for classes is all that there is to do."""
        strata, known = np.full(len(own), -1), plan.final[own[plan.final]]
        strata[own] = target.strata(labels[own])
        found = control_probabilities(measured, dataset.elements, strata, plan, nearest)
        return {k: target.from_strata(p, strata[known], labels[known]) for k, p in found.items()}

    asked = target.layer_labels(dataset.labels)
    by_layer = [
        of_controls(layer.target, *own) for layer, own in zip(test.layers, asked, strict=False)
    ]
    if target.titles:
        controls = {name: target.join([each[name] for each in by_layer]) for name in by_layer[0]}
    else:
        controls = of_controls(target, np.ones(len(dataset), bool), dataset.labels)
    found = [ControlComparison(target.names, test, controls | models, groups)]
    for index, (layer, controls) in enumerate(zip(test.layers, by_layer, strict=True)):
        controls |= {name: target.split(each)[index] for name, each in models.items()}
        own = asked[index][0][plan.tested]
        controls = {name: each[own] for name, each in controls.items()}
        own_groups = None if groups is None else groups[own]
        found.append(ControlComparison(layer.target.names, layer, controls, own_groups))
    return found
