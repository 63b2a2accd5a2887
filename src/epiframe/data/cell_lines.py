"""Picks one cell line from a file or folder of several."""

from collections.abc import Sequence

from epiframe import progress
from epiframe.data.text import File
from epiframe.errors import EpiframeError, suggest


def choose_cell_line(
    path: File, present: Sequence[str], asked: str | None, usual: str | None
) -> str:
    """The one asked for, else the only one, else the `usual` one, which a model was trained on."""
    if asked is not None:
        if str(asked) not in present:
            raise EpiframeError(
                f"{path} has no cell line '{asked}'. {suggest(str(asked), present)}"
            )
        return str(asked)
    if len(present) == 1:
        return present[0]
    if usual is None or usual not in present:
        raise EpiframeError(
            f"{path} holds {', '.join(present)}. Choose one: with dataset.cell_line=NAME in a run, "
            "or else with --cell-line NAME."
        )
    progress.note(f"Reading {usual}, which the model was trained on. --cell-line picks another.")
    return usual
