"""Each sequence's most similar one among others. It shares no threshold with the split's tests."""

import numpy as np

from epiframe.core.sequences import Sequences
from epiframe.evaluation.related.inserts import unpadded
from epiframe.evaluation.related.words import LONGEST_WORD, sampled_words
from epiframe.jit import kernel

_MOST_SAMPLED, _LEAST_FROM_EACH = 1_000_000, 16
_MOST_HOLDERS = 48  # of a word, that are given its weight


class Nearest:
    """Similarity is the sum over shared words of the logarithm of each word's rarity."""

    def __init__(self, sequences: Sequences) -> None:
        codes = sequences.codes
        count, bases = len(sequences), max(1, len(codes))
        self.sequences = count
        # Just so long that a word seldom recurs by chance.
        word = int(np.clip(np.log2(bases) / 2 + 2, 8, LONGEST_WORD))
        one_in = np.full(count, bases / max(_MOST_SAMPLED, _LEAST_FROM_EACH * count))
        found, self._sample_sizes = sampled_words(codes, unpadded(sequences), word, one_in)
        self._words, self._holders = found.words, found.holders
        self._weights = np.log(count / np.bincount(found.words)) / np.log(max(count, 2))
        self._by_holder = np.sort(found.holders.astype(np.int64) << 32 | found.words)

    def among(self, is_query: np.ndarray, is_target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the most similar other target, and how similar it is, from 0 to 1."""
        offered = is_target[self._holders]
        bounds = np.append(
            0, np.cumsum(np.bincount(self._words[offered], None, len(self._weights)))
        )
        asked = self._by_holder[is_query[self._by_holder >> 32]]
        best, sums = _best(asked, self._holders[offered], bounds, self._weights, len(is_query))
        return best, sums / np.maximum(self._sample_sizes, 1)


@kernel()
def _best(
    asked: np.ndarray, holders: np.ndarray, bounds: np.ndarray, weights: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    best, best_sums = np.arange(count), np.zeros(count)
    sums, summed_for = np.zeros(count), np.full(count, -1)
    for each in asked:
        query, word = each >> 32, each & 0xFFFFFFFF
        # The same holders for every query: those near it in the file would often share its label.
        stride = (bounds[word + 1] - bounds[word]) // _MOST_HOLDERS + 1
        for target in holders[bounds[word] : bounds[word + 1] : stride]:
            sums[target] = weights[word] + (sums[target] if summed_for[target] == query else 0.0)
            summed_for[target] = query
            if sums[target] > best_sums[query] and target != query:
                best[query], best_sums[query] = target, sums[target]
    return best, best_sums
