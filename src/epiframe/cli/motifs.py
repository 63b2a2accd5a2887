"""`epiframe motifs`."""

from pathlib import Path
from typing import Any

import click

from epiframe import progress
from epiframe.cli import options
from epiframe.cli.opening import load_model, open_rows, scoring_options
from epiframe.cli.terminal import showing_progress


@click.command()
@options.model
@click.argument("inputs", nargs=-1, type=options.FILE)
@click.option(
    "-o",
    "--output",
    type=options.FILE,
    help="A folder for the page and the tables. Without it, only motifs.tsv is printed.",
)
@options.library
@options.taxon
@click.option(
    "--seconds",
    type=click.FloatRange(min=0.1),
    default=10,
    show_default=True,
    help="Processor time for changing bases. A slow model gets through more rows with more.",
)
@scoring_options
def motifs(
    model_path: Path,
    inputs: tuple[Path, ...],
    output: Path | None,
    missing: str,
    **reading: Any,
) -> None:
    """Find the motifs that drive a model's score, and name them.

    INPUTS is what `predict` takes, such as the peaks that the model was trained on. Open
    motifs.html in the folder; motifs.tsv, sites.tsv and motifs.meme are for other programs.

    \b
    epiframe motifs run1/model.skops peaks.fa -o motifs/
    """
    own = {name: reading.pop(name) for name in ("genome", "library", "taxon", "seconds", "tracks")}
    folder = None if str(output) == "-" else output
    with showing_progress(table_on_stdout=folder is None):
        model = load_model(model_path)
        from epiframe.report.motif_folder import find_and_write
        from epiframe.tables import write_table

        rows = open_rows(inputs, model, **reading).rows
        found = find_and_write(model, rows, folder, skip_missing=missing == "skip", **own)
        progress.note(" ".join(found.notes))
        if folder is None:
            write_table(None, [found.columns()])
        else:
            names = ", ".join(found.titles) or "none"
            progress.note(f"Motifs: {names}. Open {folder / 'motifs.html'}")
