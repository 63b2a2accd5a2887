"""The facts of a run: `metrics.json`, and what its reader should be told."""

import inspect
import json
import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from epiframe import plugins
from epiframe.config.compose import Settings
from epiframe.config.plugin_configs import NAME
from epiframe.core.examples import Examples
from epiframe.core.metrics import FEWEST_GROUPS
from epiframe.core.target import Target
from epiframe.data.genome.cutter import SKIPPED
from epiframe.data.load import Provenance
from epiframe.data.shared_peaks import overlaps
from epiframe.evaluation.splits import Plan
from epiframe.model.committee import Committee
from epiframe.runs import inputs
from epiframe.runs.against_controls import ControlComparison
from epiframe.runs.wording import verdict
from epiframe.tables import as_json
from epiframe.training.assessment import Assessment
from epiframe.training.pool import Recipe

_LIBRARIES = ("epiframe", "numpy", "numba", "scikit-learn", "lightgbm", "xgboost", "skops")


def describe(
    settings: Settings,
    dataset: Examples,
    provenance: Provenance,
    plan: Plan,
    recipe: Recipe,
) -> dict[str, Any]:
    """Everything in `metrics.json` but the name, the scores and the times."""
    unused = len(dataset) - len(np.union1d(plan.final, plan.tested)) - len(plan.dropped)
    samples = [*map(inputs.sampled, dataset[plan.final].by_target())]
    facts: dict[str, Any] = {
        "rows": {
            "train": len(plan.final),
            "train_by_class": dataset[plan.final].class_counts(),
            "test": len(plan.tested),
            "dropped": len(plan.dropped),
            "dropped_by_class": dataset[plan.dropped].class_counts(),
            "skipped": provenance.skipped,
            "unused": unused,
            **dataset.repeats(),
            **overlaps(dataset),
        },
        "data": {
            "name": provenance.name,
            "nature": provenance.nature,
            "task": dataset.target.task,
            "classes": dataset.class_counts(),
            "sha256": dataset.digest(),
            "files": list(dataset.artifacts),
            "suspect_columns": [
                *dict.fromkeys(name for own in samples for name in inputs.suspects(own))
            ],
        },
        "split": {
            "name": settings["split"][NAME],
            "description": plan.description,
            "folds": len(plan.folds),
            "test_groups": plan.test_groups,
            "crossed": plan.crossed,
            "rankable": not plan.leave_one_out,
        },
        "metric": settings["metric"],
        "versions": _versions(settings, recipe),
    }
    facts["targets"] = _of_targets(dataset, plan, settings["metric"])
    on_inputs = inputs.notes(samples[0], provenance, "columns" in settings["dataset"])
    return facts | {"notes": _notes(facts, recipe, dataset.target) + on_inputs}


def _of_targets(dataset: Examples, plan: Plan, metric: str) -> dict[str, Any]:
    """The facts in which several targets differ."""
    sides = (rows.by_target() for rows in (dataset, dataset[plan.final], dataset[plan.tested]))
    return {
        title: {
            "rows": {
                "train": len(train),
                "train_by_class": train.class_counts(),
                "test": len(test),
            },
            "data": {"task": rows.target.task, "classes": rows.class_counts()},
            "metric": rows.target.metric_for(metric),
        }
        for title, rows, train, test in zip(dataset.target.titles, *sides, strict=False)
    }


def with_scores(
    facts: dict[str, Any], assessment: Assessment, comparisons: list[ControlComparison], seed: int
) -> dict[str, Any]:
    """`describe`'s facts with all that training and the controls found, down to the verdict."""
    layers = assessment.final.predictor.layers
    metrics = assessment.metrics() | {key: facts[key] for key in facts if key != "targets"}
    metrics["thresholds"] = [layer.target.threshold for layer in layers]
    metrics["notes"] = facts["notes"] + [note for each in layers for note in each.target.notes()]
    metrics["cache"] = {"reused": assessment.final.features.cache.reused}
    metrics["ensembles"] = [_ensemble(layer) for layer in layers]
    if any(explanations := [layer.explanation for layer in assessment.final.layers]):
        titles = assessment.test.target.layer_titles
        prefixes = [title and f"{title.replace('layer ', 'Layer ')}: " for title in titles]
        pairs = zip(prefixes, explanations, strict=True)
        metrics["auto"] = [prefix + line for prefix, lines in pairs for line in lines]
    parts = [metrics, *metrics.get("layers", ()), *metrics.get("targets", {}).values()]
    for section, comparison in zip(parts, comparisons, strict=True):
        section |= comparison.metrics(comparison.model.target.metric_for(facts["metric"]), seed)
    for title, section in metrics.get("targets", {}).items():
        section |= facts["targets"][title]
        section["verdict"] = verdict(
            metrics | {"targets": {}} | section | {"rows": facts["rows"], "data": facts["data"]}
        )
    return metrics | {"verdict": verdict(metrics)}


def _ensemble(layer: Committee) -> dict[str, Any]:
    """Its name and parameters, as tuned."""
    plugin = plugins.owner(layer.ensemble)
    name = plugin.name if plugin else type(layer.ensemble).__name__
    return {"name": name, "parameters": json.loads(as_json(layer.ensemble.get_params(deep=False)))}


def _versions(settings: Settings, recipe: Recipe) -> dict[str, str]:
    used = {(kind, settings[kind][NAME]) for kind in ("dataset", "ensemble")}
    for member in (member for pool in recipe.pools for member in pool):
        used |= {("encoder", member.encoder_name), ("model", member.learner_name)}
    packages = {
        package.name for key in used if key[1] and (package := plugins.find(*key).entry.dist)
    }
    names = sorted({*_LIBRARIES, *packages})
    return {"python": platform.python_version()} | {name: version(name) for name in names}


def _notes(facts: dict[str, Any], recipe: Recipe, target: Target) -> list[str]:
    rows, split, nature = facts["rows"], facts["split"], facts["data"]["nature"]
    dropped, offered = rows["dropped"], rows["dropped"] + rows["train"]
    by_class = ", ".join(f"{n:,} labelled '{c}'" for c, n in rows["dropped_by_class"].items() if n)
    suspects = ", ".join(facts["data"]["suspect_columns"])
    unweighted = {
        member.learner_name
        for pool in recipe.pools
        for member in pool
        if "sample_weight" not in inspect.signature(member.learner.fit).parameters
    }
    notes = [
        nature == "simulated" and "The data is simulated: these scores say nothing about real DNA.",
        nature == "decoy"
        and "The DNA is a meaningless decoy: a score well above chance measures leakage.",
        rows["skipped"] and f"Skipped {rows['skipped']:,} rows that {SKIPPED}.",
        rows["overlapping"]
        and f"{rows['overlapping']:,} negatives overlap {rows['overlapped']:,} positives in the "
        "genome, and are hard to tell from them. To learn two sets of peaks that share some, name "
        "each as a target: 'dataset.positive={A:a.bed,B:b.bed}'.",
        rows["shared"] and f"Rows that are positive for more than one target: {rows['shared']:,}.",
        rows["repeated"] and f"Rows that repeat an earlier row: {rows['repeated']:,}.",
        rows["conflicting"] and f"Sequences under more than one label: {rows['conflicting']:,}.",
        dropped
        and f"Dropped {dropped:,} of {offered:,} training rows that are related to test rows"
        + (f": {by_class}." if target.task == "classification" else "."),
        2 * dropped > offered
        and "That is most of the training rows. A test set of another cell type shares most of its "
        "elements and genes with training. If the rows have coordinates, split=chromosome keeps "
        "them all, and tests on the chromosomes that each fold's training withheld.",
        suspects
        and f"These inputs are named like an outcome, or alone all but tell the label: {suspects}. "
        "If the labels were made from one, or it is unknown for new rows, the scores mean nothing: "
        "leave it out.",
        rows["unused"] and f"This split leaves {rows['unused']:,} given test rows unused.",
        split["crossed"]
        and f"{split['crossed']:,} of {rows['test']:,} test rows are related to a training row, "
        "which inflates the test scores. split=grouped prevents that.",
        not split["rankable"]
        and "The jackknife fixed parameters, calibration, members and weights on all rows "
        "beforehand: its scores are optimistic, and must not be ranked against others.",
        split["test_groups"] < FEWEST_GROUPS
        and f"The test holds only {split['test_groups']} unrelated groups: its scores are too "
        "uncertain for an interval or a verdict.",
        recipe.balance != "none"
        and not all(layer.regression for layer in target.layers)
        and unweighted
        and f"Fitted without class weights, which it does not take: {', '.join(unweighted)}.",
    ]
    return [note for note in notes if note]
