"""FASTA files, and `dataset=fasta`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, zip_longest
from typing import NamedTuple

from epiframe.core.places import parse_place
from epiframe.core.rows import Row, Source
from epiframe.data.text import File, open_text
from epiframe.errors import EpiframeError

_PIECE = 1 << 20
_ILEARN_HEADER = re.compile(r".*\|\s*([^|]+?)\s*\|\s*(training|testing)\b.*", re.IGNORECASE)
_ID_AND_LABEL = re.compile(r"(.*?)\s*[\t,;]\s*([^\t,;]+)|(\S+)\s+(.+)")


class Header(NamedTuple):
    text: str
    origin: str

    @property
    def id(self) -> str:
        return self.text.split(maxsplit=1)[0] if self.text else ""


def read_records(path: File) -> Iterator[tuple[Header, Iterator[str]]]:
    """Each record's header, and its text in pieces, so that a chromosome need not fit in memory."""
    for header, pieces in groupby(_read_pieces(path), key=lambda item: item[0]):
        yield header, (piece for _, piece in pieces)


def _read_pieces(path: File) -> Iterator[tuple[Header, str]]:
    header, line_number, at_line_start = None, 1, True
    lines: list[str] = []
    size = 0
    with open_text(path) as file:
        for line in iter(partial(file.readline, _PIECE), ""):
            # A byte-order mark also turns up inside a file, where two were joined.
            text = line.strip().lstrip("\ufeff")
            if at_line_start and text.startswith(">"):
                if header:
                    yield header, "".join(lines)
                header = Header(text[1:].strip(), f"{path}, line {line_number}")
                lines, size = [], 0
            elif text and not (at_line_start and text[0] in ";#"):
                if header is None:
                    raise EpiframeError(
                        f"{path}, line {line_number}: expected a FASTA header such as '>name', "
                        f"but found {text[:30]!r}. For a table, use dataset=table."
                    )
                lines.append(text)
                if (size := size + len(text)) >= _PIECE:
                    yield header, "".join(lines)
                    lines, size = [], 0
            at_line_start = line[-1] == "\n"
            line_number += at_line_start
    if header is None:
        raise EpiframeError(f"{path} is empty: it holds no FASTA record.")
    yield header, "".join(lines)


def read_fasta(path: File, label: str | None = None, test: bool = False) -> Iterator[Row]:
    """With no label given, headers like iLearnPlus's, `>name|1|training`, supply their own."""
    for header, pieces in read_records(path):
        place = parse_place(name := header.id)
        places = (place,) if place else ()
        row = Row(name, ("".join(pieces),), label, places, test, header.origin)
        if (
            label is None
            and "|" in header.text
            and (match := _ILEARN_HEADER.fullmatch(header.text))
        ):
            testing = match[2].lower() == "testing"
            row = row._replace(label=match[1], test=testing, training=not testing)
        yield row


def read_labelled_fasta(path: File) -> Iterator[Row]:
    for row in read_fasta(path):
        if row.label is None:
            raise EpiframeError(
                f"{row.where}: the header holds no label. Write headers as '>name|1|training', "
                "or give a file of labels, or a positive and a negative file."
            )
        yield row


def read_with_labels(path: File, labels: File) -> Iterator[Row]:
    """FASTA with a file beside it that has one label a line, or an id and a label."""
    rows: Iterable[Row] = read_fasta(path)
    with open_text(labels) as file:
        lines = [text for line in file if (text := line.strip(" \t\n,;").replace('"', ""))]
    if lines and re.fullmatch(r"(.*\W)?(labels?|class)", lines[0], re.IGNORECASE):
        del lines[0]
    if matches := [match for line in lines if (match := _ID_AND_LABEL.fullmatch(line))]:
        rows = list(rows)
        pairs = [((m[1] or m[3] or "").lstrip(">"), m[2] or m[4]) for m in matches]
        if len(pairs) == len(lines) and {name for name, _ in pairs} & {row.id for row in rows}:
            lines = _labels_by_id(rows, pairs, labels)
        elif any(match[2] for match in matches):
            raise EpiframeError(
                f"{labels} starts with {lines[0]!r}, and {path} with the id '{rows[0].id}'. Give "
                "every line either a label alone, or the first word of a FASTA header and a label."
            )
    count = 0
    for count, row in enumerate(rows, start=1):
        if count <= len(lines):
            yield row._replace(label=lines[count - 1])
    if count != len(lines):
        raise EpiframeError(
            f"{path} has {count:,} sequences, but {labels} has {len(lines):,} labels. "
            "Give one label for each sequence, in the same order."
        )


def read_side_by_side(paths: Sequence[File], first: Iterable[Row]) -> Iterator[Row]:
    """Rows with a part from each FASTA file. `first` is the first file's, labelled or not."""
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


def _labels_by_id(rows: list[Row], pairs: list[tuple[str, str]], labels: File) -> list[str]:
    if len(pairs) != len(rows) or [name for name, _ in pairs] == [row.id for row in rows]:
        return [label for _, label in pairs]
    label_of: dict[str, str] = {}
    for name, label in pairs:
        if label_of.setdefault(name, label) != label:
            raise EpiframeError(
                f"{labels} gives the id '{name}' two labels. "
                "Make the ids distinct, or list them in the order of the FASTA file."
            )
    for row in rows:
        if row.id not in label_of:
            raise EpiframeError(f"{row.where} has no line in {labels}. Add its label.")
    return [label_of[row.id] for row in rows]


def fasta(
    positive: File | None = None,
    negative: File | None = None,
    path: File | None = None,
    labels: File | None = None,
) -> Source:
    """Your FASTA: `positive` and `negative`; `path` and `labels`; or `path` with labelled headers.

    Labelled headers are iLearnPlus's, `>name|1|training`.
    """
    if positive and negative and not (path or labels):
        return Source(chain(read_fasta(positive, "1"), read_fasta(negative, "0")))
    if path and not (positive or negative):
        return Source(read_with_labels(path, labels) if labels else read_labelled_fasta(path))
    raise EpiframeError(
        "dataset=fasta needs dataset.positive=FILE and dataset.negative=FILE; or instead "
        "dataset.path=FILE, with dataset.labels=FILE unless headers are like '>name|1|training'."
    )
