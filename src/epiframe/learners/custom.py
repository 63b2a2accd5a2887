"""`model=custom`."""

from typing import Any

from epiframe.core.instantiate import instantiate
from epiframe.errors import EpiframeError


def custom(_target_: str, random_state: int = 0, **params: Any) -> Any:
    """Any scikit-learn classifier: `model._target_` names its class, other keys its parameters."""
    classifier = instantiate({"_target_": _target_, **params}, random_state)
    if not hasattr(classifier, "predict_proba"):
        raise EpiframeError(
            f"{_target_} gives no probabilities (it has no predict_proba). Choose one that "
            "does, or wrap it in sklearn.calibration.CalibratedClassifierCV."
        )
    return classifier
