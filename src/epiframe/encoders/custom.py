"""`encoder=custom`."""

from typing import Any

from epiframe.core.instantiate import instantiate
from epiframe.errors import EpiframeError


def custom(_target_: str, random_state: int = 0, **params: Any) -> Any:
    """Any scikit-learn transformer of strings: `encoder._target_` names its class."""
    transformer = instantiate({"_target_": _target_, **params}, random_state)
    if not hasattr(transformer, "transform"):
        raise EpiframeError(
            f"{_target_} has no transform method. An encoder turns a list of strings into a "
            "matrix, as sklearn.feature_extraction.text.TfidfVectorizer does."
        )
    return transformer
