"""`epiframe ui`."""

import json
import os
import socket
import time
from contextlib import suppress
from threading import Thread
from typing import Any

import click

from epiframe.errors import EpiframeError

_COLUMNS = {
    "metrics": ("validation_auroc", "validation_aupr", "test_auroc", "test_aupr"),
    "params": ("encoder", "model", "dataset", "split"),
    "tags": ("data.nature",),
}


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The UI has no password.")
def ui(port: int, host: str) -> None:
    """Open the MLflow UI on the runs made in this folder."""
    from epiframe.runs import mlflow_store as store

    uri = store.tracking_uri()
    if uri.startswith(("http://", "https://")):
        click.echo(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {uri}")
        return
    if not store.given_uri():
        store.require_store()
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise EpiframeError(f"Cannot listen on {host}:{port}: {error}. Try --port.") from None

    click.echo("Starting MLflow...", err=True)
    store.silence_mlflow()
    from mlflow.cli import server

    link = f"http://{host}:{port}/{_comparison_page(*store.connect())}"
    os.environ.setdefault("PYTHONWARNINGS", "ignore")  # the server's libraries warn of one another
    Thread(target=_announce, args=(host, port, link), daemon=True).start()
    stores = {"backend-store-uri": uri, "registry-store-uri": uri}
    options = stores | {"host": host, "port": str(port), "workers": "1"}
    server.main(
        [f"--{name}={value}" for name, value in options.items()]
        + ["--uvicorn-opts=--log-level warning", "--no-serve-artifacts"]
    )


def _comparison_page(client: Any, experiment_id: str) -> str:
    """Save a view of the runs with the columns to compare by, and return its address in the UI."""
    columns = [f"{kind}.`{name}`" for kind, names in _COLUMNS.items() for name in names]
    # Hundreds of members would otherwise push other experiments off the page.
    view = {"selectedColumns": columns, "searchFilter": "tags.level = 'experiment'"}
    client.set_experiment_tag(experiment_id, "mlflow.sharedViewState.compare", json.dumps(view))
    query = "workflowType=machine_learning&viewStateShareKey=compare"
    return f"#/experiments/{experiment_id}/runs?{query}"


def _announce(host: str, port: int, link: str) -> None:
    while True:
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            click.echo(f"The MLflow UI is ready; Ctrl-C stops it. Open:\n{link}")
            return
        time.sleep(0.2)
