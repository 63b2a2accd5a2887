"""Features of windows that slide and of single-base changes, from work that they share."""

from typing import Any

import numpy as np

from epiframe.jit import kernel
from epiframe.lanes import LANES, aligned, larger, load, running_maxima, spread, store
from epiframe.learners.cnn.filters import CELLS, WIDTH, Text, edge, pool, score

_READ_AS = np.array([[0, 1, 2, 3, 4], [3, 2, 1, 0, 4]])  # each code, on each strand


@kernel(_nrt=False)
def _score_all(table: np.ndarray, words: np.ndarray, scores: np.ndarray) -> None:
    for at in range(len(words) - WIDTH + 1):
        store(scores, (0, at, 0), score(table, words, at))


@kernel()
def sliding_features(
    tables: np.ndarray, regions: np.ndarray, words: np.ndarray, starts: np.ndarray, width: int
) -> np.ndarray:
    """`starts` is windows x strands. The sliding maximum is van Herk's (1992)."""
    features = aligned(len(starts), len(regions), len(tables) * LANES)
    positions, size = len(words) - WIDTH + 1, (width - WIDTH + 1) // CELLS
    scores = aligned(3, positions, LANES)
    best, edges = aligned(1, CELLS, LANES), np.empty(CELLS + 1, np.int64)
    for cell in range(CELLS + 1):
        edges[cell] = edge(cell, width)
    for block in range(len(tables)):
        _score_all(tables[block], words, scores)
        for at in range(0, positions, size):
            running_maxima(scores, at, min(positions, at + size))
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
    tables: np.ndarray, gains: np.ndarray, regions: np.ndarray, text: Text, changes: np.ndarray
) -> np.ndarray:
    """A change is a row, an offset and a code. `gains` is blocks x old x new x WIDTH x lanes."""
    words, bounds, strands = text
    features = aligned(len(changes), len(regions), len(tables) * LANES)
    best, edges, first = aligned(3, CELLS, LANES), np.empty(CELLS + 1, np.int64), 0
    for stop in range(1, len(changes) + 1):
        if stop < len(changes) and changes[stop, 0] == changes[first, 0]:
            continue
        own = words[bounds[changes[first, 0]] : bounds[changes[first, 0] + 1]]
        scores, length = aligned(3, len(own), LANES), len(own) // strands
        for cell in range(CELLS + 1):
            edges[cell] = edge(cell, length)
        for block in range(len(tables)):
            _score_all(tables[block], own, scores)
            for shift in range(0, len(own), length):
                for cell in range(CELLS):
                    running_maxima(scores, shift + edges[cell], shift + edges[cell + 1])
            row = own, length, scores, edges, gains[block]
            _change(row, changes[first:stop], regions, best, features[first:stop], block * LANES)
        first = stop
    return features


@kernel(_nrt=False)
def _change(
    row: tuple[Any, ...],
    changes: np.ndarray,
    regions: np.ndarray,
    best: np.ndarray,
    features: np.ndarray,
    lane: int,
) -> None:
    """Up to three changes of one base go together, since they touch the same positions."""
    words, length, scores, edges, gains = row
    first = 0
    while first < len(changes):
        offset, last = changes[first, 1], first
        while last < min(first + 2, len(changes) - 1) and changes[last + 1, 1] == offset:
            last += 1
        a, b, c = changes[first, 2], changes[min(first + 1, last), 2], changes[last, 2]
        for cell in range(CELLS):
            one = two = three = spread(0.0)
            for strand in range(2):
                shift, site = strand * length, 2 * length - 1 - offset if strand else offset
                start, stop = shift + edges[cell], shift + edges[cell + 1]
                low, high = max(start, site - WIDTH + 1), min(stop, site + 1)
                if shift == len(words):
                    continue
                if low >= high:
                    top = load(scores, (2, start, 0))
                else:
                    top = load(scores, (1, low - 1, 0)) if start < low else spread(0.0)
                    if high < stop:
                        top = larger(load(scores, (2, high, 0)), top)
                    old = words[np.uint64(site)] // 25
                    x, y, z = _READ_AS[strand, a], _READ_AS[strand, b], _READ_AS[strand, c]
                    for at in range(low, high):
                        now = load(scores, (0, at, 0))
                        one = larger(now + load(gains, (old, x, site - at, 0)), one)
                        two = larger(now + load(gains, (old, y, site - at, 0)), two)
                        three = larger(now + load(gains, (old, z, site - at, 0)), three)
                one, two, three = larger(top, one), larger(top, two), larger(top, three)
            store(best, (0, cell, 0), one)
            store(best, (1, cell, 0), two)
            store(best, (2, cell, 0), three)
        for change in range(first, last + 1):
            pool(best, change - first, 0, regions, features, (change, lane))
        first = last + 1
