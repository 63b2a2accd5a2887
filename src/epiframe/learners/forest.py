"""`model=rf`."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from epiframe.learners.base import Learner, Space
from epiframe.learners.trees.bags import draw_rows
from epiframe.learners.trees.bins import bin_columns
from epiframe.learners.trees.growth import COUNT, RULE_CONSTRAINTS, Rules, grow_forests
from epiframe.learners.trees.nodes import MIXED, Arrays, Forests, by_blocks, rounded_down


@dataclass(eq=False, repr=False)
class RandomForest(Learner):
    """A random forest, grown on columns of 255 bins."""

    n_estimators: int = 200
    min_samples_leaf: int = 2
    max_features: str | float = "sqrt"
    max_depth: int | None = None
    random_state: int | None = 0

    tree_based: ClassVar[bool] = True
    space: ClassVar[Space] = (
        {"min_samples_leaf": [1, 2, 5, 10]},
        {"max_features": ["log2", "sqrt", 0.15]},
        {"n_estimators": [200, 400]},
    )
    _parameter_constraints: ClassVar = RULE_CONSTRAINTS | {"n_estimators": [COUNT]}

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        self._validate_params()
        draw, random = partial(draw_rows, weights), check_random_state(self.random_state)
        rules = Rules(self.max_features, self.min_samples_leaf, self.max_depth)
        self.trees_, _ = grow_forests(
            bin_columns(X), y, draw, rules, [False], self.n_estimators, random
        )
        self._link()

    def _link(self) -> None:
        self._forest = Forests(self.trees_, 1, self.n_features_in_, len(self.classes_))

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        return by_blocks(self._forest.predict_proba, X)[:, 0]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "children_" in state:
            old = [self.__dict__.pop(name) for name in ("features_", "thresholds_", "values_")]
            del self.__dict__["roots_"], self.__dict__["children_"]
            self.trees_ = _from_linked_layout(*old)
        if hasattr(self, "trees_"):
            self._link()


def _from_linked_layout(features: np.ndarray, thresholds: np.ndarray, values: np.ndarray) -> Arrays:
    """Older model files hold scikit-learn's nodes. They are depth first too, so need no links."""
    splits = features >= 0
    return {
        "nodes": np.where(splits, np.cumsum(splits) - 1, MIXED).astype(np.int32),
        "columns": features[splits].astype(np.uint32),
        "thresholds": rounded_down(thresholds[splits]),
        "shares": values[~splits],
    }
