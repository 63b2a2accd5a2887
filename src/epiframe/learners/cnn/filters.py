"""The convolution and its pooling, forwards and backwards.

A filter's score at a position is a few look-ups, one for each three bases. A sequence's positions
are cut into cells. A cell keeps each filter's best score, or 0, and only that position has a
gradient. A feature is the highest or the sum of a run of cells.
"""

from typing import Any, NamedTuple

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.core.sequences import Sequences, bounds_of
from epiframe.jit import kernel
from epiframe.lanes import LANES, aligned, if_above, larger, load, spread, store

WIDTH = 15  # of a filter, in bases
CELLS = 9  # odd, so that they lie alike from either end
ONE_HOT = np.vstack([np.eye(4), np.full(4, 0.25)]).astype(np.float32)  # of each code
_LOOK_UPS, _WORDS = WIDTH // 3, 128
_SPAN = -(-4 * WIDTH // LANES) * LANES  # a filter's weights, in whole lanes
_WORD_ONE_HOT = np.pad(ONE_HOT[[*np.ndindex(5, 5, 5)]].reshape(-1, 12), ((0, 0), (0, LANES - 12)))


class Text(NamedTuple):
    """Sequences as the kernels read them: each one's strands, end to end."""

    words: np.ndarray  # the three bases from each position on, as a number in base 5
    bounds: np.ndarray
    strands: int


def margins(lengths: Any) -> Any:
    """Unknown bases for each side of a short sequence, so that no cell is empty."""
    return np.maximum(0, WIDTH + CELLS - lengths) // 2


def text_of(sequences: Sequences, both_strands: bool) -> Text:
    if (margin := margins(sequences.lengths)).any():
        ends = np.column_stack([sequences.bounds[:-1], sequences.bounds[1:]])
        codes = np.insert(sequences.codes, ends.ravel().repeat(margin.repeat(2)), UNKNOWN)
        sequences = Sequences(codes, bounds_of(sequences.lengths + 2 * margin))
    strands, lengths = 1 + both_strands, sequences.lengths
    starts, is_reverse = sequences.bounds[:-1].repeat(strands), np.arange(strands * len(lengths))
    codes = sequences.windows(starts, lengths.repeat(strands), is_reverse % strands).codes
    words = codes * np.uint8(25)
    words[:-2] += codes[1:-1] * np.uint8(5) + codes[2:]
    return Text(words, bounds_of(strands * lengths), strands)


@kernel()
def tables_of(weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    """From WIDTH x 4 x filters, the scores of words: a table for each `LANES` filters."""
    blocks, size = len(biases) // LANES, _LOOK_UPS * _WORDS * LANES
    tables = aligned(1, blocks, size)[0]
    each = np.empty((WIDTH, 5, LANES), np.float32)
    for block in range(blocks):
        for at in range(WIDTH):
            total, bias = spread(0.0), load(biases, (block * LANES,)) if at == 0 else spread(0.0)
            for base in range(4):
                weight = load(weights, (at, base, block * LANES)) + bias
                store(each, (at, base, 0), weight)
                total = total + weight
            store(each, (at, 4, 0), total * spread(0.25))
        for look_up in range(_LOOK_UPS):
            at, word = 3 * look_up, look_up * _WORDS
            for first in range(5):
                for second in range(5):
                    two = load(each, (at, first, 0)) + load(each, (at + 1, second, 0))
                    for third in range(5):
                        store(tables, (block, word * LANES), two + load(each, (at + 2, third, 0)))
                        word += 1
    return tables


@kernel(inline="always")
def score(table: np.ndarray, words: np.ndarray, at: int) -> Any:
    total = load(table, (words[np.uint64(at)] * LANES,))
    for look_up in range(1, _LOOK_UPS):
        word = words[np.uint64(at + 3 * look_up)]
        total = total + load(table, ((look_up * _WORDS + word) * LANES,))
    return total


@kernel()
def edge(cell: int, length: int) -> int:
    """A cell's first position."""
    return (2 * cell * (length - WIDTH + 1) + CELLS) // (2 * CELLS)


@kernel()
def best_of_cells(tables: np.ndarray, text: Text, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """Rows x cells x filters of scores, and of their offsets in the row's text."""
    words, bounds, strands = text
    shape = len(rows), CELLS, len(tables) * LANES
    best, offsets = np.empty(shape, np.float32), np.empty(shape, np.int32)
    for block in range(len(tables)):  # outermost, so that one table stays in the nearest cache
        table = tables[block]
        for index, row in enumerate(rows):
            start = bounds[row]
            length, stop = (bounds[row + 1] - start) // strands, 0
            for cell in range(CELLS):
                first, stop = stop, edge(cell + 1, length)
                top, where = spread(0.0), spread(0)
                for strand in range(strands):
                    for at in range(strand * length + first, strand * length + stop):
                        found = score(table, words, start + at)
                        where = if_above(found, top, spread(at), where)
                        top = larger(found, top)
                store(best, (index, cell, block * LANES), top)
                store(offsets, (index, cell, block * LANES), where)
    return best, offsets


@kernel(inline="always")
def pool(
    best: np.ndarray,
    row: int,
    lane: int,
    regions: np.ndarray,
    into: np.ndarray,
    at: tuple[int, int],
) -> None:
    """Fills `into[at[0], :, at[1]]` and the lanes after it, from those of `best[row, :, lane]`."""
    for region in range(len(regions)):
        first, stop, is_sum = regions[region, 0], regions[region, 1], regions[region, 2]
        top = total = spread(0.0)
        for cell in range(first, stop):
            found = load(best, (row, cell, lane))
            top, total = larger(found, top), total + found
        store(into, (at[0], region, at[1]), total if is_sum else top)


@kernel()
def pooled(best: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Rows x regions x filters. A region is its first cell, its end, and whether it is a sum."""
    features = np.empty((len(best), len(regions), best.shape[2]), np.float32)
    for row in range(len(best)):
        for lane in range(0, best.shape[2], LANES):
            pool(best, row, lane, regions, features, (row, lane))
    return features


@kernel()
def unpooled(slopes: np.ndarray, best: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """The loss's slope at each cell's score, from its slope at each feature."""
    found, zero = np.zeros(best.shape, np.float32), spread(0.0)
    for row in range(len(best)):
        for region in range(len(regions)):
            first, stop, is_sum = regions[region, 0], regions[region, 1], regions[region, 2]
            for lane in range(0, best.shape[2], LANES):
                slope, top = load(slopes, (row, region, lane)), zero
                if not is_sum:
                    for cell in range(first, stop):
                        top = larger(load(best, (row, cell, lane)), top)
                for cell in range(first, stop):
                    value = load(best, (row, cell, lane))
                    own = if_above(top, value, zero, if_above(value, zero, slope, zero))
                    store(found, (row, cell, lane), load(found, (row, cell, lane)) + own)
                    if not is_sum:  # the first of equal scores takes it all
                        slope = if_above(top, value, slope, zero)
    return found


@kernel()
def filter_gradients(
    slopes: np.ndarray, offsets: np.ndarray, text: Text, rows: np.ndarray
) -> np.ndarray:
    """The bases under each cell's best position, times its slope: WIDTH x 4 for each filter."""
    words, bounds, filters = text.words, text.bounds, slopes.shape[2]
    found = aligned(1, filters, _SPAN)[0]
    found[:] = 0
    longest = 0
    for row in rows:
        longest = max(longest, bounds[row + 1] - bounds[row])
    one_hot, hits = np.zeros(4 * longest + _SPAN, np.float32), np.empty(filters + 1, np.uint32)
    for index, row in enumerate(rows):
        for at in range(0, bounds[row + 1] - bounds[row], 3):
            store(one_hot, (4 * at,), load(_WORD_ONE_HOT, (words[np.uint64(bounds[row] + at)], 0)))
        for cell in range(CELLS):
            count = np.uint32(0)
            for one in range(filters):  # listed first, since a branch would often be mispredicted
                hits[count] = one
                count += np.uint32(slopes[index, cell, one] != 0)
            for hit in range(count):
                one = hits[hit]
                slope, start = spread(slopes[index, cell, one]), 4 * offsets[index, cell, one]
                for at in range(0, _SPAN, LANES):
                    term = slope * load(one_hot, (start + at,))
                    store(found, (one, at), load(found, (one, at)) + term)
    return found
