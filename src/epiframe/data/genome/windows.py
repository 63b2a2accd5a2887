"""Opens a genome, and cuts many windows from it at once."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from epiframe.core import alphabet
from epiframe.core.places import CHROMOSOME_STRIDE, Place, Places
from epiframe.core.sequences import Sequences, bounds_of
from epiframe.core.texts import factorized, objects
from epiframe.data.genome.decoy import DecoyGenome
from epiframe.data.genome.files import FastaGenome, TwoBitGenome
from epiframe.data.opening import File
from epiframe.errors import EpiframeError

# Windows are read in genome order, so that a compressed block is unpacked once. Neighbours share a
# read, which costs as much as some thousand bases.
_READ_GAP, _READ_BASES = 1 << 12, 1 << 20
_CLUSTER, _MOST_DRAWS = 6, 12

# From UCSC's hg38.chrom.sizes. No chromosome has the same length in hg19.
_GRCH38_LENGTHS = {
    "1": 248956422, "2": 242193529, "3": 198295559, "4": 190214555, "5": 181538259,
    "6": 170805979, "7": 159345973, "8": 145138636, "9": 138394717, "10": 133797422,
    "11": 135086622, "12": 133275309, "13": 114364328, "14": 107043718, "15": 101991189,
    "16": 90338345, "17": 83257441, "18": 80373285, "19": 58617616, "20": 64444167,
    "21": 46709983, "22": 50818468, "X": 156040895, "Y": 57227415,
}  # fmt: skip


class Measured(Protocol):
    name: str

    def chromosomes(self) -> Mapping[str, int]:
        """Their lengths."""

    def length(self, chrom: str) -> int | None:
        """None for a chromosome that the genome lacks."""


class Genome(Measured, Protocol):
    def fetch(self, chrom: str, start: int, end: int) -> str:
        """The letters of a stretch that lies within the chromosome."""


def open_genome(path: File, seed: int, assembly: str | None = None) -> Genome:
    """FASTA, 2bit or `decoy`, for coordinates that are known to be on `assembly`."""
    if path == DecoyGenome.name:
        return DecoyGenome(seed)
    genome = TwoBitGenome(path) if TwoBitGenome.recognises(path) else FastaGenome(path)
    refuse_grch38(genome, assembly)
    return genome


def refuse_grch38(genome: Measured, assembly: str | None) -> None:
    if assembly == "hg19":
        for chrom, length in _GRCH38_LENGTHS.items():
            if genome.length(chrom) == length:
                raise EpiframeError(
                    f"{genome.name} is GRCh38 (hg38): chromosome {chrom} has {length:,} bases. "
                    "This data set's coordinates are on hg19; give an hg19 (GRCh37) file."
                )


def is_present(genome: Measured, places: Places) -> np.ndarray:
    names, codes = factorized(places.chrom)
    lengths = np.array([genome.length(name) or 0 for name in names], np.int64)
    return np.asarray(places.known & (places.end <= lengths[codes]))


def why_missing(genome: Measured, place: Place) -> str | None:
    length = genome.length(place.chrom)
    if length is None:
        some = ", ".join(sorted(genome.chromosomes())[:3])
        return f"is on a chromosome that {genome.name} lacks (its names are like {some})"
    if place.end > length:
        return f"lies past the end of its chromosome, which has {length:,} bases in {genome.name}"
    return None


def cut(genome: Genome, windows: Places) -> Sequences:
    """Each window on its strand, padded with unknown bases past a chromosome's ends."""
    distinct, index = cut_distinct(genome, windows)
    return distinct[index]


def cut_one(genome: Genome, window: Place) -> str:
    return cut(genome, Places.of([window]))[0]


def random_windows(genome: Genome, count: int, width: int, rng: np.random.Generator) -> Sequences:
    """Mostly known ones, from all over it; fewer where it is nearly all gaps.

    They come in clusters, since each read of a compressed genome is dear.
    """
    names, lengths = objects(genome.chromosomes()), np.array([*genome.chromosomes().values()])
    found: list[Sequences] = []
    while sum(map(len, found)) < count and len(found) < _MOST_DRAWS:
        chrom = rng.choice(len(names), (count // _CLUSTER + 1, 1), p=lengths / lengths.sum())
        middles = rng.integers(_READ_GAP, size=(len(chrom), _CLUSTER))
        middles += rng.integers(lengths[chrom])
        starts = (middles % lengths[chrom]).ravel() - width // 2
        strands = np.full(len(starts), ".")
        drawn = cut(genome, Places(names[chrom.repeat(_CLUSTER)], starts, starts + width, strands))
        found.append(drawn[2 * drawn.unknown() < width])
    return Sequences.concatenate(found)[:count]


def cut_distinct(
    genome: Genome, windows: Places, check: Callable[[int], None] | None = None
) -> tuple[Sequences, np.ndarray]:
    """Each distinct window once, and where each went. `check` is told first how many bases."""
    chrom = factorized(windows.chrom)[1]
    line = chrom * CHROMOSOME_STRIDE + windows.start
    sizes = 2 * windows.lengths + (windows.strand == "-")
    order = np.lexsort((sizes, line))
    is_new = (np.diff(line[order], prepend=-CHROMOSOME_STRIDE) != 0) | (
        np.diff(sizes[order], prepend=-1) != 0
    )
    index = np.empty(len(order), np.int64)
    index[order] = np.cumsum(is_new) - 1
    windows, line = windows[order[is_new]], line[order[is_new]]
    bounds, reach = bounds_of(windows.lengths), np.maximum.accumulate(line + windows.lengths)
    if check:
        check(int(bounds[-1]))
    codes = np.empty(bounds[-1], np.uint8)
    apart = (line[1:] > reach[:-1] + _READ_GAP) | (np.diff(line // _READ_BASES) != 0)
    firsts = np.flatnonzero(np.append(len(line) > 0, apart))
    starts, ends = windows.start[firsts], np.maximum.reduceat(windows.end, firsts)
    read_of = np.cumsum(np.append(False, apart))
    groups = np.flatnonzero(np.diff(np.cumsum(ends - starts) // _READ_BASES, prepend=-1))
    for one, other in pairwise([*groups.tolist(), len(firsts)]):
        reads = zip(
            windows.chrom[firsts[one:other]],
            starts[one:other].tolist(),
            ends[one:other].tolist(),
            strict=True,
        )
        read = np.frombuffer(bytearray().join(_codes(genome, *each) for each in reads), np.uint8)
        offsets = bounds_of((ends - starts)[one:other])
        own = slice(firsts[one], firsts[other] if other < len(firsts) else len(line))
        at = offsets[read_of[own] - one] + windows.start[own] - starts[read_of[own]]
        found = Sequences(read, offsets).windows(
            at, (windows.end[own] - windows.start[own]), windows.strand[own] == "-"
        )
        codes[bounds[own.start] : bounds[own.stop]] = found.codes
    return Sequences(codes, bounds), index


def flanked(genome: Genome, places: Places, dna: Sequences, flanks: Any) -> Sequences:
    """Each sequence in the place of a stretch, with that many of the genome's bases either side."""
    left = replace(places, start=places.start - flanks, end=places.start)
    right = replace(places, start=places.end, end=places.end + flanks)
    minus, count = places.strand == "-", len(places)
    sides = cut(genome, Places.joined([right.where(minus, left), left.where(minus, right)]))
    order = np.arange(count)[:, None] + [0, 2 * count, count]
    joined = Sequences.concatenate([sides, dna])[order.ravel()]
    return Sequences(joined.codes, joined.bounds[::3].copy())


def _codes(genome: Genome, chrom: str, start: int, end: int) -> bytes:
    first, last = max(start, 0), min(end, genome.length(chrom) or 0)
    letters = genome.fetch(chrom, first, last) if first < last else ""
    codes = letters.encode("ascii", "replace").translate(alphabet.CODES)
    if alphabet.INVALID in codes:
        raise EpiframeError(f"{genome.name}: {chrom} {alphabet.complaint(letters, first)}")
    if len(codes) < last - first:
        raise EpiframeError(f"{genome.name} is cut short within {chrom}. Download it again.")
    unknown = bytes([alphabet.UNKNOWN])
    return (unknown * (min(first, end) - start) + codes).ljust(end - start, unknown)
