"""Pseudo composition: k-mer frequencies, and terms for the order of the words' properties."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from epiframe.encoders import Counts, Pseudo
from epiframe_descriptors.properties import WithProperties


@dataclass(eq=False)
class _Parallel(WithProperties, Pseudo):
    """Type I: for each lag, the mean over positions and properties of the squared difference."""

    lam: int = 3
    w: float = 0.05

    k = 2
    space: ClassVar[tuple[dict, ...]] = ({"lam": [2, 3, 6, 11]}, {"w": [0.05, 0.2, 0.5]})

    def term_names(self) -> list[str]:
        self.values()  # checks the properties
        return [f"theta{lag + 1}" for lag in range(self.lam)]

    def terms(self, counts: Counts) -> np.ndarray:
        return self.lagged(counts, self.values(), self.lam, differences=True).mean(axis=1)[:, 1:]


class _Series(_Parallel):
    """Type II: for each lag and each property, the mean product."""

    space: ClassVar = ({"lam": [2, 3, 6]},)  # negative terms times a large w can cancel the 1

    def term_names(self) -> list[str]:
        names = self.property_names()
        return [f"{name}_{theta}" for theta in super().term_names() for name in names]

    def terms(self, counts: Counts) -> np.ndarray:
        products = self.lagged(counts, self.values(), self.lam)[:, :, 1:]
        return products.transpose(0, 2, 1).reshape(len(products), -1)


class PseDNC(_Parallel):
    """Pseudo dinucleotide composition."""


class PCPseDNC(_Parallel):
    """Parallel correlation pseudo dinucleotide composition."""


class PCPseTNC(_Parallel):
    """Parallel correlation pseudo trinucleotide composition."""

    k = step = 3


class SCPseDNC(_Series):
    """Series correlation pseudo dinucleotide composition."""


class SCPseTNC(_Series):
    """Series correlation pseudo trinucleotide composition."""

    k = step = 3


@dataclass(eq=False)
class PseKNC(_Parallel):
    """iLearnPlus's pseudo k-tuple composition, of type I. The built-in pseknc is of type II."""

    k: int = 3

    space: ClassVar = ({"k": [2, 3, 4, 5]}, *_Parallel.space)
