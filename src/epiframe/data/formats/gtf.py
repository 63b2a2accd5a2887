"""Transcription start sites from GTF or GFF3."""

import re
from collections.abc import Iterator
from functools import cache

from epiframe.core.places import Place
from epiframe.core.rows import Row
from epiframe.data.delimited.values import position
from epiframe.data.opening import Text
from epiframe.errors import EpiframeError

_GENE, _TRANSCRIPT, _EXON, _OTHER = range(4)  # of these, only the first that a file has is used
_RANKS = (r"(\w*_|pseudo|\w*_pseudo)?gene", r"\w*(transcript|rna)", "exon")
_FEATURE = re.compile(
    rb'(?m)^[^#\t\n]+\t[^\t\n]*\t"?[A-Za-z](?:[^\t\n]*\t){4}"?[-+.?]"?\t"?[.012]"?\t'
)
_GENE_NAMES = ("gene_name", "Name", "gene_id", "ID")


def recognises(text: Text) -> bool:
    start = re.match(rb"(?:(?:#|track|browser|\s*$).*\n)*", text.head, re.MULTILINE)
    return bool(start and _FEATURE.match(text.head, start.end()))


@cache
def _rank(feature: str) -> int:
    kinds = (re.fullmatch(kind, feature.strip(' "').lower()) for kind in _RANKS)
    return next((rank for rank, match in enumerate(kinds) if match), _OTHER)


def read(text: Text) -> Iterator[Row]:
    """One base for each gene, on its strand."""
    best = _EXON
    features: dict[object, Row] = {}
    for origin, fields in _lines(text):
        if (rank := _rank(fields[2])) > best:
            continue
        fields = [field.strip(' "') for field in fields]
        if fields[6] in (".", "?"):
            continue
        if rank < best:
            best, features = rank, {}
        # GTF counts from 1 and includes the end, so a feature's first base is `start - 1`.
        first = position(fields[3] if fields[6] == "+" else fields[4])
        if first < 1 or fields[6] not in ("+", "-"):
            raise _no_gtf(origin)
        site = Place(fields[0], first - 1, first, fields[6])
        name = _attribute(fields[8], ("transcript_id", "Parent") * (rank == _EXON) + _GENE_NAMES)
        key = (site.chrom, site.strand, name) if rank == _EXON else origin
        if key not in features or (site < features[key].places[0]) == (site.strand == "+"):
            features[key] = Row(name or str(site), places=(site,), origin=origin)
    if not features:
        raise EpiframeError(f"{text.name} has no gene, transcript or exon with a strand. Give BED.")
    yield from features.values()


def _lines(text: Text) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(text.lines(), start=text.first):
        if line.startswith("##FASTA"):
            return
        if line.strip() and not line.startswith(("#", "track", "browser")):
            if len(fields := line.split("\t", 8)) < 9:
                raise _no_gtf(f"{text.origin}{number}")
            yield f"{text.origin}{number}", fields


def _attribute(text: str, keys: tuple[str, ...]) -> str:
    matches = (re.search(rf'(?:^|[;\s"]){key}[ =]"*([^";\t\n]+)', text) for key in keys)
    return next((match[1] for match in matches if match), "")


def _no_gtf(origin: str) -> EpiframeError:
    return EpiframeError(
        f"{origin} is neither BED nor GTF. GTF has nine columns between tabs, with a start from 1, "
        "an end and a strand in columns 4, 5 and 7."
    )
