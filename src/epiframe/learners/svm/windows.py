"""The kernel sums of sliding windows, whose dot products change by a few words at each step."""

from math import prod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from epiframe.errors import EpiframeError, require_integer
from epiframe.jit import kernel
from epiframe.learners.svm.points import Features
from epiframe.learners.svm.rbf import FUSED, Doubles, Singles, rbf_minus_one, weighted_sum

Words = NDArray[np.int32]

_TILE = 256  # support vectors whose running state stays in the first-level cache
_GROUP = 4  # extra columns handled in one pass


class WindowTables:
    """The support vectors, transposed and cut into tiles: tiles x columns x vectors."""

    def __init__(self, vectors: Features, coefficients: Doubles, vocabulary: int) -> None:
        self.vocabulary = vocabulary
        # Unknown words read a column of zeros, which spares the loops a branch.
        self.words = _tiled(vectors[:, :vocabulary].T, vocabulary + 1, np.float32)
        self.extra = _tiled(
            vectors[:, vocabulary:].T, _grouped(vectors.shape[1] - vocabulary), np.float32
        )
        self.coefficients = _tiled(coefficients, len(coefficients), np.float64)
        self.norms = np.einsum("tcv,tcv->tv", self.words, self.words, dtype=np.float64)

    def kernel_sums(
        self,
        words: ArrayLike,
        length: int,
        step: int,
        scale: ArrayLike,
        extra: Singles,
        gamma: float,
    ) -> Doubles:
        """Decision values less their intercepts, as pairs x windows."""
        length, step = require_integer("length", length, 0), require_integer("step", step, 1)
        codes, scales = np.asarray(words), np.array(scale, np.float64)
        if codes.ndim != 1 or codes.dtype.kind not in "iu" or (codes >= self.vocabulary).any():
            raise EpiframeError(f"words must be a list of whole numbers below {self.vocabulary}.")
        if scales.shape != (len(extra),) or not (
            np.isfinite(scales).all() and np.isfinite(extra).all()
        ):
            raise EpiframeError("scale and extra must be finite, with one row for each window.")
        if len(scales) and (len(scales) - 1) * step + length > len(codes):
            raise EpiframeError(f"{len(codes):,} words are too few for {len(scales):,} windows.")
        codes = codes.astype(np.int32)
        codes[codes < 0] = self.vocabulary
        padded = np.zeros((len(extra), self.extra.shape[1]), np.float32)
        padded[:, : extra.shape[1]] = extra
        norms = scales**2 * _squared_counts(codes, length, step, len(scales), self.vocabulary)
        sums = np.zeros((len(self.coefficients[0]), len(scales)))
        for tile in zip(self.words, self.extra, self.norms, self.coefficients, strict=True):
            _add_tile(codes, length, step, scales, norms, padded, *tile, gamma, sums)
        return sums


def _grouped(columns: int) -> int:
    return -(-columns // _GROUP) * _GROUP


def _tiled(table: Features, height: int, dtype: type) -> NDArray:
    """Tiles of a table's columns, padded with zeros to `height` rows and to whole tiles."""
    shape = -(-table.shape[1] // _TILE), height, _TILE
    buffer: NDArray = np.zeros(prod(shape) + 16, dtype)
    skip = -buffer.ctypes.data % 64 // buffer.itemsize  # so that no vector straddles cache lines
    tiles = buffer[skip : skip + prod(shape)].reshape(shape)
    for index, tile in enumerate(tiles):
        part = table[:, index * _TILE : (index + 1) * _TILE]
        tile[: len(part), : part.shape[1]] = part
    return tiles


@kernel()
def _squared_counts(words: Words, length: int, step: int, windows: int, unknown: int) -> Doubles:
    """Each window's sum of squared word counts."""
    counts, totals = np.zeros(unknown + 1, np.int64), np.empty(windows)
    total = tail = head = 0
    for window in range(windows):
        while head < window * step + length:
            total += 2 * counts[words[head]] + 1
            counts[words[head]] += 1
            head += 1
        while tail < window * step:
            counts[words[tail]] -= 1
            total -= 2 * counts[words[tail]] + 1
            tail += 1
        totals[window] = total - counts[unknown] ** 2
    return totals


@kernel(fastmath=FUSED, forceinline=True)
def _add_square(total: float, value: float) -> float:
    return total + value * value


@kernel(fastmath=FUSED)
def _add_tile(
    words: Words,
    length: int,
    step: int,
    scales: Doubles,
    norms: Doubles,
    extra: Singles,
    word_table: Singles,
    extra_table: Singles,
    vector_norms: Doubles,
    coefficients: Doubles,
    gamma: float,
    sums: Doubles,
) -> None:
    # Sums of float32 values have 29 bits to spare in float64, so sliding does not drift.
    dots, values = np.empty(_TILE), np.empty(_TILE, np.float32)
    for window in range(len(scales)):
        start = window * step
        if window == 0 or 2 * step > length:
            for v in range(_TILE):
                dots[v] = 0
            for at in range(start, start + length):
                entering = word_table[words[at]]
                for v in range(_TILE):
                    dots[v] += entering[v]
        else:
            for at in range(start - step, start):
                leaving, entering = word_table[words[at]], word_table[words[at + length]]
                for v in range(_TILE):
                    dots[v] += np.float64(entering[v]) - np.float64(leaving[v])

        norm, twice_scale = norms[window], 2 * scales[window]
        for v in range(_TILE):
            values[v] = norm + vector_norms[v] - twice_scale * dots[v]
        for first in range(0, len(extra_table), _GROUP):
            a, b = extra[window, first], extra[window, first + 1]
            c, d = extra[window, first + 2], extra[window, first + 3]
            for v in range(_TILE):
                total = _add_square(values[v], a - extra_table[first, v])
                total = _add_square(total, b - extra_table[first + 1, v])
                total = _add_square(total, c - extra_table[first + 2, v])
                values[v] = _add_square(total, d - extra_table[first + 3, v])
        for v in range(_TILE):
            values[v] = rbf_minus_one(np.float32(gamma) * values[v])
        for pair in range(len(coefficients)):
            sums[pair, window] += weighted_sum(values, coefficients[pair])
