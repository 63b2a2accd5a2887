"""Hydra's launchers, sweepers and options."""

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper
from support import cli, in_new_process, write_table

import epiframe


class TwoEnds(Sweeper):
    """Has the keys of the published optimisers, whose pins keep them out of this environment."""

    __module__ = "hydra_plugins.two_ends"

    def __init__(self, direction, optim, ax_config):
        self.maximises = direction == "maximize"
        self.others = optim.maximize, ax_config.experiment.minimize, ax_config.early_stop.minimize

    def setup(self, **given):
        self.launcher = Plugins.instance().instantiate_launcher(**given)

    def sweep(self, arguments):
        fixed = [each for each in arguments if "interval" not in each]
        jobs = self.launcher.launch([[*fixed, f"encoder.k={k}"] for k in (1, 4)], 0)
        best = (max if self.maximises else min)(jobs, key=lambda job: job.return_value)
        Path("best.json").write_text(json.dumps([best.overrides[-1], *self.others]))


@dataclass
class TwoEndsConf:
    _target_: str = "hydra_plugins.two_ends.TwoEnds"
    direction: str = "minimize"
    optim: dict = field(default_factory=lambda: {"maximize": False})
    ax_config: dict = field(
        default_factory=lambda: {key: {"minimize": True} for key in ("experiment", "early_stop")}
    )


def test_an_optimising_sweeper_seeks_the_best_model(monkeypatch):
    monkeypatch.setattr("hydra_plugins.two_ends", sys.modules[__name__], raising=False)
    Plugins.instance().register(TwoEnds)
    ConfigStore.instance().store("two_ends", TwoEndsConf, group="hydra/sweeper")
    settings = ["-m", *write_table(), "model=lr", "encoder.k=int(interval(1,4))"]
    assert "needs an optimising sweeper" in cli(*settings, code=1).output
    cli(*settings, "hydra/sweeper=two_ends")
    assert json.loads(Path("best.json").read_text()) == ["encoder.k=4", True, False, False]
    wrong = "hydra.sweeper.direction=minimize"
    assert "the worst model" in cli(*settings, "hydra/sweeper=two_ends", wrong, code=1).output


@pytest.mark.parametrize(
    "setting",
    [
        "hydra/launcher=submitit_slurm",
        "hydra/launcher=joblib",
        "hydra.sweeper.max_batch_size=2",
        "hydra.mode=MULTIRUN",
        "experiment=on_slurm",
        "experiment=swept",
    ],
)
def test_a_sweep_s_settings_are_refused_in_a_single_run(setting):
    Path("experiment").mkdir()
    for name, text in {
        "on_slurm": "defaults: [{override /hydra/launcher: submitit_slurm}]",
        "swept": "hydra: {sweeper: {params: {seed: '1,2'}}}",
    }.items():
        Path(f"experiment/{name}.yaml").write_text(f"# @package _global_\n{text}\n")
    with pytest.raises(epiframe.EpiframeError, match="Add -m"):
        epiframe.run([setting, "model=lr"], config_dir=Path())
    assert not Path("outputs").exists()


def test_hydra_shows_its_settings():
    def shown(*arguments):
        return yaml.safe_load(cli("--cfg", *arguments).stdout)

    assert shown("job", "encoder.k=3")["encoder"]["k"] == 3
    assert {"hydra", "seed"} < set(shown("all"))
    launcher = shown("hydra", "hydra/launcher=submitit_slurm", "--package", "hydra.launcher")
    assert launcher["timeout_min"] == 60
    assert shown("job", "seed=${split.share}")["seed"] == "${split.share}"
    assert shown("job", "--resolve", "seed=${split.share}")["seed"] == 0.2
    assert "Did you mean 'seed'" in cli("--cfg", "job", "sed=1", code=1).output
    info = in_new_process("-m", "epiframe", "encoder=eiip", "--info")
    assert ("encoder/eiip" in info.stdout, info.stderr) == (True, "")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("epiframe encoder=cks", ["encoder=cksnap"]),
        ("epiframe model=lr model.max_", ["model.max_iter="]),
        ("epiframe predict --genome ", []),
    ],
)
def test_tab_completion(line, words, monkeypatch):
    assert "-sc query=bash" in cli("-sc", "install=bash").stdout
    monkeypatch.setenv("COMP_LINE", line)
    assert cli("-sc", "query=bash").stdout.split() == words
