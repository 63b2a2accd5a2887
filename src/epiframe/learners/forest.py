"""`model=rf`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from epiframe import threads
from epiframe.jit import kernel
from epiframe.learners.base import Learner, Space

_ROWS_A_TASK = 4096


@dataclass(eq=False, repr=False)
class RandomForest(Learner):
    """A random forest, grown by scikit-learn and kept as plain arrays."""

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

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        forest = RandomForestClassifier(**self.get_params(), n_jobs=threads.budget())
        trees = [grown.tree_ for grown in forest.fit(X, y, weights).estimators_]
        sizes = [tree.node_count for tree in trees]
        self.roots_ = np.cumsum([0, *sizes[:-1]])
        children = np.vstack([np.column_stack([t.children_left, t.children_right]) for t in trees])
        self.children_ = (children + np.repeat(self.roots_, sizes)[:, None]).astype(np.int32)
        self.features_ = np.concatenate([tree.feature for tree in trees]).astype(np.int32)
        self.thresholds_ = np.concatenate([tree.threshold for tree in trees])
        self.values_ = np.vstack([tree.value[:, 0] for tree in trees]).astype(np.float32)

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        nodes = (self.roots_, self.children_, self.features_, self.thresholds_, self.values_)
        blocks = [X[start : start + _ROWS_A_TASK] for start in range(0, len(X), _ROWS_A_TASK)]
        sums = np.vstack(threads.thread_map(lambda block: _sum_leaves(block, *nodes), blocks))
        return np.asarray(sums / sums.sum(axis=1, keepdims=True))

    def check_state(self) -> None:
        """The kernel does no bounds checks, and ends only if children follow their parents."""
        nodes = len(self.features_)
        splits = np.flatnonzero(self.features_ >= 0)
        if not (
            self.children_.shape == (nodes, 2)
            and self.thresholds_.shape == (nodes,)
            and self.values_.shape == (nodes, len(self.classes_))
            and ((self.roots_ >= 0) & (self.roots_ < nodes)).all()
            and (self.features_ < self.n_features_in_).all()
            and (self.children_[splits] > splits[:, None]).all()
            and (self.children_[splits] < nodes).all()
        ):
            raise ValueError("the forest's nodes are inconsistent")
        super().check_state()


@kernel()
def _sum_leaves(
    X: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    """A leaf is a node with a negative feature."""
    sums = np.zeros((len(X), values.shape[1]))
    for root in roots:
        for row in range(len(X)):
            node = root
            while features[node] >= 0:
                node = children[node, int(X[row, features[node]] > thresholds[node])]
            for label in range(values.shape[1]):
                sums[row, label] += values[node, label]
    return sums
