"""Loads a model from a file, a run folder or MLflow."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from epiframe.data.opening import File
from epiframe.errors import EpiframeError
from epiframe.model import model_file
from epiframe.model.model import Model


def load(path: File, trust: Iterable[str] = ()) -> Model:
    """Read a model: a file, a run's folder, `runs:/ID/model` or `models:/NAME/VERSION`.

    `trust` names types to accept beyond the installed plugins' own.
    """
    uri = Path(path).as_posix()
    if not uri.startswith(("runs:/", "models:/")):
        return model_file.load(path, trust)
    from epiframe.runs import mlflow_store

    with TemporaryDirectory() as folder:
        found = mlflow_store.download(uri, folder)
        if found.is_dir() and not (found / "model.skops").exists():
            raise EpiframeError(f"{uri} holds no epiframe model. A run's is at runs:/ID/model.")
        return model_file.load(found, trust)
