"""Word frequencies scaled by physicochemical constants, as in StackEPI."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from epiframe.encoders.base import Encoder, word_length
from epiframe.encoders.composition import Kmer
from epiframe.encoders.counts import Counts, word_names
from epiframe.encoders.properties import read_table, select

# Electron-ion interaction pseudopotentials of A, C, G and T (Nair and Sreenadhan 2006).
POTENTIALS = np.array([0.1260, 0.1340, 0.0806, 0.1335])


class _ScaledFrequencies(Encoder):
    """property x frequency for every word, property by property."""

    merged = False  # one column a word, scaled so that distances between rows stay the same

    @abstractmethod
    def _properties(self) -> tuple[int, dict[str, np.ndarray]]:
        """The word length, and each property's value for every word."""

    def _constants(self) -> tuple[int, dict[str, np.ndarray]]:
        k, values = self._properties()
        return k, {"merged": np.linalg.norm([*values.values()], axis=0)} if self.merged else values

    def width(self) -> int:
        k, properties = self._constants()
        return 4**k * len(properties)

    def names(self) -> list[str]:
        k, properties = self._constants()
        return [f"{word}_{name}" for name in properties for word in word_names(k)]

    def encode(self, counts: Counts) -> np.ndarray:
        k, properties = self._constants()
        frequencies = counts.frequencies(tuple(range(k)))
        values = np.array(list(properties.values()), np.float32)
        return (frequencies[:, None, :] * values).reshape(len(frequencies), -1)

    def for_trees(self) -> Encoder:
        k, properties = self._constants()
        every_word_counts = np.any(list(properties.values()), axis=0).all()
        return Kmer(k) if every_word_counts else self

    def for_distances(self) -> Encoder:
        return copy(self).set_params(merged=True) if "merged" in self.get_params() else self


@dataclass(eq=False)
class DPCP(_ScaledFrequencies):
    """Dinucleotide frequencies times physicochemical properties (21 by default)."""

    properties: Sequence[str] | None = None
    merged: bool = False

    def _properties(self) -> tuple[int, dict[str, np.ndarray]]:
        table = "dinucleotide_properties"
        return 2, select(table, self.properties or list(read_table(table))[:21])


@dataclass(eq=False)
class TPCP(_ScaledFrequencies):
    """Trinucleotide frequencies times physicochemical properties (10 by default)."""

    properties: Sequence[str] | None = None
    merged: bool = False

    def _properties(self) -> tuple[int, dict[str, np.ndarray]]:
        table = "trinucleotide_properties"
        distinct = [name for name in read_table(table) if name not in ("Consensus_Rigid", "MW-kg")]
        return 3, select(table, self.properties or distinct)


@dataclass(eq=False)
class EIIP(_ScaledFrequencies):
    """Word frequencies times the summed electron-ion interaction potentials of their bases."""

    k: int = 3

    space: ClassVar = ({"k": [2, 3, 4]},)

    def _properties(self) -> tuple[int, dict[str, np.ndarray]]:
        sums = np.zeros(1)
        for _ in range(word_length(self.k)):
            sums = np.add.outer(sums, POTENTIALS).ravel()
        return self.k, {"EIIP": sums}
