"""Finds the patterns that recur where bases matter to a model.

The peaks of importance are TF-MoDISco's seqlets (Shrikumar et al. 2018). Where it compares all
pairs of them, this grows one matrix at a time from their weightiest word, by MEME's expectation
maximisation with at most one site a peak (Bailey and Elkan 1995), and then sets its peaks aside.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from epiframe.core.alphabet import UNKNOWN
from epiframe.core.sequences import Sequences

_SMOOTHING = np.array([1, 2, 3, 4, 4, 4, 3, 2, 1]) / 4
_APART, _MOST_PEAKS, _ABOVE_NOISE = 8, 3000, 2.5  # bases, for each sign, standard deviations
_SEED, _LONGEST, _GROWTH = 6, 26, 10  # bases; a matrix grows so much at either end in a round
_REACH = _LONGEST + _GROWTH  # from a peak to either end of its frame
_MOST_PATTERNS, _FEWEST_SITES, _SHORTEST = 16, 10, 4
_LEAST_BITS, _LEAST_IMPORTANCE = 0.15, 0.1  # of an end column; the second, of the greatest's
# In each round, the share of the highest score that a site needs. Poor sites come last, or those
# of another motif would be drawn in, and the two would merge.
_CLOSENESS = (0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.35, 0.35)
_ONE_HOT = np.eye(UNKNOWN + 1, 4, dtype=np.float32)


class Pattern(NamedTuple):
    matrix: np.ndarray  # positions x the shares of A, C, G and T
    weight: float  # the importance of all its sites; below 0 if they lower the score
    sites: int


def discover(sequences: Sequences, importance: np.ndarray) -> list[Pattern]:
    """`importance` is what each of `sequences.codes` adds to the score. The weightiest first."""
    codes = sequences.codes
    # What a letter adds wherever it stands is composition, not a pattern.
    usual = [np.median(own) if len(own := importance[codes == base]) else 0 for base in range(4)]
    importance = np.where(codes == UNKNOWN, 0, importance - np.array([*usual, 0])[codes])
    gaps = sequences.bounds.repeat(_REACH)
    codes, importance = np.insert(codes, gaps, UNKNOWN), np.insert(importance, gaps, 0)
    smooth = np.convolve(importance, _SMOOTHING, "same") * (codes != UNKNOWN)
    noise = 1.4826 * np.median(abs(smooth[codes != UNKNOWN]))  # as a normal's deviation
    found = []
    for sign in (1, -1):
        frames = _peaks(sign * smooth, _ABOVE_NOISE * noise)[:, None] + np.r_[-_REACH : _REACH + 1]
        for pattern in _patterns(codes[frames], sign * importance[frames]):
            found.append(pattern._replace(weight=sign * pattern.weight))
    return sorted(found, key=lambda pattern: -abs(pattern.weight))


def _peaks(values: np.ndarray, least: float) -> np.ndarray:
    at = np.flatnonzero(values > least)
    at = at[sliding_window_view(values, 2 * _APART + 1)[at - _APART].argmax(axis=1) == _APART]
    return at[np.argsort(-values[at], kind="stable")[:_MOST_PEAKS]]


def _patterns(codes: np.ndarray, importance: np.ndarray) -> Iterator[Pattern]:
    """Both are peaks x the bases around them."""
    turned = np.where(codes == UNKNOWN, UNKNOWN, 3 - codes)[:, ::-1]
    codes = np.stack([codes, turned], axis=1)
    importance = np.stack([importance, importance[:, ::-1]], axis=1)
    background = np.bincount(codes.ravel(), minlength=4)[:4] + 1.0
    for _ in range(_MOST_PATTERNS):
        if len(codes) < _FEWEST_SITES:
            return
        pattern, used = _grown(codes, importance, background / background.sum())
        if pattern.sites >= _FEWEST_SITES and len(pattern.matrix) >= _SHORTEST:
            yield pattern
        codes, importance = codes[~used], importance[~used]


def _seed_sites(codes: np.ndarray, importance: np.ndarray) -> np.ndarray:
    """Peaks x (strands x offsets): where the word with the most importance covers a peak."""
    near = slice(_REACH - _SEED + 1, _REACH + _SEED)
    letters = sliding_window_view(codes[..., near], _SEED, axis=2)
    words = (letters @ (UNKNOWN + 1) ** np.arange(_SEED)).reshape(len(codes), -1)
    weights = sliding_window_view(importance[..., near], _SEED, axis=2).sum(axis=3)
    totals = np.bincount(words.ravel(), (weights * (letters.max(axis=3) < UNKNOWN)).ravel())
    return np.asarray(words == totals.argmax())


def _grown(
    codes: np.ndarray, importance: np.ndarray, background: np.ndarray
) -> tuple[Pattern, np.ndarray]:
    """The next pattern, and which peaks it accounts for."""
    one_hot = _ONE_HOT[codes]
    odds = _seed_sites(codes, importance)
    belief, length = odds.any(axis=1).astype(float), _SEED
    seeded = belief > 0
    for turn, closeness in enumerate(_CLOSENESS):
        held = np.flatnonzero(belief >= min(0.05, belief.max()))
        strands, offsets = np.divmod(odds[held].argmax(axis=1), length)
        columns = (_REACH - length + 1 + offsets)[:, None] + np.r_[-_GROWTH : length + _GROWTH]
        sites = held[:, None], strands[:, None], columns
        # A site counts by its importance, or the many peaks of noise would blur the matrix.
        say = belief[held] * importance[sites][:, _GROWTH:-_GROWTH].sum(axis=1).clip(1e-9)
        counts = np.tensordot(say * say.sum() / (say @ say), one_hot[sites], 1)
        weights = belief[held] @ importance[sites]
        span = _informative(counts, weights, background)
        counts, length = counts[span], span.stop - span.start
        # The first matrix is blurred, or it would never let go of the seed's own letters.
        blur = 1 + counts.sum(axis=1, keepdims=True) * (0.04 if turn else 0.25)
        shares = (counts + blur * background) / (counts.sum(axis=1, keepdims=True) + blur)
        odds = _odds(one_hot, log_odds := np.log(shares / background))
        prior = min(belief.mean(), 0.9)
        belief = 1 - (1 - prior) / (1 - prior + prior * odds.mean(axis=1))
        least = np.exp(closeness * log_odds.max(axis=1).sum())
        belief *= odds.max(axis=1) >= min(least, odds.max())
    matrix = (counts + background) / (counts.sum(axis=1, keepdims=True) + 1)
    members = belief > 0.5
    return Pattern(matrix, weights[span].sum(), int(members.sum())), members | seeded


def _informative(counts: np.ndarray, weights: np.ndarray, background: np.ndarray) -> slice:
    """From the first to the last column that is both conserved and of use to the model."""
    sites = counts.sum(axis=1, keepdims=True) + 1
    shares = (counts + background) / sites
    # By chance, twice the sites times the divergence is chi-squared with 3 degrees: 16 is rare.
    bits = (shares * np.log2(shares / background)).sum(axis=1)
    is_conserved = bits > np.maximum(_LEAST_BITS, 16 / (2 * np.log(2) * sites[:, 0]))
    good = np.flatnonzero(is_conserved & (weights > _LEAST_IMPORTANCE * weights.max()))
    if not len(good):
        return slice(_GROWTH, len(counts) - _GROWTH)
    while good[-1] - good[0] >= _LONGEST:
        good = good[1:] if weights[good[0]] < weights[good[-1]] else good[:-1]
    return slice(good[0], good[-1] + 1)


def _odds(one_hot: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """Peaks x (strands x offsets), for each site that covers the peak."""
    length = len(log_odds)
    shifted = np.zeros((length, 2 * length - 1, 4), np.float32)
    for offset in range(length):
        shifted[offset, offset : offset + length] = log_odds
    near = one_hot.reshape(2 * len(one_hot), -1)[
        :, 4 * (_REACH - length + 1) : 4 * (_REACH + length)
    ]
    return np.exp(near @ shifted.reshape(length, -1).T).reshape(len(one_hot), -1)
