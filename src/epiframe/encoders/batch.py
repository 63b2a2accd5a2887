"""Runs any number of encoders over sequences in one threaded pass, a small chunk at a time."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import psutil

from epiframe import threads
from epiframe.core.protocols import (
    EncodesCounts,
    HasWidth,
    IgnoresDna,
    IgnoresStrand,
    Joins,
    ReadsRows,
    offers,
)
from epiframe.core.sequences import Sequences
from epiframe.encoders.counts import Counts
from epiframe.errors import EpiframeError, SequenceError

# A chunk's bases and tables stay in cache, and outweigh the cost of its Python calls.
_CHUNK_BASES = 1 << 20
_CHUNK_CELLS = 1 << 18


def as_sequences(X: Any) -> np.ndarray:
    """Strings, or tuples of strings, as an object array of rows x parts."""
    array = np.asarray(X, dtype=object)
    if array.ndim not in (1, 2) or not all(
        issubclass(kind, str) for kind in set(map(type, array.flat))
    ):
        raise EpiframeError(
            "Expected a list of DNA strings, such as ['ACGT'], or of pairs of them. "
            "Put a single sequence in a list, and remove missing values."
        )
    return array if array.ndim == 2 else array[:, None]


def reads_rows(encoder: Any) -> bool:
    """Whether it takes `Examples`, with coordinates and numeric columns, in place of strings."""
    return offers(encoder, ReadsRows)


def leaves(encoder: Any) -> list[Any]:
    """The encoders that it is made of, as fitted if it is; or else itself."""
    if not offers(encoder, Joins):
        return [encoder]
    fitted = [own[0] for own in getattr(encoder, "fitted_", ())]
    return [leaf for each in fitted or encoder.components() for leaf in leaves(each)]


def reads_dna(encoder: Any) -> bool:
    return not all(offers(leaf, IgnoresDna) for leaf in leaves(encoder))


def learns(encoder: Any) -> bool:
    """Whether fitting changes the encoder. As in scikit-learn, it does unless its tags deny it."""
    if hasattr(encoder, "learns"):
        return bool(encoder.learns)
    from sklearn.utils import get_tags

    return bool(get_tags(encoder).requires_fit)


def encode(encoders: Sequence[Any], sequences: Any, both_strands: bool = False) -> list[np.ndarray]:
    """One float32 matrix an encoder. Encoders built on `Counts` share their counting."""
    counting = [encoder for encoder in encoders if offers(encoder, EncodesCounts)]
    counted = iter(_encode_counts(counting, sequences) if counting else ())
    matrices = [
        next(counted) if offers(encoder, EncodesCounts) else _transform(encoder, sequences)
        for encoder in encoders
    ]
    stranded = [n for n, encoder in enumerate(encoders) if not offers(encoder, IgnoresStrand)]
    if both_strands and stranded:
        turned = Sequences.of(sequences).reverse_complement()
        for n, other in zip(stranded, encode([encoders[n] for n in stranded], turned), strict=True):
            matrices[n] += other
            matrices[n] /= 2
    return matrices


def _transform(encoder: Any, sequences: Any) -> np.ndarray:
    matrix = dense(encoder.transform(list(sequences)))
    if not (finite := np.isfinite(matrix).all(axis=1)).all():
        raise SequenceError(
            int(finite.argmin()),
            f"makes {type(encoder).__name__} give a value that is not a finite number. Remove it.",
        )
    return matrix


def dense(matrix: Any) -> np.ndarray:
    """A transformer's result, which may be sparse or a data frame, as a float32 array."""
    return np.array(matrix.toarray() if hasattr(matrix, "toarray") else matrix, np.float32)


def _encode_counts(encoders: Sequence[Any], sequences: Any) -> list[np.ndarray]:
    widths = [encoder.width() for encoder in encoders]
    require_memory(len(sequences), sum(widths))
    matrices = [np.empty((len(sequences), width), np.float32) for width in widths]

    def encode_chunk(rows: slice) -> None:
        try:
            counts = Counts(sequences[rows])
            for encoder, matrix in zip(encoders, matrices, strict=True):
                matrix[rows] = encoder.encode(counts)
        except SequenceError as error:
            raise SequenceError(rows.start + error.index, error.reason) from None

    threads.thread_map(encode_chunk, _chunks(sequences, max(widths)))
    return matrices


def _chunks(sequences: Any, width: int) -> list[slice]:
    if isinstance(sequences, Sequences):
        lengths = sequences.lengths
    else:  # strings become codes a chunk at a time, which stays in the cache
        lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
    load = np.maximum(lengths, max(width, 256) * (_CHUNK_BASES // _CHUNK_CELLS))
    chunk_of_row = np.cumsum(load) // _CHUNK_BASES
    starts = np.flatnonzero(np.diff(chunk_of_row, prepend=-1)).tolist()
    return [slice(start, stop) for start, stop in pairwise([*starts, len(sequences)])]


def width_of(encoder: Any) -> int:
    """The number of columns, or a usual one if the encoder cannot tell before it has run."""
    return int(encoder.width()) if offers(encoder, HasWidth) else 512


def require_memory(rows: int, columns: int, copies: int = 1) -> None:
    """Refuse a float32 matrix whose working copies are larger than this machine's memory."""
    needed, present = 4 * rows * columns * copies, psutil.virtual_memory().total
    if needed > present:
        raise EpiframeError(
            f"A matrix of {rows:,} x {columns:,} needs {needed / 1e9:,.0f} GB and cannot fit in "
            f"this machine's {present / 1e9:.0f} GB of memory. Use a smaller k, or fewer sequences."
        )
