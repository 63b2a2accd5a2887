"""What is to be learned: checked rows, labels, weights and folds, and checked settings."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from epiframe.errors import EpiframeError, require_choice
from epiframe.learners.base import checked_weights
from epiframe.learners.svm.calibration import class_pairs
from epiframe.learners.svm.points import Features, scale_gamma
from epiframe.learners.svm.rbf import Doubles, Indices

_FOLDS = 5
_RELATIVE_GAMMA = re.compile(r"(?:(\d*\.?\d+)\*)?scale")


@dataclass(frozen=True)
class Settings:
    """An SVM's parameters, with `gamma` made a number."""

    C: float
    gamma: float
    tol: float
    class_weights: tuple[float, ...]
    device: str
    memory_mb: float

    @classmethod
    def of(
        cls, parameters: dict[str, Any], scale: Callable[[], float], class_weights: Iterable[float]
    ) -> "Settings":
        require_choice("device", parameters["device"], ["cpu", "cuda"])
        gamma = parameters["gamma"]
        if isinstance(gamma, str):
            if not (match := _RELATIVE_GAMMA.fullmatch(gamma)):
                raise EpiframeError(
                    "gamma must be 'scale', a multiple such as '0.5*scale', or a number above 0, "
                    f"not {gamma!r}."
                )
            gamma = float(match[1] or 1) * scale()
        return cls(
            C=_positive("C", parameters["C"]),
            gamma=_positive("gamma", gamma),
            tol=_positive("tol", parameters["tol"], below=1),
            class_weights=tuple(_positive("A class_weight", each) for each in class_weights),
            device=parameters["device"],
            memory_mb=_positive("memory_mb", parameters["memory_mb"]),
        )


class TrainingSet:
    def __init__(
        self,
        X: Features,
        y: NDArray[Any],
        sample_weight: ArrayLike | None,
        folds: ArrayLike | None,
        random_state: Any,
    ) -> None:
        check_classification_targets(y)
        self.X, self.y = X, y
        self.classes, self.labels = np.unique(y, return_inverse=True)
        self.weights = checked_weights(sample_weight, len(X))
        if len(np.unique(self.labels[self.weights > 0])) < 2:
            raise EpiframeError("An SVM needs two or more classes, but the rows hold one class.")
        numbers = _stratified(self.labels, random_state) if folds is None else np.asarray(folds)
        if numbers.shape != y.shape or numbers.dtype.kind not in "iu" or np.ptp(numbers) == 0:
            raise EpiframeError("folds must give each row a whole number, and name two or more.")
        self.folds = [numbers == number for number in np.unique(numbers)]

    def settings(self, parameters: dict[str, Any]) -> Settings:
        class_weights = compute_class_weight(
            parameters["class_weight"], classes=self.classes, y=self.y
        )
        return Settings.of(parameters, lambda: self._scale_gamma, class_weights.tolist())

    @cached_property
    def _scale_gamma(self) -> float:
        return scale_gamma(self.X, self.weights)

    def signed_weights(self, settings: Settings) -> list[Doubles]:
        """For each pair of classes: a row's weight, negated for the first class, 0 for others."""
        weights = self.weights * np.array(settings.class_weights)[self.labels]
        return [
            weights * (self.labels == second) - weights * (self.labels == first)
            for first, second in class_pairs(len(self.classes))
        ]


def _positive(name: str, value: Any, below: float = 1e30) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < below:
        return float(value)
    raise EpiframeError(f"{name} must be a number above 0 and below {below:g}, not {value!r}.")


def _stratified(labels: Indices, random_state: Any) -> Indices:
    """Deal the shuffled rows out class by class, which suits classes of any size."""
    shuffled = check_random_state(random_state).permutation(len(labels))
    folds = np.empty_like(labels)
    folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % _FOLDS
    return folds
