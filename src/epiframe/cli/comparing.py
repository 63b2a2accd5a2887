"""The command that compares finished runs."""

from pathlib import Path

import click


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(path_type=Path))
def compare(folders: tuple[Path, ...]) -> None:
    """Rank the runs in FOLDERS by validation score."""
    from epiframe.cli import reports

    for folder in folders:
        reports.print_sweep(folder)
