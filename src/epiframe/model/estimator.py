"""What lets scikit-learn's scorers take a trained model, without importing scikit-learn."""

import sys
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from epiframe.core.target import Target
from epiframe.errors import EpiframeError


class Estimator(ABC):
    @property
    @abstractmethod
    def target(self) -> Target: ...

    @property
    @abstractmethod
    def labels(self) -> np.ndarray:
        """The classes as they were given for training, in the model's order."""

    @abstractmethod
    def _outputs_for(self, sequences: Any, tracks: Any, genome: Any) -> np.ndarray: ...

    @abstractmethod
    def predict(self, sequences: Any) -> np.ndarray: ...

    def score(self, X: Any, y: Any) -> float:
        """The accuracy, or for a measurement R squared, as in scikit-learn."""
        from sklearn.metrics import accuracy_score, r2_score

        measure = r2_score if self.target.task == "regression" else accuracy_score
        return float(measure(y, self.predict(X)))

    @property
    def classes_(self) -> np.ndarray:
        """The labels of `predict_proba`'s columns."""
        return np.asarray(self.labels[_order_for_caller(self.labels)])

    def predict_proba(self, sequences: Any, tracks: Any = None, genome: Any = None) -> np.ndarray:
        """Rows x classes, for a data frame, a list of strings, or of (enhancer, promoter) pairs."""
        return self._outputs_for(sequences, tracks, genome)[:, _order_for_caller(self.labels)]

    def fit(self, X: Any, y: Any = None) -> None:
        raise EpiframeError("This model is trained. Train another with epiframe.run(data=frame).")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        common = {"target_tags": TargetTags(True), "input_tags": InputTags(string=True)}
        if self.target.task == "regression":
            return Tags("regressor", regressor_tags=RegressorTags(), **common)
        return Tags("classifier", classifier_tags=ClassifierTags(), **common)


def _order_for_caller(labels: np.ndarray) -> Any:
    """Our positive class comes last, but scikit-learn's metrics take columns to be sorted.

    Given (non-enhancer, enhancer), its scorer would report 1 - AUROC in silence. It offers no hook
    to say so, and so it alone gets the classes and their columns sorted.
    """
    is_sklearn = sys._getframe(2).f_globals.get("__name__", "").startswith("sklearn.")
    return np.argsort(labels) if is_sklearn else slice(None)
