"""Enhancers and promoters, and the pairs that they form."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, product

from epiframe import progress
from epiframe.core.rows import Place, Row, chromosome_key
from epiframe.data.bed import read_bed
from epiframe.data.gtf import read_gtf
from epiframe.data.intervals import Intervals, by_chromosome
from epiframe.data.lines import read_fields
from epiframe.data.positions import coordinates
from epiframe.data.text import File
from epiframe.errors import EpiframeError

Pair = tuple[int, int]  # the indices of an enhancer and of a promoter


class Elements:
    """The distinct places of a BED file, or the transcription start sites of a GTF file."""

    def __init__(self, path: File) -> None:
        _, fields = next(read_fields(path, "BED or GTF"))
        is_gtf = len(fields) >= 8 and coordinates(*fields[:3]) is None
        first: dict[Place, Row] = {}
        for row in read_gtf(path) if is_gtf else read_bed(path):
            first.setdefault(row.places[0], row)
        self.path, self.places, self.rows = path, list(first), list(first.values())
        self.chromosomes = by_chromosome(self.places)


def _pair(enhancer: Row, promoter: Row, label: str | None = None) -> Row:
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
                yield _pair(enhancers.rows[enhancer], promoters.rows[promoter])
    if not found:
        raise EpiframeError(
            f"No enhancer of {enhancers.path} lies within {max_distance:,} bases of a promoter of "
            f"{promoters.path}. Raise --max-distance, and check the chromosomes' names."
        )


def joined_by(
    loops: Iterable[Row], enhancers: Elements, promoters: Elements, slack: int = 0
) -> Iterator[list[Pair]]:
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


def looped_pairs(
    path: File, loops: Iterable[Row], enhancers: Elements, promoters: Elements
) -> list[Pair]:
    """The distinct (enhancer, promoter) indices that the loops join, in their order."""
    found = list(joined_by(loops, enhancers, promoters))
    if not (looped := list(dict.fromkeys(chain.from_iterable(found)))):
        raise EpiframeError(
            f"No loop of {path} has an enhancer of {enhancers.path} under one anchor and a "
            f"promoter of {promoters.path} under the other. Are all on one assembly?"
        )
    progress.note(
        f"{sum(map(bool, found)):,} of {len(found):,} loops join an enhancer to a promoter on one "
        f"chromosome, which makes {len(looped):,} pairs."
    )
    return looped


def as_rows(
    found: Iterable[Pair], enhancers: Elements, promoters: Elements, label: str | None = None
) -> list[Row]:
    return [_pair(enhancers.rows[one], promoters.rows[other], label) for one, other in found]
