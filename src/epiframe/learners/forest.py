"""`model=rf`."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from sklearn.utils import check_random_state

from epiframe.core.protocols import Space
from epiframe.errors import require_integer
from epiframe.learners.base import Learner
from epiframe.learners.trees.bags import draw_rows
from epiframe.learners.trees.bins import bin_columns
from epiframe.learners.trees.cascade import Cascade
from epiframe.learners.trees.growth import Rules, as_shares, grow_forests


@dataclass(eq=False, repr=False)
class RandomForest(Learner):
    """A random forest, grown on columns of 255 bins."""

    n_estimators: int = 200
    min_samples_leaf: int = 2
    max_features: str | float = "sqrt"
    max_depth: int | None = None
    random_state: int | None = 0

    tree_based: ClassVar[bool] = True
    _seconds: ClassVar = (0.1, 0.15)
    space: ClassVar[Space] = (
        {"min_samples_leaf": [1, 2, 5, 10]},
        {"max_features": ["log2", "sqrt", 0.15]},
        {"n_estimators": [200, 400]},
    )

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        require_integer("n_estimators", self.n_estimators, 1)
        draw, random = partial(draw_rows, weights), check_random_state(self.random_state)
        rules = Rules(self.max_features, self.min_samples_leaf, self.max_depth)
        y, self.span_ = as_shares(y)
        self.trees_, _ = grow_forests(
            bin_columns(X), y, draw, rules, [False], self.n_estimators, random
        )

    def freeze(self) -> Cascade:
        span = self.span_ if self._regresses else None
        return Cascade([self.trees_], 1, self.n_features_in_, max(2, len(self.classes_)), span)
