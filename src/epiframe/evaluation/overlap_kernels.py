"""Finds sequences that share much of their length: seed by sampled words, then verify."""

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.jit import kernel, mix

WORD = 20
LEAST_OVERLAP_SHARE = 0.2  # of the shorter sequence
LEAST_OVERLAP = 24
MOST_MISMATCHES = 0.05  # as a share of a whole copy; a partial overlap gets proportionally less
LEAST_SHARED_SEEDS = 0.5  # of the shorter sequence's, where there is no gapless overlap
COMMON = 16  # a word in more sequences than this may be a repeat


@kernel()
def sample_seeds(codes: np.ndarray, bounds: np.ndarray, ceiling: np.uint64) -> np.ndarray:
    """Rows of (hash, sequence, offset, flipped) for each word whose hash is under the ceiling.

    A word and its reverse complement are one seed. The offset is counted on the strand that
    shows the lesser of the two, so equal offsets mean an unshifted copy on either strand.
    """
    seeds, found = np.empty((1024, 4), np.int64), 0
    for sequence in range(len(bounds) - 1):
        bases = codes[bounds[sequence] : bounds[sequence + 1]]
        if found + len(bases) > len(seeds):
            seeds = np.concatenate((seeds, np.empty((found + len(bases), 4), np.int64)))
        forward = backward = known = 0
        for i in range(len(bases)):
            known = 0 if bases[i] == UNKNOWN else known + 1
            forward = (forward << 2 | bases[i] & 3) & (4**WORD - 1)
            backward = backward >> 2 | (3 - (bases[i] & 3)) << 2 * (WORD - 1)
            hashed = mix(np.uint64(min(forward, backward) + 1)) >> np.uint64(1)
            if hashed <= ceiling and known >= WORD:
                seeds[found, 0], seeds[found, 1] = hashed, sequence
                seeds[found, 2] = len(bases) - 1 - i if backward < forward else i - WORD + 1
                seeds[found, 3] = backward < forward
                found += 1
    return seeds[:found]


@kernel()
def _overlap(a: np.ndarray, b: np.ndarray, opposite: bool, shift: int) -> bool:
    """Whether a[i] matches b[i + shift] from end to end. A repeat in other flanks does not."""
    first, last = max(0, -shift), min(len(a), len(b) - shift)
    shorter = min(len(a), len(b))
    allowed = MOST_MISMATCHES * (last - first) ** 2 / shorter
    matches = 0
    for i in range(first, last):
        other = b[len(b) - 1 - i - shift] if opposite else b[i + shift]
        if a[i] != UNKNOWN and other != UNKNOWN:
            if a[i] == (3 - other if opposite else other):
                matches += 1
            elif (allowed := allowed - 1) < 0:
                return False
    return matches >= max(min(LEAST_OVERLAP, shorter), LEAST_OVERLAP_SHARE * shorter)


@kernel()
def link(
    codes: np.ndarray,
    bounds: np.ndarray,
    seed_counts: np.ndarray,
    queries: np.ndarray,
    targets: np.ndarray,
    nearest: np.ndarray,
    rare: np.ndarray,
) -> list[tuple[int, int]]:
    """The related pairs of (query, target) sequences.

    Query seeds are grouped by sequence, and targets sorted by hash and offset. Seed q is tried
    on the few targets around `nearest[q]`, so that a common word costs no more than a rare one.
    """
    pairs = []
    n = len(seed_counts)
    visited, shared, tried = np.full(n, -1), np.zeros(n, np.int64), np.zeros(n, np.int64)
    for q in range(len(queries)):
        query = queries[q, 1]
        a = codes[bounds[query] : bounds[query + 1]]
        for t in range(max(0, nearest[q] - COMMON), min(len(targets), nearest[q] + COMMON)):
            target = targets[t, 1]
            if targets[t, 0] != queries[q, 0] or target == query:
                continue
            if visited[target] != query:
                visited[target], shared[target], tried[target] = query, 0, 1 << 62
            if shared[target] < 0:  # linked already
                continue
            b = codes[bounds[target] : bounds[target + 1]]
            shift = targets[t, 2] - queries[q, 2]
            if queries[q, 3]:
                shift = len(b) - len(a) - shift
            opposite = queries[q, 3] != targets[t, 3]
            shared[target] += rare[q]
            fewer = min(seed_counts[query], seed_counts[target])
            if shared[target] >= max(3, LEAST_SHARED_SEEDS * fewer) or (
                tried[target] != 2 * shift + opposite and _overlap(a, b, opposite, shift)
            ):
                pairs.append((query, target))
                shared[target] = -1
            tried[target] = 2 * shift + opposite
    return pairs
