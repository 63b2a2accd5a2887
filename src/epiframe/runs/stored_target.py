"""What a run's labels were, from its `metrics.json`."""

from collections.abc import Mapping
from typing import Any

from epiframe.core.classes import target_for
from epiframe.core.measurement import Measurement
from epiframe.core.several import Several
from epiframe.core.target import Target


def target_of(metrics: Mapping[str, Any]) -> Target:
    """Not fitted. Two layers come back as their three classes."""
    if each := metrics.get("targets"):
        return Several.of([*each], [target_of(own).layers[0] for own in each.values()])
    names = tuple(metrics["data"]["classes"])
    return Measurement(names) if metrics["data"].get("task") == "regression" else target_for(names)
