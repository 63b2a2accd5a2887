"""Cuts sequences of any size into stretches of sliding windows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from epiframe.core import alphabet
from epiframe.core.places import parse_place
from epiframe.core.rows import Place, Row, chromosome_key
from epiframe.data.bed import read_bed
from epiframe.data.fasta import read_records
from epiframe.data.genome import Genome
from epiframe.data.inputs import is_fasta
from epiframe.data.text import File
from epiframe.data.windows import cut, open_genome, why_missing
from epiframe.errors import EpiframeError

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


def open_tracks(source: File, genome: File | None = None, seed: int = 0) -> Iterator[Track]:
    """FASTA; or with a genome, a BED file or one region, such as `chr1:100-900`."""
    place = None if Path(source).exists() else parse_place(str(source))
    if genome is None:
        if place or not is_fasta(source):
            raise EpiframeError(f"{source} is not FASTA. To scan regions, add --genome FASTA.")
        return fasta_tracks(source)
    regions = [Row("", places=(place,), origin="The region")] if place else list(read_bed(source))
    return region_tracks(regions, open_genome(genome, seed))


def fasta_tracks(path: File) -> Iterator[Track]:
    for number, (header, pieces) in enumerate(read_records(path), start=1):
        where = f"{header.origin} ('{header.id}')"
        yield Track(header.id or f"record{number}", 0, _checked(pieces, where))


def _checked(pieces: Iterable[str], where: str) -> Iterator[str]:
    seen = 0
    for piece in pieces:
        try:
            yield (letters := alphabet.canonical(piece))
        except ValueError:
            reason = alphabet.complaint("".join(piece.split()), seen)
            raise EpiframeError(f"{where}: the sequence {reason}") from None
        seen += len(letters)


def region_tracks(regions: Iterable[Row], genome: Genome) -> Iterator[Track]:
    """In genome order, with overlapping regions joined, so that no base is scanned twice."""
    places = []
    for row in regions:
        if reason := why_missing(genome, place := row.places[0]):
            raise EpiframeError(
                f"{row.origin}: {place} {reason}. Give the right assembly, or remove the region."
            )
        places.append((chromosome_key(place.chrom), place.start, place.end, place.chrom))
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
        yield cut(genome, Place(place.chrom, start, min(start + _PIECE, place.end)))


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
                while count := min(most, self.windows_in(text_start + len(text) - start)):
                    offset, length = start - text_start, (count - 1) * self.step + self.window
                    yield Stretch(name, start, text[offset : offset + length], number)
                    start += count * self.step
            self.too_short += start == first
