"""Sets aside what a designed library's sequences have in common: padding, adapters and linkers.

Left in, they would make unrelated inserts look alike, and hide that two tiles overlap.
"""

from typing import NamedTuple

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.core.sequences import Sequences
from epiframe.jit import kernel

_WORD = 8  # the shortest scaffold
_OFFSETS = np.arange(0, 160, 4)  # from either end: where scaffolds are looked for
_SAMPLE = 600
_LEAST_ROWS, _LEAST_SHARE = 20, 0.05  # of the sequences, for a pool with a scaffold of its own
_MOST_POOLS = 40
_CONSTANT, _VARIED = 0.9, 0.6  # the share of a pool that has a column's commonest base
_LEAST_VARIED = 12
_NEARLY_ALL = 0.75
_LONGEST_CONSTRUCT = 10_000


class Stretches(NamedTuple):
    """Ranges of an array of base codes, and the sequence that each belongs to."""

    starts: np.ndarray
    stops: np.ndarray
    owners: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return np.asarray(self.stops - self.starts)

    def subset(self, chosen: np.ndarray) -> "Stretches":
        return Stretches(*(column[chosen] for column in self))


def _joined(*several: Stretches) -> Stretches:
    return Stretches(*map(np.concatenate, zip(*several, strict=True)))


def unpadded(sequences: Sequences) -> Stretches:
    """Each sequence without the unknown bases at its ends."""
    starts, stops = _known_ends(sequences.codes, sequences.bounds)
    return Stretches(starts, stops, np.arange(len(sequences)))


@kernel()
def _known_ends(codes: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts, stops = bounds[:-1].copy(), bounds[1:].copy()
    for i in range(len(starts)):
        while starts[i] < stops[i] and codes[starts[i]] == UNKNOWN:
            starts[i] += 1
        while starts[i] < stops[i] and codes[stops[i] - 1] == UNKNOWN:
            stops[i] -= 1
    return starts, stops


def inserts(sequences: Sequences) -> Stretches:
    """The stretches in which sequences differ. Natural DNA comes back whole."""
    unsettled, settled, rng = unpadded(sequences), [], np.random.default_rng(0)
    codes = sequences.codes
    for _ in range(_MOST_POOLS):
        if (count := len(unsettled.owners)) < _LEAST_ROWS:
            break
        sample = unsettled.subset(rng.choice(count, min(count, _SAMPLE), replace=False))
        pool = sample.subset(_holders_of_commonest_word(codes, sample))
        share = len(pool.owners) / len(sample.owners) * count / len(sequences)
        if len(pool.owners) < _LEAST_ROWS or share < _LEAST_SHARE:
            break
        design = _Design(codes, pool)
        fits = design.fits(unsettled)
        # Where a few sequences share most of their length, they are one element with its barcodes.
        if design.varied >= max(_LEAST_VARIED, 0 if share >= _NEARLY_ALL else design.length / 2):
            unsettled = _joined(unsettled.subset(~fits), *design.cut(unsettled.subset(fits)))
        else:
            settled.append(unsettled.subset(fits))
            unsettled = unsettled.subset(~fits)
    return _joined(unsettled, *settled)


def _columns(codes: np.ndarray, rows: Stretches, offsets: np.ndarray) -> np.ndarray:
    """Rows x offsets. A negative offset counts from the end, and one outside gives unknown."""
    starts, stops = rows.starts[:, None], rows.stops[:, None]
    at = np.where(offsets < 0, stops, starts) + offsets
    return np.where((starts <= at) & (at < stops), codes.take(at, mode="clip"), UNKNOWN)


def _holders_of_commonest_word(codes: np.ndarray, rows: Stretches) -> np.ndarray:
    """A mask of the most rows that have one word at one distance from an end."""
    offsets = np.append(_OFFSETS, -_WORD - _OFFSETS)
    bases = np.stack([_columns(codes, rows, offsets + letter) for letter in range(_WORD)])
    words = np.tensordot(4 ** np.arange(_WORD), bases, 1) + np.arange(len(offsets)) * 4**_WORD
    known = (bases != UNKNOWN).all(axis=0)
    if not known.any():
        return np.zeros(len(words), bool)
    distinct, counts = np.unique(words[known], return_counts=True)
    return np.asarray((known & (words == distinct[counts.argmax()])).any(axis=1))


class _Design:
    """The columns that a pool agrees on, laid out on a sequence of its usual length."""

    def __init__(self, codes: np.ndarray, pool: Stretches) -> None:
        self._codes, self.length = codes, min(int(np.median(pool.lengths)), _LONGEST_CONSTRUCT)
        offsets = np.arange(-self.length, self.length)  # each column from the end, and the start
        bases = _columns(codes, pool, offsets)
        shares = np.stack([(bases == base).mean(axis=0) for base in range(4)])
        agreement = shares.max(axis=0)
        constant = agreement >= _CONSTANT
        self._offsets, self._bases = offsets[constant], shares.argmax(axis=0)[constant]
        agreement = agreement.reshape(2, -1).max(axis=0)
        self.varied = int((agreement <= _VARIED).sum())
        whole_words = np.convolve(agreement >= _CONSTANT, np.ones(_WORD), "valid") == _WORD
        self._is_scaffold = np.convolve(whole_words, np.ones(_WORD)) > 0

    def fits(self, rows: Stretches) -> np.ndarray:
        """A mask of the rows that have this scaffold, but for a few errors."""
        some = np.linspace(0, len(self._offsets) - 1, 32).astype(int)[:, None]
        same = [_columns(self._codes, rows, self._offsets[i]) == self._bases[i] for i in some]
        return np.asarray(np.hstack(same).mean(axis=1) >= _NEARLY_ALL)

    def cut(self, rows: Stretches) -> list[Stretches]:
        """The stretches between scaffolds, but for short ones: barcodes may be used many times."""
        edges = np.flatnonzero(np.diff(self._is_scaffold, prepend=True, append=True)).reshape(-1, 2)
        sizes = edges[:, 1] - edges[:, 0]
        longest = edges[sizes.argmax(), 0]  # it takes up any difference in the rows' lengths
        found = []
        for pair in edges[sizes >= min(sizes.max(), max(sizes.max() / 2, 2 * _LEAST_VARIED))]:
            starts, stops = (
                np.clip(
                    rows.starts + edge if edge <= longest else rows.stops - self.length + edge,
                    rows.starts,
                    rows.stops,
                )
                for edge in pair
            )
            found.append(Stretches(starts, np.maximum(starts, stops), rows.owners))
        return found
