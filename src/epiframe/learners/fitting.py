"""Fitting an estimator that may take more than rows and labels."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from epiframe.core.predictor import Regressor
from epiframe.errors import EpiframeError


def named_by(function: Callable[..., Any], extras: Mapping[str, Any]) -> dict[str, Any]:
    named = inspect.signature(function).parameters
    return {name: value for name, value in extras.items() if name in named}


def fit_with(estimator: Any, X: Any, y: np.ndarray, extras: Mapping[str, Any]) -> Any:
    """Fit it, passing whichever of the extras its `fit` names."""
    estimator.fit(X, y, **named_by(estimator.fit, extras))
    return Regressor(estimator) if _only_regresses(estimator) else estimator


def serves(estimator: Any, regression: bool) -> bool:
    if _only_regresses(estimator):
        return regression
    return not regression or bool(named_by(estimator.fit, {"regression": True}))


def require_suited(name: str, estimator: Any, regression: bool) -> None:
    if serves(estimator, regression):
        return
    if regression:
        raise EpiframeError(
            f"{name} predicts classes only, and the labels are measurements. Choose a built-in one "
            "or a scikit-learn regressor. If the numbers are classes, set "
            "dataset.task=classification."
        )
    raise EpiframeError(
        f"{name} predicts measurements only, and the labels are classes. Choose a classifier. "
        "If the labels are measurements, set dataset.task=regression."
    )


def _only_regresses(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
