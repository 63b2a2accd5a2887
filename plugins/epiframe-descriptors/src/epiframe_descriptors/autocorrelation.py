"""How a property at one position goes with a property `lag` positions on."""

from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np

from epiframe.encoders import LONGEST_LAG, Counts
from epiframe.errors import EpiframeError, require_integer
from epiframe_descriptors.properties import WithProperties

_ROUNDING = 1e-20  # a variance below this is what is left of subtracting a constant's mean


@dataclass(eq=False)
class _Lagged(WithProperties):
    """A column for each pair of properties and each lag from 1 to `lag`."""

    lag: int = 3

    auto: ClassVar[bool] = True
    cross: ClassVar[bool] = False
    space: ClassVar = ({"lag": [2, 3, 6, 11]},)

    def _pairs(self) -> list[tuple[int, int]]:
        each = range(len(self.values()))
        if self.cross and len(each) < 2:
            raise EpiframeError(f"{type(self).__name__} needs two properties or more.")
        crossed = [pair for a, b in combinations(each, 2) for pair in ((a, b), (b, a))]
        return [(a, a) for a in each] * self.auto + crossed * self.cross

    def width(self) -> int:
        return len(self._pairs()) * require_integer("lag", self.lag, 1, LONGEST_LAG)

    def names(self) -> list[str]:
        names = self.property_names()
        pairs = [names[a] if a == b else f"{names[a]}_x_{names[b]}" for a, b in self._pairs()]
        return [f"{pair}_lag{lag + 1}" for pair in pairs for lag in range(self.lag)]

    def encode(self, counts: Counts) -> np.ndarray:
        return self._statistic(counts).reshape(len(counts.lengths), -1)

    def _statistic(self, counts: Counts) -> np.ndarray:
        """The covariance, about each property's mean in the sequence."""
        return self.lagged(counts, self.values(), self.lag, self._pairs(), centred=True)[:, :, 1:]


class DAC(_Lagged):
    """Auto covariance of dinucleotide properties."""


class DCC(_Lagged):
    """Cross covariance of dinucleotide properties."""

    auto, cross = False, True


class DACC(_Lagged):
    """Auto and cross covariance of dinucleotide properties."""

    cross = True


class TAC(DAC):
    """Auto covariance of trinucleotide properties."""

    step = 3


class TCC(DCC):
    """Cross covariance of trinucleotide properties."""

    step = 3


class TACC(DACC):
    """Auto and cross covariance of trinucleotide properties."""

    step = 3


class NMBroto(_Lagged):
    """Normalised Moreau-Broto autocorrelation of dinucleotide properties."""

    def _statistic(self, counts: Counts) -> np.ndarray:
        values = self.values()
        z = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
        return self.lagged(counts, z, self.lag)[:, :, 1:]


class Moran(_Lagged):
    """Moran autocorrelation of dinucleotide properties: the covariance over the variance."""

    def _statistic(self, counts: Counts) -> np.ndarray:
        covariances = self.lagged(counts, self.values(), self.lag, centred=True)
        return _over_variance(covariances[:, :, 1:], covariances[:, :, :1])


class Geary(_Lagged):
    """Geary autocorrelation: half the mean squared difference over the sample variance."""

    def _statistic(self, counts: Counts) -> np.ndarray:
        squares = self.lagged(counts, self.values(), self.lag, differences=True)[:, :, 1:]
        variances = self.lagged(counts, self.values(), 0, centred=True)
        n = counts.totals((0, 1))[:, None, None]
        return _over_variance(squares / 2, variances * n / (n - 1))


def _over_variance(statistic: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """0 for a property that does not vary along the sequence."""
    return statistic / np.where(variance > _ROUNDING, variance, np.inf)
