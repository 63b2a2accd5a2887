"""A sequence's kernel with itself, from its pairs of words.

`planes` has a column for each word: the high bits of its bases, the low bits, the same two for its
reverse complement, and whether all its bases are known.
"""

from typing import Any, NamedTuple

import numpy as np

from epiframe import threads
from epiframe.core.sequences import Sequences
from epiframe.jit import kernel
from epiframe.learners.gkm.table import Smoother, row_sums
from epiframe.learners.gkm.vectors import LANES, near, ones

KNOWN = 4
_PAIRS_A_CELL = 40  # a row with more pairs of words than this is quicker through a table
_PAIRS_A_JOB = 50_000_000


class Comparison(NamedTuple):
    likeness: np.ndarray
    length: int
    mismatches: int  # beyond which the likeness is 0
    both_strands: bool

    @classmethod
    def of(cls, likeness: np.ndarray, both_strands: bool) -> "Comparison":
        return cls(likeness, len(likeness) - 1, int(np.flatnonzero(likeness)[-1]), both_strands)


def self_kernels(rows: Sequences, how: Comparison) -> np.ndarray:
    pairs = rows.lengths.astype(float) ** 2
    is_long = pairs > max(_PAIRS_A_CELL * 4**how.length, _PAIRS_A_JOB)
    found, short = np.empty(len(rows)), np.flatnonzero(~is_long)
    jobs = np.split(short, np.flatnonzero(np.diff(pairs[short].cumsum() // _PAIRS_A_JOB)) + 1)
    each = threads.thread_map(lambda job: _of_rows(rows.codes, rows.bounds, job, how), jobs)
    found[short] = np.concatenate(each)
    for row in np.flatnonzero(is_long).tolist():
        smoother, one = Smoother(how.likeness), rows[row : row + 1]
        table = smoother.fill(smoother.empty(), one, np.ones(1))
        found[row] = row_sums(table, one, how.both_strands)[0]
    return found


def inverse_roots(self_kernels: np.ndarray) -> np.ndarray:
    """What scales rows to unit length. A word adds at least 1, and a row with none has no sum."""
    return np.asarray(1 / np.sqrt(np.maximum(self_kernels, 1)))


@kernel()
def _write_words(planes: np.ndarray, first: int, codes: np.ndarray, length: int) -> None:
    high = low = other_high = other_low = known = 0
    mask = (1 << length) - 1
    for i in range(len(codes)):
        base: Any = np.int64(codes[i])
        high, low = (high << 1 | base >> 1 & 1) & mask, (low << 1 | base & 1) & mask
        other_high = other_high >> 1 | (~base >> 1 & 1) << length - 1
        other_low = other_low >> 1 | (~base & 1) << length - 1
        known = known + 1 if base < 4 else 0
        if i + 1 >= length:
            at = np.uint64(first + i + 1 - length)
            planes[0, at], planes[1, at], planes[KNOWN, at] = high, low, known >= length
            planes[2, at], planes[3, at] = other_high, other_low


@kernel()
def planes_of(codes: np.ndarray, length: int) -> np.ndarray:
    planes = np.zeros((KNOWN + 1, len(codes) + LANES), np.uint16)
    _write_words(planes, 0, codes, length)
    return planes


@kernel(inline="always")
def _with_others(planes: np.ndarray, word: int, start: int, stop: int, how: Comparison) -> float:
    """A word's pairs with the words from `start` to `stop`."""
    total, own = 0.0, np.uint64(word)
    for plane in range(0, (4 if how.both_strands else 2) * planes[KNOWN, own], 2):
        high, low = np.int64(planes[plane, own]), np.int64(planes[plane + 1, own])
        for first in range(start, stop, LANES):
            hits = near(planes, first, high, low, how.mismatches)
            if stop - first < LANES:
                hits &= (1 << stop - first) - 1
            while hits:
                at = np.uint64(first + ones(~hits & hits - 1))
                mismatches = ones(np.int64(planes[0, at]) ^ high | np.int64(planes[1, at]) ^ low)
                total += how.likeness[np.uint64(mismatches)] * planes[KNOWN, at]
                hits &= hits - 1
    return total


@kernel(inline="always")
def _with_itself(planes: np.ndarray, word: int, how: Comparison) -> float:
    own = np.uint64(word)
    mismatches = ones(np.int64(planes[0, own] ^ planes[2, own] | planes[1, own] ^ planes[3, own]))
    total = how.likeness[0] + how.likeness[np.uint64(mismatches)] * how.both_strands
    return total * planes[KNOWN, own]


@kernel(_nrt=False)
def leading(planes: np.ndarray, first: int, last: int, stop: int, how: Comparison) -> float:
    """What the words from `first` to `last` add to those from there to `stop`."""
    total = 0.0
    for word in range(first, last):
        total += _with_itself(planes, word, how)
        total += 2 * _with_others(planes, word, word + 1, stop, how)
    return total


@kernel(_nrt=False)
def _trailing(planes: np.ndarray, start: int, first: int, last: int, how: Comparison) -> float:
    """What the words from `first` to `last` add to those from `start` to there."""
    total = 0.0
    for word in range(first, last):
        total += _with_itself(planes, word, how)
        total += 2 * _with_others(planes, word, start, word, how)
    return total


@kernel()
def _of_rows(
    codes: np.ndarray, bounds: np.ndarray, rows: np.ndarray, how: Comparison
) -> np.ndarray:
    found = np.empty(len(rows))
    for i, row in enumerate(rows):
        own = codes[bounds[row] : bounds[row + 1]]
        words = len(own) - how.length + 1
        found[i] = leading(planes_of(own, how.length), 0, words, words, how)
    return found


@kernel()
def of_windows(codes: np.ndarray, starts: np.ndarray, width: int, how: Comparison) -> np.ndarray:
    planes, found = planes_of(codes, how.length), np.empty(len(starts))
    words, total = width - how.length + 1, 0.0
    for i, start in enumerate(starts):
        before = starts[i - 1]
        if i and 0 <= 4 * (start - before) < words:
            total -= leading(planes, before, start, before + words, how)
            total += _trailing(planes, start, before + words, start + words, how)
        else:
            total = leading(planes, start, start + words, start + words, how)
        found[i] = total
    return found
