"""Writes a run's record to MLflow, from this process or from one that was started ahead.

Importing MLflow takes as long as a small run's fits. A second process does it on an idle core,
where a thread would hold the GIL against the training.
"""

import gc
import json
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypedDict

from epiframe.runs import mlflow_store


class Record(TypedDict):
    """One of MLflow's runs."""

    name: str
    seconds: float
    tags: dict[str, str]
    parameters: dict[str, str]
    metrics: list[tuple[str, float, int]]  # with their steps
    files: list[str]
    model: dict[str, str]  # the texts, by file name, that make its model.skops an MLflow model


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


class Outcome(NamedTuple):
    run_id: str | None
    failure: str | None = None


def write(parent: Record, children: list[Record]) -> Outcome:
    """Returns once all is written, or with the reason why it is not."""
    if (process := _ahead.get()) is None or process.poll() is not None:
        return _write_here(parent, children)
    _ahead.set(None)
    output = process.communicate(pickle.dumps((parent, children)))[0]
    if process.returncode:
        return Outcome(None, "it was stopped")
    return Outcome(*json.loads(output.splitlines()[-1]))


def _write_here(parent: Record, children: list[Record]) -> Outcome:
    try:
        client, experiment = mlflow_store.connect()
        with _recording(client, experiment, parent, {}) as run:
            for child in children:
                with _recording(client, experiment, child, {"mlflow.parentRunId": run}):
                    pass
    except Exception as error:
        return Outcome(None, mlflow_store.reason(error))
    return Outcome(run)


@contextmanager
def _recording(client: Any, experiment: str, record: Record, tags: dict[str, str]) -> Iterator[str]:
    """The run counts as finished only if the block succeeds."""
    from mlflow.entities import Metric, Param

    now = int(time.time() * 1000)
    started = now - int(1000 * record["seconds"])
    run = client.create_run(experiment, started, record["tags"] | tags, record["name"]).info.run_id
    try:
        model = _log_model(client, experiment, run, record) if record["model"] else None
        metrics = [Metric(key, value, now, step, model) for key, value, step in record["metrics"]]
        client.log_batch(run, metrics, [Param(*item) for item in record["parameters"].items()])
        for file in record["files"]:
            client.log_artifact(run, file)
        yield run
    except BaseException:
        client.set_terminated(run, "FAILED")
        raise
    client.set_terminated(run, end_time=now)


def _log_model(client: Any, experiment: str, run: str, record: Record) -> str:
    """What `log_model` does, less its search for requirements, which takes seconds."""
    from mlflow.entities import LoggedModelOutput

    model = client.create_logged_model(experiment, "model", run).model_id
    with TemporaryDirectory() as folder:
        for name, text in record["model"].items():
            ids = f"model_id: {model}\nrun_id: '{run}'\n" * (name == "MLmodel")
            Path(folder, name).write_text(text + ids, encoding="utf-8")
        client.log_model_artifacts(model, folder)
    client.log_model_artifact(model, next(f for f in record["files"] if f.endswith("model.skops")))
    client.finalize_logged_model(model, "READY")
    client.log_outputs(run, [LoggedModelOutput(model, 0)])
    return str(model)


def _wait_for_a_record() -> None:
    gc.disable()
    mlflow_store.silence_mlflow()
    with suppress(Exception):  # it would fail again below, and be told of there
        if not mlflow_store.given_uri():
            # MLflow imports these if it can, but records without them, as mlflow-skinny does.
            sys.modules.update(dict.fromkeys(("numpy", "pandas", "pyarrow", "scipy"), None))  # type: ignore[arg-type]
        import mlflow.store.tracking.sqlalchemy_workspace_store  # noqa: F401

        if not (mlflow_store.given_uri() or mlflow_store.database().exists()):
            mlflow_store.empty_store()
    os.write(1, f"\n{json.dumps(_write_here(*pickle.load(sys.stdin.buffer)))}".encode())
    os._exit(0)  # all is written, and the command is waiting


if __name__ == "__main__":
    _wait_for_a_record()
