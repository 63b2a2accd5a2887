"""Commands about the installation: its plugins and its data sets."""

import inspect

import click

from epiframe import plugins
from epiframe.cli.terminal import showing_progress
from epiframe.errors import EpiframeError, require_choice


@click.command("plugins")
def list_plugins() -> None:
    """List the data sets, encoders, learners and ensembles."""
    for kind in plugins.GROUPS:
        click.secho(f"\n{kind}", bold=True)
        for plugin in plugins.installed(kind).values():
            try:
                defaults = plugin.defaults()
            except plugins.BrokenPluginError as error:
                click.secho(f"  Skipped. {error}", fg="yellow")
                continue
            settings = [
                f"{name} (required)" if value is inspect.Parameter.empty else f"{name}={value!r}"
                for name, value in defaults.items()
            ]
            click.echo(f"  {click.style(plugin.name, bold=True)}  [{plugin.origin}]")
            for text in filter(None, (plugin.summary(), ", ".join(settings))):
                click.echo(click.wrap_text(text, 88, " " * 6, " " * 6))


@click.command()
@click.argument("dataset")
@click.argument("files", nargs=-1)
def fetch(dataset: str, files: tuple[str, ...]) -> None:
    """Download a public data set into EPIFRAME_DATA.

    Runs do this by themselves; use it to prepare for a machine that is offline.

    \b
    epiframe fetch ienhancer
    epiframe fetch targetfinder NHEK K562
    epiframe fetch bengi HeLa.HiC
    """
    from epiframe.core.protocols import Downloads, offers

    downloads = (
        own.downloads if offers(own := plugins.find("dataset", dataset).load(), Downloads) else None
    )
    if not downloads:
        raise EpiframeError(f"dataset={dataset} has nothing to download.")
    for name in files:
        require_choice(f"file of {dataset}:", name, downloads)
    with showing_progress():
        paths = [downloads[name].fetch() for name in files or downloads]
    click.echo("\n".join(map(str, paths)))
