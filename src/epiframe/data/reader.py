"""The one reader. Training and every command call `read` on a file, so they cannot disagree."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from epiframe import progress
from epiframe.core.examples import Examples
from epiframe.data.delimited.grid import Grid
from epiframe.data.delimited.header import Header
from epiframe.data.delimited.layout import Layout
from epiframe.data.delimited.splitting import Line, likeliest_header, readings
from epiframe.data.formats import (
    bed,
    bedpe,
    bengi,
    epivan,
    fasta,
    fastq,
    genbank,
    gtf,
    plain,
    regions,
    speid,
    table,
    variants,
)
from epiframe.data.formats.label_column import column_number, numbered_label
from epiframe.data.formats.side_files import side_by_side, with_labels
from epiframe.data.frames import as_arrow, is_frame
from epiframe.data.genome.cutter import SKIPPED, Cutter, require_sequences
from epiframe.data.genome.files import TwoBitGenome
from epiframe.data.opening import File, Text, open_arrow, open_sheets
from epiframe.data.request import Request
from epiframe.data.source import BATCH_BASES, BED_WINDOW, PAIR_WINDOW, Rows, Source, as_examples
from epiframe.errors import EpiframeError, Remedy, suggest

Found = TypeVar("Found")

_BY_RECORDS = (fasta, fastq, genbank, gtf)
_BY_POSITION = (bengi, bedpe, bed, regions, plain)  # the first that takes a line has the file


def read(paths: File | tuple[File, ...], request: Request | None = None) -> Source:
    """One file or folder of any format, or a tuple with a file for each part of a pair.

    The rows come as `Examples`, a batch at a time. The window is the format's usual one.
    """
    request = request or Request()
    first, *others = paths if isinstance(paths, tuple) else (paths,)
    source = _open(first, replace(request, labelled=request.labelled and not request.labels))
    rows = as_examples(source.rows)
    if request.labels:
        rows = with_labels(rows, first, request.labels)
    if others:
        if request.labelled:
            epivan.refuse_augmented(Path(first))
        parts = [as_examples(_open(path, Request(parts=1)).rows) for path in others]
        rows = side_by_side([first, *others], [rows, *parts])
    return replace(source, rows=rows)


def read_frame(frame: Any, request: Request) -> Iterator[Examples]:
    """A data frame gives just what its Parquet file would."""
    if (source := _find(text := _as_text(frame), request)) is None:
        raise _unrecognised(text, request)
    return as_examples(source().rows)


def read_variants(given: Any, sheet: str | None = None) -> Iterator[variants.Alleles]:
    """From a file or a data frame."""
    if not is_frame(given):
        return _from_one_sheet(given, sheet, variants.find, variants.unrecognised)
    if (found := variants.find(text := _as_text(given))) is None:
        raise variants.unrecognised(text)
    return found


def _as_text(frame: Any) -> Text:
    table = as_arrow(frame, "data")
    return open_arrow("data", table.schema, lambda flat: table.select(flat).to_batches(1 << 12))


def numbered(rows: Rows) -> Iterator[Examples]:
    seen = 0
    for batch in as_examples(rows):
        yield replace(batch, row_numbers=np.arange(seen, seen := seen + len(batch)))


def batches(
    rows: Rows,
    most_rows: int,
    cutter: Cutter | None = None,
    completed: Callable[[Iterator[Examples]], Iterator[Examples]] | None = None,
) -> Iterator[Examples]:
    """Numbered rows with their DNA, in batches of bounded size, in input order.

    `completed` adds to the rows or skips some, and knows by itself whether they need DNA.
    """
    seen = kept = 0

    def counted(batch: Examples) -> Examples:
        nonlocal seen
        seen += len(batch)
        return batch if cutter or completed else require_sequences(batch)

    for batch in (completed or iter)(map(counted, numbered(rows))):
        bases = cutter.bases(batch) if cutter else batch.lengths().sum(axis=1)
        for some in _pieces(batch, bases, len(batch)):
            some = cutter(some) if cutter else some
            kept += len(some)
            yield from _pieces(some, np.zeros(len(some), int), most_rows)
    if not kept:
        raise EpiframeError("No row lies in the genome. Is it the right one?")
    if kept < seen:
        progress.note(f"Skipped {seen - kept:,} of {seen:,} rows that {SKIPPED}.")
    if cutter:
        cutter.report()


def _pieces(rows: Examples, bases: np.ndarray, most_rows: int) -> Iterator[Examples]:
    pieces = -(-len(rows) // most_rows)  # of even size, so that none is left tiny
    piece = np.cumsum(bases) // BATCH_BASES + np.arange(len(rows)) * pieces // max(len(rows), 1)
    starts = np.flatnonzero(np.diff(piece, prepend=-1)).tolist()
    return (rows[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=False))


def _open(path: File, request: Request) -> Source:
    stored = epivan if Path(str(path)).expanduser().is_dir() else speid.recognises(path) and speid
    if stored:
        refuse_columns(str(path), request)
        return Source(stored.read(path, request), window=PAIR_WINDOW)
    if TwoBitGenome.recognises(path):
        raise EpiframeError(
            f"{path} is a genome. Give a file of regions, such as BED, in its place.",
            Remedy("cut those from it", "genome", str(path)),
        )
    if request.cell_line is not None:
        raise EpiframeError(f"{path} has no cell lines, as SPEID's file and EPIVAN's folder have.")
    find, unrecognised = partial(_find, request=request), partial(_unrecognised, request=request)
    return _from_one_sheet(path, request.sheet, find, unrecognised)()


def _unrecognised(text: Text, request: Request) -> EpiframeError:
    if not (cells := likeliest_header(text)):
        return EpiframeError(f"{text.name} is empty.")
    if b"\n>" in text.head:
        return EpiframeError(
            f"{text.name} starts with {text.first_line[:30].decode(errors='replace')!r}, above its "
            "first FASTA header. Remove that, or give it a header such as '>name'."
        )
    return table.unrecognised(Header(text.name, cells), request)


def _from_one_sheet(
    path: File,
    sheet: str | None,
    find: Callable[[Text], Found | None],
    unrecognised: Callable[[Text], EpiframeError],
) -> Found:
    texts = open_sheets(path)
    if sheet is not None and "" not in texts:
        if str(sheet) not in texts:
            raise EpiframeError(f"{path} has no sheet '{sheet}'. {suggest(str(sheet), texts)}")
        texts = {sheet: texts[str(sheet)]}
    found = {name: own for name, text in texts.items() if (own := find(text)) is not None}
    if len(found) > 1:
        raise EpiframeError(
            f"{path} has rows in several sheets: {', '.join(found)}.",
            Remedy("choose one", "sheet", "NAME"),
            Remedy("test on another", "test.sheet", "NAME"),
        )
    if not found:
        raise unrecognised(max(texts.values(), key=lambda text: len(text.head)))
    return found.popitem()[1]


def _find(text: Text, request: Request) -> Callable[[], Source] | None:
    """How to read it, if some format takes it. What the request lacks is told only then."""
    for kind in _BY_RECORDS:
        if kind.recognises(text):
            return partial(_records, kind.read(text), text, request, kind is gtf)
    for line in readings(text):
        if line.cells[0].startswith(">") and len(line.cells) == 1:  # FASTA, below something else
            return None
        if table.recognises(line, request):
            return lambda: _rows(*table.read(line, request), request)
        for each in () if line.is_comment else _BY_POSITION:
            if layout := each.layout(line, request):
                # DNA under a line of as many cells has a header, whose names are unknown.
                sizes = [len(x.cells) for x in line.above() if x.delimiter == line.delimiter]
                if each is plain and len(line.cells) in sizes:
                    return None
                return partial(_positional, layout, line, request)
    return None


def _records(rows: Rows, text: Text, request: Request, placed: bool) -> Source:
    refuse_columns(text.name, request)

    def checked() -> Iterator[Examples]:
        for batch in as_examples(rows):
            if request.labelled and (unlabelled := np.equal(batch.label_texts, None)).any():  # type: ignore[call-overload]
                raise EpiframeError(
                    f"{batch.where(unlabelled.argmax())}: the header holds no label. Write headers "
                    "as '>name|1|training' or as '>1'.",
                    Remedy("read a file of labels", "labels", "FILE"),
                    Remedy("read a file for each class", "positive", "FILE"),
                )
            if request.count_from and not placed:
                start = batch.places.start - batch.places.known
                batch = replace(batch, places=replace(batch.places, start=start.clip(0)))
            yield batch

    return Source(checked(), window=BED_WINDOW if placed else None)


def _positional(layout: Layout, line: Line, request: Request) -> Source:
    """A format whose columns are known by their order. A line above may still name them."""
    first, width = line.first_row(), max(len(line.cells), 12)
    if (label := numbered_label(line, request)) is not None:
        chosen = {role: name for role, name in request.chosen.items() if role != "label"}
        layout, request = replace(layout, label=label), replace(request, chosen=chosen)
    columns = [column_number(name, line, request) for name in request.targets]
    if columns and None not in columns:
        layout = replace(layout, targets=tuple(at for at in columns if at is not None))
        request = replace(request, targets=(), labelled=False)
    names = next((own.cells for own in first.above()[-1:] if len(own.cells) == len(line.cells)), [])
    if layout.kind == "BENGI" and not layout.places:
        names = bengi.OWN_COLUMNS[: len(line.cells)]
    elif request.unnamed:
        names = [f"column {number + 1}" for number in range(len(line.cells))]
    is_named = request.targets or "label" in request.chosen or "label" in Header("", names).keys
    if request.labelled and layout.label is None and not is_named:
        raise _unlabelled(line.text.name, layout)
    if names:
        layout = table.named(layout, Header(line.text.name, names), request, line.delimiter)
    else:
        refuse_columns(line.text.name, request)
    return _rows(layout, first.grids(width, loose=True), request)


def _rows(layout: Layout, grids: Iterator[Grid], request: Request) -> Source:
    if request.count_from is not None:
        layout = replace(layout, count_from=request.count_from)
    return Source(layout.read(grids), window=layout.window)


def _unlabelled(name: str, layout: Layout) -> EpiframeError:
    remedies = [Remedy("take them from a column", "label", "NUMBER")]
    if len(layout.places) == 2:
        return EpiframeError(
            f"{name} has no column with both labels, such as 1 and 0.",
            *remedies,
            Remedy("match loops to enhancers", "enhancers", "BED"),
            Remedy("match them to promoters", "promoters", "BED_OR_GTF"),
        )
    return EpiframeError(
        f"{name} is {layout.kind}: single elements, with no labels.",
        *remedies,
        Remedy("read a file for each class", "positive", "FILE"),
    )


def refuse_columns(name: str, request: Request) -> None:
    if wanted := [*request.chosen.values(), *request.targets, *request.numbers]:
        raise EpiframeError(
            f"{name} has no header row, and so no column '{wanted[0]}'. Give a table whose first "
            f"row names its columns, with: {', '.join(wanted)}."
        )
