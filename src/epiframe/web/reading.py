"""Checks all the input before any is scored, so that errors come early. It pauses often."""

from collections.abc import Generator, Iterator
from pathlib import Path

import numpy as np

from epiframe.data.genome.sliding import file_tracks
from epiframe.data.opening import open_text
from epiframe.errors import EpiframeError
from epiframe.web.schema import MOST_BYTES, MOST_SEQUENCES, TOO_LARGE

_LONGEST_NAME = 1000  # a download repeats it for every window


def unpacked_sizes(files: list[Path]) -> Iterator[int]:
    """The size so far, as the files are read."""
    size = 0
    for path in files:
        with open_text(path) as file:
            while text := file.read(1 << 20):
                if (size := size + len(text)) > MOST_BYTES:
                    raise EpiframeError(TOO_LARGE)
                yield size


def checked_lengths(files: list[Path]) -> Generator[None, None, np.ndarray]:
    """The length of each record of the first file."""
    found: list[list[int]] = [[] for _ in files]
    for path, lengths in zip(files, found, strict=True):
        for track in file_tracks(path):
            lengths.append(0)
            if len(track.name) > _LONGEST_NAME:
                raise EpiframeError(
                    f"{path}, record {len(lengths):,}: the name has more than {_LONGEST_NAME:,} "
                    "characters. Shorten it, and start the sequence on a line of its own."
                )
            for piece in track.pieces:
                lengths[-1] += len(piece)
                yield
            if len(lengths) > MOST_SEQUENCES:
                raise EpiframeError(
                    f"{path} has more than the limit of {MOST_SEQUENCES:,} sequences. "
                    "Split it, or use `epiframe predict`, which has no limit."
                )
    if len(found[0]) != len(found[-1]):
        raise EpiframeError(
            f"{files[0]} and {files[1]} have {len(found[0]):,} and {len(found[1]):,} records. "
            "Give one promoter for each enhancer, in the same order."
        )
    return np.array(found[0])
