"""`ensemble=voting`: iEnhancer-EL's selection and weighting of members (Liu et al. 2018).

The paper leaves the similarity, the choice within a cluster and the genetic operators to its
supplement. Those here are our own.
"""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.cluster import affinity_propagation
from sklearn.exceptions import ConvergenceWarning

from epiframe.core.metrics import ranking
from epiframe.ensembles.base import Ensemble
from epiframe.ensembles.genetic import accuracy, closeness, evolve_weights
from epiframe.ensembles.predictors import WeightedMean
from epiframe.errors import require_integer

# `_cluster` deals with both. The filters last, because `catch_warnings` is not safe among threads.
warnings.filterwarnings("ignore", "Affinity propagation did not converge", ConvergenceWarning)
warnings.filterwarnings("ignore", "All samples have mutually equal similarities", UserWarning)

_ITERATIONS = 1000


@dataclass(eq=False, repr=False)
class Voting(Ensemble):
    """Clusters the members, keeps each cluster's best, and weights them by a genetic algorithm."""

    select: bool = True
    population: int = 200
    generations: int = 2000
    random_state: int | None = 0

    def __post_init__(self) -> None:
        require_integer("ensemble.population", self.population, 2)
        require_integer("ensemble.generations", self.generations, 0)

    def fit(
        self,
        probabilities: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        metric: str = "auroc",
        regression: bool = False,
    ) -> Self:
        members = probabilities.swapaxes(0, 1)
        self.clusters_ = np.arange(len(members))
        if self.select:
            calls = members[:, :, 0] > y.mean() if regression else members.argmax(axis=2)
            self.clusters_ = _cluster(calls, self.random_state)
        scores = np.array([ranking(metric, y, member) for member in members])
        keys = [
            np.where(self.clusters_ == cluster, scores, -np.inf).argmax()
            for cluster in np.unique(self.clusters_)
        ]
        self.members_ = np.sort(keys)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        fitness = (closeness if regression else accuracy)(
            probabilities[:, self.members_], y, weights
        )
        rng = np.random.default_rng(self.random_state)
        self.weights_ = evolve_weights(fitness, len(keys), self.population, self.generations, rng)
        return self

    def freeze(self) -> WeightedMean:
        return WeightedMean(self.weights_)

    def describe_members(self) -> dict[str, np.ndarray]:
        weights = np.zeros(len(self.clusters_))
        weights[self.members_] = self.weights_
        return {"cluster": self.clusters_ + 1, "weight": weights}


def _cluster(calls: np.ndarray, seed: int | None) -> np.ndarray:
    """Affinity propagation (Frey and Dueck 2007) on the share of rows where members agree."""
    # Identical members make the messages oscillate, so each set of them enters once.
    distinct, copy_of = np.unique(calls, axis=0, return_inverse=True)
    indicators = ((distinct == label).astype(np.float32) for label in np.unique(distinct))
    agreement = np.asarray(sum(each @ each.T for each in indicators), float) / calls.shape[1]
    if len(distinct) > 2:
        preference = np.median(agreement[np.triu_indices(len(distinct), 1)])
        for damping in (0.7, 0.95):
            _, clusters, iterations = affinity_propagation(
                agreement,
                preference=preference,
                damping=damping,
                max_iter=_ITERATIONS,
                convergence_iter=50,
                return_n_iter=True,
                random_state=seed,
            )
            if iterations < _ITERATIONS and clusters.min() >= 0:
                return np.asarray(clusters[copy_of])
    return np.asarray(copy_of)  # with no clustering to go by, every distinct member gets a vote
