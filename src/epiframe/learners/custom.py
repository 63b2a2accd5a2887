"""`model=custom`."""

from typing import Any

from sklearn.base import is_regressor

from epiframe.core.instantiate import instantiate
from epiframe.errors import EpiframeError


def custom(_target_: str, random_state: int = 0, **params: Any) -> Any:
    """Any scikit-learn classifier or regressor: `model._target_` names it, other keys set it."""
    estimator = instantiate({"_target_": _target_, **params}, random_state)
    if not (hasattr(estimator, "predict_proba") or is_regressor(estimator)):
        raise EpiframeError(
            f"{_target_} gives no probabilities (it has no predict_proba). Choose one that "
            "does, or wrap it in sklearn.calibration.CalibratedClassifierCV."
        )
    return estimator
