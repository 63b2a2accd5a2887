"""Runs every combination of some settings' values through one of Hydra's launchers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice
from math import prod
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig

from epiframe import progress, threads
from epiframe.config import overrides
from epiframe.config.compose import Composer, as_settings
from epiframe.errors import EpiframeError
from epiframe.experiment.launch import Composed, compose, output_folder
from epiframe.experiment.pipeline import prepare, run_experiment
from epiframe.fingerprint import content_key
from epiframe.runs.layout import METRICS, UNFINISHED
from epiframe.runs.read_folder import Run
from epiframe.runs.result import Result
from epiframe.runs.write_folder import require_unfinished
from epiframe.tables import text_output

# Wraps each job of a sweep, in whichever process runs it, and is handed the job's result.
Watcher = Callable[[], AbstractContextManager[Callable[[Result], None]]]

MOST_JOBS = 10_000


def sweep(
    arguments: Sequence[str], config_dir: Path | None, config_name: str, watcher: Watcher
) -> Path:
    """Returns the sweep's folder."""
    composer = Composer(config_dir, config_name)
    parsed = overrides.parse(arguments, composer.parser, sweep=True)
    swept = [each for each in parsed if each.is_sweep_override()]
    if any(each.key_or_group == "output" for each in swept):
        raise EpiframeError("output names the folder of the whole sweep, and cannot be swept.")
    try:
        sizes = (sum(1 for _ in islice(each.sweep_iterator(), MOST_JOBS + 1)) for each in swept)
        if prod(sizes) > MOST_JOBS:
            raise EpiframeError(f"A sweep has at most {MOST_JOBS:,} jobs. Use a pool, or tune=.")
        jobs = [compose(composer, job) for job in BasicSweeper.split_arguments(parsed, None)[0]]
        for job in jobs:  # a slip in the last job should not cost the time of all the others
            prepare(job.settings, job.arguments)
        folder = output_folder(jobs[0].settings, jobs[0].config.hydra.sweep.dir)
        prefixes = {overrides.key_of(a): a.partition("=")[0] for a in jobs[0].arguments}
        lines = [
            prefixes[overrides.key_of(line)] + "".join(line.partition("=")[1:])
            for line in (str(override.input_line) for override in parsed)
        ]
        limits, share = _side_by_side(jobs)
        lines += [*limits, f"hydra.sweep.dir={overrides.literal(folder)}"]
        run_job = partial(_job, watcher, composer.options, share)
        with _resumable(folder, content_key([job.settings | {"n_jobs": None} for job in jobs])):
            composer.hydra.multirun(composer.config_name, run_job, lines, False)
    except HydraException as error:
        raise EpiframeError(f"Cannot run the sweep: {error}") from error
    return folder


def _side_by_side(jobs: list[Composed]) -> tuple[list[str], int | None]:
    """Settings that bound the processes that a launcher starts here, and the threads of each."""
    launcher = jobs[0].config.hydra.launcher
    if (kind := launcher._target_.rpartition(".")[2]) not in ("JoblibLauncher", "LocalLauncher"):
        return [], None
    with threads.limit(jobs[0].settings["n_jobs"]):
        total, asked = threads.budget(), launcher.get("n_jobs", -1)
    processes = min(total, len(jobs), asked if asked > 0 else total)
    key = "launcher.n_jobs" if kind == "JoblibLauncher" else "sweeper.max_batch_size"
    return [f"hydra.{key}={processes}"], total // processes


@contextmanager
def _resumable(folder: Path, settings: str) -> Iterator[None]:
    """A sweep that was cut short goes on in its folder. Any other must not find results there."""
    marker = folder / UNFINISHED
    if not (marker.is_file() and marker.read_text(encoding="utf-8") == settings):
        require_unfinished(folder)
        with text_output(marker) as file:
            file.write(settings)
    yield
    marker.unlink(missing_ok=True)


def _job(watcher: Watcher, options: list[str], share: int | None, config: DictConfig) -> Any:
    """Returns the validation score, which is what a Hydra sweeper would optimise."""
    hydra, settings = HydraConfig.get(), as_settings(config)
    folder = Path(hydra.sweep.dir) / str(hydra.sweep.subdir)
    if (folder / METRICS).exists():
        progress.note(f"{folder} is finished already.")
        return Run.read(folder).metrics["validation"][settings["metric"]]
    settings["n_jobs"] = share or settings["n_jobs"]
    with watcher() as show:
        show(result := run_experiment(settings, [*options, *hydra.overrides.task], folder))
    return result.metrics["validation"][settings["metric"]]
