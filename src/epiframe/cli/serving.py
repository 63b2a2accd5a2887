"""`epiframe serve`."""

import socket
from pathlib import Path

import click

from epiframe.cli import options
from epiframe.cli.opening import load_model
from epiframe.cli.terminal import showing_progress
from epiframe.errors import EpiframeError


@click.command()
@options.model
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks one."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The page has no password.")
@click.option(
    "--allow-host", multiple=True, metavar="NAME", help="Also answer under this host name."
)
@options.n_jobs
def serve(model_path: Path, port: int, host: str, allow_host: tuple[str, ...]) -> None:
    """Serve a saved model as a web page and a JSON API.

    \b
    epiframe serve el/model.skops --port 8000
    """
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise EpiframeError(f"Cannot listen on {host}:{port}: {error}. Try --port.") from None
    with listener:
        with showing_progress():
            model = load_model(model_path)
            from epiframe.web import server

        server.run(model, listener, [host, *allow_host], click.echo)
