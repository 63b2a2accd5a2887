"""The one-hot HDF5 file of Singh et al. (2019)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from epiframe.core.alphabet import CODES, INVALID
from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences
from epiframe.core.texts import objects
from epiframe.data.formats.cell_lines import choose_cell_line
from epiframe.data.opening import File, existing_file, starts_with
from epiframe.data.request import Request
from epiframe.errors import EpiframeError

_PARTS = ("_X_enhancers", "_X_promoters")
_LEAST_ROWS, _MOST_ROWS = 64, 1024  # read at a time

# The base for each set of hot channels, which are A, T, C and G. With none, it is unknown.
_CODES = np.frombuffer(b"NAT?C???G".ljust(256, b"?").translate(CODES), np.uint8)


def recognises(path: File) -> bool:
    return starts_with(path, b"\x89HDF\r\n\x1a\n")


def read(path: File, request: Request) -> Iterator[Examples]:
    import h5py

    try:
        with h5py.File(existing_file(path), "r") as file:
            cells = [key.removesuffix(_PARTS[0]) for key in file if key.endswith(_PARTS[0])]
            if not cells:
                raise EpiframeError(
                    f"{path} is not SPEID's file: it has no array named <cell line>{_PARTS[0]}."
                )
            yield from _rows(file, path, choose_cell_line(path, cells, request), request.labelled)
    except OSError as error:
        raise EpiframeError(
            f"{path} is no HDF5 file, or is truncated or damaged ({error}). Download it again."
        ) from None


def _rows(file: Any, path: File, cell: str, labelled: bool) -> Iterator[Examples]:
    has_labels = labelled or f"{cell}labels" in file
    names = [cell + suffix for suffix in (*_PARTS, *["labels"] * has_labels)]
    for name in names:
        if not getattr(file.get(name), "shape", None):
            raise EpiframeError(f"{path} has no array '{name}'. Give SPEID's whole file.")
    arrays = [file[name] for name in names]
    for name, array in zip(names[:2], arrays, strict=False):
        if array.ndim != 3 or 4 not in array.shape[1:] or array.dtype.kind not in "biuf":
            raise EpiframeError(
                f"{path}: '{name}' is {array.dtype} of shape {array.shape}. "
                "Give one-hot numbers, as rows x 4 x bases."
            )
    count = len(arrays[0])
    if (
        not count
        or any(len(a) != count for a in arrays)
        or any(a.size != count for a in arrays[2:])
    ):
        shapes = ", ".join(f"'{name}' {a.shape}" for name, a in zip(names, arrays, strict=True))
        raise EpiframeError(
            f"{path} needs one enhancer, promoter and label a row, and has {shapes}."
        )
    labels = arrays[2][:].ravel().astype(str).astype(object) if has_labels else None
    stored = (arrays[0].chunks or (1,))[0]  # whole chunks, so that each is unpacked once
    step = min(_MOST_ROWS, -(-_LEAST_ROWS // stored) * stored)
    for first in range(0, count, step):
        parts = [_decode(array[first : first + step]) for array in arrays[:2]]
        lines, origin = first + np.arange(len(parts[0])), f"{path}, {cell} row "
        if (bad := (np.hstack(parts) == INVALID).any(axis=1)).any():
            raise EpiframeError(
                f"{origin}{lines[bad.argmax()]} is not one-hot. Give each base a 1 in one channel "
                "at most."
            )
        ids, own = (
            objects(f"{cell}_{line}" for line in lines),
            None if labels is None else labels[lines],
        )
        rows = Examples.of(len(ids), ids=ids, origins=origin, lines=lines, label_texts=own)
        yield rows.with_sequences([Sequences.from_matrix(part) for part in parts])


def _decode(block: np.ndarray) -> np.ndarray:
    channels = block.transpose((1, 0, 2) if block.shape[1] == 4 else (2, 0, 1))
    codes = np.zeros(channels.shape[1:], np.uint8)
    for bit, channel in enumerate(channels):
        hot = channel == 1
        codes += hot.view(np.uint8) * np.uint8(1 << bit)
        codes[~(hot | (channel == 0) | (channel == 0.25))] = 16  # 0.25 in all four means unknown
    return np.asarray(_CODES[codes])
