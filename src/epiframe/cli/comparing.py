"""The command that compares finished runs."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from epiframe.cli.options import FILE, protect_inputs
from epiframe.errors import EpiframeError

if TYPE_CHECKING:
    from epiframe.runs.comparison import League


@click.command()
@click.argument("folders", nargs=-1, required=True, type=FILE)
@click.option(
    "--baseline", type=FILE, metavar="RUN", help="Pair the runs with this one, not the leader."
)
@click.option(
    "--metric",
    type=click.Choice(["auroc", "aupr", "pearson", "spearman", "r2"]),
    help="Rank by it; the runs' own by default.",
)
@click.option(
    "-o",
    "--output",
    "outputs",
    type=FILE,
    multiple=True,
    help="Also write a table (.tsv, .csv) or a page with heat maps (.html). May be repeated; "
    "- prints TSV alone.",
)
def compare(
    folders: tuple[Path, ...], baseline: Path | None, metric: str | None, outputs: tuple[Path, ...]
) -> None:
    """Rank runs and sweeps by validation score.

    Only runs that share their data, split and seed are ranked against each other.
    """
    from epiframe.cli import reports
    from epiframe.runs import comparison, read_folder

    for output in outputs:
        protect_inputs(output, [])
    runs, problems = read_folder.find_runs([*folders, *([baseline] if baseline else [])])
    base = next((run for run in runs if baseline and run.folder.samefile(baseline)), None)
    if baseline and not base:
        raise EpiframeError(f"--baseline needs one finished run's folder, and {baseline} is not.")
    leagues = comparison.compare(runs, metric, base)
    for output in outputs:
        _write(output, leagues, problems)
    if Path("-") not in outputs:
        reports.print_comparison(leagues)
    for problem in problems:
        click.echo(f"Left out: {problem}", err=True)


def _write(path: Path, leagues: list["League"], problems: list[str]) -> None:
    from epiframe.runs.read_folder import as_columns
    from epiframe.tables import write_table

    if path.suffix.lower() in (".html", ".htm"):
        from epiframe.report.comparison_page import write_comparison

        write_comparison(path, leagues, problems)
    else:
        rows = [row for league in leagues for row in league.rows]
        write_table(None if path == Path("-") else path, [as_columns(rows)])
