"""BENGI's benchmarks: its own files (Moore et al. 2020), and the rewrite by Chen et al. (2022)."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.labels import yes_or_no
from epiframe.core.texts import objects
from epiframe.data.delimited.grid import Grid
from epiframe.data.delimited.header import PlaceColumns
from epiframe.data.delimited.layout import Layout
from epiframe.data.delimited.splitting import Line
from epiframe.data.delimited.values import is_place, number
from epiframe.data.request import Request
from epiframe.data.source import PAIR_WINDOW
from epiframe.errors import EpiframeError, Remedy

OWN_COLUMNS = ["enhancer_id", "gene_id", "label", "fold"]


def layout(line: Line, request: Request) -> Layout | None:
    """The rewrite ends in a place and a name for each element, after a label and a distance."""
    cells, first = line.cells, len(line.cells) - 8
    if 0 <= first <= 2 and cells[-1].endswith(("|+", "|-")) and is_place(cells[first:]):
        places = tuple(PlaceColumns(at, at + 1, at + 2) for at in (first, first + 4))
        label, finish = 0 if first == 2 else None, partial(_finish, first)
        return Layout("BENGI", (), places, label=label, window=PAIR_WINDOW, finish=finish)
    if (
        len(cells) not in (3, 4)
        or yes_or_no(cells[2]) is None
        or number(cells[1], True) is not None
    ):
        return None
    if request.by_ids:
        others = {name: i for i, name in enumerate(OWN_COLUMNS[: len(cells)]) if name != "label"}
        return Layout("BENGI", label=2, others=others, window=PAIR_WINDOW)
    if re.match(r"EH\d\dE", cells[0]):
        raise EpiframeError(
            f"{line.text.name} names enhancers and genes by their ids, as BENGI does, and their "
            "places are in two other files.",
            Remedy("place the enhancers of pairs", "enhancers", "hg19-cCREs.bed.gz"),
            Remedy("place the genes", "promoters", "GENCODEv19-TSSs.bed.gz"),
        )
    return None


def _finish(first: int, grid: Grid, rows: Examples) -> Examples:
    enhancers, promoters = grid.texts(first + 3), grid.texts(first + 7)
    if not all(stranded := [name.endswith(("|+", "|-")) for name in promoters]):
        raise EpiframeError(
            f"{grid.shown(stranded.index(False))} is no BENGI line: the promoter's name must end "
            "in |+ or |-."
        )
    pairs = zip(enhancers, promoters, strict=True)
    ids = objects(f"{one.rpartition('|')[2]}|{other.split('|')[-2]}" for one, other in pairs)
    strands = np.array([(".", name[-1]) for name in promoters])
    return replace(rows, ids=ids, places=replace(rows.places, strand=strands))
