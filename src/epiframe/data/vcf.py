"""VCF files, an allele at a time. Only the first five columns are read."""

from collections.abc import Iterator
from typing import NamedTuple

from epiframe.core import alphabet
from epiframe.core.rows import Place
from epiframe.data.text import File, open_text
from epiframe.errors import EpiframeError

_COLUMNS = ["CHROM", "POS", "ID", "REF", "ALT"]
_LAYOUT = f"A line starts with {', '.join(_COLUMNS)}, separated by tabs"
_LETTERS = alphabet.LETTERS + alphabet.LETTERS.lower()


class Allele(NamedTuple):
    """One alternative of a line, with its fields as they are written."""

    line: int
    chrom: str
    pos: int  # of REF's first base, from 1
    id: str
    ref: str
    alt: str
    unspelled: str = ""  # what kind of allele it is, if its bases are not given

    @property
    def place(self) -> Place:
        return Place(self.chrom, self.pos - 1, self.pos - 1 + len(self.ref))


def read_vcf(path: File) -> Iterator[Allele]:
    """The header is optional, and lines may be in any order."""
    found = False
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            text = line.lstrip("\ufeff ")
            fields = [field.strip(' "\n') for field in text.split("\t", 5)[:5]]
            if len(fields) < 5:
                fields = text.split(maxsplit=5)[:5] if any(fields) else [""]
            try:
                if fields[0].lstrip("#").upper() == "CHROM":
                    _check_header(fields)
                elif any(fields) and not fields[0].startswith(("#", '"#')):
                    yield from _alleles(number, fields)
                    found = True
            except ValueError as error:
                raise EpiframeError(f"{path}, line {number}: {error}") from None
    if not found:
        raise EpiframeError(f"{path} is empty: it holds no variant.")


def _check_header(fields: list[str]) -> None:
    if [field.upper() for field in fields[1:]] != _COLUMNS[1:]:
        raise ValueError(f"the columns are {', '.join(fields)}. {_LAYOUT}.")


def _alleles(number: int, fields: list[str]) -> list[Allele]:
    if len(fields) < 5 or not fields[0] or not fields[1].isdecimal():
        raise ValueError(
            f"{' '.join(fields)[:50]!r} is no VCF line. {_LAYOUT}, and POS is a whole number."
        )
    chrom, pos, name, ref, alts = fields
    _require_bases("REF", ref)
    alleles = []
    for alt in map(str.strip, alts.split(",")):
        if not (kind := _unspelled(alt)):
            _require_bases("ALT", alt)
            if not int(pos):
                raise ValueError("POS is 0, but VCF counts from 1. Add 1 to every position.")
        alleles.append(Allele(number, chrom, int(pos), name, ref, alt, kind))
    return alleles


def _unspelled(alt: str) -> str:
    if alt.isalpha():
        return ""
    if alt in (".", "*"):
        return "no alternative" if alt == "." else "overlapping deletion"
    if "[" in alt or "]" in alt or alt.startswith(".") or alt.endswith("."):
        return "breakend"
    return "symbolic" if alt.startswith("<") or alt.endswith(">") else ""


def _require_bases(column: str, allele: str) -> None:
    if not allele or allele.strip(_LETTERS):
        raise ValueError(
            f"{column} is {allele[:30]!r}, which is not DNA. Write bases, with commas between "
            "alternatives; an insertion or deletion starts with the base before it, as in A to AT."
        )
