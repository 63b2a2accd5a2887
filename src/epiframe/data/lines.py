"""Streams files whose columns are known by position: BED and its relatives."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from epiframe.data.text import File, open_text
from epiframe.errors import EpiframeError

_NOT_DATA = re.compile(r"#|(track|browser|chr|chrom1?|chromosome|seqnames)( |$)", re.IGNORECASE)
_SPREADSHEET = re.compile(r"[^\s,;]*([,;])")
_MOST_TITLES = 200


def read_fields(path: File, kind: str) -> Iterator[tuple[str, list[str]]]:
    """Each line's origin and fields, without comments, and titles and headers above the data."""
    with open_text(path) as file:
        lines = (
            (f"{path}, line {number}", fields)
            for number, line in enumerate(file, start=1)
            if (fields := split(line)) and not _NOT_DATA.match(fields[0])
        )
        if not (head := list(islice(lines, _MOST_TITLES))):
            raise EpiframeError(f"{path} is empty: it holds no {kind} line.")
        # Data starts at the first line with a number after its first field.
        starts = (i for i, (_, own) in enumerate(head) if any(f[:1].isdigit() for f in own[1:]))
        yield from head[next(starts, 0) :]
        yield from lines


def split(line: str) -> list[str]:
    """Fields between tabs, else commas or semicolons, else spaces. None for an empty row."""
    text = line.strip().lstrip("\ufeff")
    if "\t" in text:
        fields = text.split("\t")
    elif match := _SPREADSHEET.match(text):
        fields = next(csv.reader([text], delimiter=match[1]))
    else:
        fields = text.split()
    if " " in text or '"' in text:
        fields = [field.strip(' "') for field in fields]
    return fields if any(fields) else []


def as_lines(lines: Iterable[Iterable[object]]) -> str:
    return "".join("\t".join(map(str, fields)) + "\n" for fields in lines)
