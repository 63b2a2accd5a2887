"""What single-base changes add to a sequence's sums of weights, and to its self-kernel."""

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.jit import kernel
from epiframe.learners.gkm.self_kernel import KNOWN, Comparison, leading, planes_of
from epiframe.learners.gkm.table import words_sum
from epiframe.learners.gkm.vectors import LANES, near, ones

_ANY = 4  # the column of gains that all four bases share


@kernel()
def gains_of(
    codes: np.ndarray, bounds: np.ndarray, changes: np.ndarray, tables: np.ndarray, how: Comparison
) -> np.ndarray:
    """For each (row, offset, base), a column for each table, and one for the self-kernel."""
    found, first = np.empty((len(changes), len(tables) + 1)), 0
    for stop in range(1, len(changes) + 1):
        if stop == len(changes) or changes[stop, 0] != changes[first, 0]:
            row, offsets, bases = changes[first, 0], changes[first:stop, 1], changes[first:stop, 2]
            own = codes[bounds[row] : bounds[row + 1]].copy()
            for output in range(len(tables)):
                _sum_gains(own, offsets, bases, tables[output], how, found[first:stop, output])
            _kernel_gains(own, offsets, bases, how, found[first:stop, -1])
            first = stop
    return found


@kernel(_nrt=False)
def _sum_gains(
    codes: np.ndarray,
    offsets: np.ndarray,
    bases: np.ndarray,
    table: np.ndarray,
    how: Comparison,
    found: np.ndarray,
) -> None:
    before = 0.0
    for i, offset in enumerate(offsets):
        around, old = codes[max(0, offset - how.length + 1) : offset + how.length], codes[offset]
        if not i or offset != offsets[i - 1]:
            before = words_sum(table, around, how.length, False)
        codes[offset] = bases[i]
        found[i] = words_sum(table, around, how.length, False) - before
        codes[offset] = old


@kernel(inline="always")
def _with_base(high: int, low: int, bit: int, base: int) -> tuple[int, int]:
    kept = ~(1 << bit)
    return high & kept | (base >> 1) << bit, low & kept | (base & 1) << bit


@kernel(_nrt=False)
def _add_gains(
    planes: np.ndarray, word: int, words: int, how: Comparison, gains: np.ndarray
) -> None:
    """Adds to offsets x bases what each change in a word does to its pairs with all words."""
    length, likeness = how.length, how.likeness
    for plane in range(0, (4 if how.both_strands else 2) * planes[KNOWN, word], 2):
        high, low = np.int64(planes[plane, word]), np.int64(planes[plane + 1, word])
        for start in range(0, words, LANES):
            # A change mends one mismatch, or two where the words overlap.
            most = how.mismatches + 1 + (start - length < word < start + LANES + length)
            hits = near(planes, start, high, low, most)
            while hits:
                other, hits = start + ones(~hits & hits - 1), hits & hits - 1
                its = np.int64(planes[0, other]), np.int64(planes[1, other])
                wrong = its[0] ^ high | its[1] ^ low
                before = ones(wrong)
                is_far = before > how.mismatches + 1 + (abs(other - word) < length)
                if is_far or not planes[KNOWN, other] or (other == word and not plane):
                    continue
                for at in range(length):
                    bit, its_bit = at if plane else length - 1 - at, other + length - 1 - word - at
                    offset = np.uint64(word + at)
                    if 0 <= its_bit < length:  # both words hold the base
                        for base in range(UNKNOWN):
                            a, b = _with_base(high, low, bit, 3 - base if plane else base)
                            c, d = _with_base(its[0], its[1], its_bit, base)
                            after = np.uint64(ones(a ^ c | b ^ d))
                            gains[offset, base] += likeness[after] - likeness[np.uint64(before)]
                    else:  # the pair counts in both orders, and one of the four bases matches
                        rest = before - (wrong >> bit & 1)
                        fits = ((its[0] >> bit & 1) << 1 | its[1] >> bit & 1) ^ (3 if plane else 0)
                        missed = likeness[np.uint64(rest + 1)]
                        gains[offset, _ANY] += 2 * (missed - likeness[np.uint64(before)])
                        gains[offset, np.uint64(fits)] += 2 * (likeness[np.uint64(rest)] - missed)


@kernel()
def _kernel_gains(
    codes: np.ndarray, offsets: np.ndarray, bases: np.ndarray, how: Comparison, found: np.ndarray
) -> None:
    planes, words = planes_of(codes, how.length), len(codes) - how.length + 1
    gains, is_due = np.zeros((len(codes), _ANY + 1)), np.zeros(len(codes), np.bool_)
    for offset in offsets:
        is_due[max(0, offset - how.length + 1) : offset + 1] = True
    for word in range(words):
        if is_due[word]:
            _add_gains(planes, word, words, how, gains)
    for i, offset in enumerate(offsets):
        if max(bases[i], codes[offset]) < UNKNOWN:
            found[i] = gains[offset, bases[i]] + gains[offset, _ANY]
        else:  # words come or go, which is rare
            mutant = codes.copy()
            mutant[offset] = bases[i]
            found[i] = leading(planes_of(mutant, how.length), 0, words, words, how)
            found[i] -= leading(planes, 0, words, words, how)
