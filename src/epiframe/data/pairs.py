"""`dataset=pairs`: enhancer-promoter pairs by their coordinates, labelled or as loops."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from epiframe import progress
from epiframe.core.labels import yes_or_no
from epiframe.core.rows import NEAR, PAIR_WINDOW, Row, Source, default_strand
from epiframe.data.bedpe import anchors
from epiframe.data.elements import Elements, as_rows, joined_by, looped_pairs
from epiframe.data.formats import open_columns
from epiframe.data.lines import as_lines, split
from epiframe.data.table import listed
from epiframe.data.text import File, open_text
from epiframe.data.windows import Cutter
from epiframe.errors import EpiframeError

_LEFT_OUT = "#left-out"  # starts a comment in the saved negatives that gives an unmatched positive


def pairs(
    path: File,
    negative: File | None = None,
    enhancers: File | None = None,
    promoters: File | None = None,
    label: str | int | None = None,
    columns: Sequence[str] | None = None,
    group: str | None = None,
    random_state: int = 0,
) -> Source:
    """Your BEDPE or TargetFinder table with labels; or loops, with `enhancers` and `promoters`.

    Needs `genome`. Loops get unlooped pairs at like distances, unless `negative` lists them.
    """
    chosen, numeric = {} if label is None else {"label": str(label)}, listed(columns)
    if (enhancers is None) != (promoters is None):
        raise EpiframeError(
            "Loops need both dataset.enhancers=BED and dataset.promoters=BED (or GTF)."
        )
    if chosen and (enhancers or negative):
        raise EpiframeError("dataset.label has no effect where every line of a file has one class.")
    if group is not None:
        if enhancers:
            raise EpiframeError("dataset.group needs labelled pairs: drawn ones have no column.")
        chosen["group"] = str(group)

    def read(file: File, label: str | None = None) -> Iterator[Row]:
        rows = _only_pairs(open_columns(file, label is None, chosen, columns=numeric).rows)
        return rows if label is None else _all_of_class(rows, label)

    if enhancers is None or promoters is None:
        rows = read(path) if negative is None else chain(read(path, "1"), read(negative, "0"))
        return Source(rows, window=PAIR_WINDOW, column_names=chosen, columns=numeric)
    if numeric:
        raise EpiframeError(
            "dataset.columns needs labelled pairs: those drawn for loops have no such numbers."
        )
    elements = Elements(enhancers), Elements(promoters)
    if negative is None:
        return _from_loops(path, list(read(path, "1")), elements, random_state)
    looped = as_rows(looped_pairs(path, read(path, "1"), *elements), *elements, "1")
    return _combined(looped, list(read(negative, "0")), _left_out(negative))


pairs.draws_negatives = True  # type: ignore[attr-defined]


def _only_pairs(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        if len(row.places) != 2:
            raise EpiframeError(
                f"{row.where} lacks the coordinates of an enhancer and a promoter. Use "
                "dataset=table for sequences, and dataset=bed for single elements."
            )
        yield row


def _all_of_class(rows: Iterable[Row], label: str) -> Iterator[Row]:
    for row in rows:
        if row.label and yes_or_no(row.label) == 1 - int(label):
            raise EpiframeError(
                f"{row.where} is labelled '{row.label}', in a file whose lines would all count as "
                f"{label}. Give labelled pairs as dataset.path alone, or remove that column."
            )
        yield row._replace(label=label)


def _from_loops(
    path: File, loops: list[Row], elements: tuple[Elements, Elements], seed: int
) -> Source:
    looped = looped_pairs(path, loops, *elements)
    positives = as_rows(looped, *elements, "1")

    def with_negatives(cutter: Cutter, others: Sequence[Row]) -> Source:
        from epiframe.data.unlooped import draw_unlooped

        # An element just outside an anchor may well be part of the loop.
        barred = set(chain.from_iterable(joined_by(loops, *elements, slack=NEAR)))
        drawn, left_out = draw_unlooped(looped, barred, *elements, cutter.widths or (), seed)
        if not drawn:
            raise EpiframeError(
                f"The elements form no unlooped pair at distances like those of {path}. "
                "List all enhancers and promoters, also those in no loop, or give dataset.negative."
            )
        negatives, unmatched = as_rows(drawn, *elements, "0"), as_rows(left_out, *elements, "1")
        text = as_lines(
            [*map(_bedpe, negatives), *([_LEFT_OUT, *_bedpe(row)] for row in unmatched)]
        )
        source = _combined(positives, negatives, {row.places for row in unmatched})
        return replace(source, artifacts={"negatives.bedpe": text})

    return Source(positives, window=PAIR_WINDOW, complete=with_negatives)


def _bedpe(row: Row) -> list[object]:
    one, other = row.places
    return [*one[:3], *other[:3], row.id, row.label, one.strand, other.strand]


def _left_out(negative: File) -> set[Any]:
    with open_text(negative) as file:
        return {anchors(split(line)[1:]) for line in file if line.startswith(_LEFT_OUT)}


def _combined(positives: list[Row], negatives: list[Row], left_out: set[Any]) -> Source:
    kept = [row for row in positives if row.places not in left_out]
    if len(kept) < len(positives):
        progress.note(
            f"Left out {len(positives) - len(kept):,} looped pairs that have no unlooped one at a "
            "like distance: with them, distance alone would tell the classes apart."
        )
    return Source(kept + negatives, window=PAIR_WINDOW, strand=default_strand(kept + negatives))
