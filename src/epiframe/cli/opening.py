"""Opens the model and the rows that a command's arguments name."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from epiframe import progress
from epiframe.cli import options
from epiframe.errors import Spelling

_ROLES = ("sequence", "enhancer", "promoter", "label", "id")


def _columns(ctx: click.Context, _: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    chosen = dict(each.partition("=")[::2] for each in given)
    if set(chosen) - set(_ROLES) or not all(chosen.values()):
        raise click.BadParameter(f"Write ROLE=NAME, where ROLE is one of {', '.join(_ROLES)}.")
    return chosen


sheet = click.option("--sheet", metavar="NAME", help="Which sheet of a workbook to read.")
_count_from = click.option(
    "--count-from",
    type=click.IntRange(0, 1),
    metavar="0|1",
    help="The number of a chromosome's first base, where the format does not say.",
)
_column = click.option(
    "--column",
    "chosen",
    multiple=True,
    metavar="ROLE=NAME",
    callback=_columns,
    help="A column that has an unusual name, as in sequence=DNA.",
)


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Those that settle what a file leaves unclear. They are fields of a `Request`."""
    return _column(sheet(_count_from(command)))


def spelling_of(command: click.Command) -> Spelling:
    """A data set's keys as this command's options."""
    offered = {name for parameter in command.params for name in parameter.opts}

    def spelled(key: str, value: str) -> str | None:
        if key in _ROLES:
            key, value = "column", f"{key}={value}"
        return f"{option} {value}" if (option := f"--{key.replace('_', '-')}") in offered else None

    return spelled


def load_model(path: Path) -> Any:
    given = click.get_current_context().meta
    with progress.task("Loading the model"):
        from epiframe.runs.loading import load

        model = load(path, given.get("trust", ()))
    if (target := given.get("target")) is not None:
        model = model.only(target)
    if caveat := model.provenance.caveat:
        progress.note(f"This model was trained on {caveat}: its scores say nothing of real DNA.")
    return model


def request_for(model: Any, **given: Any) -> Any:
    """Looks for the columns and the cell line that the model, if there is one, was trained on."""
    from epiframe.data.request import Request

    return Request(**given) if model is None else model.request(**given)


def open_rows(
    inputs: tuple[Path, ...],
    model: Any,
    enhancers: Path | None,
    promoters: Path | None,
    max_distance: int | None = None,
    **given: Any,
) -> Any:
    """The `Source` of the rows that a command's arguments describe."""
    from epiframe.data.reader import read

    request = request_for(model, **given)
    if not (enhancers or promoters or max_distance is not None):
        if not inputs:
            raise click.UsageError("Give INPUTS, or --enhancers, --promoters and --max-distance.")
        return read(inputs, request)
    if not (enhancers and promoters) or len(inputs) + (max_distance is not None) != 1:
        raise click.UsageError(
            "--enhancers and --promoters go together, with --max-distance or one file of loops."
        )
    from epiframe.data.elements import element_pairs

    loops = read(inputs, replace(request, by_ids=True)).rows if inputs else None
    return element_pairs(enhancers, promoters, request, loops, max_distance or 0)


def scoring_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Those of every command that scores the rows that `predict` takes."""
    listed = (
        options.enhancers,
        options.promoters,
        options.max_distance,
        options.cell_line,
        reading_options,
        options.genome,
        options.tracks,
        options.missing,
        options.n_jobs,
    )
    for option in reversed(listed):
        command = option(command)
    return command
