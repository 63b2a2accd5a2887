"""Descriptors of what a sequence holds, wherever it lies."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import ClassVar

import numpy as np

from epiframe.encoders import (
    EIIP,
    Counts,
    Encoder,
    GappedKmer,
    Kmer,
    Subsequence,
    word_length,
    word_names,
)
from epiframe.errors import require_integer


class _Preset(Encoder):
    """A built-in encoder with some of its parameters fixed."""

    general: ClassVar[Encoder]

    def _general(self) -> Encoder:
        return self.general

    def width(self) -> int:
        return self._general().width()

    def names(self) -> list[str]:
        return self._general().names()

    def encode(self, counts: Counts) -> np.ndarray:
        return self._general().encode(counts)


class NAC(_Preset):
    """Nucleic acid composition: the frequencies of the four bases."""

    general = Kmer(1)


class DNC(_Preset):
    """Dinucleotide composition: the frequencies of the 16 dinucleotides."""

    general = Kmer(2)


class TNC(_Preset):
    """Trinucleotide composition: the frequencies of the 64 trinucleotides."""

    general = Kmer(3)


class PseEIIP(_Preset):
    """Trinucleotide frequencies times the summed electron-ion interaction potentials."""

    general = EIIP(3)


class ASDC(_Preset):
    """Adaptive skip dinucleotide composition: frequencies of two bases at any distance."""

    general = Subsequence(k=2, delta=1)

    def encode(self, counts: Counts) -> np.ndarray:
        pairs = super().encode(counts)
        return pairs / pairs.sum(axis=1, keepdims=True)


@dataclass(eq=False)
class RCKmer(_Preset):
    """Frequencies of k-mers, each pooled with its reverse complement."""

    k: int = 3

    space: ClassVar = ({"k": [2, 3, 4, 5]},)

    def _general(self) -> Encoder:
        return GappedKmer(self.k, self.k, reverse_complement=True)


@dataclass(eq=False)
class Mismatch(Encoder):
    """Mismatch profile: occurrences of each k-mer with at most m mismatches."""

    k: int = 3
    m: int = 1

    space: ClassVar = ({"k": [3, 4, 5]},)

    def width(self) -> int:
        require_integer("m", self.m, 0, word_length(self.k) - 1)
        return 4**self.k

    def names(self) -> list[str]:
        return word_names(self.k)

    def encode(self, counts: Counts) -> np.ndarray:
        counts.totals(tuple(range(self.k)))  # refuses a sequence with nothing to count
        # exactly[d]: occurrences with d mismatches among the letters that were handled so far
        exactly = np.zeros((self.m + 1, *[4] * self.k, len(counts.lengths)))
        exactly[0] = counts.words(self.k).T.reshape(exactly.shape[1:])
        for letter in range(1, self.k + 1):
            exactly[1:] += exactly[:-1].sum(axis=letter, keepdims=True) - exactly[:-1]
        return exactly.sum(axis=0).reshape(4**self.k, -1).T


class MMI(Encoder):
    """Multivariate mutual information of adjacent bases, whatever their order."""

    def width(self) -> int:
        return 30

    def names(self) -> list[str]:
        return _unordered(2) + _unordered(3)

    def encode(self, counts: Counts) -> np.ndarray:
        f = _unordered_frequencies(counts, 3)
        f |= _unordered_frequencies(counts, 2) | _unordered_frequencies(counts, 1)
        two = {ab: f[ab] * _log(f[ab], f[ab[0]] * f[ab[1]]) for ab in _unordered(2)}
        three = [  # I(a, b) - I(a, b | c)
            two[a + b] - _entropy(f[a + c], f[c]) + _entropy(f[a + b + c], f[b + c])
            for a, b, c in map(tuple, _unordered(3))
        ]
        return np.array([*two.values(), *three]).T


def _unordered(k: int) -> list[str]:
    return ["".join(letters) for letters in combinations_with_replacement("ACGT", k)]


def _unordered_frequencies(counts: Counts, k: int) -> dict[str, np.ndarray]:
    frequencies = counts.words(k).T / counts.totals(tuple(range(k)))
    letters = np.array(["".join(sorted(word)) for word in word_names(k)])
    return {word: frequencies[letters == word].sum(axis=0) for word in _unordered(k)}


def _log(joint: np.ndarray, given: np.ndarray) -> np.ndarray:
    """log(joint / given), and 0 where the joint event was never seen."""
    return np.log(np.divide(joint, given, out=np.ones_like(joint), where=joint * given > 0))


def _entropy(joint: np.ndarray, given: np.ndarray) -> np.ndarray:
    return -joint / np.where(given > 0, given, 1) * _log(joint, given)
