"""The stretches of a genome in which a row is related to some others by its place."""

from dataclasses import dataclass

import numpy as np

from epiframe.core.places import CHROMOSOME_STRIDE, Places
from epiframe.core.rows import NEAR


@dataclass(frozen=True, eq=False)
class Territory:
    chromosomes: list[str]  # in their order on the line
    starts: np.ndarray  # of the stretches, in order; neighbours within `NEAR` are joined
    ends: np.ndarray

    @classmethod
    def of(cls, places: Places) -> "Territory":
        chromosomes, numbers = (places := places[places.known]).chromosomes()
        order = np.argsort(starts := places.start + numbers * CHROMOSOME_STRIDE)
        starts = starts[order]
        reach = np.maximum.accumulate((places.end + numbers * CHROMOSOME_STRIDE)[order])
        is_first = np.append(True, starts[1:] - reach[:-1] > NEAR)[: len(starts)]
        return cls(chromosomes, starts[is_first], reach[np.roll(is_first, -1)])

    def stretch_near(self, places: Places) -> np.ndarray:
        """For each place, the number of a stretch within `NEAR` of it, or -1."""
        if not len(self.starts):
            return np.full(places.shape, -1)
        origins = places.offsets(self.chromosomes)
        last = np.searchsorted(self.starts, origins + places.end + NEAR, "right") - 1
        return np.where(places.known & (self.ends[last] >= origins + places.start - NEAR), last, -1)
