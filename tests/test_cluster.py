"""Real Dask and MLflow servers on loopback, and Hydra's launchers."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import cli, random_dna, read_tsv, write_fasta, write_table

import epiframe
from epiframe import cluster, threads
from epiframe.runs import mlflow_store as store

pytest.importorskip("distributed")

PLUGIN = '''
import os, pathlib
from epiframe import threads
from epiframe.learners.network import Logistic

class Mortal(Logistic):
    """Logs where it is fitted. The tenth fit takes its worker with it."""
    def fit(self, X, y, sample_weight=None):
        if log := os.environ.get("WORKER_LOG"):
            with open(log, "a") as file:
                print(os.getpid(), threads.budget(), file=file)
            if len(pathlib.Path(log).read_text().splitlines()) >= 10:
                try:
                    os.mkdir(log + ".died")
                    os._exit(1)
                except FileExistsError:
                    pass
        return super().fit(X, y, sample_weight)
'''


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def start(stack, *arguments, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen([sys.executable, "-m", *map(str, arguments)], **quiet, **options)
    stack.callback(stop, process)
    return process


def stop(process):
    with suppress(psutil.NoSuchProcess):
        for each in [*process.children(recursive=True), process]:
            each.kill()
    process.wait()


def wait_for(port):
    for _ in range(900):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
            return
        time.sleep(0.1)
    raise TimeoutError(port)


@pytest.mark.tracked
def test_a_cluster_that_loses_a_worker_scores_as_one_process_does(monkeypatch):
    (info := Path("site/mortal-1.0.dist-info")).mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mortal\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[epiframe.learners]\nmortal = mortal:Mortal\n")
    Path("site/mortal.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(site := Path("site").absolute())
    monkeypatch.setattr("epiframe.plugins.installed", epiframe.plugins.installed.__wrapped__)
    store.silence_mlflow()
    dask, mlflow, host = free_port(), free_port(), "--host=127.0.0.1"
    address, log = f"tcp://127.0.0.1:{dask}", Path("workers.log").absolute()
    pool = ["pool.encoders=[{name:kmer,k:4}]", "pool.models=[mortal,svm]", "tune=layered"]
    settings = [*write_table(), *pool, "ensemble=stacking"]
    track = write_fasta("long.fa", [random_dna(np.random.default_rng(0), 20_000)])

    with ExitStack() as stack:
        options = [host, "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        server = start(stack, "mlflow", "server", host, f"--port={mlflow}", "--workers=1")
        start(stack, "dask", "scheduler", f"--port={dask}", *options)
        for name in "ab":  # each with a disk of its own
            (home := Path(name)).mkdir()
            environment = {"PYTHONPATH": site, "WORKER_LOG": log, "EPIFRAME_CACHE": "cache"}
            worker = ["dask", "worker", address, "--nthreads=1", "--no-nanny", *options]
            start(stack, *worker, cwd=home, env=os.environ | environment)
        wait_for(mlflow)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{mlflow}")
        monkeypatch.setenv("EPIFRAME_CACHE_GB", "1")
        remote = epiframe.run([*settings, f"cluster={address}", "output=remote"])
        scan = ["scan", "remote", track, "--step=1", "--bedgraph"]
        assert cli(*scan, f"--cluster={address}").stdout == cli(*scan).stdout

        from mlflow import MlflowClient

        client = MlflowClient()
        runs = client.search_runs(client.get_experiment_by_name("epiframe").experiment_id)
        assert [run.info.status for run in runs] == ["FINISHED"] * 3
        stop(server)
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        monkeypatch.setenv("EPIFRAME_CACHE_GB", "0")
        assert "MLflow failed" in cli(*settings, "output=local").output

    assert read_tsv("local/predictions.tsv").equals(read_tsv("remote/predictions.tsv"))
    local = json.loads(Path("local/metrics.json").read_text())
    assert local["validation"] == remote.metrics["validation"]
    fits = [line.split() for line in log.read_text().splitlines()]
    assert len({pid for pid, _ in fits}) == 2
    assert {budget for _, budget in fits} == {"1"}
    assert Path(f"{log}.died").exists()
    assert not list(Path().glob("[ab]/cache/members/*"))


def test_a_local_cluster_listens_on_loopback_and_keeps_to_n_jobs():
    with threads.limit(2), cluster.connected("local"):
        assert cluster.slots() == 2
        assert cluster.each(pow, (2,), [3, 4]) == [8, 16]
        ours = [psutil.Process(), *psutil.Process().children(recursive=True)]
        listening = [c for each in ours for c in each.net_connections() if c.status == "LISTEN"]
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}


def test_an_address_that_is_none_or_silent(monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.2)
    assert "tcp://HOST:PORT" in cli("cluster=locl", code=1).output
    assert "No scheduler" in cli(f"cluster=tcp://127.0.0.1:{free_port()}", code=1).output


@pytest.mark.parametrize(("n_jobs", "items", "ran"), [(2, 5, 1), (8, 5, 1), (1, 5, 0), (2, 4, 0)])
def test_a_spare_job_runs_once_and_only_on_a_thread_that_would_be_idle(n_jobs, items, ran):
    with threads.limit(n_jobs), cluster.when_idle(lambda: "spare") as results:
        for _ in range(2):
            assert cluster.each(pow, (2,), range(items)) == [2**n for n in range(items)]
    assert results == ["spare"] * ran


def test_after_a_failure_no_further_item_starts_in_nested_work():
    started = []

    def outer(fails):
        if fails:
            raise KeyboardInterrupt
        threads.thread_map(lambda item: (started.append(item), time.sleep(0.01)), range(1000))

    with threads.limit(2), pytest.raises(KeyboardInterrupt):
        threads.thread_map(outer, [False, True])
    assert len(started) < 1000


def test_the_last_jobs_share_the_threads_that_they_would_leave_idle():
    with threads.limit(4):
        found = cluster.each(lambda item: (item, threads.budget()), (), range(6))
    assert found == [*zip(range(6), [1, 1, 1, 1, 2, 2], strict=True)]
