"""`epiframe ui`."""

import socket
from contextlib import suppress

import click

from epiframe.errors import EpiframeError


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The UI has no password.")
def ui(port: int, host: str) -> None:
    """Open the MLflow UI on the runs made in this folder."""
    from epiframe.runs import mlflow_store, mlflow_ui

    if not (uri := mlflow_store.given_uri()):
        mlflow_store.require_store()
    elif uri.startswith(("http://", "https://")):
        click.echo(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {uri}")
        return
    try:
        listening = socket.create_server((host, port))
    except OSError as error:
        raise EpiframeError(f"Cannot listen on {host}:{port}: {error}. Try --port.") from None

    click.echo("Starting MLflow...", err=True)
    with listening, suppress(KeyboardInterrupt):
        import uvicorn

        server = uvicorn.Server(uvicorn.Config(mlflow_ui.create_app(), log_level="warning"))
        link = f"http://{host}:{port}{mlflow_ui.OPENING_PAGE}"
        click.echo(f"The MLflow UI is ready; Ctrl-C stops it. Open:\n{link}")
        server.run([listening])
