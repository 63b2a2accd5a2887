"""Pseudo k-tuple nucleotide composition (Chen et al. 2014): word frequencies plus order terms."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np

from epiframe.encoders.base import LONGEST_LAG, Encoder, Factors, word_length
from epiframe.encoders.counts import Counts, Pattern, word_names
from epiframe.encoders.kernels import weigh
from epiframe.encoders.properties import STEP_PARAMETERS, read_table, select
from epiframe.errors import SequenceError, require_integer, require_number


def _dinucleotides_apart(lag: int) -> Pattern:
    return (0, 1, lag, lag + 1)


class Pseudo(Encoder):
    """(f, w t) / (1 + w sum(t)), for word frequencies f and order terms t."""

    k: int
    lam: int
    w: float

    @abstractmethod
    def term_names(self) -> list[str]: ...

    @abstractmethod
    def terms(self, counts: Counts) -> np.ndarray: ...

    def width(self) -> int:
        require_integer("lam", self.lam, 1, LONGEST_LAG)
        require_number("w", self.w, 0)
        return 4 ** word_length(self.k) + len(self.term_names())

    def names(self) -> list[str]:
        return word_names(self.k) + self.term_names()

    def factors(self, counts: Counts) -> Factors:
        terms = self.w * self.terms(counts)
        denominators = 1 + terms.sum(axis=1)
        if not denominators.all():
            raise SequenceError(
                int(np.abs(denominators).argmin()), "makes PseKNC's denominator zero. Change w."
            )
        totals = counts.totals(tuple(range(self.k)))
        return Factors(self.k, 1 / (totals * denominators), terms / denominators[:, None])

    def encode(self, counts: Counts) -> np.ndarray:
        return self.factors(counts).expand(counts)


@dataclass(eq=False)
class PseKNC(Pseudo):
    """Type II PseKNC, as in StackEPI: an order term for each lag and property."""

    k: int = 4
    lam: int = 5
    w: float = 0.1
    properties: Sequence[str] = STEP_PARAMETERS

    space: ClassVar = ({"k": [2, 3, 4, 5]}, {"lam": [2, 5, 10]})

    def _properties(self) -> dict[str, np.ndarray]:
        return select("dinucleotide_properties", self.properties)

    def term_names(self) -> list[str]:
        return [f"{name}_lag{m}" for m in range(1, self.lam + 1) for name in self._properties()]

    def terms(self, counts: Counts) -> np.ndarray:
        """tau(m, H): the mean of H(dinucleotide i) H(dinucleotide i + m) for i < L - k - m."""
        counts.require_length(self.k + self.lam + 1)
        products = np.array([np.outer(H, H).ravel() for H in self._properties().values()])
        taus = []
        for m in range(1, self.lam + 1):
            pattern = _dinucleotides_apart(m)
            pairs = counts.table(pattern) - counts.tail(pattern, self.k - 1)
            taus.append(weigh(pairs, products) / (counts.lengths - self.k - m)[:, None])
        return np.hstack(taus)


@dataclass(eq=False)
class PseKNC1(Pseudo):
    """Type I PseKNC, as in iEnhancer-EL: an order term for each lag."""

    k: int = 3
    lam: int = 13
    w: float = 0.1

    space: ClassVar = ({"k": [2, 3, 4, 5]}, {"lam": [1, 5, 9, 13, 17]}, {"w": [0.1, 0.5, 0.9]})

    def term_names(self) -> list[str]:
        return [f"theta{j}" for j in range(1, self.lam + 1)]

    def terms(self, counts: Counts) -> np.ndarray:
        """theta(j): the mean squared difference in properties between dinucleotides j apart."""
        counts.require_length(max(self.k, self.lam + 2))
        patterns = [_dinucleotides_apart(j) for j in range(1, self.lam + 1)]
        return np.hstack([counts.mean(pattern, _differences()) for pattern in patterns])


@cache
def _differences() -> np.ndarray:
    raw = np.array(list(read_table("dinucleotide_raw").values()))
    z = (raw - raw.mean(axis=1, keepdims=True)) / raw.std(axis=1, ddof=1, keepdims=True)
    return ((z[:, :, None] - z[:, None, :]) ** 2).mean(axis=0).reshape(1, -1)
