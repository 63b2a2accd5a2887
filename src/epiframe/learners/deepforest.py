"""`model=deepforest`: the cascade forest of Zhou and Feng (2017)."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics import average_precision_score
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d

from epiframe.core.metrics import pearson
from epiframe.core.protocols import Space
from epiframe.errors import require_integer
from epiframe.learners.base import Learner
from epiframe.learners.trees.bags import GroupBags
from epiframe.learners.trees.bins import bin_columns
from epiframe.learners.trees.cascade import Cascade
from epiframe.learners.trees.growth import Rules, as_shares, grow_forests

_LEAST_GAIN = 0.005  # smaller gains are chance, and do not carry over to new rows
# In judging a layer, up to this many related rows count as one. Shifted copies would otherwise
# make a rare class look common, and hide the gains among its best scores.
_MOST_COPIES = 20


@dataclass(eq=False, repr=False)
class DeepForest(Learner):
    """Layers of random forests and extra trees, each given the last one's held-out probabilities.

    A layer has `n_forests` forests of each kind. Growth stops after `patience` layers without gain.
    """

    n_forests: int = 2
    n_trees: int = 100
    max_layers: int = 20
    patience: int = 2
    min_samples_leaf: int = 1
    max_features: str | float = "sqrt"
    max_depth: int | None = None
    random_state: int | None = 0

    tree_based: ClassVar[bool] = True
    _seconds: ClassVar = (0.8, 0.8)
    space: ClassVar[Space] = ({"min_samples_leaf": [1, 5]}, {"n_trees": [100, 250]})

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        regression: bool = False,
    ) -> Self:
        """Rows with the same value in `groups` are held out together."""
        for name in ("n_forests", "n_trees", "max_layers", "patience"):
            require_integer(name, getattr(self, name), 1)
        X, y, weights = self._checked(X, y, sample_weight, regression)
        y, self.span_ = as_shares(y)
        truth = np.column_stack([1 - y, y]) if regression else np.eye(len(self.classes_))[y]
        groups = np.arange(len(y)) if groups is None else column_or_1d(groups)
        check_consistent_length(y, groups)
        _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        worth = (weights > 0) / np.minimum(sizes, _MOST_COPIES)[groups]
        draw = GroupBags(np.zeros(len(y)) if regression else y, weights, groups).draw
        random, judge = (
            check_random_state(self.random_state),
            _held_out_r if regression else _held_out_aupr,
        )
        rules = Rules(self.max_features, self.min_samples_leaf, self.max_depth)
        extra = [False, True] * self.n_forests
        prior = np.average(truth, axis=0, weights=weights)
        inputs = features = bin_columns(X)
        layers, scores, best = [], [], 0
        while True:
            layer, votes = grow_forests(inputs, y, draw, rules, extra, self.n_trees, random)
            layers.append(layer)
            scores.append(judge(votes.sum(axis=0), y, worth))
            if scores[-1] > scores[best] + _LEAST_GAIN:
                best = len(layers) - 1
            can_gain = scores[best] + _LEAST_GAIN < 1  # nor is there a gain on NaN
            if not can_gain or len(layers) == min(self.max_layers, best + 1 + self.patience):
                break
            counts = votes.sum(axis=2, keepdims=True)
            held_out = np.where(counts > 0, votes / np.maximum(counts, 0.5), prior)
            inputs = features.beside(bin_columns(np.hstack([*held_out], dtype=np.float32)))
        self.layers_, self.layer_scores_ = layers[: best + 1], np.array(scores)
        self.n_forests_ = len(extra)
        self._frozen = self.freeze()
        return self

    def freeze(self) -> Cascade:
        shape = self.n_forests_, self.n_features_in_, max(2, len(self.classes_))
        return Cascade(self.layers_, *shape, self.span_ if self._regresses else None)


def _held_out_r(votes: np.ndarray, y: np.ndarray, worth: np.ndarray) -> float:
    """Pearson's r for the rows that were held out."""
    scored = votes.any(axis=1) & (worth > 0)
    return pearson(y[scored], votes[scored, 1] / votes[scored].sum(axis=1))


def _held_out_aupr(votes: np.ndarray, y: np.ndarray, worth: np.ndarray) -> float:
    """The mean of the classes' AUPRs; NaN if no row of some class was ever held out."""
    counts, classes = votes.sum(axis=1), np.unique(y[worth > 0])
    scored = (counts > 0) & (worth > 0)
    if len(np.unique(y[scored])) < len(classes):
        return np.nan
    y, worth, shares = y[scored], worth[scored], votes[scored] / counts[scored, None]
    each = [average_precision_score(y == c, shares[:, c], sample_weight=worth) for c in classes]
    return float(np.mean(each))
