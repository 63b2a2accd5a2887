"""The mean signal over elements, from bigWig or bedGraph."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from epiframe.core.places import Places
from epiframe.core.texts import factorized, objects
from epiframe.data.delimited import values
from epiframe.data.delimited.header import PlaceColumns
from epiframe.data.delimited.layout import Layout
from epiframe.data.delimited.splitting import readings
from epiframe.data.genome.files import Chromosomes
from epiframe.data.genome.windows import is_present
from epiframe.data.opening import File, existing_file, open_plain, starts_with
from epiframe.errors import EpiframeError
from epiframe.jit import kernel

ENDLESS = 1 << 40  # a bedGraph does not say how long its chromosomes are
_ENDING = re.compile(r"(\.(bw|bigwig|bg|bdg|bedgraph|txt|tsv))?(\.gz)?$", re.IGNORECASE)

Tracks = Any  # a file, a list of files, or a mapping from names to files


def named_tracks(tracks: Tracks) -> dict[str, File]:
    """A track that is given no name has its file's, less the ending."""
    if isinstance(tracks, Mapping):
        return {str(name): path for name, path in tracks.items()}
    named: dict[str, File] = {}
    for path in tracks if isinstance(tracks, list | tuple) else filter(None, [tracks]):
        if (name := _ENDING.sub("", existing_file(path).name, count=1)) in named:
            raise EpiframeError(f"{named[name]} and {path} are both the track '{name}'. Name them.")
        named[name] = path
    return named


class TrackMeans(NamedTuple):
    chromosomes: Chromosomes
    means: np.ndarray  # over the bases that have a value; 0 where none has


def read_track(path: File, elements: Places) -> TrackMeans:
    is_bigwig = starts_with(path, b"\x26\xfc\x8f\x88", b"\x88\x8f\xfc\x26")
    order = np.lexsort((elements.start, elements.chromosomes()[1]))
    chromosomes, means = (_bigwig if is_bigwig else _bedgraph)(path, elements[order])
    return TrackMeans(chromosomes, means[np.argsort(order)])


def _bigwig(path: File, elements: Places) -> TrackMeans:
    import pybigtools

    # An open file, since pybigtools would go by a name's ending, and fetch one that is a URL.
    with existing_file(path).open("rb") as file, TemporaryDirectory() as folder:
        try:
            reader = pybigtools.open(file)
            known = Chromosomes(str(path), reader.chroms())
            names, codes = factorized(elements.chrom)
            ends = elements.end.clip(max=2**32 - 1)  # the format's own limit
            asked = is_present(known, replace(elements, end=elements.start + 1))
            wanted = objects(map(known.own_name, names))[codes], elements.start, ends
            lines = map("{}\t{}\t{}\n".format, *(each[asked].tolist() for each in wanted))
            (bed := Path(folder) / "elements.bed").write_text("".join(lines), "utf-8")
            means = np.zeros(len(elements))
            means[asked] = np.fromiter(reader.average_over_bed(str(bed)), float)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in Rust is no `Exception`
            raise EpiframeError(
                f"{path} is truncated or damaged ({error}). Copy or download it again."
            ) from None
    return TrackMeans(known, np.nan_to_num(means, posinf=0, neginf=0))


def _bedgraph(path: File, elements: Places) -> TrackMeans:
    text = open_plain(path)
    line = next((each for each in readings(text) if values.is_place(each.cells)), None)
    if line is None or len(line.cells) != 4:
        raise EpiframeError(
            f"{path} is neither bigWig nor bedGraph, which has four columns: a chromosome, a "
            "start, an end and a value."
        )
    layout = Layout("bedGraph", places=(PlaceColumns(0, 1, 2),))
    keys = elements.chromosomes()[0]
    starts, ends = elements.offsets() + np.array([elements.start, elements.end])
    reach, totals, seen = np.maximum.accumulate(ends), np.zeros((2, len(elements))), set[str]()
    for grid in line.first_row().grids(4, loose=True):
        steps = layout.place(grid, layout.places[0])
        seen.update(steps.chrom)
        origins, heights = steps.offsets(keys), values.numbers(grid, 3, "value", False)
        _add(origins + steps.start, origins + steps.end, heights, starts, ends, reach, totals)
    known = Chromosomes(str(path), dict.fromkeys(seen, ENDLESS))
    return TrackMeans(known, totals[0] / np.maximum(totals[1], 1))


@kernel()
def _add(
    firsts: np.ndarray,
    lasts: np.ndarray,
    heights: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    reach: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Adds each step's area, and its bases, to the elements that it overlaps."""
    for step in range(len(firsts)):
        element = np.searchsorted(reach, firsts[step], side="right")
        while element < len(starts) and starts[element] < lasts[step]:
            bases = min(ends[element], lasts[step]) - max(starts[element], firsts[step])
            if bases > 0 and not np.isnan(heights[step]):
                totals[0, element] += bases * heights[step]
                totals[1, element] += bases
            element += 1
