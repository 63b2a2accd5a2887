"""The loops of `Sequences`. Each slices first, as Numba then drops its checks of indices."""

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.jit import kernel, mix

_LONG_SPAN = 512


@kernel()
def translate(
    letters: np.ndarray, starts: np.ndarray, bounds: np.ndarray, code_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The codes of spans of text, end to end, and each span's bitwise OR, which flags bad ones."""
    codes, flags = np.empty(bounds[-1], np.uint8), np.empty(len(starts), np.uint8)
    for span in range(len(starts)):
        source, target = letters[starts[span] :], codes[bounds[span] : bounds[span + 1]]
        seen = np.uint8(0)
        done = len(target) // 8 * 8 if len(target) >= _LONG_SPAN else 0
        if done and not _translate_plain(
            source[:done].view(np.uint64), target[:done].view(np.uint64)
        ):
            done = 0
        source, target = source[done:], target[done:]
        for i in range(len(target)):
            target[i] = code = code_of[source[i]]
            seen |= code
        flags[span] = seen
    return codes, flags


@kernel()
def _translate_plain(letters: np.ndarray, codes: np.ndarray) -> bool:
    """Eight letters to a number. Returns whether all are A, C, G or T, whose bits give the code."""
    one, others = np.uint64(0x0101010101010101), np.uint64(0)
    for i in range(len(codes)):
        upper = letters[i] & one * np.uint64(0xDF)
        codes[i] = code = (upper >> np.uint64(1) ^ upper >> np.uint64(2)) & one * np.uint64(3)
        low, high = code & one, code >> np.uint64(1) & one
        from_a = np.uint64(2) * low + np.uint64(6) * high + np.uint64(11) * (low & high)
        others |= upper ^ one * np.uint64(ord("A")) + from_a
    return not others


@kernel()
def gather(
    codes: np.ndarray, starts: np.ndarray, bounds: np.ndarray, reverse: np.ndarray
) -> np.ndarray:
    """Spans of codes, end to end, some of them reverse-complemented."""
    found = np.empty(bounds[-1], np.uint8)
    for span in range(len(starts)):
        source, target = codes[starts[span] :], found[bounds[span] : bounds[span + 1]]
        if reverse[span]:
            last = np.uint64(len(target) - 1)
            for i in range(len(target)):
                code = source[last - np.uint64(i)]
                target[i] = code ^ 3 if code < UNKNOWN else code
        else:
            for i in range(len(target)):
                target[i] = source[i]
    return found


@kernel()
def count_unknown(codes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    counts = np.empty(len(bounds) - 1, np.int64)
    for row in range(len(counts)):
        own, count = codes[bounds[row] : bounds[row + 1]], 0
        for i in range(len(own)):
            count += own[i] >> 2
        counts[row] = count
    return counts


@kernel()
def hashes(codes: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    found = np.empty(len(bounds) - 1, np.uint64)
    for row in range(len(found)):
        own = codes[bounds[row] : bounds[row + 1]]
        value, whole = mix(np.uint64(len(own) + 1)), len(own) // 16
        for block in range(whole):
            word = np.uint64(0)
            for i in range(16):
                word |= np.uint64(own[np.uint64(16 * block + i)]) << np.uint64(4 * i)
            value = mix(value ^ word)
        word = np.uint64(0)
        for i in range(16 * whole, len(own)):
            word = word << np.uint64(4) | np.uint64(own[i])
        found[row] = mix(value ^ word)
    return found


@kernel()
def distinct(
    codes: np.ndarray, bounds: np.ndarray, keys: np.ndarray, indices: np.ndarray, slots: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first index of each distinct sequence, and each index's position among those.

    `slots` is an empty hash table, of -1 and a power of two long. Equal keys are compared in full.
    """
    firsts, inverse = np.empty(len(indices), np.int64), np.empty(len(indices), np.int64)
    count, mask = 0, len(slots) - 1
    for row in range(len(indices)):
        index = indices[row]
        slot = np.int64(keys[index] & np.uint64(mask))
        while slots[slot] >= 0:
            first = firsts[slots[slot]]
            if first == index:
                break
            if keys[first] == keys[index]:
                one = codes[bounds[index] : bounds[index + 1]]
                other = codes[bounds[first] : bounds[first + 1]]
                differ = len(one) != len(other)
                for i in range(min(len(one), len(other))):
                    differ |= one[i] != other[i]
                if not differ:
                    break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, index
            count += 1
        inverse[row] = slots[slot]
    return firsts[:count], inverse
