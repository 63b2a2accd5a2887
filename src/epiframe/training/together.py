"""One fit that serves several targets, as a network with an output for each does."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from epiframe.core.examples import Examples
from epiframe.core.protocols import Asked
from epiframe.encoders.features import Features
from epiframe.fingerprint import content_key


@dataclass(frozen=True, eq=False)
class Together:
    """All targets' training rows, as one of them sees them."""

    row_numbers: np.ndarray
    folds: np.ndarray
    asked: Sequence[Asked]
    own: int

    def fit(self, learner: Any, features: Features, rows: Examples, folds: np.ndarray) -> Any:
        """For these rows of its own target. What is held out of them is held out for all."""
        is_gap = self.asked[self.own].weights == 0
        kept = np.isin(self.row_numbers, rows.row_numbers) | (is_gap & np.isin(self.folds, folds))
        fits = features.shared_fits.setdefault(content_key(learner), {})
        if (key := hashlib.sha256(self.row_numbers[kept]).digest()) not in fits:
            some = features.dataset[
                np.searchsorted(features.dataset.row_numbers, self.row_numbers[kept])
            ]
            asked = [
                each._replace(y=each.y[kept], weights=each.weights[kept]) for each in self.asked
            ]
            parts = [some.part(part) for part in range(some.n_parts)]
            fits[key] = clone(learner).fit_together(parts, asked, features.both_strands)
        return fits[key][self.own]
