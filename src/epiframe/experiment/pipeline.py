"""One experiment, from settings to a recorded result."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from epiframe import cluster, threads
from epiframe.cache import Cache
from epiframe.config.balance import shifted_copies
from epiframe.config.checks import check_data, check_recipe, check_settings, served_by, suited
from epiframe.config.compose import Settings
from epiframe.config.overrides import key_of
from epiframe.config.plugin_configs import NAME
from epiframe.config.recipe import build_recipe, chosen
from epiframe.config.replay import replay_settings, typed_settings
from epiframe.core.examples import Examples
from epiframe.data.load import Provenance, load
from epiframe.encoders.features import Features
from epiframe.evaluation.controls import measurements
from epiframe.evaluation.splits import Plan, Split
from epiframe.model.breakdown import column_of, scores_by
from epiframe.progress import task
from epiframe.report.run_page import write_report
from epiframe.runs import summary, tracking, write_folder
from epiframe.runs.against_controls import ControlComparison, against_controls
from epiframe.runs.layout import METRICS, REPORT
from epiframe.runs.naming import identity
from epiframe.runs.result import Result
from epiframe.stopwatch import Stopwatch
from epiframe.tables import write_json
from epiframe.training.assessment import Assessment, assess
from epiframe.training.one_part import one_part_models
from epiframe.training.pool import Recipe


def run_experiment(settings: Settings, arguments: Sequence[str], folder: Path) -> Result:
    """Read, group and split, encode, fit and combine members, evaluate, save and record."""
    stopwatch = Stopwatch()
    with write_folder.claimed(folder) as staging, threads.limit(settings["n_jobs"]):
        recipe = prepare(settings, arguments)
        with stopwatch("total"), cluster.connected(settings["cluster"]):
            with stopwatch("load"):
                dataset, provenance = _read(settings, folder)
                settings, recipe = suited(settings, recipe, dataset.target)
                recipe = served_by(dataset, recipe)
                kinds = column_of(dataset, str(by)) if (by := settings["scores_by"]) else None
            with stopwatch("split"), task("Finding related rows"):
                plan = _group_and_split(settings, arguments, dataset, recipe)
            with stopwatch("encode"), task("Encoding"):
                recipe, features = _encode(settings, dataset, provenance, plan, recipe)
            with threads.single_threaded_libraries():
                assessment = assess(dataset, plan, features, recipe, stopwatch)
                with stopwatch("controls"), task("Comparing with controls"):
                    measured, held = _evaluate(settings, dataset, plan, recipe, assessment)
                    facts = summary.describe(settings, dataset, provenance, plan, recipe)
                    metrics = summary.with_scores(facts, assessment, held, settings["seed"])
                    if kinds is not None:
                        metrics["scores_by"] = scores_by(
                            str(by), kinds[plan.tested], assessment.test
                        )
            with stopwatch("save"), task("Saving"):
                named = identity(settings, arguments, folder, provenance, recipe, assessment)
                metrics = named | metrics
                result = Result.of(folder, settings, metrics, dataset, provenance, plan, assessment)
                replay = replay_settings(settings, arguments, recipe, assessment)
                write_folder.write_files(result, replay, staging)
        metrics["seconds"] = {stage: round(s, 3) for stage, s in stopwatch.seconds.items()}
        seconds_left = recipe.budget.seconds_left() if recipe.budget else np.inf
        write_report(staging / REPORT, result, held, dataset, plan, measured, seconds_left)
        write_json(staging / METRICS, metrics)
    return replace(result, run_id=tracking.record(result))


def prepare(settings: Settings, arguments: Sequence[str]) -> Recipe:
    """Check all that can be checked without the data."""
    check_settings(settings, keys := [key_of(argument) for argument in arguments])
    check_recipe(recipe := build_recipe(settings, typed_settings(settings, arguments)), keys)
    return recipe


def _read(settings: Settings, folder: Path) -> tuple[Examples, Provenance]:
    dataset, provenance = load(*chosen(settings, "dataset"), settings["seed"])
    write_folder.require_unfinished(folder, dataset.artifacts)
    return dataset, provenance


def _group_and_split(
    settings: Settings, arguments: Sequence[str], dataset: Examples, recipe: Recipe
) -> Plan:
    split = dict(settings["split"])
    plan = Split(split.pop(NAME), **split).plan(dataset, settings["seed"])
    check_data(settings, [key_of(each) for each in arguments], dataset, plan, recipe)
    return plan


def _encode(
    settings: Settings, dataset: Examples, provenance: Provenance, plan: Plan, recipe: Recipe
) -> tuple[Recipe, Features]:
    """The recipe gains the shifted copies of the rows, if it has any."""
    recipe = replace(recipe, copies=shifted_copies(settings, dataset, provenance, plan))
    rows = recipe.copies.everything if recipe.copies else dataset
    both_strands = (settings["strand"] or provenance.strand) == "both"
    cache = Cache.configured(fits_run_here=settings["cluster"] in (None, "local"))
    return recipe, Features(rows, both_strands, recipe.encoders, cache)


def _evaluate(
    settings: Settings, dataset: Examples, plan: Plan, recipe: Recipe, assessment: Assessment
) -> tuple[dict[str, np.ndarray], list[ControlComparison]]:
    """What the controls measure, and the model against them."""
    measured, rivals = measurements(dataset), {}
    if settings["controls"] == "parts":
        rivals = one_part_models(dataset, plan, recipe, assessment)
    return measured, against_controls(dataset, measured, plan, assessment.test, rivals)
