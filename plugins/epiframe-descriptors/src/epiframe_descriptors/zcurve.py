"""Z curve parameters (Gao and Zhang 2004): three contrasts between the frequencies of bases."""

from typing import ClassVar

import numpy as np

from epiframe.encoders import Counts, Encoder, word_names
from epiframe_descriptors.kernels import tally


class _ZCurve(Encoder):
    """x, y and z of the last base of the k-mers, for each prefix and each phase."""

    k: ClassVar[int]
    phases: ClassVar[int]

    def width(self) -> int:
        return 4 ** (self.k - 1) * self.phases * 3

    def names(self) -> list[str]:
        phases = [f"_phase{phase + 1}" for phase in range(self.phases)] if self.phases > 1 else [""]
        prefixes = word_names(self.k - 1)
        return [f"{word}{axis}{phase}" for word in prefixes for phase in phases for axis in "xyz"]

    def encode(self, counts: Counts) -> np.ndarray:
        counts.totals(tuple(range(self.k)))  # refuses a sequence with nothing to count
        rows = np.arange(len(counts.lengths))
        table = np.zeros((len(rows), self.phases, 4**self.k), np.int32)
        tally(
            counts.word_codes(self.k), counts.bounds[:-1], counts.lengths - self.k + 1, rows, table
        )
        # Rows go last, so that each operation runs along them.
        by_word = table.T.astype(np.float32, order="C")
        by_word /= np.maximum(by_word.sum(axis=0), 1)
        a, c, g, t = (by_word[base::4] for base in range(4))
        xyz = np.stack([a + g - c - t, a + c - g - t, a + t - c - g], axis=2)
        return xyz.reshape(-1, len(rows)).T


class ZCurve9(_ZCurve):
    """Z curve parameters of the bases in each of the three phases."""

    k, phases = 1, 3


class ZCurve12(_ZCurve):
    """Z curve parameters of dinucleotides."""

    k, phases = 2, 1


class ZCurve36(_ZCurve):
    """Z curve parameters of the dinucleotides in each of the three phases."""

    k, phases = 2, 3


class ZCurve48(_ZCurve):
    """Z curve parameters of trinucleotides."""

    k, phases = 3, 1


class ZCurve144(_ZCurve):
    """Z curve parameters of the trinucleotides in each of the three phases."""

    k, phases = 3, 3
