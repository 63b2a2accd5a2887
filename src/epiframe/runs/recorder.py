"""Writes a run's record to MLflow, from this process or from one that was started ahead.

Importing MLflow takes as long as a small run's fits. A second process does it on an idle core,
where a thread would hold the GIL against the training.
"""

import gc
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypedDict

from epiframe.runs import mlflow_store


class Record(TypedDict):
    """One of MLflow's runs."""

    name: str
    seconds: float
    tags: dict[str, str]
    parameters: dict[str, str]
    metrics: list[tuple[str, float, int]]  # with their steps
    files: list[str]


_ahead: ContextVar["subprocess.Popen[bytes] | None"] = ContextVar("recorder", default=None)


@contextmanager
def started_ahead() -> Iterator[None]:
    """For one run. The process leaves the store alone until it is sent a record."""
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        token = _ahead.set(process)
        try:
            yield
        finally:
            if _ahead.get():  # it was sent nothing
                process.kill()
            _ahead.reset(token)


def write(parent: Record, children: list[Record]) -> str | None:
    """Returns once all is written, or with the reason why it is not."""
    if (process := _ahead.get()) is None or process.poll() is not None:
        return _write_here(parent, children)
    _ahead.set(None)
    output = process.communicate(pickle.dumps((parent, children)))[0].decode(errors="replace")
    return (output.strip().split("\n")[-1] or "it was stopped") if process.returncode else None


def _write_here(parent: Record, children: list[Record]) -> str | None:
    try:
        client, experiment = mlflow_store.connect()
        with _recording(client, experiment, parent, {}) as run:
            for child in children:
                with _recording(client, experiment, child, {"mlflow.parentRunId": run}):
                    pass
    except Exception as error:
        return str(error).strip().split("\n")[0][:200] or type(error).__name__
    return None


@contextmanager
def _recording(client: Any, experiment: str, record: Record, tags: dict[str, str]) -> Iterator[str]:
    """The run counts as finished only if the block succeeds."""
    from mlflow.entities import Metric, Param

    now = int(time.time() * 1000)
    started = now - int(1000 * record["seconds"])
    run = client.create_run(experiment, started, record["tags"] | tags, record["name"]).info.run_id
    try:
        metrics = [Metric(key, value, now, step) for key, value, step in record["metrics"]]
        client.log_batch(run, metrics, [Param(*item) for item in record["parameters"].items()])
        for file in record["files"]:
            client.log_artifact(run, file)
        yield run
    except BaseException:
        client.set_terminated(run, "FAILED")
        raise
    client.set_terminated(run, end_time=now)


def _wait_for_a_record() -> None:
    gc.set_threshold(1_000_000)
    mlflow_store.silence_mlflow()
    with suppress(Exception):  # it would fail again below, and be told of there
        import mlflow.store.tracking.sqlalchemy_workspace_store  # noqa: F401

        if not (mlflow_store.given_uri() or mlflow_store.database().exists()):
            mlflow_store.empty_store()
    if reason := _write_here(*pickle.load(sys.stdin.buffer)):
        os.write(1, f"\n{reason}".encode(errors="replace"))
    os._exit(bool(reason))  # all is written, and the command is waiting


if __name__ == "__main__":
    _wait_for_a_record()
