"""The subsequence profile of iEnhancer-EL (Liu et al. 2018)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from epiframe.encoders.base import Encoder, word_length
from epiframe.encoders.counts import Counts, word_names
from epiframe.encoders.kernels import subsequences
from epiframe.errors import SequenceError, require_number


@dataclass(eq=False)
class Subsequence(Encoder):
    """Occurrences of each word as a subsequence: 1 if contiguous, else delta ** span."""

    k: int = 3
    delta: float = 0.5

    space: ClassVar = ({"k": [2, 3, 4]}, {"delta": [0.1, 0.3, 0.5, 0.7, 0.9]})

    def width(self) -> int:
        require_number("delta", self.delta, 0, 1)
        return 4 ** word_length(self.k)

    def names(self) -> list[str]:
        return word_names(self.k)

    def encode(self, counts: Counts) -> np.ndarray:
        counts.require_length(self.k)
        known = counts.totals((0,))
        if (known < self.k).any():
            raise SequenceError(
                int(known.argmin()), f"has fewer than {self.k} known bases. Remove it."
            )
        if self.k == 1:
            return counts.words(1)
        last_letter_first = subsequences(counts.codes, counts.bounds, self.k, float(self.delta))
        order = np.arange(4**self.k).reshape((4,) * self.k).T.ravel()
        # The kernel gave contiguous occurrences delta ** k, like any other.
        return last_letter_first[:, order] + (1 - self.delta**self.k) * counts.words(self.k)
