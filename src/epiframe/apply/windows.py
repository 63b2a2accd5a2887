"""Scores windows of one stretch of DNA, letting neighbours share their work where they can."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.core.examples import Examples
from epiframe.core.protocols import Factored, ScoresWindows, Slides, offers
from epiframe.core.rows import Row
from epiframe.core.sequences import Sequences
from epiframe.encoders.counts import Counts
from epiframe.errors import EpiframeError
from epiframe.model.committee import Committee, FittedMember
from epiframe.model.model import Model, members_encoding_changes, members_offering

_SHORTEST_RUN = 16  # neighbouring windows, on average, from which sharing their work pays
_COLUMNS_A_WORD = 3  # a word that enters or leaves costs about this many columns of a product


@dataclass(frozen=True, eq=False)
class Windows:
    codes: np.ndarray
    starts: np.ndarray  # in order; neighbours are `step` apart
    width: int
    step: int

    @property
    def _whole(self) -> Sequences:
        return Sequences.from_matrix(self.codes[None])

    def unknown(self) -> np.ndarray:
        """How many unknown bases each has."""
        at = np.flatnonzero(self.codes == UNKNOWN)
        return np.searchsorted(at, self.starts + self.width) - np.searchsorted(at, self.starts)

    def outputs(
        self, model: Model, layer: Committee, wanted: np.ndarray, reverse: bool = False
    ) -> np.ndarray:
        """NaN for unwanted windows, and those where unknown bases leave no word to count."""
        if reverse:
            starts = len(self.codes) - self.width - self.starts[::-1]
            mirror = replace(self, codes=self._whole.reverse_complement().codes, starts=starts)
            return mirror.outputs(model, layer, wanted[::-1])[::-1]
        found = np.full((len(self.starts), len(layer.target.names)), np.nan)
        pending = [np.flatnonzero(wanted)] if wanted.any() else []
        while pending:
            some = replace(self, starts=self.starts[rows := pending.pop()])
            try:
                found[rows] = some._score(model, layer)
            except EpiframeError:
                if not some.unknown().any():
                    raise
                pending += np.array_split(rows, 2) if len(rows) > 1 else []
        return found

    def _score(self, model: Model, layer: Committee) -> np.ndarray:
        known = {} if model.symmetric else self._from_neighbours(layer)
        for member in members_offering(layer, Slides):
            known[member] = member.learner.predict_proba_sliding(
                self.codes, self.starts, self.width
            )
        for member in members_encoding_changes(layer):
            X = member.encoders[0].encode_windows(self.codes, self.starts, self.width)
            known[member] = member.from_inputs(X, len(X))
        return model.outputs(layer, self._as_rows, known)

    @cached_property
    def _cut_out(self) -> Sequences:
        return self._whole.windows(self.starts, self.width)

    def _as_rows(self) -> Examples:
        return Examples.of_sequences(self._cut_out, Row(f"{self.width} bases", origin="A window"))

    def _from_neighbours(self, layer: Committee) -> dict[FittedMember, np.ndarray]:
        """The members that can get a window's score from its neighbour's, and their scores."""
        able = [
            m for m in members_offering(layer, ScoresWindows) if offers(m.encoders[0], Factored)
        ]
        starts, step = self.starts, self.step
        runs = list(pairwise([0, *(np.flatnonzero(np.diff(starts) != step) + 1), len(starts)]))
        if not able or len(starts) < _SHORTEST_RUN * len(runs):
            return {}
        counts, whole, found = Counts(self._cut_out), Counts(self._whole), {}
        for member in able:
            if (factors := member.encoders[0].factors(counts)) is None:
                continue
            length = self.width - factors.k + 1
            if _COLUMNS_A_WORD * min(2 * step, length) <= max(4**factors.k, 16):
                words = whole.word_codes(factors.k)
                found[member] = np.vstack(
                    [
                        member.learner.predict_proba_windows(
                            words[starts[a] : starts[b - 1] + length],
                            length,
                            step,
                            factors.scale[a:b],
                            factors.extra[a:b],
                        )
                        for a, b in runs
                    ]
                )
        return found
