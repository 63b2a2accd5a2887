"""`encoder=motifs`."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from epiframe.core.sequences import Sequences
from epiframe.encoders.base import Encoder
from epiframe.encoders.counts import Counts
from epiframe.motifs.library import TAXA, Library, open_library


@dataclass(eq=False)
class Motifs(Encoder):
    """Each known motif's best match on either strand, from 0 (none) to 1 (its consensus).

    The motifs are JASPAR's for a `taxon`, or those of `library`: a MEME, JASPAR or HOMER file.
    """

    library: str | None = None
    taxon: str = TAXA[0]

    ignores_strand: ClassVar[bool] = True

    def motifs(self) -> Library:
        held: list[Any] = getattr(self, "held_", [None, None, None])
        if held[:2] != (source := [self.library and str(self.library), self.taxon]):
            held = self.held_ = [*source, open_library(self.library, self.taxon)]
        return held[2]

    def __getstate__(self) -> dict[str, Any]:
        """With the matrices: a model outlives its library's file, and caches follow an edit."""
        self.motifs()
        return vars(self)

    def width(self) -> int:
        return len(self.motifs())

    def names(self) -> list[str]:
        known = self.motifs()
        names = [a if a == b else f"{a} {b}" for a, b in zip(known.names, known.ids, strict=True)]
        repeats = Counter(names)
        return [own if repeats[own] == 1 else f"{own} #{n}" for n, own in enumerate(names, start=1)]

    def encode(self, counts: Counts) -> np.ndarray:
        counts.totals((0,))  # refuses a sequence with no known base
        return self._as_shares(self.motifs().scanner.best(Sequences(counts.codes, counts.bounds)))

    def encode_windows(self, codes: np.ndarray, starts: np.ndarray, width: int) -> np.ndarray:
        return self._as_shares(self.motifs().scanner.best_of_windows(codes, starts, width))

    def encode_mutants(self, sequences: Sequences, *changes: np.ndarray) -> np.ndarray:
        return self._as_shares(self.motifs().scanner.best_of_mutants(sequences, *changes))

    def _as_shares(self, bits: np.ndarray) -> np.ndarray:
        return np.asarray(bits / self.motifs().scanner.highest.clip(min=1), np.float32)
