"""The pairs that loops join, with unlooped ones, given or drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from epiframe import progress
from epiframe.core.examples import Examples
from epiframe.core.rows import NEAR
from epiframe.data.elements import Elements, as_pairs, joined_by, looped_pairs
from epiframe.data.genome.cutter import Cutter
from epiframe.data.negatives.peaks import as_lines, default_strand
from epiframe.data.opening import File, open_text
from epiframe.data.source import PAIR_WINDOW, Source
from epiframe.errors import EpiframeError

_LEFT_OUT = "#left-out"  # starts a comment in the saved negatives that gives an unmatched positive


def with_given_negatives(
    loops: Examples, elements: tuple[Elements, Elements], file: File, given: Examples
) -> Source:
    with open_text(file) as lines:
        left_out = [
            line.rstrip("\n").split("\t")[1:] for line in lines if line.startswith(_LEFT_OUT)
        ]
    return _combined(as_pairs(looped_pairs(loops, *elements), *elements, "1"), given, left_out)


def with_drawn_negatives(
    path: File, loops: Examples, elements: tuple[Elements, Elements], seed: int
) -> Source:
    looped = looped_pairs(loops, *elements)
    positives = as_pairs(looped, *elements, "1")

    def complete(cutter: Cutter | None, others: Sequence[Examples]) -> Source:
        from epiframe.data.negatives.unlooped import draw_unlooped

        # An element just outside an anchor may well be part of the loop.
        barred = set(chain.from_iterable(joined_by(loops, *elements, slack=NEAR)))
        widths = (cutter and cutter.widths) or PAIR_WINDOW
        drawn, unmatched = draw_unlooped(looped, barred, *elements, widths, seed)
        if not drawn:
            raise EpiframeError(
                f"The elements form no unlooped pair at distances like those of {path}. "
                "List all enhancers and promoters, also those in no loop, or give dataset.negative."
            )
        negatives = as_pairs(drawn, *elements, "0")
        left_out = [*_bedpe(as_pairs(unmatched, *elements, "1"))]
        text = as_lines([*_bedpe(negatives), *([_LEFT_OUT, *line] for line in left_out)])
        return replace(
            _combined(positives, negatives, left_out), artifacts={"negatives.bedpe": text}
        )

    return Source([positives], window=PAIR_WINDOW, complete=complete)


def _bedpe(rows: Examples) -> Iterator[list[str]]:
    columns = rows.places[:, 0], rows.places[:, 1], rows.ids, rows.label_texts
    for one, other, name, label in zip(*columns, strict=True):
        yield [*map(str, (*one[:3], *other[:3], name, label, one.strand, other.strand))]


def _combined(positives: Examples, negatives: Examples, left_out: list[list[str]]) -> Source:
    gone = {(*line[:6], *line[8:]) for line in left_out}
    kept = positives[np.array([(*line[:6], *line[8:]) not in gone for line in _bedpe(positives)])]
    if len(kept) < len(positives):
        progress.note(
            f"Left out {len(positives) - len(kept):,} looped pairs that have no unlooped one at a "
            "like distance: with them, distance alone would tell the classes apart."
        )
    return Source([kept, negatives], window=PAIR_WINDOW, strand=default_strand(kept, negatives))
