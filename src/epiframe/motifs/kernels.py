"""The loops of `Scanner`. Each gives the best score, or 0, of the motifs in one block's lanes."""

from typing import Any

import numpy as np

from epiframe.jit import kernel
from epiframe.lanes import LANES, aligned, if_above, larger, load, running_maxima, spread, store

_WIDTHS_AT_ONCE = 8  # of overlapping windows, so that their scores stay in the cache


@kernel(inline="always")
def _score(table: np.ndarray, words: np.ndarray, at: int) -> Any:
    total = spread(0.0)
    for look_up in range(len(table)):
        total = total + load(table, (look_up, words[np.uint64(at + 3 * look_up)], 0))
    return total


@kernel(_nrt=False)
def _score_all(
    table: np.ndarray, words: np.ndarray, first: int, count: int, run: int, scores: np.ndarray
) -> None:
    """The scores from `first` on, and their running maxima within each `run` of positions."""
    for at in range(count):
        store(scores, (0, at, 0), _score(table, words, first + at))
    for at in range(0, count, run):
        running_maxima(scores, at, min(count, at + run))


@kernel()
def in_spans(
    table: np.ndarray,
    lengths: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    inners: np.ndarray,
    stops: np.ndarray,
) -> np.ndarray:
    """Of the sites that start in a span and reach its inner start."""
    found = np.empty((len(starts), LANES), np.float32)
    for span in range(len(starts)):
        top = spread(0.0)
        for at in range(starts[span], stops[span]):
            total = _score(table, words, at)
            if at < inners[span]:
                total = if_above(load(lengths, (0,)), spread(float(inners[span] - at)), total, top)
            top = larger(total, top)
        store(found, (span, 0), top)
    return found


@kernel()
def in_windows(
    table: np.ndarray,
    lengths: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    width: int,
) -> np.ndarray:
    """`order` sorts the starts. The sliding maximum is van Herk's (1992)."""
    found, scores = (
        np.empty((len(starts), LANES), np.float32),
        aligned(3, _WIDTHS_AT_ONCE * width, LANES),
    )
    run, first = width - int(max(lengths)) + 1, 0  # a run is where all of the motifs fit
    for stop in range(1, len(order) + 1):
        base, end = starts[order[first]], starts[order[stop - 1]] + width
        if stop < len(order) and starts[order[stop]] < min(end, base + scores.shape[1] - width):
            continue
        _score_all(table, words, base, end - base, run, scores)
        for window in order[first:stop]:
            start = starts[window] - base
            top = larger(load(scores, (2, start, 0)), load(scores, (1, start + run - 1, 0)))
            for room in range(int(lengths[0]), width - run + 1):  # where only shorter ones do
                own = load(scores, (0, start + width - room, 0))
                top = larger(if_above(load(lengths, (0,)), spread(float(room)), top, own), top)
            store(found, (window, 0), top)
        first = stop
    return found


@kernel()
def in_mutants(
    table: np.ndarray, lengths: np.ndarray, words: np.ndarray, changes: np.ndarray
) -> np.ndarray:
    """A change is where its sequence starts, that one's length, an offset and a code."""
    found, scores = np.empty((len(changes), LANES), np.float32), aligned(3, 0, LANES)
    mutant, longest = words.copy(), int(max(lengths))
    for change in range(len(changes)):
        first, size, offset = changes[change, 0], changes[change, 1], changes[change, 2]
        if not change or first != changes[change - 1, 0]:
            scores = aligned(3, size + 1, LANES)
            _score_all(table, words, first, size + 1, size + 1, scores)
        top, site = load(scores, (2, offset + 1, 0)), first + offset
        if offset >= longest:
            top = larger(load(scores, (1, offset - longest, 0)), top)
        step = changes[change, 3] - words[site] // 25
        for back in range(min(3, offset + 1)):
            mutant[site - back] = words[site - back] + step * (25, 5, 1)[back]
        for at in range(max(first, site - longest + 1), site + 1):
            top = larger(_score(table, mutant, at), top)
        for back in range(min(3, offset + 1)):
            mutant[site - back] = words[site - back]
        store(found, (change, 0), top)
    return found
