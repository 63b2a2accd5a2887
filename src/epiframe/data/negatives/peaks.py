"""Peaks with their negatives, given or drawn."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from epiframe import progress
from epiframe.core.examples import Examples
from epiframe.core.places import Place, Places
from epiframe.core.texts import objects
from epiframe.data.genome.cutter import Cutter
from epiframe.data.genome.intervals import Intervals
from epiframe.data.opening import File
from epiframe.data.source import BED_WINDOW, Source
from epiframe.errors import EpiframeError, Remedy


def with_given_negatives(positives: Examples, given: Examples, excluded: list[Place]) -> Source:
    kept = given
    if excluded:
        barred = Intervals(excluded)
        kept = given[np.array([not barred.overlapping(place) for place in given.places])]
    if len(kept) < len(given):
        progress.note(f"Left out {len(given) - len(kept):,} negatives in dataset.exclude.")
    return Source([positives, kept], window=BED_WINDOW, strand=default_strand(positives, kept))


def alone(positives: Examples) -> Source:
    return Source([positives], window=BED_WINDOW, strand=default_strand(positives))


def with_drawn_negatives(
    path: File, positives: Examples, excluded: list[Place], seed: int
) -> Source:
    source = alone(positives)

    def complete(cutter: Cutter | None, others: Sequence[Examples]) -> Source:
        if cutter is None:
            raise EpiframeError(
                f"{path} has coordinates, and its negatives are matched in their sequence.",
                Remedy("draw them from a genome", "genome", "FILE"),
                Remedy("give your own", "negative", "FILE"),
            )
        drawn = background(path, positives, others, excluded, cutter, seed)
        text = as_lines((*place[:3], place, 0, place.strand) for place in drawn.places)
        return replace(source, rows=[positives, drawn], artifacts={"negatives.bed": text})

    return replace(source, complete=complete)


def background(
    path: File,
    positives: Examples,
    others: Sequence[Examples],
    excluded: list[Place],
    cutter: Cutter,
    seed: int,
) -> Examples:
    from epiframe.data.negatives.background import draw_background

    places = draw_background(positives, others, excluded, cutter, seed)
    return Examples.of(
        len(places),
        ids=objects(map(str, places)),
        origins=f"A negative drawn for {path}",
        label_texts="0",
        places=Places.of(places).reshape(-1, 1),
    )


def default_strand(*sets: Examples) -> str:
    """For elements from a user's BED: one without a strand must score the same on both."""
    return "both" if any((rows.places.strand == ".").any() for rows in sets) else "given"


def as_lines(lines: Iterable[Iterable[object]]) -> str:
    return "".join("\t".join(map(str, fields)) + "\n" for fields in lines)
