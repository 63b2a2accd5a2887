"""Starts one run from `key=value` arguments."""

from collections.abc import Sequence
from pathlib import Path

from hydra.types import RunMode
from omegaconf import DictConfig

from epiframe.config.compose import Composer, Settings
from epiframe.config.overrides import key_of
from epiframe.config.recipe import chosen
from epiframe.core.examples import Examples
from epiframe.data.load import load
from epiframe.errors import EpiframeError
from epiframe.experiment.pipeline import run_experiment
from epiframe.runs.result import Result
from epiframe.runs.write_folder import new_folder


def compose_settings(arguments: Sequence[str]) -> Settings:
    return Composer().compose(arguments).settings


def load_dataset(arguments: Sequence[str] = ()) -> Examples:
    """The rows that a run with these settings would use. `.to_frame()` makes a table of them."""
    settings = compose_settings(arguments)
    return load(*chosen(settings, "dataset"), settings["seed"])[0]


def run(
    arguments: Sequence[str] = (), config_dir: Path | None = None, config_name: str = "config"
) -> Result:
    """Run one experiment, given the same `key=value` settings as on the command line."""
    composer = Composer(config_dir, config_name)
    checked, config, settings = composer.compose(arguments)
    _refuse_sweep_settings(checked, config.hydra)
    folder = output_folder(settings, config.hydra.run.dir)
    return run_experiment(settings, composer.options + checked, folder)


def _refuse_sweep_settings(arguments: Sequence[str], hydra: DictConfig) -> None:
    """A single run goes through no launcher or sweeper, whether typed or set by a preset."""
    of_sweeps = ("hydra.launcher", "hydra.sweep")
    found = [each for each in arguments if key_of(each).replace("/", ".").startswith(of_sweeps)]
    for group in ("hydra/launcher", "hydra/sweeper"):
        if (choice := hydra.runtime.choices[group]) != "basic":
            found.append(f"{group}={choice}")
    found += ["hydra.sweeper.params"] * bool(hydra.sweeper.get("params"))
    found += ["hydra.mode=MULTIRUN"] * (hydra.mode == RunMode.MULTIRUN)
    if found:
        raise EpiframeError(
            f"{found[0]} has no effect on a single run, which would run on this machine. "
            "Add -m on the command line, even for one job."
        )


def output_folder(settings: Settings, dated: str) -> Path:
    output = settings["output"]
    return new_folder(Path(dated)) if output is None else Path(str(output)).expanduser()
