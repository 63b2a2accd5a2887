"""Fitting an estimator that may take more than rows and labels."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def named_by(function: Callable[..., Any], extras: Mapping[str, Any]) -> dict[str, Any]:
    named = inspect.signature(function).parameters
    return {name: value for name, value in extras.items() if name in named}


def fit_with(estimator: Any, X: Any, y: np.ndarray, extras: Mapping[str, Any]) -> Any:
    """Fit it, passing whichever of the extras its `fit` names."""
    estimator.fit(X, y, **named_by(estimator.fit, extras))
    return estimator
