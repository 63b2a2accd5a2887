"""Where MLflow's records live: by default a SQLite store, which moves with the working folder."""

import gzip
import os
import sqlite3
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlparse
from urllib.request import url2pathname
from uuid import uuid4

from epiframe.errors import EpiframeError
from epiframe.files import atomic, cache_folder

EXPERIMENT = "epiframe"
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}
# The tables and columns in which a store names places on the disk.
_PLACES = (
    ("experiments", "artifact_location", "true"),
    ("runs", "artifact_uri", "true"),
    ("logged_models", "artifact_location", "true"),
    ("model_versions", "source", "true"),
    ("model_versions", "storage_location", "true"),
    ("tags", "value", "key = 'folder'"),
)


def silence_mlflow() -> None:
    """Call before importing MLflow, which otherwise logs a lot and reports usage to its makers."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)


def given_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def database() -> Path:
    return Path("mlruns/mlflow.db").absolute()


def tracking_uri() -> str:
    # SQLAlchemy 2.0 cannot escape a path, so SQLite's own kind of URI carries it. Its slashes are
    # escaped too, or MLflow would make folders of them.
    return given_uri() or _sqlite_uri(quote(database().as_posix(), safe=""))


def _sqlite_uri(name: str, **options: str) -> str:
    from sqlalchemy import URL

    return str(URL.create("sqlite", database=f"file:{name}", query=options | {"uri": "true"}))


def connect() -> tuple[Any, str]:
    """MLflow's client and our experiment's id, with the store created if need be."""
    silence_mlflow()
    from filelock import FileLock
    from mlflow import MlflowClient
    from sqlalchemy import make_url

    given, folder = given_uri(), database().parent
    if not given:
        folder.mkdir(exist_ok=True)
    # Runs that create a store at once corrupt it.
    with FileLock((cache_folder("locks") if given else folder) / ".mlflow.lock"):
        if not given and not database().exists():
            _create(database())
        client = MlflowClient(tracking_uri())
        experiment = client.get_experiment_by_name(EXPERIMENT)
        if experiment is None:
            # Without this tag, the UI opens on its pages for language models.
            kind = {"mlflow.experimentKind": "custom_model_development"}
            artifacts = None if given else (folder / "artifacts").as_uri()
            return client, client.create_experiment(EXPERIMENT, artifacts, kind)
        if not given or given.startswith("sqlite"):
            file = Path(str(make_url(given).database)).absolute() if given else database()
            _follow_move(file, experiment.artifact_location)
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
    return client, experiment.experiment_id


def download(uri: str, folder: str) -> Path:
    """Fetch what a `runs:/` or `models:/` address names, from the store that runs here go to."""
    if is_own := not given_uri():
        require_store()
    silence_mlflow()
    try:
        from mlflow.artifacts import download_artifacts

        if is_own:
            connect()  # the store may have moved
            os.environ["MLFLOW_TRACKING_URI"] = tracking_uri()  # models ignore the argument
        return Path(download_artifacts(uri, dst_path=folder))
    except Exception as error:
        raise EpiframeError(f"MLflow cannot fetch {uri}: {reason(error)}") from None
    finally:
        if is_own:
            os.environ.pop("MLFLOW_TRACKING_URI", None)


def require_store() -> None:
    if not database().exists():
        raise EpiframeError(
            f"There are no runs in {database().parent}. Go to the folder where you ran your "
            "experiments, or set MLFLOW_TRACKING_URI."
        )


def reason(error: Exception) -> str:
    return str(error).strip().split("\n")[0][:200] or type(error).__name__


def _create(file: Path) -> None:
    with atomic(file) as new:  # a store that is killed half-made never opens
        new.write_bytes(empty_store())
        with closing(sqlite3.connect(new)) as store, store:
            default = (file.parent / "0").as_uri()
            store.execute("UPDATE experiments SET artifact_location = ?", [default])


@cache
def empty_store() -> bytes:
    """MLflow takes seconds to make one, so the cache keeps a copy."""
    import mlflow

    kept = cache_folder("mlflow") / f"{mlflow.__version__}.db.gz"
    with suppress(Exception):  # absent or damaged
        if content := gzip.decompress(kept.read_bytes()):
            return content
    name = f"%2F{uuid4().hex}"  # in memory, as MLflow never closes a store
    with closing(sqlite3.connect(f"file:{name}?vfs=memdb", uri=True)) as store:
        mlflow.MlflowClient(_sqlite_uri(name, vfs="memdb")).search_experiments()
        content = store.serialize()
    with suppress(EpiframeError), atomic(kept) as new:
        new.write_bytes(gzip.compress(content, 1))
    return content


def _follow_move(file: Path, artifacts: str) -> None:
    """MLflow knows only absolute places. Point them at where the project's folder is now."""
    if not (artifacts.startswith("file:") and artifacts.endswith("/mlruns/artifacts")):
        return
    old, new = _path(artifacts).parents[1], file.parents[1]
    if old == new or file.parent.name != "mlruns" or not file.exists():
        return

    def moved(place: str | None, table: str) -> str | None:
        if not place or not _path(place).is_relative_to(old):
            return place
        now = new / _path(place).relative_to(old)
        if table != "experiments" and _path(place).exists() and not now.exists():
            return place  # its files stayed behind
        return now.as_uri() if place.startswith("file:") else str(now)

    with closing(sqlite3.connect(file, timeout=60)) as store, store:
        store.create_function("moved", 2, moved)
        for table, column, rows in _PLACES:
            store.execute(f"UPDATE {table} SET {column} = moved({column}, ?) WHERE {rows}", [table])


def _path(place: str) -> Path:
    return Path(url2pathname(urlparse(place).path) if place.startswith("file:") else place)
