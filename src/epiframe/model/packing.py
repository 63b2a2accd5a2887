"""Turns a model into JSON, arrays and foreign objects, and back.

Nothing is stored by the path of its class, so code can move without making files unreadable. A
plugin is stored as its name, parameters and fitted attributes, and a built-in learner or ensemble
as its `Predictor`.
"""

from dataclasses import dataclass, field, fields, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from epiframe import plugins
from epiframe.core.protocols import ChecksState, offers
from epiframe.model.foreign import RefusedError

# The only dataclasses that a file can name. Files hold these names and those of the fields, so
# neither may change, and a new field needs a default.
STORED = {
    "model": "epiframe.model.model:Model",
    "provenance": "epiframe.data.load:Provenance",
    "signals": "epiframe.data.signals:Signals",
    "committee": "epiframe.model.committee:Committee",
    "two layers": "epiframe.model.committee:TwoLayers",
    "several targets": "epiframe.model.committee:SideBySide",
    "member": "epiframe.model.committee:FittedMember",
    "unencoded": "epiframe.encoders.features:Unencoded",
    "classes": "epiframe.core.classes:Classes",
    "measurement": "epiframe.core.measurement:Measurement",
    "regressor": "epiframe.core.predictor:Regressor",
    "calibration": "epiframe.core.calibration:Calibration",
    "sketch": "epiframe.evaluation.related.sketch:Sketch",
    "territory": "epiframe.evaluation.related.territory:Territory",
    "motif library": "epiframe.motifs.library:Library",
    "probes": "epiframe.model.probes:Probes",
    "boosted trees": "epiframe.learners.trees.boosted:Boosted",
    "cascade": "epiframe.learners.trees.cascade:Cascade",
    "networks": "epiframe.learners.cnn.prediction:Networks",
    "perceptron": "epiframe.learners.perceptron:Perceptron",
    "support vectors": "epiframe.learners.svm.prediction:SupportVectors",
    "word weights": "epiframe.learners.gkm.prediction:WordWeights",
    "weighted mean": "epiframe.ensembles.predictors:WeightedMean",
    "weighted logs": "epiframe.ensembles.predictors:WeightedLogs",
    "stack": "epiframe.ensembles.predictors:Stack",
}
_NAMES = {home: name for name, home in STORED.items()}


@dataclass(eq=False)
class Packer:
    """What JSON cannot hold is set aside in these lists, and replaced by its index."""

    arrays: list[np.ndarray] = field(default_factory=list)
    foreign: list[Any] = field(default_factory=list)
    freezes: bool = True

    def pack(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is list:
            return [*map(self.pack, value)]
        if kind is tuple:
            return {"tuple": self.pack([*value])}
        if kind is dict and all(type(key) is str for key in value):
            return {"dict": self._pack_each(value)}
        if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
            self.arrays.append(np.asarray(value))
            return {"array" if kind is np.ndarray else "scalar": len(self.arrays) - 1}
        if name := _NAMES.get(f"{kind.__module__}:{kind.__name__}"):
            own = {each.name: getattr(value, each.name) for each in fields(value) if each.init}
            return {"type": name, "fields": self._pack_each(own)}
        if self.freezes and kind.__module__.startswith("epiframe.") and hasattr(value, "freeze"):
            return self.pack(value.freeze())
        if hasattr(value, "get_params") and (plugin := plugins.owner(value)):
            params = value.get_params(deep=False)
            state = {k: v for k, v in (value.__getstate__() or {}).items() if k not in params}
            whole = replace(self, freezes=False)  # it may ask more of a built-in that it holds
            return {"plugin": whole.pack([plugin.kind, plugin.name, dict(params), state])}
        self.foreign.append(value)
        return {"foreign": len(self.foreign) - 1}

    def unpack(self, packed: Any) -> Any:
        match packed:
            case [*items]:
                return [*map(self.unpack, items)]
            case {"tuple": items}:
                return tuple(self.unpack(items))
            case {"dict": items}:
                return self._unpack_each(items)
            case {"array": index}:
                return self.arrays[index]
            case {"scalar": index}:
                return self.arrays[index][()]
            case {"type": name, "fields": own}:
                if name not in STORED:
                    raise RefusedError(f"holds a '{name}', which is newer. Upgrade epiframe.")
                return resolve_name(STORED[name])(**self._unpack_each(own))
            case {"plugin": parts}:
                return restored_plugin(*self.unpack(parts))
            case {"foreign": index}:
                return self.foreign[index]
        return packed

    def _pack_each(self, values: dict[str, Any]) -> dict[str, Any]:
        return {key: self.pack(value) for key, value in values.items()}

    def _unpack_each(self, values: dict[str, Any]) -> dict[str, Any]:
        return {key: self.unpack(value) for key, value in values.items()}


def restored_plugin(kind: str, name: str, params: dict[str, Any], state: dict[str, Any]) -> Any:
    if name not in plugins.installed(kind):
        raise RefusedError(f"needs the {kind} plugin '{name}'. Install its package.")
    factory = plugins.find(kind, name).load()
    if not isinstance(factory, type) or kind == "dataset":
        raise ValueError(f"{kind} '{name}' is not something that a model holds")
    component = factory(**params)
    getattr(component, "__setstate__", vars(component).update)(vars(component) | state)
    if offers(component, ChecksState):
        component.check_state()
    return component
