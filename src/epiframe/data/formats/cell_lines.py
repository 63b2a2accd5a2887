"""Picks one cell line from a file or folder of several."""

from collections.abc import Sequence

from epiframe import progress
from epiframe.data.opening import File
from epiframe.data.request import Request
from epiframe.errors import EpiframeError, Remedy, suggest


def choose_cell_line(path: File, present: Sequence[str], request: Request) -> str:
    """The one asked for, else the only one, else the one that a model was trained on."""
    asked, usual = request.cell_line, request.usual_cell_line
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
            f"{path} holds {', '.join(present)}.", Remedy("choose one", "cell_line", "NAME")
        )
    progress.note(f"Reading {usual}, which the model was trained on. --cell-line picks another.")
    return usual
