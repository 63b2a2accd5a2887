"""Checks all the input before any is scored, so that errors come early. It pauses often."""

from collections import Counter
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from epiframe.core.texts import objects
from epiframe.data.opening import open_text
from epiframe.data.reader import batches, read
from epiframe.data.request import Request
from epiframe.errors import EpiframeError
from epiframe.web.schema import MOST_BYTES, MOST_SEQUENCES, TOO_LARGE

_LONGEST_NAME = 1000  # a download repeats it for every window


class Listing(NamedTuple):
    """Of one file's records."""

    names: np.ndarray
    lengths: np.ndarray


def unpacked_sizes(files: list[Path]) -> Iterator[int]:
    """The size so far, as the files are read."""
    size = 0
    for path in files:
        with open_text(path) as file:
            while text := file.read(1 << 20):
                if (size := size + len(text)) > MOST_BYTES:
                    raise EpiframeError(TOO_LARGE)
                yield size


def listings(files: list[Path], request: Request) -> Generator[None, None, list[Listing]]:
    found = []
    for path in files:
        found.append((yield from _listing(path, request)))
    if (first := len(found[0].names)) != (last := len(found[-1].names)):
        raise EpiframeError(
            f"{files[0]} and {files[1]} have {first:,} and {last:,} records. "
            "Give one promoter for each enhancer, in the same order."
        )
    return found


def _listing(path: Path, request: Request) -> Generator[None, None, Listing]:
    ids, headers, lengths = list[str](), list[str](), []
    for rows in batches(read(path, request).rows, MOST_SEQUENCES):
        if rows.n_parts > 1:
            raise EpiframeError(f"{rows.where(0)} is a pair. Give one sequence in each row.")
        ids += rows.ids.tolist()
        headers += rows.headers.tolist()
        lengths.append(rows.lengths()[:, 0])
        if len(ids) > MOST_SEQUENCES:
            raise EpiframeError(
                f"{path} has more than the limit of {MOST_SEQUENCES:,} sequences. "
                "Split it, or use `epiframe predict`, which has no limit."
            )
        yield
    names = _distinct(ids, headers)
    if len(longest := max(names, key=len)) > _LONGEST_NAME:
        raise EpiframeError(
            f"{path}, record {names.index(longest) + 1:,}: the name has more than "
            f"{_LONGEST_NAME:,} characters. Shorten it, and start the sequence on its own line."
        )
    return Listing(objects(names), np.concatenate(lengths))


def _distinct(ids: list[str], headers: list[str]) -> list[str]:
    """A header's first word, unless another has that too: then all of the header."""
    uses = Counter(ids)
    return [
        (header.strip() if header and uses[id] > 1 else id) or f"record{number}"
        for number, (id, header) in enumerate(zip(ids, headers, strict=True), start=1)
    ]
