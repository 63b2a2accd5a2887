"""BED and narrowPeak files, and `dataset=bed`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from epiframe import progress
from epiframe.core.rows import Row, Source, default_strand
from epiframe.data.intervals import Intervals
from epiframe.data.lines import as_lines, read_fields
from epiframe.data.positions import coordinates, summit
from epiframe.data.table import listed
from epiframe.data.text import File
from epiframe.data.windows import Cutter
from epiframe.errors import EpiframeError

BED_WINDOW = (300,)


def read_bed(path: File, label: str | None = None) -> Iterator[Row]:
    """BED3 and wider."""
    for origin, fields in read_fields(path, "BED"):
        place = coordinates(*fields[:3], *fields[5:6]) if len(fields) >= 3 else None
        if place is None:
            raise EpiframeError(
                f"{origin}: {' '.join(fields)[:50]!r} is no BED line. Give a chromosome, a start "
                "and a greater end, as whole numbers separated by tabs."
            )
        name = fields[3] if len(fields) > 3 and fields[3] not in ("", ".") else str(place)
        yield Row(name, (), label, (place,), origin=origin, summit=summit(fields, place, origin))


def bed(
    positive: File,
    negative: File | None = None,
    exclude: File | Sequence[File] | None = None,
    random_state: int = 0,
) -> Source:
    """Your BED or narrowPeak file, with negatives that are given or drawn. Needs `genome`.

    Drawn negatives match in chromosome, GC and repeat share. No negative overlaps `exclude`.
    """
    rows = list(read_bed(positive, "1"))
    excluded = [row.places[0] for path in listed(exclude) for row in read_bed(path)]
    if negative is not None:
        given, barred = list(read_bed(negative, "0")), Intervals(excluded)
        kept = [row for row in given if not barred.overlapping(row.places[0])]
        if len(kept) < len(given):
            progress.note(f"Left out {len(given) - len(kept):,} negatives in dataset.exclude.")
        return Source(rows + kept, window=BED_WINDOW, strand=default_strand(rows + kept))
    source = Source(rows, window=BED_WINDOW, strand=default_strand(rows))

    def with_negatives(cutter: Cutter, others: Sequence[Row]) -> Source:
        from epiframe.data.background import draw_background

        places = draw_background(rows, others, excluded, cutter, random_state)
        origin = f"A negative drawn for {positive}"
        drawn = [Row(str(place), (), "0", (place,), origin=origin) for place in places]
        text = as_lines((*place[:3], place, 0, place.strand) for place in places)
        return replace(source, rows=rows + drawn, artifacts={"negatives.bed": text})

    return replace(source, complete=with_negatives)


bed.draws_negatives = True  # type: ignore[attr-defined]
