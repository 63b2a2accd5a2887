"""One experiment, from settings to a recorded result."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from epiframe import threads
from epiframe.apply.model import Model
from epiframe.apply.predict import score_columns
from epiframe.data.dataset import Dataset
from epiframe.data.load import Provenance, load
from epiframe.errors import require_choice
from epiframe.evaluation.controls import measurements
from epiframe.evaluation.splits import Plan, Split
from epiframe.experiment import folder as run_folder
from epiframe.experiment import summary, tracking
from epiframe.experiment.balance import shifted_copies
from epiframe.experiment.checks import check_plan, check_settings
from epiframe.experiment.compose import Settings
from epiframe.experiment.contests import contests, one_part_models
from epiframe.experiment.finished import METRICS, REPORT
from epiframe.experiment.overrides import key_of
from epiframe.experiment.plugin_configs import NAME
from epiframe.experiment.recipe import build_recipe, chosen, listing_key
from epiframe.experiment.report.run_page import write_report
from epiframe.experiment.result import Result
from epiframe.progress import task
from epiframe.stopwatch import Stopwatch
from epiframe.tables import write_json
from epiframe.training.assessment import Assessment, assess
from epiframe.training.cache import Cache
from epiframe.training.features import Features
from epiframe.training.layers import Trained
from epiframe.training.pool import Recipe


def prepare(settings: Settings, arguments: Sequence[str]) -> Recipe:
    """Check all that can be checked without the data."""
    typed = [key_of(argument) for argument in arguments]
    check_settings(settings, typed)
    require_choice("controls", settings["controls"], ["basic", "parts"])
    return build_recipe(settings, typed)


def run_experiment(settings: Settings, arguments: Sequence[str], folder: Path) -> Result:
    stopwatch, seed = Stopwatch(), settings["seed"]
    with run_folder.claimed(folder) as staging:
        recipe = prepare(settings, arguments)
        with stopwatch("total"), threads.limit(settings["n_jobs"]):
            with stopwatch("load"):
                dataset, provenance = load(*chosen(settings, "dataset"), seed)
            run_folder.require_unfinished(folder, dataset.artifacts)
            with stopwatch("split"), task("Finding related rows"):
                split = dict(settings["split"])
                plan = Split(split.pop(NAME), **split).plan(dataset, seed)
            check_plan(settings, [key_of(argument) for argument in arguments], dataset, plan)
            strand = settings["strand"] or provenance.strand
            with stopwatch("encode"), task("Encoding"):
                recipe = replace(recipe, copies=shifted_copies(settings, dataset, provenance, plan))
                rows = recipe.copies.everything if recipe.copies else dataset
                features = Features(rows, strand == "both", recipe.encoders, Cache.configured())
            with threads.single_threaded_libraries():
                rivals = {}
                if settings["controls"] == "parts":
                    with stopwatch("parts"):
                        rivals = one_part_models(dataset, plan, recipe, strand, features.cache)
                assessment = assess(dataset, plan, features, recipe, stopwatch)
                facts = summary.describe(settings, arguments, dataset, provenance, plan, recipe)
                with stopwatch("controls"), task("Comparing with controls"):
                    measured = measurements(dataset)
                    held = contests(dataset, measured, plan, assessment.test, rivals)
                    metrics = summary.with_scores(facts, assessment, held, seed)
            model = _model(assessment.final, strand, provenance, metrics)
            result = _result(folder, settings, metrics, model, dataset, plan, assessment)
            with stopwatch("save"), task("Saving"):
                run_folder.write_files(result, _replay(settings, recipe, assessment), staging)
        metrics["seconds"] = {stage: round(s, 3) for stage, s in stopwatch.seconds.items()}
        write_report(staging / REPORT, result, held, dataset, plan, measured)
        write_json(staging / METRICS, metrics)
    tracking.record(result)
    return result


def _model(final: Trained, strand: str, provenance: Provenance, metrics: dict[str, Any]) -> Model:
    lengths = np.percentile(final.rows.lengths(), [0, 50, 100], axis=0).T.astype(np.int64)
    return Model(final.predictor, final.rows.classes, strand, lengths, provenance, dict(metrics))


def _result(
    folder: Path,
    settings: Settings,
    metrics: dict[str, Any],
    model: Model,
    dataset: Dataset,
    plan: Plan,
    assessment: Assessment,
) -> Result:
    return Result(
        folder,
        settings,
        metrics,
        model,
        _predictions(dataset, plan, assessment),
        plan.related[np.sort(plan.tested)].tolist(),
        [layer.reports for layer in assessment.final.layers],
        [layer.ensemble_trials for layer in assessment.final.layers],
        dataset.artifacts,
    )


def _predictions(dataset: Dataset, plan: Plan, assessment: Assessment) -> dict[str, list[Any]]:
    order, test = np.argsort(plan.tested), assessment.test
    columns = dataset[plan.tested[order]].describe_rows()
    columns["label"] = [dataset.classes[label] for label in test.labels[order]]
    columns |= score_columns(dataset.classes, test.probabilities[order], test.predicted[order])
    if len(plan.folds) > 1:
        folds = np.repeat(np.arange(len(plan.folds)) + 1, [len(fold.test) for fold in plan.folds])
        columns["fold"] = folds[order].tolist()
    return columns


def _replay(settings: Settings, recipe: Recipe, assessment: Assessment) -> Settings:
    """Settings that give the same result whatever was typed, and on a machine of any speed."""
    replay: Settings = deepcopy(settings) | {"output": None}
    if recipe.tuner.seconds is not None:
        replay["tune"] |= {"seconds": None, "trials": assessment.trial_counts}
    if recipe.tuner.name != "none":
        # A typed parameter is left out of the search even where it equals its default.
        for kind in ("encoder", "model"):
            if not listing_key(settings["pool"], kind):
                own = [g for g in recipe.pools[0][0].space if next(iter(g)).startswith(f"{kind}.")]
                replay[kind]["space"] = [
                    {key.removeprefix(f"{kind}."): list(grid) for key, grid in group.items()}
                    for group in own
                ]
    return replay
