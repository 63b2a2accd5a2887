"""Compares motifs, by Tomtom's method (Gupta et al. 2007, with Tanaka et al. 2011's whole scores).

memelite has the same, and is quicker for thousands of queries, but takes half a minute to compile.
"""

from typing import NamedTuple

import numpy as np

from epiframe.motifs.library import Library, open_library

_LEVELS = 100  # of a pair of columns' score
_FEWEST = 50  # motifs, whose columns can show what chance looks like
_RARE, _LEAST_LIKENESS, _MOST_MATCHES = 1e-4, 0.7, 5


class Match(NamedTuple):
    id: str
    name: str
    p_value: float
    matrix: np.ndarray  # on the query's strand
    offset: int  # of its first column, from the query's first


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of two matrices, at the best offset on either strand."""
    a, b = first.ravel() - 0.25, second.ravel() - 0.25
    product = max(np.correlate(a, strand, "full")[3::4].max() for strand in (b, b[::-1]))
    return float(product / (np.linalg.norm(a) * np.linalg.norm(b) or 1))


def matches(query: np.ndarray, library: Library) -> list[Match]:
    """The best that chance would seldom give, and that share most of their pattern with it."""
    p_values, offsets, reverse = tomtom(query, library)
    found: dict[str, Match] = {}
    for index in np.argsort(p_values, kind="stable").tolist():
        id, name, matrix = library.ids[index], library.names[index], library.matrices[index]
        if p_values[index] > _RARE or len(found) == _MOST_MATCHES:
            break
        if likeness(query, matrix) > _LEAST_LIKENESS:
            matrix = matrix[::-1, ::-1] if reverse[index] else matrix
            found.setdefault(name, Match(id, name, float(p_values[index]), matrix, offsets[index]))
    return [*found.values()]


def tomtom(query: np.ndarray, library: Library) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each known motif: the p-value, offset and strand of its best alignment."""
    size, lengths = len(query), np.r_[library.lengths, library.lengths[::-1]]
    columns = [library.columns, library.columns[::-1, ::-1]]
    if len(library) < _FEWEST:
        columns += [open_library().columns, open_library().columns[:, ::-1]]
    scores = _column_scores(query, np.vstack(columns))

    # With gaps between the motifs, in which a query's column scores its median: 0.
    firsts = np.cumsum(lengths + size - 1) - lengths - size + 1
    at = np.arange(lengths.sum()) + (size - 1) * (1 + np.arange(len(lengths)).repeat(lengths))
    spaced = np.zeros((size, at[-1] + size), np.int32)
    spaced[:, at] = scores[:, : len(at)]
    totals = np.sum([row[i : i + at[-1] + 1] for i, row in enumerate(spaced)], axis=0)
    shifts = np.arange(len(totals)) - firsts.repeat(lengths + size - 1)  # each is under 256
    ranked = np.maximum.reduceat(totals * 256 + shifts, firsts)
    best, shifts = np.divmod([ranked[: len(library)], ranked[len(library) :][::-1]], 256)
    reverse = best[1] > best[0]
    p_values = _chance(scores, best.max(axis=0), library.lengths)
    return p_values, size - 1 - np.where(reverse, shifts[1], shifts[0]), reverse


def _column_scores(query: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Query x known columns, in whole numbers: how much nearer they are than is usual."""
    squares = (query**2).sum(axis=1)[:, None] + (columns**2).sum(axis=1) - 2 * query @ columns.T
    distances = np.sqrt(squares.clip(0))
    scores = np.median(distances, axis=1, keepdims=True) - distances
    return np.asarray(np.rint(scores * _LEVELS / np.ptp(scores)), np.int32)


def _chance(scores: np.ndarray, best: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """That random columns reach `best` at some offset on some strand, taken as independent."""
    size, lowest = len(scores), scores.min()
    shares = [np.bincount(row - lowest) / len(row) for row in scores]
    never = np.zeros(len(best))  # the logarithm of the chance that no offset does
    for first in range(size):
        spread = np.ones(1)
        for width, column in enumerate(shares[first:], start=1):
            spread = np.convolve(spread, column)
            tail = np.r_[np.cumsum(spread[::-1])[::-1].clip(max=1 - 1e-16), 0]
            # How many offsets of each motif cover just these columns of the query.
            ends = (first == 0) + (first + width == size)
            times = [lengths == width, lengths >= width, (lengths - size + 1).clip(0)][ends]
            never += times * np.log1p(-tail[(best - width * lowest).clip(0, len(spread))])
    return np.asarray(-np.expm1(2 * never))
