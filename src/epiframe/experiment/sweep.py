"""Runs combinations of some settings' values through one of Hydra's sweepers and launchers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice, product
from math import prod
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from epiframe import progress, threads
from epiframe.config import overrides
from epiframe.config.checks import names_encoder, uses_encoders
from epiframe.config.compose import Composed, Composer, Settings, as_settings
from epiframe.errors import EpiframeError
from epiframe.experiment.launch import output_folder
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
# The keys of Optuna's, Nevergrad's and Ax's sweepers. All three minimise unless told otherwise.
_MAXIMISE = {
    "direction": "maximize",
    "optim.maximize": "true",
    "ax_config.experiment.minimize": "false",
    "ax_config.early_stop.minimize": "false",
}
_JOBS_AT_ONCE = ("n_jobs", "optim.num_workers", "max_batch_size")


def sweep(
    arguments: Sequence[str], config_dir: Path | None, config_name: str, watcher: Watcher
) -> Path:
    """Returns the sweep's folder."""
    composer = Composer(config_dir, config_name)
    typed = overrides.parse(arguments, composer.parser, sweep=True)
    if any(each.key_or_group == "output" and each.is_sweep_override() for each in typed):
        raise EpiframeError("output names the folder of the whole sweep, and cannot be swept.")
    if any(each.key_or_group == "hydra.sweeper.params" for each in typed):
        raise EpiframeError("Give each range as a setting of its own: 'encoder.k=choice(3,4)'.")
    try:
        first = composer.compose([_examples(each)[0] for each in typed])
        sweeper = first.config.hydra.sweeper
        lines = [  # with the `+` that Hydra needs
            checked.partition("=")[0] + "".join(str(each.input_line).partition("=")[1:])
            for each, checked in zip(typed, first.arguments, strict=True)
        ]
        preset = [f"{key}={value}" for key, value in (sweeper.get("params") or {}).items()]
        swept = [*overrides.parse(preset, composer.parser, sweep=True), *typed]
        is_grid = sweeper._target_.endswith(".BasicSweeper")
        jobs = [composer.compose(job) for job in _jobs_to_check(swept, is_grid)]
        encoded = any(_has_encoder(job.settings, job.arguments) for job in jobs)
        for job in jobs:  # a slip in the last job should not cost the time of all the others
            prepare(
                job.settings, _needed(job.settings, job.arguments) if encoded else job.arguments
            )
        limits, share = _side_by_side(jobs)
        lines += [*limits, *([] if is_grid else _maximising(sweeper, first.arguments))]
        folder = output_folder(first.settings, first.config.hydra.sweep.dir)
        lines.append(f"hydra.sweep.dir={overrides.literal(folder)}")
        run_job = partial(
            _job, watcher, composer.options, share, is_grid and _encoding(first.settings)
        )
        key = content_key([job.settings | {"n_jobs": None} for job in jobs]) if is_grid else ""
        with _resumable(folder, key):
            composer.hydra.multirun(composer.config_name, run_job, lines, False)
    except HydraException as error:
        raise EpiframeError(f"Cannot run the sweep: {error}") from error
    return folder


def _examples(override: Override) -> list[str]:
    """An argument for each of its values, or for both ends of an interval."""
    if not override.is_sweep_override():
        return [str(override.input_line)]
    span: Any = override.value()
    is_interval = override.is_interval_sweep()
    values = [span.start, span.end] if is_interval else override.sweep_string_iterator()
    if not (few := list(islice(values, MOST_JOBS + 1))):
        raise EpiframeError(f"{override.input_line} has no values.")
    return [f"{override.get_key_element()}={value}" for value in few]


def _jobs_to_check(swept: list[Override], is_grid: bool) -> list[tuple[str, ...]]:
    """All of a grid's jobs. An optimiser's are not known yet, so those at its two extremes."""
    choices = [*{each.get_key_element().lstrip("+"): _examples(each) for each in swept}.values()]
    if not is_grid:
        return [tuple(each[n] for each in choices) for n in (0, -1)]
    if interval := next(filter(Override.is_interval_sweep, swept), None):
        raise EpiframeError(
            f"{interval.input_line} needs an optimising sweeper, such as hydra/sweeper=optuna. "
            "Or list the values, with commas between them."
        )
    if prod(map(len, choices)) > MOST_JOBS:
        raise EpiframeError(f"A sweep has at most {MOST_JOBS:,} jobs. Use a pool, or tune=.")
    return list(product(*choices))


def _maximising(sweeper: DictConfig, arguments: Sequence[str]) -> list[str]:
    """Settings that make an optimiser seek the highest validation score."""
    lines = {
        f"hydra.sweeper.{key}": value
        for key, value in _MAXIMISE.items()
        if OmegaConf.select(sweeper, key) is not None
    }
    for argument in arguments:
        wanted = lines.get(overrides.key_of(argument))
        if wanted and argument.partition("=")[2].lower() != wanted:
            raise EpiframeError(f"{argument} would seek the worst model. Leave it out.")
    if not lines:
        progress.note(
            "Each job returns its validation score. Make sure that the sweeper maximises."
        )
    return [f"{key}={value}" for key, value in lines.items()]


def _side_by_side(jobs: list[Composed]) -> tuple[list[str], int | None]:
    """Settings that bound the processes that a launcher starts here, and the threads of each."""
    launcher, sweeper = jobs[0].config.hydra.launcher, jobs[0].config.hydra.sweeper
    if (kind := launcher._target_.rpartition(".")[2]) not in ("JoblibLauncher", "LocalLauncher"):
        return [], None
    with threads.limit(jobs[0].settings["n_jobs"]):
        total, asked = threads.budget(), launcher.get("n_jobs", -1)
    batch = next((key for key in _JOBS_AT_ONCE if OmegaConf.select(sweeper, key)), "max_batch_size")
    at_once = OmegaConf.select(sweeper, batch) or len(jobs)
    processes = min(total, at_once, asked if asked > 0 else total)
    key = "launcher.n_jobs" if kind == "JoblibLauncher" else f"sweeper.{batch}"
    return [f"hydra.{key}={processes}"], total // processes


@contextmanager
def _resumable(folder: Path, key: str) -> Iterator[None]:
    """A grid that was cut short goes on in its folder. Any other must not find results there."""
    marker = folder / UNFINISHED
    if not (key and marker.is_file() and marker.read_text(encoding="utf-8") == key):
        require_unfinished(folder)
        with text_output(marker) as file:
            file.write(key)
    yield
    marker.unlink(missing_ok=True)


def _encoding(settings: Settings) -> list[Any]:
    return [settings["encoder"], settings["pool"]["encoders"]]


def _has_encoder(settings: Settings, arguments: Sequence[str]) -> bool:
    return uses_encoders(prepare(settings, _without_encoder(arguments)))


def _without_encoder(arguments: Sequence[str]) -> list[str]:
    return [each for each in arguments if not names_encoder(overrides.key_of(each))]


def _needed(settings: Settings, arguments: Sequence[str]) -> Sequence[str]:
    """A job whose learners read the sequences ignores the encoder that other jobs use."""
    return arguments if _has_encoder(settings, arguments) else _without_encoder(arguments)


def _job(
    watcher: Watcher, options: list[str], share: int | None, first_encoding: Any, config: DictConfig
) -> Any:
    """Returns the validation score, which is what a Hydra sweeper would optimise."""
    hydra, settings = HydraConfig.get(), as_settings(config)
    arguments = _needed(settings, typed := [*options, *hydra.overrides.task])
    if arguments != typed and first_encoding and first_encoding != _encoding(settings):
        return None  # a grid has such a job once, with its first encoder
    folder = Path(hydra.sweep.dir) / str(hydra.sweep.subdir)
    if (folder / METRICS).exists():
        progress.note(f"{folder} is finished already.")
        return (run := Run.read(folder)).metrics["validation"][run.metric]
    settings["n_jobs"] = share or settings["n_jobs"]
    with watcher() as show:
        show(result := run_experiment(settings, arguments, folder))
    return result.metrics["validation"][result.metrics["metric"]]
