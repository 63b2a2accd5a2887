"""Finds the words that stretches of DNA share, on either strand, at a cost linear in the DNA."""

from typing import NamedTuple

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.evaluation.related.inserts import Stretches
from epiframe.jit import kernel, mix

LONGEST_WORD = 16
_LOW = np.uint64(2**32 - 1)
_ANCHORS = range(0, 128, 8)
_ANCHORED_BASES, _INDEX_BITS = 19, 26  # together they fill 64 bits


class Occurrences(NamedTuple):
    """Of words that several stretches hold, sorted by word."""

    words: np.ndarray  # numbered from 0
    holders: np.ndarray
    # Twice the offset on the strand that shows the word, plus 1 if that is the reverse one.
    places: np.ndarray

    def subset(self, chosen: np.ndarray) -> "Occurrences":
        return Occurrences(*(column[chosen] for column in self))


def _repeated(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of sorted keys: where those are that occur again, and their numbers from 0."""
    again = keys[1:] == keys[:-1]
    is_shared = np.append(again, False) | np.append(False, again)
    found = np.flatnonzero(is_shared[: len(keys)])
    return found, np.cumsum(~np.append(False, again)[found], dtype=np.int32) - 1


def sampled_words(
    codes: np.ndarray, rows: Stretches, word: int, one_in: np.ndarray
) -> tuple[Occurrences, np.ndarray]:
    """The shared words among a sample from each stretch, and the size of each sample.

    A stretch that is sampled thinly also gives the words that a denser sample has, so that a short
    stretch is found within a long one.
    """
    ceilings = (2**32 / np.maximum(one_in, 1)).astype(np.int64)
    wanted = np.zeros(1, bool)
    if (dense := ceilings > 2 * ceilings.min(initial=2**32)).any():
        hashes = _sample(codes, *rows.subset(dense)[:2], word, ceilings[dense], wanted)[:, 0]
        wanted = np.zeros(1 << min(26, (256 * len(hashes)).bit_length()), bool)
        wanted[hashes & np.uint32(len(wanted) - 1)] = True
    found = _sample(codes, rows.starts, rows.stops, word, ceilings, wanted)
    keys = found[:, 0].astype(np.uint64) << np.uint64(32)
    keys |= np.arange(len(keys), dtype=np.uint32)
    keys.sort()
    sizes = np.bincount(found[:, 1], minlength=len(ceilings))
    found = found[keys[_repeated(keys >> np.uint64(32))[0]] & _LOW]
    # A word counts once for each stretch.
    is_first = np.append(True, (found[1:, :2] != found[:-1, :2]).any(axis=1))[: len(found)]
    sizes -= np.bincount(found[~is_first, 1], minlength=len(sizes))
    found = found[is_first]
    shared, words = _repeated(found[:, 0])
    return Occurrences(words, *found[shared, 1:].T.astype(np.int32, order="C")), sizes


@kernel()
def roll(forward: int, backward: int, base: int, word: int) -> tuple[int, int]:
    """A word and its reverse complement, moved on by one base."""
    forward = (forward << 2 | base & 3) & ((1 << 2 * word) - 1)
    return forward, backward >> 2 | (3 - (base & 3)) << 2 * (word - 1)


@kernel()
def word_hash(forward: int, backward: int) -> int:
    """32 bits, the same for a word and its reverse complement. Model files hold these."""
    return int(mix(np.uint64(min(forward, backward) + 1)) >> np.uint64(32))


@kernel()
def _sample(
    codes: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    word: int,
    ceilings: np.ndarray,
    wanted: np.ndarray,
) -> np.ndarray:
    """Rows of (hash, stretch, place) for each word whose hash is low enough, or is wanted."""
    expected = ((stops - starts) * (ceilings / 2**32)).sum()
    found, count = np.empty((int(1.1 * expected), 3), np.uint32), 0
    for row in range(len(starts)):
        bases, ceiling = codes[starts[row] : stops[row]], ceilings[row]
        if count + len(bases) > len(found):
            found = np.concatenate((found, np.empty((count // 2 + len(bases), 3), np.uint32)))
        forward = backward = known = 0
        for i in range(len(bases)):
            known = 0 if bases[i] == UNKNOWN else known + 1
            forward, backward = roll(forward, backward, bases[i], word)
            hashed = word_hash(forward, backward)
            place = 2 * (len(bases) - 1 - i) + 1 if backward < forward else 2 * (i - word + 1)
            # Written whether it is kept or not, as a branch here could not be predicted.
            found[count, 0], found[count, 1], found[count, 2] = hashed, row, place
            count += (known >= word) & ((hashed < ceiling) | wanted[hashed & (len(wanted) - 1)])
    return found[:count]


def anchored_words(codes: np.ndarray, rows: Stretches) -> list[Occurrences]:
    """Words that stretches share at the same distance from an end: one list for each distance.

    So few words compete there that they can be short, which finds heavily mutated copies.
    """
    length = min(_ANCHORED_BASES, int(np.log2(2 * len(rows.starts) + 1) / 2) + 3)
    found = []
    for offset in _ANCHORS:
        keys = np.sort(_anchored_keys(codes, rows.starts, rows.stops, offset))
        shared, words = _repeated(keys >> np.uint64(64 - 2 * length))
        index = (keys[shared] & np.uint64(2**_INDEX_BITS - 1)).astype(np.int32)
        found.append(Occurrences(words, index >> 1, 2 * offset + (index & 1)))
    return found


@kernel()
def _anchored_keys(
    codes: np.ndarray, starts: np.ndarray, stops: np.ndarray, offset: int
) -> np.ndarray:
    """For each strand, the bases from the offset on, round its end if need be, then its number."""
    keys, count = np.empty(2 * len(starts), np.uint64), 0
    for row in range(len(starts)):
        bases = codes[starts[row] : stops[row]]
        for reverse in range(2 if offset < len(bases) else 0):
            key, at = 0, offset
            for _ in range(_ANCHORED_BASES):
                key = key << 2 | (~bases[len(bases) - 1 - at] if reverse else bases[at]) & 3
                at = 0 if at + 1 == len(bases) else at + 1
            keys[count] = np.uint64(key) << np.uint64(_INDEX_BITS) | np.uint64(2 * row + reverse)
            count += 1
    return keys[:count]
