"""Starts one run or a sweep from `key=value` arguments."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig

from epiframe.data.dataset import Dataset
from epiframe.data.load import load
from epiframe.errors import EpiframeError
from epiframe.experiment import overrides
from epiframe.experiment.compose import Composer, Settings, as_settings
from epiframe.experiment.folder import new_folder, require_unfinished
from epiframe.experiment.pipeline import prepare, run_experiment
from epiframe.experiment.recipe import chosen
from epiframe.experiment.result import Result

# Wraps each job of a sweep, in whichever process runs it, and is handed the job's result.
Watcher = Callable[[], AbstractContextManager[Callable[[Result], None]]]


class _Composed(NamedTuple):
    arguments: list[str]
    config: DictConfig
    settings: Settings


def _compose(composer: Composer, arguments: Sequence[str]) -> _Composed:
    parsed = overrides.parse(arguments, composer.parser, sweep=False)
    checked = composer.check([str(override.input_line) for override in parsed])
    config = composer.compose(checked)
    return _Composed(checked, config, as_settings(config))


def compose_settings(
    arguments: Sequence[str], config_dir: Path | None = None, config_name: str = "config"
) -> Settings:
    return _compose(Composer(config_dir, config_name), arguments).settings


def load_dataset(arguments: Sequence[str] = ()) -> Dataset:
    """The rows that a run with these settings would use. `.to_frame()` makes a table of them."""
    settings = compose_settings(arguments)
    return load(*chosen(settings, "dataset"), settings["seed"])[0]


def run(
    arguments: Sequence[str] = (), config_dir: Path | None = None, config_name: str = "config"
) -> Result:
    """Run one experiment, given the same `key=value` settings as on the command line."""
    composer = Composer(config_dir, config_name)
    checked, config, settings = _compose(composer, arguments)
    folder = _folder(settings, config.hydra.run.dir)
    return run_experiment(settings, composer.options + checked, folder)


def sweep(
    arguments: Sequence[str], config_dir: Path | None, config_name: str, watcher: Watcher
) -> Path:
    """Run every combination of the values through Hydra's launcher. Returns the sweep's folder."""
    composer = Composer(config_dir, config_name)
    parsed = overrides.parse(arguments, composer.parser, sweep=True)
    if any(each.is_sweep_override() and each.key_or_group == "output" for each in parsed):
        raise EpiframeError("output names the folder of the whole sweep, and cannot be swept.")
    try:
        jobs = [_compose(composer, job) for job in BasicSweeper.split_arguments(parsed, None)[0]]
        for job in jobs:  # a slip in the last job should not cost the time of all the others
            prepare(job.settings, job.arguments)
        folder = _folder(jobs[0].settings, jobs[0].config.hydra.sweep.dir)
        require_unfinished(folder)
        prefixes = {overrides.key_of(a): a.partition("=")[0] for a in jobs[0].arguments}
        lines = [
            prefixes[overrides.key_of(line)] + "".join(line.partition("=")[1:])
            for line in (str(override.input_line) for override in parsed)
        ]
        lines.append(f"hydra.sweep.dir={overrides.literal(folder)}")
        run_job = partial(_job, watcher, composer.options)
        composer.hydra.multirun(composer.config_name, run_job, lines, with_log_configuration=False)
    except HydraException as error:
        raise EpiframeError(f"Cannot run the sweep: {error}") from error
    return folder


def _job(watcher: Watcher, options: list[str], config: DictConfig) -> Any:
    """Returns the validation score, which is what a Hydra sweeper would optimise."""
    hydra, settings = HydraConfig.get(), as_settings(config)
    with watcher() as show:
        folder = Path(hydra.sweep.dir) / str(hydra.sweep.subdir)
        show(result := run_experiment(settings, [*options, *hydra.overrides.task], folder))
    return result.metrics["validation"][settings["metric"]]


def _folder(settings: Settings, dated: str) -> Path:
    output = settings["output"]
    return new_folder(Path(dated)) if output is None else Path(str(output)).expanduser()
