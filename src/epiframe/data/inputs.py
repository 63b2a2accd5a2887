"""Files to score or encode, in any format that training takes, read a batch at a time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, zip_longest

from epiframe import progress
from epiframe.data.cells import is_workbook
from epiframe.data.dataset import Dataset
from epiframe.data.fasta import read_fasta, read_labelled_fasta, read_with_labels
from epiframe.data.load import numbered, require_sequences
from epiframe.data.rows import Row
from epiframe.data.table import read_table
from epiframe.data.text import File, existing_file, open_text
from epiframe.data.windows import Cutter
from epiframe.errors import EpiframeError

_BATCH_BASES = 1 << 24


def is_fasta(path: File) -> bool:
    if is_workbook(path):
        return False
    if not existing_file(path).is_file():  # a pipe cannot be read twice
        return True
    with open_text(path) as file:
        lines = (line.strip() for line in file.read(1 << 16).splitlines())
    return next((line for line in lines if line and line[0] not in ";#"), ">").startswith(">")


def read_rows(
    paths: Sequence[File],
    labelled: bool = False,
    labels: File | None = None,
    column_names: Mapping[str, str] | None = None,
) -> Iterable[Row]:
    """One FASTA file or table, or one FASTA file for each part of a pair."""
    if not all(map(is_fasta, paths)):
        if len(paths) > 1 or labels:
            raise EpiframeError("A table stands alone: it holds its own labels and parts.")
        return read_table(paths[0], labelled, preferred=column_names)
    first: Iterable[Row] = (
        read_with_labels(paths[0], labels)
        if labels
        else (read_labelled_fasta if labelled else read_fasta)(paths[0])
    )
    return first if len(paths) == 1 else _side_by_side(paths, first)


def _side_by_side(paths: Sequence[File], first: Iterable[Row]) -> Iterator[Row]:
    for number, rows in enumerate(zip_longest(first, *map(read_fasta, paths[1:]))):
        if None in rows:
            raise EpiframeError(
                f"{paths[rows.index(None)]} ends after {number:,} records, before the other file "
                "does. The files of a pair need one record each for every row."
            )
        placed = all(row.places for row in rows)
        yield rows[0]._replace(
            sequences=tuple(row.sequences[0] for row in rows),
            places=tuple(row.places[0] for row in rows) if placed else (),
            origin=" and ".join(row.origin for row in rows),
        )


def batches(rows: Iterable[Row], most_rows: int, cutter: Cutter | None = None) -> Iterator[Dataset]:
    """Batches of bounded size, in input order."""
    remaining = numbered(rows if cutter else require_sequences(rows, "--genome FILE"))
    window_bases = sum(cutter.widths or ()) if cutter else 0
    seen = kept = 0
    while True:
        batch, bases = [], 0
        for row in islice(remaining, most_rows):
            batch.append(row)
            bases += window_bases or sum(map(len, row.sequences))
            if bases >= _BATCH_BASES:
                break
        if not batch:
            break
        if found := cutter(batch) if cutter else batch:
            yield Dataset.from_rows(found)
        seen, kept = seen + len(batch), kept + len(found)
    if not kept:
        raise EpiframeError("No row lies in the genome. Is it the right one?")
    if kept < seen:
        progress.note(f"Skipped {seen - kept:,} of {seen:,} rows that the genome lacks.")
