"""Streams files whose columns are known by position: BED and its relatives."""

import csv
import re
from collections.abc import Iterable, Iterator

from epiframe.data.text import File, open_text
from epiframe.errors import EpiframeError

_NOT_DATA = re.compile(
    r"#|(track|browser|chr|chrom|chromosome|seqnames)_?[1A]?$(?<!chr1)(?<!chrA)", re.IGNORECASE
)
_SPREADSHEET = re.compile(r"[^\s,;]*([,;])")


def read_fields(path: File, kind: str) -> Iterator[tuple[str, list[str]]]:
    """Each line's origin and fields, without comments and headers."""
    found = False
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            fields = split(line)
            if fields and not _NOT_DATA.match(fields[0].split(" ")[0]):
                found = True
                yield f"{path}, line {number}", fields
    if not found:
        raise EpiframeError(f"{path} is empty: it holds no {kind} line.")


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
