"""Fitting an estimator that may take more than rows and labels."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np


def fit_with(estimator: Any, X: np.ndarray, y: np.ndarray, extras: Mapping[str, Any]) -> Any:
    """Fit it, passing whichever of the extras its `fit` names."""
    named = inspect.signature(estimator.fit).parameters
    estimator.fit(X, y, **{name: value for name, value in extras.items() if name in named})
    return estimator
