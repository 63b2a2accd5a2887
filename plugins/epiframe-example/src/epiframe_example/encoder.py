from dataclasses import dataclass

import numpy as np

from epiframe.encoders import Counts, Encoder

C, G = 1, 2


@dataclass(eq=False)
class CpG(Encoder):
    """GC content, and the ratio of observed to expected CpG."""

    pseudocount: float = 1.0

    def width(self) -> int:
        return 2

    def names(self) -> list[str]:
        return ["GC", "CpG_ratio"]

    def encode(self, counts: Counts) -> np.ndarray:
        bases = counts.frequencies((0,))
        observed = counts.words(2)[:, 4 * C + G]
        expected = bases[:, C] * bases[:, G] * counts.totals((0, 1))
        ratio = (observed + self.pseudocount) / (expected + self.pseudocount)
        return np.column_stack([bases[:, C] + bases[:, G], ratio])
