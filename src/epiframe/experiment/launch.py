"""Starts one run from `key=value` arguments."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra.types import RunMode
from omegaconf import DictConfig

from epiframe.config.compose import Composer, Settings
from epiframe.config.overrides import as_arguments, key_of, literal
from epiframe.config.plugin_configs import NAME
from epiframe.config.recipe import chosen
from epiframe.core.examples import Examples
from epiframe.data.frames import as_arrow
from epiframe.data.load import load
from epiframe.errors import EpiframeError
from epiframe.experiment.notebook import in_a_notebook
from epiframe.experiment.pipeline import run_experiment
from epiframe.runs.result import Result
from epiframe.runs.write_folder import kept_frames, new_folder

Arguments = Sequence[str] | Mapping[str, Any]


def compose_settings(arguments: Arguments) -> Settings:
    return Composer().compose(as_arguments(arguments)).settings


def load_dataset(arguments: Arguments = ()) -> Examples:
    """The rows that a run with these settings would use. `.to_frame()` makes a table of them."""
    settings = compose_settings(arguments)
    return load(*chosen(settings, "dataset"), settings["seed"])[0]


def run(
    arguments: Arguments = (),
    config_dir: Path | None = None,
    config_name: str = "config",
    *,
    data: Any = None,
    test: Any = None,
) -> Result:
    """Run one experiment, given the command line's `key=value` settings or a mapping of them.

    `data` and `test` are data frames. The run folder keeps them, so that the run can be repeated.
    """
    composer, arguments = Composer(config_dir, config_name), as_arguments(arguments)
    frames = {
        name: as_arrow(f, name) for name, f in (("data", data), ("test", test)) if f is not None
    }
    if data is not None and config_name == "config" and "dataset" not in map(key_of, arguments):
        arguments = ["dataset=table", *arguments]
    checked, config, settings = composer.compose(arguments)
    _refuse_sweep_settings(checked, config.hydra)
    keys = {name: _key_for(name, settings, checked) for name in frames}
    folder = output_folder(settings, config.hydra.run.dir)
    with kept_frames(folder, frames) as paths, in_a_notebook():
        for name, path in paths.items():
            settings["dataset"][keys[name]] = str(path)
            checked.append(f"dataset.{keys[name]}={literal(path)}")
        return run_experiment(settings, composer.options + checked, folder)


def _key_for(frame: str, settings: Settings, arguments: Sequence[str]) -> str:
    """The data set's key that a frame stands for."""
    own = settings["dataset"]
    key = "test" if frame == "test" else "path" if "path" in own else "positive"
    if key not in own:
        raise EpiframeError(
            f"dataset={own[NAME]} has its own rows. Leave it out, or leave out data=."
        )
    if f"dataset.{key}" in map(key_of, arguments):
        raise EpiframeError(f"Both {frame}= and dataset.{key} give the same rows. Leave one out.")
    return key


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
