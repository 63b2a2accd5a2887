"""Where MLflow's records live."""

import os
from pathlib import Path
from urllib.parse import quote

EXPERIMENT = "epiframe"
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


def local_folder() -> Path:
    return Path("mlruns").absolute()


def database() -> Path:
    return local_folder() / "mlflow.db"


def embedded_uri(file: Path | None = None) -> str:
    return f"sqlite:///{quote((file or database()).as_posix(), safe='/:')}"


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or embedded_uri()


def silence_mlflow() -> None:
    """Call before importing MLflow, which otherwise logs a lot and reports usage to its makers."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
