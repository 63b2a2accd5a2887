"""Cuts sequences of any size into stretches of sliding windows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from epiframe.core.examples import Examples
from epiframe.core.places import Place, Places, chromosome_key, parse_place
from epiframe.core.sequences import Sequences
from epiframe.data.elements import read_elements
from epiframe.data.formats import fasta
from epiframe.data.genome.cutter import require_sequences
from epiframe.data.genome.windows import Genome, cut_one, is_present, open_genome, why_missing
from epiframe.data.opening import File, open_sheets
from epiframe.data.reader import read
from epiframe.data.request import Request
from epiframe.data.source import as_examples
from epiframe.errors import EpiframeError, Remedy

_PIECE = 1 << 20
_MOST_BASES = 1 << 22  # in all the windows of a stretch


class Track(NamedTuple):
    """One sequence to scan, in pieces of A, C, G, T and N."""

    name: str
    start: int
    pieces: Iterable[str]


class Stretch(NamedTuple):
    """Whole windows, one every step from the start of the text."""

    name: str
    start: int
    text: str
    track: int  # tells apart sequences that share a name


def open_tracks(
    source: File, genome: File | None = None, seed: int = 0, request: Request | None = None
) -> Iterator[Track]:
    """A file of sequences; or with a genome, one of regions, or a region like `chr1:100-900`."""
    request = request or Request(parts=1)
    place = None if Path(source).exists() else parse_place(str(source))
    if genome is None:
        if place:
            raise EpiframeError(f"{source} is a region.", Remedy("scan it", "genome", "FILE"))
        return file_tracks(source, request)
    if place:
        place = place._replace(start=max(0, place.start - (request.count_from or 0)))
        regions = Examples.of(1, origins="The region", places=Places.of([place]).reshape(1, 1))
    else:
        regions = read_elements(source, request)
    if regions.n_parts:
        raise EpiframeError(f"{source} holds DNA of its own. To scan that, leave the genome out.")
    return region_tracks(regions, open_genome(genome, seed))


def file_tracks(path: File, request: Request | None = None) -> Iterator[Track]:
    text, number = open_sheets(path).get(""), count(1)
    if text and fasta.recognises(text):
        batches = fasta.records(text)
    else:
        source = read(path, request)
        batches = ((rows, iter([_single(rows)])) for rows in as_examples(source.rows))
    for rows, pieces in batches:
        for row, (name, dna) in enumerate(zip(rows.ids, next(pieces), strict=True), start=1):
            more = chain.from_iterable(pieces) if row == len(rows) else ()
            unnamed = f"record{next(number)}"
            yield Track(name or unnamed, 0, chain([dna], more))


def _single(rows: Examples) -> Sequences:
    if require_sequences(rows).n_parts > 1:
        raise EpiframeError(f"{rows.where(0)} is a pair. Give single sequences.")
    return rows.part(0)


def region_tracks(regions: Examples, genome: Genome) -> Iterator[Track]:
    """In genome order, with overlapping regions joined, so that no base is scanned twice."""
    if not (present := is_present(genome, regions.places[:, 0])).all():
        place = regions.places.at(row := present.argmin(), 0)
        raise EpiframeError(
            f"{regions.origin(row)}: {place} {why_missing(genome, place)}. Give the right "
            "assembly, or remove the region."
        )
    places = [(chromosome_key(chrom), start, end, chrom) for chrom, start, end, _ in regions.places]
    joined: list[Place] = []
    for key, start, end, chrom in sorted(places):
        if joined and chromosome_key(joined[-1].chrom) == key and start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(end, joined[-1].end))
        else:
            joined.append(Place(chrom, start, end))
    for place in joined:
        yield Track(place.chrom, place.start, _fetched(genome, place))


def _fetched(genome: Genome, place: Place) -> Iterator[str]:
    for start in range(place.start, place.end, _PIECE):
        yield cut_one(genome, Place(place.chrom, start, min(start + _PIECE, place.end)))


@dataclass
class Slider:
    window: int
    step: int
    most_windows: int
    too_short: int = 0  # tracks so far that held no window

    @property
    def batch_size(self) -> int:
        """The most windows in a stretch."""
        return max(1, min(self.most_windows, _MOST_BASES // max(self.window, self.step)))

    def windows_in(self, bases: int) -> int:
        return max(0, (bases - self.window) // self.step + 1)

    def stretches(self, tracks: Iterable[Track]) -> Iterator[Stretch]:
        most = self.batch_size
        for number, (name, first, pieces) in enumerate(tracks):
            text, text_start, start = "", first, first  # `start` is the next window's
            for piece in pieces:
                used = min(start - text_start, len(text))
                text, text_start = text[used:] + piece, text_start + used
                while windows := min(most, self.windows_in(text_start + len(text) - start)):
                    offset, length = start - text_start, (windows - 1) * self.step + self.window
                    yield Stretch(name, start, text[offset : offset + length], number)
                    start += windows * self.step
            self.too_short += start == first
