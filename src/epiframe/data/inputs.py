"""Files to score or encode, in any format that training takes, read a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from epiframe import progress
from epiframe.core.examples import Examples
from epiframe.core.rows import PAIR_WINDOW, Row, Source
from epiframe.data.cells import is_workbook
from epiframe.data.elements import Elements, as_rows, candidates, looped_pairs
from epiframe.data.epivan import read_epivan, refuse_augmented
from epiframe.data.fasta import read_fasta, read_labelled_fasta, read_side_by_side, read_with_labels
from epiframe.data.formats import open_columns
from epiframe.data.load import Provenance, numbered, require_sequences
from epiframe.data.speid import is_hdf5, read_speid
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


def open_input(
    paths: Sequence[File],
    labelled: bool = False,
    labels: File | None = None,
    trained: Provenance | None = None,
    cell_line: str | None = None,
) -> Source:
    """One file or folder of any format, or one FASTA file for each part of a pair.

    The source's window is the one that training gives that format by default.
    """
    trained, path = trained or Provenance(""), paths[0]
    kinds = {_kind(each) for each in paths}
    if kinds != {"fasta"} and (len(paths) > 1 or labels):
        raise EpiframeError(
            "Only FASTA comes as several files. Others hold their labels and parts."
        )
    if cell_line is not None and not kinds & {"speid", "epivan"}:
        raise EpiframeError(
            "--cell-line has no effect: it is for SPEID's file and EPIVAN's folder."
        )
    if kinds == {"columns"}:
        return open_columns(path, labelled, preferred=trained.column_names, columns=trained.columns)
    refuse_columns(path, trained)
    if kinds != {"fasta"}:
        reader = read_speid if kinds == {"speid"} else read_epivan
        return Source(reader(path, cell_line, labelled, trained.cell_line), window=PAIR_WINDOW)
    first = (
        read_with_labels(path, labels)
        if labels
        else (read_labelled_fasta if labelled else read_fasta)(path)
    )
    if len(paths) == 1:
        return Source(first)
    if labelled:
        refuse_augmented(Path(path).parent)
    return Source(read_side_by_side(paths, first))


def _kind(path: File) -> str:
    if Path(path).expanduser().is_dir():
        return "epivan"
    if existing_file(path).is_file() and is_hdf5(path):
        return "speid"
    return "fasta" if is_fasta(path) else "columns"


def refuse_columns(path: File, trained: Provenance) -> None:
    """For input that cannot hold numeric columns."""
    if trained.columns:
        raise EpiframeError(
            f"{path} has no column '{trained.columns[0]}'. This model was trained with "
            f"dataset.columns, so it needs a table with: {', '.join(trained.columns)}."
        )


def element_pairs(
    enhancers: File, promoters: File, loops: File | None, max_distance: int | None
) -> Source:
    """The pairs of these elements that loops join, or else all within a distance."""
    first, second = Elements(enhancers), Elements(promoters)
    if loops is None:
        return Source(candidates(first, second, max_distance or 0), window=PAIR_WINDOW)
    looped = looped_pairs(loops, open_columns(loops, False).rows, first, second)
    return Source(as_rows(looped, first, second), window=PAIR_WINDOW)


def batches(
    rows: Iterable[Row], most_rows: int, cutter: Cutter | None = None
) -> Iterator[Examples]:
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
            yield Examples.from_rows(found)
        seen, kept = seen + len(batch), kept + len(found)
    if not kept:
        raise EpiframeError("No row lies in the genome. Is it the right one?")
    if kept < seen:
        progress.note(f"Skipped {seen - kept:,} of {seen:,} rows that the genome lacks.")
