"""What a run's labels were, from its `metrics.json`."""

from collections.abc import Mapping
from typing import Any

from epiframe.core.measurement import Measurement
from epiframe.core.target import Target, target_for


def target_of(metrics: Mapping[str, Any]) -> Target:
    """Not fitted. Two layers come back as their three classes."""
    names = tuple(metrics["data"]["classes"])
    return Measurement(names) if metrics["data"].get("task") == "regression" else target_for(names)
