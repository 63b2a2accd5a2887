"""`ensemble=stacking`: StackEPI's second layer."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from epiframe import plugins
from epiframe.core.protocols import DistanceBased, Space, offers, space_of
from epiframe.ensembles.base import Ensemble
from epiframe.ensembles.predictors import Stack, log_odds
from epiframe.errors import EpiframeError
from epiframe.learners.fitting import fit_with

_PREFIX = "params."
_LEAST_PROBABILITY = 1e-7  # nearer to 1 than this, float32 cannot tell


@dataclass(eq=False, repr=False)
class Stacking(Ensemble):
    """Trains any learner, `meta`, on the members' out-of-fold probabilities.

    `params` holds that learner's parameters, as in `ensemble.params.C=0.1`.
    """

    meta: str = "lr"
    params: dict[str, Any] | None = None
    device: str = "cpu"
    random_state: int | None = 0

    def learner(self) -> Any:
        if not isinstance(self.meta, str) or not isinstance(self.params or {}, dict):
            raise EpiframeError(
                "Name a learner and then its parameters: ensemble.meta=lr ensemble.params.C=0.1."
            )
        plugin = plugins.find("model", self.meta)
        if self.meta == "custom" and "_target_" not in (self.params or {}):
            raise EpiframeError("ensemble.meta=custom needs ensemble.params._target_=CLASS.")
        return plugin.build(self.params or {}, random_state=self.random_state, device=self.device)

    @property
    def space(self) -> Space:
        """The learner's own, less the parameters that are set."""
        groups = (
            {_PREFIX + key: grid for key, grid in group.items() if key not in (self.params or {})}
            for group in space_of(self.learner())
        )
        return tuple(group for group in groups if group)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        inner = self.learner().get_params(deep=False) if deep else {}
        return dict(super().get_params(deep=False)) | {_PREFIX + k: v for k, v in inner.items()}

    def set_params(self, **params: Any) -> Self:
        inner = {k.removeprefix(_PREFIX): params.pop(k) for k in [*params] if k.startswith(_PREFIX)}
        super().set_params(**params)
        self.params = (self.params or {}) | inner if inner else self.params
        return self

    def fit(
        self,
        probabilities: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        folds: np.ndarray | None = None,
        regression: bool = False,
    ) -> Self:
        learner = self.learner()
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.floors_ = None if regression else probability_floors(probabilities)
        self.class_weights_ = np.ones(probabilities.shape[2])
        # Class weights would spend the fit on the rare rows that no member finds, and blur the top
        # of the ranking. So they are applied to its probabilities; only a margin needs them in it.
        if not (regression or offers(learner, DistanceBased)):
            self.class_weights_ = np.bincount(y, weights) / np.bincount(y)
            weights = weights / self.class_weights_[y]
        X = (
            probabilities[:, :, 0]
            if self.floors_ is None
            else log_odds(probabilities, self.floors_)
        )
        extras = {"sample_weight": weights, "groups": groups, "folds": folds}
        self.learner_ = fit_with(learner, X, y, extras | {"regression": regression})
        return self

    def freeze(self) -> Stack:
        return Stack(self.learner_, self.floors_, self.class_weights_)


def probability_floors(probabilities: np.ndarray) -> np.ndarray:
    """What a probability of 0, as forests give, counts as: half of that member's least other."""
    least = probabilities.min(axis=(0, 2), where=probabilities > 0, initial=1)
    return np.asarray(np.maximum(least / 2, _LEAST_PROBABILITY)[:, None])
