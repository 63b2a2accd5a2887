"""Gapped k-mers, the features of gkm-SVM (Ghandi et al. 2014)."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from math import comb
from typing import ClassVar

import numpy as np

from epiframe.encoders.base import LONGEST_WORD, Encoder, word_length
from epiframe.encoders.counts import Counts, Pattern, reverse_complements, word_names
from epiframe.errors import EpiframeError, require_integer

_LONGEST_SPAN = 20


@dataclass(eq=False)
class GappedKmer(Encoder):
    """Frequencies of the words of length l with k informative positions, as in gkm-SVM.

    With `reverse_complement`, a word and its reverse complement share a column.
    """

    l: int = 6  # noqa: E741  # gkm-SVM's name
    k: int = 4
    reverse_complement: bool = False

    space: ClassVar = ({"reverse_complement": [False, True]}, {"l": [5, 6, 7]})

    def width(self) -> int:
        require_integer("l", self.l, word_length(self.k), _LONGEST_SPAN)
        if self.reverse_complement not in (False, True):
            raise EpiframeError(
                f"reverse_complement must be true or false, not {self.reverse_complement!r}."
            )
        if (words := comb(self.l, self.k) * 4**self.k) > 4**LONGEST_WORD:
            raise EpiframeError(
                f"l={self.l} and k={self.k} make {words:,} columns, a matrix that cannot fit in "
                "memory. Use smaller ones; l=6 and k=4 make 3,840."
            )
        return len(_strands(self.l, self.k)[0]) if self.reverse_complement else words

    def names(self) -> list[str]:
        """Such as `AC..GT`, with a dot for each position that is ignored."""
        templates = (
            "".join("{}" if offset in pattern else "." for offset in range(self.l))
            for pattern in _patterns(self.l, self.k)
        )
        names = [template.format(*word) for template in templates for word in word_names(self.k)]
        if self.reverse_complement:
            return [names[column] for column in _strands(self.l, self.k)[0]]
        return names

    def encode(self, counts: Counts) -> np.ndarray:
        patterns = _patterns(self.l, self.k)
        frequencies = np.hstack([counts.frequencies(pattern, self.l) for pattern in patterns])
        if not self.reverse_complement:
            return frequencies
        kept, mirrored = _strands(self.l, self.k)
        pooled = frequencies.take(mirrored, axis=1)
        pooled *= kept != mirrored
        return pooled + frequencies.take(kept, axis=1)


def _patterns(span: int, k: int) -> list[Pattern]:
    return list(combinations(range(span), k))


@cache
def _strands(span: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns that do not follow their reverse complement's, and those of the latter."""
    number = {pattern: index for index, pattern in enumerate(_patterns(span, k))}
    blocks = [number[tuple(span - 1 - offset for offset in pattern[::-1])] for pattern in number]
    mirrored = np.add.outer(4**k * np.array(blocks), reverse_complements(k)).ravel()
    kept = np.flatnonzero(np.arange(len(mirrored)) <= mirrored)
    return kept, mirrored[kept]
