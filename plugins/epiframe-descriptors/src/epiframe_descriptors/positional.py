"""Descriptors with columns for each position of aligned sequences."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from epiframe.encoders import LONGEST_LAG, POTENTIALS, Counts, OneHot, Positional, word_names
from epiframe.errors import require_integer
from epiframe_descriptors.kernels import running_frequencies
from epiframe_descriptors.properties import WithProperties


class _OfWords(Positional):
    """Each position reads a word of `step` bases."""

    step: ClassVar[int] = 1

    def span(self) -> int:
        return self.step


class _LookUp(_OfWords):
    """Each word stands for fixed numbers: `code` has a channel's value for every word."""

    code: ClassVar[dict[str, list[float]]]
    unknown: ClassVar[float] = 0

    def channels(self) -> list[str]:
        return list(self.code)

    def encode_aligned(self, counts: Counts) -> np.ndarray:
        rows = np.array([[*values, self.unknown] for values in self.code.values()], np.float32)
        return rows.T.take(self.words(counts), axis=0)  # -1 takes the last


class Binary(OneHot):
    """iLearnPlus's name for onehot: four columns for each position."""


class NCP(_LookUp):
    """Nucleotide chemical property: whether each base is a purine, an amino and weakly bonded."""

    code: ClassVar = {"purine": [1, 0, 1, 0], "amino": [1, 1, 0, 0], "weak": [1, 0, 0, 1]}


class EIIP(_LookUp):
    """Each base's electron-ion interaction potential. The built-in eiip is iLearnPlus's PseEIIP."""

    code: ClassVar = {"EIIP": POTENTIALS.tolist()}


class DBE(_LookUp):
    """Dinucleotide binary encoding: four bits for each dinucleotide, from AA 0000 to TT 1111."""

    step = 2
    code: ClassVar = {f"bit{i + 1}": [word >> (3 - i) & 1 for word in range(16)] for i in range(4)}
    unknown = 0.5  # zeros would spell AA


class PS2(_OfWords):
    """One-hot dinucleotides: 16 columns for each position."""

    step = 2

    def channels(self) -> list[str]:
        return word_names(self.step)

    def encode_aligned(self, counts: Counts) -> np.ndarray:
        return self.words(counts)[:, :, None] == np.arange(4**self.step, dtype=np.int32)


class PS3(PS2):
    """One-hot trinucleotides: 64 columns for each position."""

    step = 3


class PS4(PS2):
    """One-hot tetranucleotides: 256 columns for each position."""

    step = 4


class ANF(_OfWords):
    """Accumulated nucleotide frequency: how frequent each position's base is up to there."""

    def channels(self) -> list[str]:
        return [type(self).__name__]

    def encode_aligned(self, counts: Counts) -> np.ndarray:
        return running_frequencies(self.words(counts).copy(), 4**self.step)


class LPDF(ANF):
    """Local position-specific dinucleotide frequency: ANF for dinucleotides."""

    step = 2


@dataclass(eq=False)
class ENAC(OneHot):
    """Enhanced nucleic acid composition: the frequencies of the bases in a sliding window."""

    window: int = 5

    space: ClassVar = ({"window": [2, 5, 10]},)

    def span(self) -> int:
        return require_integer("window", self.window, 1, LONGEST_LAG)

    def encode_aligned(self, counts: Counts) -> np.ndarray:
        before = np.zeros((len(counts.lengths), self.length_ + 1, 4), np.int32)
        one_hot = super().encode_aligned(counts).reshape(len(before), -1, 4)
        np.cumsum(one_hot, axis=1, dtype=np.int32, out=before[:, 1:])
        inside = (before[:, self.window :] - before[:, : -self.window]).astype(np.float32)
        known = sum(inside[:, :, base] for base in range(4))
        return inside / np.maximum(known, 1)[:, :, None]


@dataclass(eq=False)
class DPCP2(WithProperties, _OfWords):
    """The physicochemical properties of the dinucleotide at each position."""

    def channels(self) -> list[str]:
        self.values()  # checks the table
        return self.property_names()

    def names(self) -> list[str]:
        """Property by property, which is iLearnPlus's order."""
        return np.reshape(super().names(), (self.positions(), -1)).T.ravel().tolist()

    def encode_aligned(self, counts: Counts) -> np.ndarray:
        with_unknown = np.pad(self.values().astype(np.float32), ((0, 0), (0, 1)))
        return with_unknown.take(self.words(counts), axis=1).transpose(1, 0, 2)


class TPCP2(DPCP2):
    """The physicochemical properties of the trinucleotide at each position."""

    step = 3
