"""The loops behind every encoder.

Sequences lie end to end in `codes`; row r spans `bounds[r]` to `bounds[r + 1]`. A pattern is a
set of offsets from a position: (0, 1, 2) reads trinucleotides, (0, 3) two bases with a gap of two.
"""

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.jit import kernel

_BLOCK = 4096  # positions whose word codes stay in the first-level cache
_FEW = 8  # positions, which take less time to read one by one


@kernel(_nrt=False)
def read_words(codes: np.ndarray, pattern: np.ndarray, dirty: bool, words: np.ndarray) -> None:
    """Fill `words` with the pattern's word at each position; negative if it holds an unknown."""
    for i in range(len(words)):
        words[i] = 0
    for offset in pattern:  # one short loop an offset, so that each is vectorised
        shifted = codes[offset:]
        for i in range(len(words)):
            words[i] = (words[i] << 2) | (shifted[i] & 3)
    if dirty:
        for offset in pattern:
            shifted = codes[offset:]
            for i in range(len(words)):
                words[i] = -1 if shifted[i] == UNKNOWN else words[i]


@kernel(_nrt=False)
def _count_bytes(
    codes: np.ndarray, pattern: np.ndarray, words: np.ndarray, counts: np.ndarray
) -> None:
    """The usual case, four known bases, whose words fit bytes and so fill a vector register."""
    a, b, c, d = codes[pattern[0] :], codes[pattern[1] :], codes[pattern[2] :], codes[pattern[3] :]
    for i in range(len(words)):
        words[i] = a[i] << 6 | b[i] << 4 | c[i] << 2 | d[i]
    for i in range(len(words)):
        counts[words[i]] += 1


@kernel()
def count(
    codes: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    dirty: np.ndarray,
    pattern: np.ndarray,
    table: np.ndarray,
) -> None:
    """Add to each row of `table` the words that lie between the row's start and stop."""
    buffer, byte_buffer = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.uint8)
    reach = max(pattern)  # `pattern.max()` would make loading this kernel import SciPy
    for row in range(len(starts)):
        end = stops[row] - reach
        if end - starts[row] <= _FEW and not dirty[row]:
            for start in range(starts[row], end):
                word = 0
                for i in range(len(pattern)):
                    word = word << 2 | codes[start + pattern[i]]
                table[row, word] += 1
            continue
        counts = table[row]
        for start in range(starts[row], end, _BLOCK):
            size = min(_BLOCK, end - start)
            if len(pattern) == 4 and not dirty[row]:
                _count_bytes(codes[start:], pattern, byte_buffer[:size], counts)
                continue
            words = buffer[:size]
            read_words(codes[start:], pattern, dirty[row], words)
            for word in words:
                if word >= 0:
                    counts[word] += 1


@kernel()
def project(wide: np.ndarray, columns: np.ndarray, skip: np.ndarray, table: np.ndarray) -> None:
    """Add column j of a wider pattern's table to `columns[j]` of `table`."""
    for row in range(len(table)):
        if not skip[row]:
            source, target = wide[row], table[row]
            for j in range(len(columns)):
                target[columns[j]] += source[j]


@kernel()
def shorten(longer: np.ndarray, skip: np.ndarray, table: np.ndarray) -> None:
    """`project`, several times faster, for a pattern that has one more offset at its end."""
    for row in range(len(table)):
        if not skip[row]:
            for j in range(table.shape[1]):
                for base in range(4):
                    table[row, j] += longer[row, 4 * j + base]


@kernel(fastmath={"reassoc", "contract"})
def weigh(table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`table @ weights.T`. Unlike in BLAS, a row's result does not depend on its neighbours."""
    sums = np.empty((len(table), len(weights)))
    for row in range(len(table)):
        counts = table[row]
        for column in range(len(weights)):
            weight, total = weights[column], 0.0
            for j in range(len(counts)):
                total += counts[j] * weight[j]
            sums[row, column] = total
    return sums


@kernel(fastmath={"contract"})
def subsequences(codes: np.ndarray, bounds: np.ndarray, k: int, delta: float) -> np.ndarray:
    """For each word of k > 1 letters, the sum of delta ** span over its places as a subsequence.

    Words are coded with their last letter first, so that appending a letter to all words of one
    length writes a contiguous block.
    """
    sums = np.zeros((len(bounds) - 1, 4**k))
    # The weights of all shorter words that start earlier, lengths 1 to k - 1 end to end.
    prefixes = np.empty((4**k - 4) // 3)
    longest = np.uint64(4 ** (k - 1))
    for row in range(len(sums)):
        prefixes[:] = 0.0
        finished = sums[row]
        for code in codes[bounds[row] : bounds[row + 1]]:
            if code < UNKNOWN:
                size, source = longest, np.uint64(len(prefixes)) - longest
                for j in range(size):
                    finished[code * size + j] += prefixes[source + j]
                while source:
                    size >>= np.uint64(2)
                    target, source = source + code * size, source - size
                    for j in range(size):
                        prefixes[target + j] += prefixes[source + j]
                prefixes[code] += 1.0
            for j in range(len(prefixes)):
                prefixes[j] *= delta
        for j in range(len(finished)):
            finished[j] *= delta
    return sums
