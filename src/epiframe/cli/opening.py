"""Opens the model and the rows that a command's arguments name."""

from pathlib import Path
from typing import Any

import click

from epiframe import progress


def load_model(path: Path, trust: tuple[str, ...]) -> Any:
    with progress.task("Loading the model"):
        from epiframe.model import model_file

        model = model_file.load(path, trust)
    if caveat := model.provenance.caveat:
        progress.note(f"This model was trained on {caveat}: its scores say nothing of real DNA.")
    return model


def open_rows(
    inputs: tuple[Path, ...],
    trained: Any,
    enhancers: Path | None,
    promoters: Path | None,
    cell_line: str | None,
    max_distance: int | None = None,
) -> Any:
    """The `Source` of unlabelled rows that a command's arguments describe."""
    from epiframe.data.inputs import element_pairs, open_input, refuse_columns

    if not (enhancers or promoters or max_distance is not None):
        if not inputs:
            raise click.UsageError("Give INPUTS, or --enhancers, --promoters and --max-distance.")
        return open_input(inputs, trained=trained, cell_line=cell_line)
    if not (enhancers and promoters) or len(inputs) + (max_distance is not None) != 1 or cell_line:
        raise click.UsageError(
            "--enhancers and --promoters go together, with --max-distance or one file of loops."
        )
    if trained:
        refuse_columns(enhancers, trained)
    return element_pairs(enhancers, promoters, inputs[0] if inputs else None, max_distance)
