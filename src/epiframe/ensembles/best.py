"""`ensemble=none`."""

from typing import ClassVar, Self

import numpy as np

from epiframe.core.metrics import ranking
from epiframe.ensembles.base import Ensemble
from epiframe.ensembles.predictors import WeightedMean


class BestMember(Ensemble):
    """No ensemble: the one member, or of several, the best on validation."""

    most_members: ClassVar[int] = 1

    def fit(
        self,
        probabilities: np.ndarray,
        y: np.ndarray,
        metric: str = "auroc",
        regression: bool = False,
    ) -> Self:
        """The metric says all that it needs of the kind of label."""
        scores = [ranking(metric, y, member) for member in probabilities.swapaxes(0, 1)]
        self.members_ = np.array([np.argmax(scores)])
        return self

    def freeze(self) -> WeightedMean:
        return WeightedMean(np.ones(1))
