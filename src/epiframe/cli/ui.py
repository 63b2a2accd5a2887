"""`epiframe ui`."""

import socket
import time
from contextlib import suppress
from threading import Thread
from urllib.parse import urlencode

import click

from epiframe.errors import EpiframeError
from epiframe.experiment import store

_UI_COLUMNS = {
    "metrics": ("validation_auroc", "validation_aupr", "test_auroc", "test_aupr"),
    "params": ("encoder", "model", "dataset", "split"),
}


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The UI has no password.")
def ui(port: int, host: str) -> None:
    """Open the MLflow UI on the runs made in this folder."""
    uri = store.tracking_uri()
    if uri.startswith(("http://", "https://")):
        click.echo(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {uri}")
        return
    if uri == store.embedded_uri() and not (store.local_folder() / "mlflow.db").exists():
        raise EpiframeError(
            f"There are no runs in {store.local_folder()}. Start the UI in the folder where you "
            "ran your experiments, or set MLFLOW_TRACKING_URI."
        )
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise EpiframeError(f"Cannot listen on {host}:{port}: {error}. Try --port.") from None

    click.echo("Starting MLflow...", err=True)
    store.silence_mlflow()
    from mlflow.cli import server

    from epiframe.experiment.tracking import connect

    columns = [f"{kind}.`{name}`" for kind, names in _UI_COLUMNS.items() for name in names]
    view = urlencode({"selectedColumns": ",".join(columns)})
    link = f"http://{host}:{port}/#/experiments/{connect()[1]}/runs?{view}"
    Thread(target=_announce, args=(host, port, link), daemon=True).start()
    options = {"backend-store-uri": uri, "host": host, "port": port, "workers": 1}
    server.main(
        [f"--{name}={value}" for name, value in options.items()]
        + ["--uvicorn-opts=--log-level warning", "--no-serve-artifacts"]
    )


def _announce(host: str, port: int, link: str) -> None:
    while True:
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            click.echo(f"The MLflow UI is ready; Ctrl-C stops it. Open:\n{link}")
            return
        time.sleep(0.2)
