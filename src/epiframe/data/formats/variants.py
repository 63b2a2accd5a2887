"""Alleles, from VCF, BED, PLINK's .bim, tables such as GWAS summaries, and ids like 1_100_A_G."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from epiframe.core import alphabet
from epiframe.core.places import Places
from epiframe.core.texts import factorized, objects, repeated
from epiframe.data.delimited.grid import Grid
from epiframe.data.delimited.header import Header, PlaceColumns
from epiframe.data.delimited.splitting import Line, is_header_like, likeliest_header, readings
from epiframe.data.delimited.values import position, positions
from epiframe.data.formats.table import other_columns
from epiframe.data.opening import Text
from epiframe.errors import EpiframeError

_BASES = f"[{alphabet.LETTERS}]+"
_IS_BASES = re.compile(_BASES, re.IGNORECASE).fullmatch
_IS_PLAIN = re.compile("[ACGTN][ACGTN,]*", re.IGNORECASE).fullmatch  # "snv" is IUPAC too
_BOTH = re.compile(f"({_BASES})[/>|]([\\w,/]+)", re.IGNORECASE)  # A/G
_SPELLED = re.compile(
    f"([\\w.]+?)[-_:](\\d{{1,12}})[-_:]({_BASES})[-_:/>]({_BASES})(_b\\d\\d)?", re.IGNORECASE
)
_POINT = re.compile(r"(\w+?):(\d{1,12})(?:[_:].*)?")  # as METAL names a marker
_VCF = ["chrom", "pos", "id", "ref", "alt", "qual"]


@dataclass(frozen=True, eq=False)
class Alleles:
    """One row for each alternative, with its fields as they are written."""

    origin: str  # such as "snps.vcf, line "
    line: np.ndarray
    chrom: np.ndarray
    pos: np.ndarray  # of the reference's first base, from 1
    id: np.ndarray
    ref: np.ndarray
    alt: np.ndarray
    note: np.ndarray  # why an allele can have no score, such as "symbolic"; else empty
    others: Mapping[str, np.ndarray]
    either_way: bool  # the genome must say which allele is the reference
    effect_allele: np.ndarray  # whose effect the table gives, if it does
    effect_column: str  # where that was found; else empty

    COLUMNS = ("line", "chrom", "pos", "id", "ref", "alt")

    def __len__(self) -> int:
        return len(self.line)

    def __getitem__(self, rows: Any) -> "Alleles":
        others = {name: column[rows] for name, column in self.others.items()}
        arrays = {
            name: getattr(self, name)[rows] for name in (*self.COLUMNS, "note", "effect_allele")
        }
        return replace(self, others=others, **arrays)

    def where(self, row: Any) -> str:
        return f"{self.origin}{self.line[row]}: {self.chrom[row]}:{self.pos[row]}"

    @property
    def places(self) -> Places:
        """Of the reference alleles."""
        ends = self.pos - 1 + np.fromiter(map(len, self.ref), np.int64, len(self))
        return Places(self.chrom, self.pos - 1, ends, np.full(len(self), "."))


@dataclass(frozen=True)
class _Columns:
    chrom: int
    pos: int | None = None  # without it, the first column spells the place
    ref: int | None = None  # without it, the first column spells the alleles too
    alt: int | None = None  # without it, `ref` holds both, as in A/G
    id: int | None = None
    end: int | None = None  # with it, `pos` is a start that may count from 0 or from 1
    either_way: bool = False
    others: Mapping[str, int] = field(default_factory=dict)
    effect: int | None = None
    effect_name: str = ""


def find(text: Text) -> Iterator[Alleles] | None:
    """The alleles, if it is a file of variants. The lines may be in any order."""
    for line in readings(text):
        if line.is_comment and Header("", line.cells[:6]).keys in (_VCF, _VCF[:5]):
            grids, columns = line.grids(5, loose=True, below=True), _Columns(0, 1, 3, 4, 2)
        elif (named := _named(line)) and is_header_like(line):
            grids, columns = line.body(), named
        elif not line.is_comment and (placed := _positional(line)):
            grids, columns = line.first_row().grids(max(7, len(line.cells[:9])), loose=True), placed
        else:
            continue
        first = next(grids, None)
        return (
            None if first is None else (_alleles(grid, columns) for grid in chain([first], grids))
        )
    return None


def unrecognised(text: Text) -> EpiframeError:
    needed = (
        "Give VCF, or a table with a chromosome, a position and two alleles, named like chrom, "
        "pos, ref and alt, or effect_allele and other_allele."
    )
    if re.search(rb"\brs\d+\b", text.head[:2000]):
        needed += (
            " Ids such as rs123 are not enough, as nothing is looked up online: get their places "
            "and alleles, on your genome's assembly, from dbSNP or Ensembl's VEP."
        )
    shown = Header("", likeliest_header(text)).shown[:20]
    found = f"; its first row is: {', '.join(shown)}" * bool(shown)
    return EpiframeError(
        f"{text.name} holds no variant with a place and two alleles{found}. {needed}"
    )


def _named(line: Line) -> _Columns | None:
    if any(_SPELLED.fullmatch(cell) or _POINT.fullmatch(cell) for cell in line.cells):
        return None  # a first row, and no header
    header = Header(line.text.name, line.cells)
    ref, alt, effect, other = map(header.role, ("ref", "alt", "effect", "other"))
    if "af_allele2" in header.keys:  # SAIGE's effects are those of the second allele
        effect, other = other, effect
    name, either_way = header.role("variant"), None in (ref, alt)
    ref, alt = (other, effect) if either_way else (ref, alt)
    place = header.point() or header.element()
    if not place and name is not None and _column_of(_POINT, line, name) == name:
        place = PlaceColumns(name)
    if place and ref is not None and alt is not None:
        # Effect alleles come back, as they say which way an effect size points.
        others = other_columns(header, {*place[:3], name, *(() if either_way else (ref, alt))})
        found = _Columns(place.chrom, place.start, ref, alt, name, place.end, either_way, others)
    elif (spelled := _column_of(_SPELLED, line, name)) is not None:
        others, either_way = other_columns(header, {spelled}), None not in (effect, other)
        found = _Columns(spelled, id=spelled, either_way=either_way, others=others)
    else:
        return None
    return (
        found if effect is None else replace(found, effect=effect, effect_name=line.cells[effect])
    )


def _column_of(ids: re.Pattern[str], header: Line, preferred: int | None) -> int | None:
    """One that holds such ids."""
    below = [line.cells for line in header.following() if line.delimiter == header.delimiter]
    found = [n for cells in below for n, cell in enumerate(cells) if ids.fullmatch(cell)]
    return preferred if preferred in found else next(iter(found), None)


def _positional(line: Line) -> _Columns | None:
    cells = [*line.cells, *[""] * 7]
    if _SPELLED.fullmatch(cells[0]):
        return _Columns(0, id=0)
    if re.fullmatch(r"rs\d+", cells[0]):  # no chromosome, though two numbers may follow it
        return None
    start, end = position(cells[1]), position(cells[2])
    bases = [bool(_IS_PLAIN(cell)) for cell in cells[:8]]
    if start < 0:
        is_bim = position(cells[3]) >= 0 and cells[2][:1].isdecimal() and (bases[4] or bases[5])
        bim = _Columns(0, 3, 5, 4, 1, either_way=True, effect=4, effect_name="A1")
        return bim if is_bim else None
    if 0 <= end - start < 1000 and not line.text.head.startswith(b"##fileformat=VCF"):
        for ref in (3, 4, 6):
            name = 3 if ref > 3 else 5 - (not bases[3])
            if (bases[ref] and cells[ref + 1][:1].isalpha()) or _BOTH.fullmatch(cells[ref]):
                return _Columns(0, 1, ref, ref + 1 if bases[ref] else None, name, end=2)
    elif _IS_BASES(cells[3]) and cells[4] and not (bases[2] and not bases[4]):
        return _Columns(0, 1, 3, 4, 2)
    elif bases[2] and bases[3]:
        return _Columns(0, 1, 2, 3)
    return None


def _alleles(grid: Grid, columns: _Columns) -> Alleles:
    chrom = grid.texts(columns.chrom)
    if columns.ref is None:
        chrom, pos, ref, alt, _ = _groups(grid, chrom, _SPELLED, "a variant like chr1_100_A_G")
    elif columns.alt is None:
        ref, alt = _groups(grid, grid.texts(columns.ref), _BOTH, "two alleles, such as A/G")
        alt = objects(each.replace("/", ",") for each in alt)
    else:
        ref, alt = grid.texts(columns.ref), grid.texts(columns.alt)
    if columns.pos is None and columns.ref is not None:
        chrom, pos = _groups(grid, chrom, _POINT, "a place like chr1:100")
    pos = pos.astype(np.int64) if columns.pos is None else positions(grid, columns.pos)
    if (bad := (pos < 0) | (chrom == "")).any():
        raise EpiframeError(
            f"{grid.shown(bad.argmax())} is no variant. In VCF, the columns are CHROM, POS, ID, "
            "REF and ALT, and POS is a whole number."
        )
    if columns.end is not None:  # which is the last base, whether starts count from 0 or from 1
        start, pos = pos, positions(grid, columns.end) + 1 - np.array([len(each) for each in ref])
        if (bad := (start != pos) & (start != pos - 1)).any():
            raise EpiframeError(
                f"{grid.shown(bad.argmax())} spans other bases than its reference allele has. "
                "Mend its start and end, or give VCF."
            )
    ids = repeated("", len(grid)) if columns.id is None else grid.texts(columns.id)
    ids[ids == ""] = "."
    others = {name: grid.texts(column) for name, column in columns.others.items()}
    notes = repeated("", len(grid))
    effect = notes if columns.effect is None else grid.texts(columns.effect)
    fields = grid.lines, chrom, pos, ids, ref, alt, notes, others
    found = Alleles(grid.origin, *fields, columns.either_way, effect, columns.effect_name)
    if "," in "".join(alt):
        found = found[np.repeat(np.arange(len(alt)), [each.count(",") + 1 for each in alt])]
        found = replace(found, alt=objects(map(str.strip, ",".join(alt).split(","))))
    return _checked(found)


def _groups(grid: Grid, texts: np.ndarray, pattern: re.Pattern[str], what: str) -> np.ndarray:
    matches = [pattern.fullmatch(text) for text in texts]
    if None in matches:
        raise EpiframeError(f"{grid.shown(matches.index(None))} does not hold {what}.")
    return np.array([match.groups() for match in matches if match], object).T


def _checked(alleles: Alleles) -> Alleles:
    notes = alleles.note
    for name, column in (("REF", alleles.ref), ("ALT", alleles.alt)):
        texts, codes = factorized(column)
        kinds = [_unspelled(text, name, alleles.either_way) for text in texts]
        for code, text in enumerate(texts):
            if not (kinds[code] or _IS_BASES(text)):
                raise EpiframeError(
                    f"{alleles.where((codes == code).argmax())}: {name} is {text[:30]!r}, which is "
                    "not DNA. Write bases, with commas between alternatives; an insertion or "
                    "deletion starts with the base before it, as in A to AT."
                )
        notes = np.where(notes == "", objects(kinds)[codes], notes)
    if (bad := (alleles.pos == 0) & (notes == "")).any():
        raise EpiframeError(
            f"{alleles.where(bad.argmax())}: POS is 0, but it counts from 1. Add 1 to each."
        )
    return replace(alleles, note=notes)


def _unspelled(allele: str, column: str, either_way: bool) -> str:
    """What kind of allele it is, if its bases are not given."""
    if either_way and allele.upper() in ("I", "D", "R", "0", "-", "."):  # as PLINK writes them
        return "symbolic"
    if allele.isalpha() or column == "REF":
        return ""
    if allele in (".", "*"):
        return "no alternative" if allele == "." else "overlapping deletion"
    if "[" in allele or "]" in allele or allele.startswith(".") or allele.endswith("."):
        return "breakend"
    return "symbolic" if allele.startswith("<") or allele.endswith(">") else ""
