"""The names of a run's files, and the guard that keeps any `-o` away from them."""

import json
from contextlib import suppress
from pathlib import Path

from epiframe.errors import EpiframeError

METRICS, REPORT, GROUPS, SETTINGS = "metrics.json", "report.html", "groups.tsv", "run.yaml"
_TABLES = ("predictions.tsv", GROUPS, "members.tsv", "trials.tsv")
FILES = ("model.skops", *_TABLES, SETTINGS, REPORT, METRICS)
FRAMES = {name: f"{name}.parquet" for name in ("data", "test")}  # of a run from Python
UNFINISHED = ".unfinished"  # marks a sweep that can go on
_SWEEP_FILES = ("multirun.yaml", "optimization_results.yaml", UNFINISHED)
# A data set's files, in runs whose metrics do not list them.
_DRAWN = tuple(f"{of}negatives.{kind}" for of in ("", "test_") for kind in ("bed", "bedpe", "fa"))


def finished_jobs(sweep: Path) -> list[Path]:
    return [path for path in sweep.glob(f"*/{METRICS}") if path.parent.name.isdigit()]


def protect_results(output: Path) -> None:
    """Refuse to write over a file of a finished run or sweep, or into MLflow's store."""
    for path in (output.parent.resolve() / output.name, output.resolve()):
        if result := _result_at(path):
            raise EpiframeError(
                f"{output} is {result}, and -o would overwrite it. Give -o another name."
            )


def _result_at(path: Path) -> str | None:
    folder, name = path.parent, path.name.casefold()  # as macOS and Windows compare names
    if name in _run_files(folder):
        return "a run's own file"
    if name in _SWEEP_FILES and finished_jobs(folder):
        return "a sweep's own file"
    for parent in path.parents:
        inside = path.relative_to(parent).parts[0].casefold()
        is_stored = parent.name.casefold() == "mlruns" or inside == "artifacts"
        if (is_stored or inside.startswith("mlflow.db")) and (parent / "mlflow.db").exists():
            return "part of MLflow's store"
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:
            if file.read(16) == b"SQLite format 3\0":  # MLFLOW_TRACKING_URI may name any file
                return "a database"
    return None


def _run_files(folder: Path) -> set[str]:
    if not all((folder / name).exists() for name in (METRICS, SETTINGS)):
        return set()
    artifacts = _DRAWN
    with suppress(OSError, ValueError, LookupError, TypeError):
        artifacts = json.loads((folder / METRICS).read_bytes())["data"]["files"]
    return {name.casefold() for name in (*FILES, *FRAMES.values(), *artifacts)}
