"""`dataset=speid`: the one-hot HDF5 file of Singh et al. (2019)."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from epiframe.core.rows import Row, Source
from epiframe.data.cell_lines import choose_cell_line
from epiframe.data.text import File, existing_file
from epiframe.errors import EpiframeError

_PARTS = ("_X_enhancers", "_X_promoters")
_LEAST_ROWS, _MOST_ROWS = 64, 1024  # read at a time

# A letter for each set of hot channels, which are A, T, C and G. With none, the base is unknown.
_LETTERS = b"NAT?C???G".ljust(256, b"?")


def is_hdf5(path: File) -> bool:
    with suppress(OSError), existing_file(path).open("rb") as file:
        return file.read(8) == b"\x89HDF\r\n\x1a\n"
    return False  # the text reader says why it cannot be read


def read_speid(
    path: File, cell_line: str | None, labelled: bool, usual: str | None = None
) -> Iterator[Row]:
    import h5py

    try:
        with h5py.File(existing_file(path), "r") as file:
            cells = [key.removesuffix(_PARTS[0]) for key in file if key.endswith(_PARTS[0])]
            if not cells:
                raise EpiframeError(
                    f"{path} is not SPEID's file: it has no array named <cell line>{_PARTS[0]}."
                )
            yield from _rows(file, path, choose_cell_line(path, cells, cell_line, usual), labelled)
    except OSError as error:
        raise EpiframeError(
            f"{path} is no HDF5 file, or is truncated or damaged ({error}). Download it again."
        ) from None


def _rows(file: Any, path: File, cell: str, labelled: bool) -> Iterator[Row]:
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
    labels = arrays[2][:].ravel() if has_labels else None
    stored = (arrays[0].chunks or (1,))[0]  # whole chunks, so that each is unpacked once
    step = min(_MOST_ROWS, -(-_LEAST_ROWS // stored) * stored)
    for first in range(0, count, step):
        parts = [_decode(array[first : first + step]) for array in arrays[:2]]
        for index, pair in enumerate(zip(*parts, strict=True), start=first):
            origin = f"{path}, {cell} row {index}"
            if "?" in pair[0] or "?" in pair[1]:
                raise EpiframeError(
                    f"{origin} is not one-hot. Give each base a 1 in one channel at most."
                )
            label = None if labels is None else str(labels[index].astype(str))
            yield Row(f"{cell}_{index}", pair, label, origin=origin)


def _decode(block: np.ndarray) -> list[str]:
    channels = block.transpose((1, 0, 2) if block.shape[1] == 4 else (2, 0, 1))
    codes = np.zeros(channels.shape[1:], np.uint8)
    for bit, channel in enumerate(channels):
        hot = channel == 1
        codes += hot.view(np.uint8) * np.uint8(1 << bit)
        codes[~(hot | (channel == 0) | (channel == 0.25))] = 16  # 0.25 in all four means unknown
    return [row.tobytes().translate(_LETTERS).decode() for row in codes]


def speid(path: File, cell_line: str | None = None) -> Source:
    """Enhancer-promoter pairs from your copy of SPEID's HDF5 file (Singh et al. 2019)."""
    return Source(read_speid(path, cell_line, labelled=True), cell_line=cell_line)
