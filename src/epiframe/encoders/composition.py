"""Frequencies of words, and of pairs of bases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from epiframe.encoders.base import LONGEST_LAG, Encoder, Factors, one_or_more, word_length
from epiframe.encoders.counts import Counts, word_names
from epiframe.errors import require_integer


@dataclass(eq=False)
class Kmer(Encoder):
    """Frequencies of the words of length k, each k normalised alone."""

    k: int | Sequence[int] = (1, 2, 3, 4)

    space: ClassVar = ({"k": [[1, 2], [1, 2, 3], [1, 2, 3, 4], [1, 2, 3, 4, 5]]},)

    def _lengths(self) -> list[int]:
        return [word_length(k) for k in one_or_more("k", self.k)]

    def width(self) -> int:
        return sum(4**k for k in self._lengths())

    def names(self) -> list[str]:
        return [word for k in self._lengths() for word in word_names(k)]

    def encode(self, counts: Counts) -> np.ndarray:
        counts.require_length(max(self._lengths()))
        for k in sorted(self._lengths(), reverse=True):  # each table gives the next shorter one
            counts.words(k)
        return np.hstack([counts.frequencies(tuple(range(k))) for k in self._lengths()])

    def factors(self, counts: Counts) -> Factors | None:
        k, *others = self._lengths()
        if others:
            return None
        return Factors(k, 1 / counts.totals(tuple(range(k))), np.empty((len(counts.lengths), 0)))


@dataclass(eq=False)
class CKSNAP(Encoder):
    """Frequencies of two bases with a gap between them, gap by gap."""

    gaps: int | Sequence[int] = (0, 1, 2, 3, 4, 5)

    space: ClassVar = ({"gaps": [list(range(count)) for count in (3, 6, 11)]},)

    def _gaps(self) -> list[int]:
        gaps = one_or_more("gaps", self.gaps)
        return [require_integer("Each gap", gap, 0, LONGEST_LAG) for gap in gaps]

    def width(self) -> int:
        return 16 * len(self._gaps())

    def names(self) -> list[str]:
        return [f"{pair}_gap{gap}" for gap in self._gaps() for pair in word_names(2)]

    def encode(self, counts: Counts) -> np.ndarray:
        counts.require_length(max(self._gaps()) + 2)
        return np.hstack([counts.frequencies((0, gap + 1)) for gap in self._gaps()])
