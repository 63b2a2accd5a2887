"""`model=custom`."""

import inspect
from pkgutil import resolve_name
from typing import Any

from epiframe.errors import EpiframeError, require_choice


def custom(_target_: str, random_state: int = 0, **params: Any) -> Any:
    """Any scikit-learn classifier: `model._target_` names its class, other keys its parameters."""
    classifier = _instantiate({"_target_": _target_, **params}, random_state)
    if not hasattr(classifier, "predict_proba"):
        raise EpiframeError(
            f"{_target_} gives no probabilities (it has no predict_proba). Choose one that "
            "does, or wrap it in sklearn.calibration.CalibratedClassifierCV."
        )
    return classifier


def _instantiate(value: Any, seed: int) -> Any:
    """Build each mapping that has a `_target_`, however deeply it is nested."""
    if isinstance(value, list):
        return [_instantiate(item, seed) for item in value]
    if not isinstance(value, dict) or "_target_" not in value:
        return value
    params = {key: _instantiate(item, seed) for key, item in value.items() if key != "_target_"}
    try:
        estimator_class = resolve_name(value["_target_"])
    except (ImportError, AttributeError, ValueError) as error:
        raise EpiframeError(
            f"Cannot import '{value['_target_']}' ({error}). Give a full name, such as "
            "model._target_=sklearn.ensemble.ExtraTreesClassifier."
        ) from None
    if not isinstance(estimator_class, type) or not hasattr(estimator_class, "get_params"):
        raise EpiframeError(f"'{value['_target_']}' is not the class of a scikit-learn estimator.")
    try:
        estimator = estimator_class(**params)
    except TypeError as error:
        for name in params:
            known = inspect.signature(estimator_class).parameters
            require_choice(f"parameter of {estimator_class.__name__}:", name, known)
        raise EpiframeError(f"Cannot build {value['_target_']}: {error}") from None
    if "random_state" in estimator.get_params(deep=False) and "random_state" not in params:
        estimator.set_params(random_state=seed)
    return estimator
