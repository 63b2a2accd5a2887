"""`dataset=pairs`: enhancer-promoter pairs by their coordinates, labelled or as loops."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from epiframe import progress
from epiframe.data.elements import Elements, joined_by, pair
from epiframe.data.formats import open_columns
from epiframe.data.labels import yes_or_no
from epiframe.data.lines import as_lines
from epiframe.data.rows import NEAR, PAIR_WINDOW, Row, Source, default_strand
from epiframe.data.table import listed
from epiframe.data.text import File
from epiframe.data.windows import Cutter
from epiframe.errors import EpiframeError


def pairs(
    path: File,
    negative: File | None = None,
    enhancers: File | None = None,
    promoters: File | None = None,
    label: str | int | None = None,
    columns: Sequence[str] | None = None,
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
    return _from_loops(
        path,
        list(read(path, "1")),
        None if negative is None else list(read(negative, "0")),
        (Elements(enhancers), Elements(promoters)),
        random_state,
    )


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


def looped_pairs(
    path: File, loops: Iterable[Row], enhancers: Elements, promoters: Elements
) -> list[tuple[int, int]]:
    """The distinct (enhancer, promoter) indices that the loops join, in their order."""
    found = list(joined_by(loops, enhancers, promoters))
    if not (looped := list(dict.fromkeys(chain.from_iterable(found)))):
        raise EpiframeError(
            f"No loop of {path} has an enhancer of {enhancers.path} under one anchor and a "
            f"promoter of {promoters.path} under the other. Are all on one assembly?"
        )
    progress.note(
        f"{sum(map(bool, found)):,} of {len(found):,} loops join an enhancer to a promoter on one "
        f"chromosome, which makes {len(looped):,} pairs."
    )
    return looped


def _from_loops(
    path: File,
    loops: list[Row],
    negatives: list[Row] | None,
    elements: tuple[Elements, Elements],
    seed: int,
) -> Source:
    def as_rows(found: Iterable[tuple[int, int]], label: str) -> list[Row]:
        return [pair(elements[0].rows[e], elements[1].rows[p], label) for e, p in found]

    looped = looped_pairs(path, loops, *elements)
    rows = as_rows(looped, "1") + (negatives or [])
    source = Source(rows, window=PAIR_WINDOW, strand=default_strand(rows))

    def with_negatives(cutter: Cutter, others: Sequence[Row]) -> Source:
        from epiframe.data.unlooped import draw_unlooped

        # An element just outside an anchor may well be part of the loop.
        barred = set(chain.from_iterable(joined_by(loops, *elements, slack=NEAR)))
        drawn = as_rows(draw_unlooped(looped, barred, *elements, cutter.widths or (), seed), "0")
        if not drawn:
            raise EpiframeError(
                f"The elements form no unlooped pair at distances like those of {path}. "
                "List all enhancers and promoters, also those in no loop, or give dataset.negative."
            )
        text = as_lines(
            (*one[:3], *other[:3], row.id, 0, one.strand, other.strand)
            for row in drawn
            for one, other in [row.places]
        )
        return replace(
            source,
            rows=rows + drawn,
            strand=default_strand(rows + drawn),
            artifacts={"negatives.bedpe": text},
        )

    return source if negatives else replace(source, complete=with_negatives)
