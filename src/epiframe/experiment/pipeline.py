"""One experiment, from settings to a recorded result."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from epiframe import cluster, threads
from epiframe.cache import Cache
from epiframe.config.balance import shifted_copies
from epiframe.config.checks import check_data, check_settings
from epiframe.config.compose import Settings
from epiframe.config.overrides import key_of
from epiframe.config.plugin_configs import NAME
from epiframe.config.recipe import build_recipe, chosen
from epiframe.config.replay import replay_settings
from epiframe.data.load import load
from epiframe.encoders.features import Features
from epiframe.evaluation.controls import measurements
from epiframe.evaluation.splits import Split
from epiframe.progress import task
from epiframe.report.run_page import write_report
from epiframe.runs import summary, tracking, write_folder
from epiframe.runs.against_controls import against_controls
from epiframe.runs.layout import METRICS, REPORT
from epiframe.runs.result import Result
from epiframe.stopwatch import Stopwatch
from epiframe.tables import write_json
from epiframe.training.assessment import assess
from epiframe.training.one_part import one_part_models
from epiframe.training.pool import Recipe


def prepare(settings: Settings, arguments: Sequence[str]) -> Recipe:
    """Check all that can be checked without the data."""
    typed = [key_of(argument) for argument in arguments]
    check_settings(settings, typed)
    return build_recipe(settings, typed)


def run_experiment(settings: Settings, arguments: Sequence[str], folder: Path) -> Result:
    stopwatch, seed = Stopwatch(), settings["seed"]
    with write_folder.claimed(folder) as staging, threads.limit(settings["n_jobs"]):
        recipe = prepare(settings, arguments)
        with stopwatch("total"), cluster.connected(settings["cluster"]):
            with stopwatch("load"):
                dataset, provenance = load(*chosen(settings, "dataset"), seed)
                write_folder.require_unfinished(folder, dataset.artifacts)
            with stopwatch("split"), task("Finding related rows"):
                split = dict(settings["split"])
                plan = Split(split.pop(NAME), **split).plan(dataset, seed)
                check_data(settings, [key_of(each) for each in arguments], dataset, plan, recipe)
            with stopwatch("encode"), task("Encoding"):
                recipe = replace(recipe, copies=shifted_copies(settings, dataset, provenance, plan))
                rows = recipe.copies.everything if recipe.copies else dataset
                both_strands = (settings["strand"] or provenance.strand) == "both"
                features = Features(rows, both_strands, recipe.encoders, Cache.configured())
            with threads.single_threaded_libraries():
                assessment = assess(dataset, plan, features, recipe, stopwatch)
                with stopwatch("controls"), task("Comparing with controls"):
                    measured, rivals = measurements(dataset), {}
                    if settings["controls"] == "parts":
                        rivals = one_part_models(dataset, plan, recipe, assessment)
                    held = against_controls(dataset, measured, plan, assessment.test, rivals)
                    facts = summary.describe(settings, arguments, dataset, provenance, plan, recipe)
                    metrics = summary.with_scores(facts, assessment, held, seed)
            with stopwatch("save"), task("Saving"):
                result = Result.of(folder, settings, metrics, dataset, provenance, plan, assessment)
                replay = replay_settings(settings, recipe, assessment)
                write_folder.write_files(result, replay, staging)
        metrics["seconds"] = {stage: round(s, 3) for stage, s in stopwatch.seconds.items()}
        write_report(staging / REPORT, result, held, dataset, plan, measured)
        write_json(staging / METRICS, metrics)
    tracking.record(result)
    return result
