"""Reads the model files of epiframe 0.2.0: one skops archive, with every part as a plugin.

Fields that models have gained since keep their defaults, which mean that version's behaviour.
"""

import json
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from epiframe.core.classes import target_for
from epiframe.data.load import Provenance
from epiframe.learners.trees.nodes import MIXED, Arrays, rounded_down
from epiframe.model import foreign
from epiframe.model.committee import Committee, FittedMember, from_layers
from epiframe.model.model import Model
from epiframe.model.packing import restored_plugin


def migrated(archive: bytes, trust: Collection[str]) -> Model:
    content = _unpack(foreign.loads(archive, trust))
    targets = target_for(content["classes"], len(content["layers"])).layers
    layers = [
        Committee(
            [FittedMember(**each) for each in layer["members"]],
            layer["ensemble"],
            replace(target, threshold=layer["threshold"], false_alarms=layer["false_alarms"]),
        )
        for layer, target in zip(content["layers"], targets, strict=True)
    ]
    return Model(
        from_layers(layers),
        tuple(content["classes"]),
        content["strand"],
        content["lengths"],
        Provenance(**content["provenance"]),
        json.loads(content["metrics"]),
    )


def _unpack(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_unpack, value))
    if type(value) is not dict:
        return value
    value = {key: _unpack(item) for key, item in value.items()}
    if "__plugin__" not in value:
        return value
    (kind, name), state = value["__plugin__"], value["state"]
    if (kind, name) == ("model", "rf") and "children_" in state:
        state["trees_"] = from_linked_layout(
            *(state.pop(name) for name in ("features_", "thresholds_", "values_"))
        )
    return restored_plugin(kind, name, value["params"], state)


def from_linked_layout(features: np.ndarray, thresholds: np.ndarray, values: np.ndarray) -> Arrays:
    """The earliest forests hold scikit-learn's nodes. They are depth first too."""
    splits = features >= 0
    return {
        "nodes": np.where(splits, np.cumsum(splits) - 1, MIXED).astype(np.int32),
        "columns": features[splits].astype(np.uint32),
        "thresholds": rounded_down(thresholds[splits]),
        "shares": values[~splits],
    }
