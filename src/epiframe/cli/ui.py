"""`epiframe ui`."""

import os
import socket
import time
from contextlib import suppress
from threading import Thread

import click

from epiframe.errors import EpiframeError
from epiframe.runs import mlflow_store as store


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The UI has no password.")
def ui(port: int, host: str) -> None:
    """Open the MLflow UI on the runs made in this folder."""
    uri = store.tracking_uri()
    if uri.startswith(("http://", "https://")):
        click.echo(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {uri}")
        return
    if uri == store.embedded_uri() and not store.database().exists():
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

    from epiframe.runs.tracking import comparison_page

    link = f"http://{host}:{port}/{comparison_page()}"
    os.environ.setdefault("PYTHONWARNINGS", "ignore")  # the server's libraries warn of one another
    Thread(target=_announce, args=(host, port, link), daemon=True).start()
    stores = {"backend-store-uri": uri, "registry-store-uri": uri}
    options = stores | {"host": host, "port": str(port), "workers": "1"}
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
