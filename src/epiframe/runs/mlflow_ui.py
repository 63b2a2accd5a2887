"""MLflow's own server, with one more page, which prepares the table of runs."""

import json
import os
import warnings
from typing import Any

from epiframe.runs import mlflow_store

OPENING_PAGE = "/epiframe"
_SCORES = ("auroc", "pearson", "aupr", "spearman")  # the UI shows those that some run has
_COLUMNS = [
    *(f"metrics.`{side}_{name}`" for side in ("validation", "test") for name in _SCORES),
    *(f"params.`{name}`" for name in ("encoder", "model", "dataset", "split")),
    "tags.`data.nature`",
]


def create_app() -> Any:
    mlflow_store.silence_mlflow()
    warnings.simplefilter("ignore")  # the server's libraries warn of one another
    from mlflow.server import ARTIFACT_ROOT_ENV_VAR, BACKEND_STORE_URI_ENV_VAR
    from starlette.responses import HTMLResponse
    from starlette.routing import Route

    page = _opening_page(mlflow_store.connect()[1])
    os.environ[BACKEND_STORE_URI_ENV_VAR] = mlflow_store.tracking_uri()
    os.environ[ARTIFACT_ROOT_ENV_VAR] = mlflow_store.database().parent.as_uri()
    from mlflow.server.fastapi_app import app

    app.routes.insert(0, Route(OPENING_PAGE, lambda request: HTMLResponse(page)))
    return app


def _opening_page(experiment: str) -> str:
    """It puts the view where the UI keeps a user's own. A shared view would be lost on Back."""
    view = {
        "selectedColumns": _COLUMNS,
        "columnOrder": _COLUMNS,
        "columnWidths": {column: 150 for column in _COLUMNS if "validation" in column},
        # Hundreds of members would otherwise push other experiments off the page.
        "searchFilter": "tags.level = 'experiment'",
    }
    stored = {
        f'MLflowLocalStorage-1.1-ExperimentPage-["{experiment}"]-ReactComponentState': view,
        "mlflow.workflowType_v1": "machine_learning",
        # The panel of MLflow's assistant would cover the scores on a laptop's screen.
        "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": True,
    }
    return (
        "<!doctype html><title>epiframe</title><script>"
        f"for (const [key, value] of Object.entries({json.dumps(stored)}))"
        " localStorage.setItem(key, JSON.stringify(value));"
        f"location.replace({json.dumps(f'/#/experiments/{experiment}/runs')})</script>"
    )
