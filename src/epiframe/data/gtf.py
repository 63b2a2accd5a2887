"""Transcription start sites from GTF or GFF3."""

import re
from collections.abc import Iterator

from epiframe.core.rows import Place, Row
from epiframe.data.positions import coordinates
from epiframe.data.text import File, open_text
from epiframe.errors import EpiframeError

_GENE, _TRANSCRIPT, _EXON = range(3)  # of these, only the first that a file has is used
_RANKS = {
    "gene": _GENE,
    "ncrna_gene": _GENE,
    "transcript": _TRANSCRIPT,
    "mrna": _TRANSCRIPT,
    "exon": _EXON,
}
_GENE_NAMES = ("gene_name", "Name", "gene_id", "ID")


def read_gtf(path: File) -> Iterator[Row]:
    """One base for each gene, on its strand."""
    best = _EXON
    features: dict[object, Row] = {}
    for origin, fields in _lines(path):
        if (rank := _RANKS.get(fields[2].strip(' "').lower(), best + 1)) > best:
            continue
        fields = [field.strip(' "') for field in fields]
        if fields[6] in (".", "?"):
            continue
        if rank < best:
            best, features = rank, {}
        # GTF counts from 1 and includes the end, so a feature's first base is `start - 1`.
        position = fields[3] if fields[6] == "+" else fields[4]
        span = coordinates(fields[0], "0", position, fields[6])
        if span is None or span.strand == ".":
            raise _no_gtf(origin)
        site = Place(span.chrom, span.end - 1, span.end, span.strand)
        name = _attribute(fields[8], ("transcript_id", "Parent") * (rank == _EXON) + _GENE_NAMES)
        key = (site.chrom, site.strand, name) if rank == _EXON else origin
        if key not in features or (site < features[key].places[0]) == (site.strand == "+"):
            features[key] = Row(name or str(site), places=(site,), origin=origin)
    if not features:
        raise EpiframeError(f"{path} has no gene, transcript or exon with a strand. Give BED.")
    yield from features.values()


def _lines(path: File) -> Iterator[tuple[str, list[str]]]:
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            if line.startswith("##FASTA"):
                return
            if not (line.isspace() or line.startswith(("#", "track", "browser"))):
                if len(fields := line.split("\t", 8)) < 9:
                    raise _no_gtf(f"{path}, line {number}")
                yield f"{path}, line {number}", fields


def _attribute(text: str, keys: tuple[str, ...]) -> str:
    matches = (re.search(rf'(?:^|[;\s"]){key}[ =]"*([^";\t\n]+)', text) for key in keys)
    return next((match[1] for match in matches if match), "")


def _no_gtf(origin: str) -> EpiframeError:
    return EpiframeError(
        f"{origin} is neither BED nor GTF. GTF has nine columns between tabs, with a start from 1, "
        "an end and a strand in columns 4, 5 and 7."
    )
