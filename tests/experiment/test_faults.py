"""Kills, full disks, limits, and sweeps that stop or run side by side."""

import json
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import cli, in_new_process, read_tsv, write_fasta, write_table

import epiframe
from epiframe.config.compose import Composer
from epiframe.data import limits
from epiframe.experiment import sweep
from epiframe.learners import Logistic
from epiframe.runs.layout import FILES


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_stopped_process_leaves_no_result_and_the_command_goes_on(how, monkeypatch):
    monkeypatch.delenv("EPIFRAME_CACHE_GB")
    settings = [*write_table(), "pool.models=[{name:lr,grid:{C:[1,2,3,4,5,6]}}]", "output=out"]
    with subprocess.Popen([sys.executable, "-m", "epiframe", *settings], stderr=-1) as process:
        while not list(Path("cache/members").glob("*.pickle")) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(how)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == (130 if how == signal.SIGINT else -how)
    assert not list(Path("out").glob("[!.]*"))
    assert not Path("mlruns").exists()
    assert epiframe.run(settings).metrics["cache"]["reused"] >= 1


def test_a_kill_while_the_files_move_loses_none():
    settings = [*write_table(), "model=lr", "output=out"]
    cli(*settings)
    whole = {file.name: file.read_bytes() for file in Path("out").iterdir()}
    Path("out/.partial").mkdir()
    for name in ("metrics.json", "members.tsv"):
        Path("out", name).rename(Path("out/.partial", name))
    assert "never overwritten" in cli(*settings, code=1).output
    assert {file.name: file.read_bytes() for file in Path("out").iterdir()} == whole


def test_a_full_disk(monkeypatch):
    monkeypatch.delenv("EPIFRAME_CACHE_GB")
    settings = [*write_table(), "model=lr"]
    cli(*settings, "output=whole")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, usual[1]))
    try:
        output = cli(*settings, "seed=1", "output=out", code=1).output
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert "Cannot write" in output
    assert not Path("out").exists()
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "epiframe", "encode", "rows.tsv"]
        done = subprocess.run(command, stdout=full, stderr=-1, text=True)
    assert ("The disk is full" in done.stderr, "Traceback" in done.stderr) == (True, False)


def test_a_stopped_sweep_goes_on_in_its_folder(monkeypatch):
    settings, fit = ["-m", *write_table(), "model=lr", "model.C=1,2", "output=out"], Logistic._fit

    def interrupted(self, *rest):
        if self.C == 2:
            raise KeyboardInterrupt
        fit(self, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(Logistic, "_fit", interrupted)
        cli(*settings, code=130)
    first = Path("out/0/metrics.json").read_text()
    assert "never overwritten" in cli(*settings, "seed=1", code=1).output
    cli(*settings)
    assert Path("out/0/metrics.json").read_text() == first
    assert Path("out/1/metrics.json").exists()
    assert "never overwritten" in cli(*settings, code=1).output


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (["hydra/launcher=joblib", "n_jobs=8"], (["hydra.launcher.n_jobs=3"], 2)),
        (["hydra/launcher=joblib", "n_jobs=2"], (["hydra.launcher.n_jobs=2"], 1)),
        (
            ["hydra/launcher=joblib", "n_jobs=8", "hydra.launcher.n_jobs=2"],
            (["hydra.launcher.n_jobs=2"], 4),
        ),
        (["hydra/launcher=submitit_local", "n_jobs=2"], (["hydra.sweeper.max_batch_size=2"], 1)),
        (["hydra/launcher=submitit_slurm", "n_jobs=2"], ([], None)),
    ],
)
def test_processes_times_threads_stay_within_n_jobs(settings, expected):
    assert sweep._side_by_side([Composer().compose(settings)] * 3) == expected


def test_a_sweep_under_submitit_equals_a_plain_run():
    settings = [*write_table(), "model=lr"]
    arguments = ["-m", "seed=0,1", "hydra/launcher=submitit_local", "n_jobs=2", "output=out"]
    done = in_new_process("-m", "epiframe", *settings, *arguments)
    assert done.returncode == 0, done.stderr
    cli(*settings, "seed=1", "output=plain")
    assert read_tsv("out/1/predictions.tsv").equals(read_tsv("plain/predictions.tsv"))
    assert {file.name for file in Path("out/0").iterdir()} == set(FILES) - {"trials.tsv"}
    assert "seed=0" in json.loads(Path("out/0/metrics.json").read_text())["command"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["-m", "seed=range(0,1000000000)"], "at most 10,000 jobs"),
        (["pool.models=[{name:lr,grid:{C:LIST,max_iter:LIST}}]"], "at most 5,000 members"),
        (["dataset.genome=decoy", "dataset.window=10000000", "dataset.loci=5000"], "Gb of DNA"),
        (["budget=60"], "no effect"),
        (["experiment=auto", "budget=0"], "at least 1"),
    ],
)
def test_limits(settings, message):
    settings = [each.replace("LIST", str([*range(1, 100)])) for each in settings]
    assert message in cli(*settings, code=1).output


def test_limits_on_rows_stop_the_reader(monkeypatch):
    monkeypatch.setattr(limits, "MOST_ROWS", 10)
    monkeypatch.setattr(limits, "LONGEST_SEQUENCE", 100)
    assert "rows.tsv, line 12" in cli(*write_table(), code=1).output
    files = [
        f"dataset.{key}={write_fasta('g.fa', ['A' * 101])}" for key in ("positive", "negative")
    ]
    assert "If this is a genome" in cli("dataset=fasta", *files, code=1).output
