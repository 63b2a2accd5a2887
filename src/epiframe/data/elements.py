"""Enhancers and promoters, and the pairs that they form."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import product

from epiframe.data.bed import read_bed
from epiframe.data.intervals import Intervals, by_chromosome
from epiframe.data.lines import read_fields
from epiframe.data.positions import coordinates
from epiframe.data.rows import Place, Row, chromosome_key
from epiframe.data.text import File, open_text
from epiframe.errors import EpiframeError

_FEATURES = {"gene": 0, "transcript": 1, "mRNA": 1, "exon": 2}  # the first that a file has is used


class Elements:
    """The distinct places of a BED file, or the transcription start sites of a GTF file."""

    def __init__(self, path: File) -> None:
        _, fields = next(read_fields(path, "BED or GTF"))
        is_gtf = len(fields) >= 8 and coordinates(*fields[:3]) is None
        first: dict[Place, Row] = {}
        for row in _read_gtf(path) if is_gtf else read_bed(path):
            first.setdefault(row.places[0], row)
        self.path, self.places, self.rows = path, list(first), list(first.values())
        self.chromosomes = by_chromosome(self.places)


def _read_gtf(path: File) -> Iterator[Row]:
    best, spans = len(_FEATURES), {}
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            fields = line.split("\t", 8)
            if len(fields) < 9:
                if line.startswith("##FASTA"):
                    break
                if line.strip() and not line.startswith(("#", "track", "browser")):
                    raise _no_gtf(path, number)
                continue
            if line[0] == "#" or (rank := _FEATURES.get(fields[2], best + 1)) > best:
                continue
            if rank < best:
                best, spans = rank, {}
            if not (
                fields[3].isdecimal() and fields[4].isdecimal() and fields[6] in ("+", "-", ".")
            ) or not int(fields[3]):
                raise _no_gtf(path, number)
            if fields[6] == ".":  # it has no known start
                continue
            name = (
                _attribute(fields[8], "transcript_id", "gene_name", "Name", "gene_id", "ID")
                if rank
                else _attribute(fields[8], "gene_name", "Name", "gene_id", "ID")
            )
            key = (fields[0].strip(), fields[6], name, number if rank < 2 else 0)  # exons join
            start, end, _ = spans.get(key, (int(fields[3]), int(fields[4]), 0))
            spans[key] = (min(start, int(fields[3])), max(end, int(fields[4])), number)
    if not spans:
        raise EpiframeError(f"{path} has no gene, transcript or exon with a strand. Give BED.")
    for (chrom, strand, name, _), (start, end, number) in spans.items():
        site = start if strand == "+" else end  # GTF counts from 1
        place = Place(chrom, site - 1, site, strand)
        yield Row(name or str(place), places=(place,), origin=f"{path}, line {number}")


def _attribute(text: str, *keys: str) -> str:
    matches = (re.search(rf'(?:^|[;\s"]){key}[ =]"*([^";\n]+)', text) for key in keys)
    return next((match[1] for match in matches if match), "")


def _no_gtf(path: File, number: int) -> EpiframeError:
    return EpiframeError(
        f"{path}, line {number} is neither BED nor GTF. GTF has nine columns between tabs, with a "
        "start from 1, an end and a strand in columns 4, 5 and 7."
    )


def pair(enhancer: Row, promoter: Row, label: str | None = None) -> Row:
    places, origin = enhancer.places + promoter.places, f"{enhancer.origin} and {promoter.origin}"
    return Row(f"{enhancer.id}|{promoter.id}", (), label, places, False, origin)


def candidates(enhancers: Elements, promoters: Elements, max_distance: int) -> Iterator[Row]:
    """All pairs whose midpoints lie within the distance, along each chromosome."""
    found = False
    for key, own in enhancers.chromosomes.items():
        nearby = sorted(
            promoters.chromosomes.get(key, []), key=lambda i: promoters.places[i].middle
        )
        middles = [promoters.places[index].middle for index in nearby]
        for enhancer in own:
            middle = enhancers.places[enhancer].middle
            first = bisect_left(middles, middle - max_distance)
            for promoter in nearby[first : bisect_right(middles, middle + max_distance)]:
                found = True
                yield pair(enhancers.rows[enhancer], promoters.rows[promoter])
    if not found:
        raise EpiframeError(
            f"No enhancer of {enhancers.path} lies within {max_distance:,} bases of a promoter of "
            f"{promoters.path}. Raise --max-distance, and check the chromosomes' names."
        )


def joined_by(
    loops: Iterable[Row], enhancers: Elements, promoters: Elements, slack: int = 0
) -> Iterator[list[tuple[int, int]]]:
    """For each loop, the (enhancer, promoter) indices under its anchors, in either order."""
    indexes = Intervals(enhancers.places), Intervals(promoters.places)
    for loop in loops:
        if len(loop.places) != 2:
            raise EpiframeError(f"{loop.where} is no loop. Give BEDPE, with two anchors a line.")
        one, other = loop.places
        same = chromosome_key(one.chrom) == chromosome_key(other.chrom)
        yield [
            found
            for first, second in ((one, other), (other, one)) * same
            for found in product(
                indexes[0].overlapping(first, slack), indexes[1].overlapping(second, slack)
            )
        ]
