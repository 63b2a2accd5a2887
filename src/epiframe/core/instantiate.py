"""Builds scikit-learn estimators that settings name by their class."""

import inspect
from pkgutil import resolve_name
from typing import Any

from epiframe.errors import EpiframeError, require_choice


def instantiate(value: Any, seed: int) -> Any:
    """Build each mapping that has a `_target_`, however deeply it is nested."""
    if isinstance(value, list):
        return [instantiate(item, seed) for item in value]
    if not isinstance(value, dict) or "_target_" not in value:
        return value
    params = {key: instantiate(item, seed) for key, item in value.items() if key != "_target_"}
    try:
        estimator_class = resolve_name(value["_target_"])
    except (ImportError, AttributeError, ValueError) as error:
        raise EpiframeError(
            f"Cannot import '{value['_target_']}' ({error}). Give a full name, such as "
            "sklearn.ensemble.ExtraTreesClassifier."
        ) from None
    if not isinstance(estimator_class, type) or not hasattr(estimator_class, "get_params"):
        raise EpiframeError(f"'{value['_target_']}' is not the class of a scikit-learn estimator.")
    known = inspect.signature(estimator_class).parameters
    for name, own in params.items():  # settings have no tuples, which `ngram_range` insists on
        if isinstance(own, list) and name in known and isinstance(known[name].default, tuple):
            params[name] = tuple(own)
    try:
        estimator = estimator_class(**params)
    except TypeError as error:
        for name in params:
            require_choice(f"parameter of {estimator_class.__name__}:", name, known)
        raise EpiframeError(f"Cannot build {value['_target_']}: {error}") from None
    if "random_state" in estimator.get_params(deep=False) and "random_state" not in params:
        estimator.set_params(random_state=seed)
    return estimator
