"""Starts one run from `key=value` arguments."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from omegaconf import DictConfig

from epiframe.config import overrides
from epiframe.config.compose import Composer, Settings, as_settings
from epiframe.config.recipe import chosen
from epiframe.core.examples import Examples
from epiframe.data.load import load
from epiframe.experiment.pipeline import run_experiment
from epiframe.runs.result import Result
from epiframe.runs.write_folder import new_folder


class Composed(NamedTuple):
    arguments: list[str]
    config: DictConfig
    settings: Settings


def compose(composer: Composer, arguments: Sequence[str]) -> Composed:
    parsed = overrides.parse(arguments, composer.parser, sweep=False)
    checked = composer.check([str(override.input_line) for override in parsed])
    config = composer.compose(checked)
    return Composed(checked, config, as_settings(config))


def compose_settings(
    arguments: Sequence[str], config_dir: Path | None = None, config_name: str = "config"
) -> Settings:
    return compose(Composer(config_dir, config_name), arguments).settings


def load_dataset(arguments: Sequence[str] = ()) -> Examples:
    """The rows that a run with these settings would use. `.to_frame()` makes a table of them."""
    settings = compose_settings(arguments)
    return load(*chosen(settings, "dataset"), settings["seed"])[0]


def run(
    arguments: Sequence[str] = (), config_dir: Path | None = None, config_name: str = "config"
) -> Result:
    """Run one experiment, given the same `key=value` settings as on the command line."""
    composer = Composer(config_dir, config_name)
    checked, config, settings = compose(composer, arguments)
    folder = output_folder(settings, config.hydra.run.dir)
    return run_experiment(settings, composer.options + checked, folder)


def output_folder(settings: Settings, dated: str) -> Path:
    output = settings["output"]
    return new_folder(Path(dated)) if output is None else Path(str(output)).expanduser()
