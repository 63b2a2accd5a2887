"""Which sequences are copies or shifted windows of one another, on either strand."""

import numpy as np

from epiframe.core.alphabet import reverse_complement
from epiframe.encoders.counts import Counts
from epiframe.evaluation import overlap_kernels as kernels

_SEEDS_IN_LEAST_OVERLAP = 10  # on average; such an overlap is then missed once in 20,000 times
_MOST_SEEDS = 20_000_000


class Overlaps:
    def __init__(self, sequences: np.ndarray) -> None:
        packed = Counts(list(sequences))
        self._codes, self._bounds = packed.codes, packed.bounds
        least_overlap = kernels.LEAST_OVERLAP_SHARE * packed.lengths.min()
        one_in = max(
            1,
            (least_overlap - kernels.WORD + 1) / _SEEDS_IN_LEAST_OVERLAP,
            len(self._codes) / _MOST_SEEDS,
        )
        seeds = kernels.sample_seeds(self._codes, self._bounds, np.uint64(2**63 / one_in))

        # A word counts once a sequence. The sort is stable, so its repetitions are adjacent.
        seeds = seeds[np.argsort(seeds[:, 0], kind="stable")]
        seeds = seeds[np.diff(seeds[:, :2], axis=0, prepend=-1).any(axis=1)]
        self._seed_counts = np.bincount(seeds[:, 1], minlength=len(sequences))
        word = np.cumsum(np.diff(seeds[:, 0], prepend=-1) != 0)
        holders = np.bincount(word)[word]
        shared = np.flatnonzero(holders > 1)
        shared = shared[np.lexsort((seeds[shared, 2], word[shared]))]
        self._seeds, self._rare = seeds[shared], holders[shared] <= kernels.COMMON

        # Sequences too short to have a seed are related only to their exact reverse complements.
        seedless = {sequences[i]: i for i in np.flatnonzero(self._seed_counts == 0).tolist()}
        mirrored = [(i, seedless.get(reverse_complement(s), i)) for s, i in seedless.items()]
        self._mirrored = np.array(mirrored, np.int64).reshape(-1, 2)

    def pairs(self, is_query: np.ndarray, is_target: np.ndarray) -> np.ndarray:
        """Rows of (query, target) sequence indices, among the sequences that the masks select."""
        owner = self._seeds[:, 1]
        targets, queries = np.flatnonzero(is_target[owner]), np.flatnonzero(is_query[owner])
        queries = queries[np.argsort(owner[queries], kind="stable")]
        found = kernels.link(
            self._codes,
            self._bounds,
            self._seed_counts,
            self._seeds[queries],
            self._seeds[targets],
            np.searchsorted(targets, queries),
            self._rare[queries],
        )
        mirrored = self._mirrored[is_query[self._mirrored[:, 0]] & is_target[self._mirrored[:, 1]]]
        return np.vstack([np.array(found, np.int64).reshape(-1, 2), mirrored])
