"""Features of windows that slide and of single-base changes, from work that they share."""

import numpy as np

from epiframe.jit import kernel
from epiframe.lanes import LANES, larger, load, spread, store
from epiframe.learners.cnn.filters import CELLS, WIDTH, Text, aligned, edge, pool, score


@kernel()
def _running_maxima(scores: np.ndarray, start: int, stop: int) -> None:
    """From `scores[0]`, the best from `start` to each position, and from each to `stop`."""
    ahead = behind = spread(0.0)
    for at in range(start, stop):
        back = start + stop - 1 - at
        ahead = larger(load(scores, (0, at, 0)), ahead)
        behind = larger(load(scores, (0, back, 0)), behind)
        store(scores, (1, at, 0), ahead)
        store(scores, (2, back, 0), behind)


@kernel()
def sliding_features(
    tables: np.ndarray, regions: np.ndarray, words: np.ndarray, starts: np.ndarray, width: int
) -> np.ndarray:
    """`starts` is windows x strands. The sliding maximum is van Herk's (1992)."""
    features = np.empty((len(starts), len(regions), len(tables) * LANES), np.float32)
    positions, size = len(words) - WIDTH + 1, (width - WIDTH + 1) // CELLS
    scores = aligned(3 * positions * LANES).reshape(3, positions, LANES)
    best, edges = np.empty((1, CELLS, LANES), np.float32), np.empty(CELLS + 1, np.int64)
    for cell in range(CELLS + 1):
        edges[cell] = edge(cell, width)
    for block in range(len(tables)):
        table = tables[block]
        for at in range(positions):
            store(scores, (0, at, 0), score(table, words, at))
        for at in range(0, positions, size):
            _running_maxima(scores, at, min(positions, at + size))
        for at in range(positions - size + 1):
            top = larger(load(scores, (2, at, 0)), load(scores, (1, at + size - 1, 0)))
            store(scores, (0, at, 0), top)
        for window in range(len(starts)):
            one, other = starts[window, 0], starts[window, -1]
            for cell in range(CELLS):  # a cell has `size` positions, or one more
                first, last = edges[cell], edges[cell + 1] - size
                top = larger(load(scores, (0, one + first, 0)), load(scores, (0, one + last, 0)))
                top = larger(load(scores, (0, other + first, 0)), top)
                store(best, (0, cell, 0), larger(load(scores, (0, other + last, 0)), top))
            pool(best, 0, 0, regions, features, (window, block * LANES))
    return features


@kernel()
def mutant_features(
    tables: np.ndarray,
    letters: np.ndarray,
    regions: np.ndarray,
    text: Text,
    changes: np.ndarray,
) -> np.ndarray:
    """A change is a row, an offset and a code. `letters` is WIDTH x codes x filters."""
    words, bounds, strands = text
    features = np.empty((len(changes), len(regions), len(tables) * LANES), np.float32)
    longest = 0
    for change in range(len(changes)):
        longest = max(longest, bounds[changes[change, 0] + 1] - bounds[changes[change, 0]])
    scores = aligned(3 * longest * LANES).reshape(3, longest, LANES)
    best, edges = np.empty((1, CELLS, LANES), np.float32), np.empty(CELLS + 1, np.int64)
    for block in range(len(tables)):
        table, lane, ready = tables[block], block * LANES, -1
        for change in range(len(changes)):
            row, offset, new = changes[change, 0], changes[change, 1], changes[change, 2]
            start, length = bounds[row], (bounds[row + 1] - bounds[row]) // strands
            if row != ready:
                ready = row
                for at in range(strands * length - WIDTH + 1):
                    store(scores, (0, at, 0), score(table, words, start + at))
                for cell in range(CELLS + 1):
                    edges[cell] = edge(cell, length)
                for shift in range(0, strands * length, length):
                    for cell in range(CELLS):
                        _running_maxima(scores, shift + edges[cell], shift + edges[cell + 1])
            for strand in range(strands):
                shift, site = strand * length, 2 * length - 1 - offset if strand else offset
                old, alt = words[start + site] // 25, 3 - new if strand and new < 4 else new
                for cell in range(CELLS):
                    first, stop = shift + edges[cell], shift + edges[cell + 1]
                    low, high = max(first, site - WIDTH + 1), min(stop, site + 1)
                    top = load(best, (0, cell, 0)) if strand else spread(0.0)
                    if low >= high:
                        top = larger(load(scores, (2, first, 0)), top)
                    else:
                        if first < low:
                            top = larger(load(scores, (1, low - 1, 0)), top)
                        if high < stop:
                            top = larger(load(scores, (2, high, 0)), top)
                        for at in range(low, high):
                            gain = load(letters, (site - at, alt, lane))
                            gain = gain - load(letters, (site - at, old, lane))
                            top = larger(load(scores, (0, at, 0)) + gain, top)
                    store(best, (0, cell, 0), top)
            pool(best, 0, 0, regions, features, (change, lane))
    return features
