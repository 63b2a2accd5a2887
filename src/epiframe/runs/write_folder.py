"""The run folder. `metrics.json` arrives last, and marks it as finished."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from epiframe.config.compose import Settings
from epiframe.config.plugin_configs import NAME
from epiframe.errors import EpiframeError
from epiframe.files import atomic
from epiframe.model import model_file
from epiframe.runs.layout import FILES, FRAMES, GROUPS, METRICS, SETTINGS, finished_jobs
from epiframe.runs.read_folder import as_columns
from epiframe.runs.result import Result
from epiframe.tables import as_json, text_output, write_table


def require_unfinished(folder: Path, artifacts: Collection[str] = ()) -> None:
    """Refuse a folder that holds a finished run or sweep, or any file that a run would replace."""
    for name in artifacts:
        if Path(name).name != name or name[:1] in "." or name.lower() in FILES:
            raise EpiframeError(
                f"The data set wants to save '{name}' with the run. Its plugin must give a plain "
                "file name that is none of the run's own."
            )
    own = [folder / name for name in (*artifacts, *FILES) if (folder / name).exists()]
    if taken := finished_jobs(folder) + own:
        raise EpiframeError(
            f"{taken[-1]} exists, and results are never overwritten. "
            "Choose another output=FOLDER, or delete that one."
        )


def new_folder(wanted: Path) -> Path:
    """Create a dated folder, numbering it if another run took the same second."""
    with _writing(wanted):
        for attempt in count(1):
            folder = wanted if attempt == 1 else wanted.with_name(f"{wanted.name}_{attempt}")
            folder.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                folder.mkdir()
                break
    return folder


@contextmanager
def claimed(folder: Path) -> Iterator[Path]:
    """Hold the folder against other runs, and yield a place to write its files.

    They move into the folder only once `metrics.json` is among them.
    A folder left empty is removed.
    """
    lock, staging = FileLock(folder / ".lock", timeout=0), folder / ".partial"
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise EpiframeError(f"Another run is writing to {folder}. Change output=.") from None
    try:
        _publish(staging)  # of a run that was killed with its files written
        require_unfinished(folder)
        shutil.rmtree(staging, ignore_errors=True)
        yield staging
    finally:
        _publish(staging)
        shutil.rmtree(staging, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            (folder / ".lock").unlink(missing_ok=True)
            folder.rmdir()


@contextmanager
def kept_frames(folder: Path, frames: Mapping[str, Any]) -> Iterator[dict[str, Path]]:
    """Save Arrow tables for the run to read. They stay only if it finishes."""
    paths = {name: folder / FRAMES[name] for name in frames}
    if paths:
        require_unfinished(folder, [path.name for path in paths.values()])
    try:
        for name, path in paths.items():
            from pyarrow import parquet

            with atomic(path) as new:
                parquet.write_table(frames[name], new)
        yield paths
    finally:
        if paths and not (folder / METRICS).exists():
            with suppress(OSError):
                for path in paths.values():
                    path.unlink(missing_ok=True)
                folder.rmdir()


def _publish(staging: Path) -> None:
    if (staging / METRICS).exists():
        for file in sorted(staging.iterdir(), key=lambda file: file.name == METRICS):
            file.rename(staging.parent / file.name)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EpiframeError(
            f"Cannot write to {folder}: {error.strerror}. Choose another output=FOLDER."
        ) from None


def write_files(result: Result, replay: Settings, staging: Path) -> None:
    """Everything but the files that hold the run's times: the report and `metrics.json`."""
    for name, content in result.artifacts.items():
        with atomic(staging / name) as path:
            path.write_text(content, encoding="utf-8", newline="")
    model_file.save(result.model, staging / "model.skops")
    write_table(staging / "predictions.tsv", [result.predictions])
    write_table(staging / GROUPS, [{"row": result.predictions["row"], "group": result.groups}])
    write_table(staging / "members.tsv", [as_columns(member_rows(result))])
    if trials := _trial_rows(result):
        write_table(staging / "trials.tsv", [as_columns(trials)])
    chosen = {k: v[NAME] for k, v in replay.items() if isinstance(v, dict) and NAME in v}
    defaults = ["config", "_self_", *({f"override {k}": name} for k, name in chosen.items())]
    with text_output(staging / SETTINGS) as file:
        file.write("# Repeat this run with: epiframe --config-dir THIS_FOLDER --config-name run\n")
        text = yaml.safe_dump({"defaults": defaults} | replay, sort_keys=False, allow_unicode=True)
        file.write(text.replace("${", r"\${"))


def member_rows(result: Result) -> list[dict[str, Any]]:
    return [
        {
            "member": report.member.name,
            **tag,
            "encoder": report.member.encoder_name,
            "learner": report.member.learner_name,
            "used": int(report.used),
            **report.details,
            **{f"validation_{name}": value for name, value in report.validation.items()},
            "seconds": round(sum(report.seconds.values()), 3),
            "parameters": as_json(report.member.parameters()),
            "data": result.model.provenance.nature,
        }
        for tag, reports in zip(result.model.target.layer_tags, result.members, strict=True)
        for report in reports
    ]


def _trial_rows(result: Result) -> list[dict[str, Any]]:
    target = result.model.target
    return [
        {
            "member": name,
            **tag,
            "trial": number,
            "group": trial.step,
            f"validation_{layer.metric_for(result.settings['metric'])}": trial.score,
            "seconds": round(trial.seconds, 4),
            **trial.candidate,
        }
        for layer, tag, reports, of_ensemble in zip(
            target.layers, target.layer_tags, result.members, result.ensemble_trials, strict=True
        )
        for name, trials in [
            *((report.member.name, report.trials) for report in reports),
            ("ensemble", of_ensemble),
        ]
        for number, trial in enumerate(trials)
    ]
