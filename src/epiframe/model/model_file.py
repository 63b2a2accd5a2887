"""`model.skops`: a skops archive of plain data, with a format version. It holds no pickle.

Plugins are stored by name, parameters and fitted attributes, never by the path of their class,
so code can move and gain parameters without making files unreadable.
"""

import json
import zipfile
from collections.abc import Iterable
from dataclasses import asdict
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from epiframe import plugins
from epiframe.core.calibration import Calibration
from epiframe.core.target import Classes, target_for
from epiframe.data.load import Provenance
from epiframe.data.text import File, existing_file
from epiframe.errors import EpiframeError
from epiframe.files import atomic
from epiframe.model.committee import Committee, FittedMember, from_layers
from epiframe.model.model import Model

FORMAT = 1
_MANIFEST = "epiframe.json"  # read first, so that a later format is told apart from damage
_PLUGIN = "__plugin__"


def save(model: Model, path: File) -> None:
    content = {
        "classes": model.classes,
        "strand": model.strand,
        "lengths": model.lengths,
        "provenance": asdict(model.provenance),
        "metrics": json.dumps(model.metrics),
        "layers": [
            {"members": [vars(member) for member in layer.members], "ensemble": layer.ensemble}
            | {key: value for key, value in asdict(layer.target).items() if key != "names"}
            for layer in model.predictor.layers
        ],
    }
    write(content, path)


def load(path: File, trust: Iterable[str] = ()) -> Model:
    """Read a model. `trust` names types to accept beyond the installed plugins' own."""
    content = read(path, trust)
    try:
        targets = target_for(content["classes"], len(content["layers"])).layers
        layers = [
            Committee(
                [FittedMember(**each) for each in layer["members"]],
                layer["ensemble"],
                Classes(
                    target.names,
                    layer["threshold"],
                    layer["false_alarms"],
                    Calibration(**line) if (line := layer.get("calibration")) else None,
                ),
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
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(path, error) from error


def write(content: Any, path: File) -> None:
    import skops.io

    manifest = {"format": FORMAT, "epiframe": version("epiframe")}
    with atomic(Path(path)) as partial:
        skops.io.dump(_pack(content), partial, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
        with zipfile.ZipFile(partial, "a") as archive:
            archive.writestr(_MANIFEST, json.dumps(manifest))


def read(path: File, trust: Iterable[str] = ()) -> Any:
    file = existing_file(Path(path) / "model.skops" if Path(path).is_dir() else path)
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
        if manifest["format"] > FORMAT:
            raise EpiframeError(
                f"{path} is in model format {manifest['format']}, and this epiframe reads up to "
                f"{FORMAT}. Upgrade epiframe."
            )
        import skops.io

        unusual = skops.io.get_untrusted_types(file=file)
        if refused := [name for name in unusual if name not in trust and not _vouched_for(name)]:
            raise EpiframeError(
                f"{path} holds types that no installed plugin vouches for, and loading them could "
                f"run code: {', '.join(refused)}. If you trust the file, add "
                + " ".join(f"--trust {name}" for name in refused)
                + " (in Python, trust=[...])."
            )
        return _unpack(skops.io.load(file, trusted=unusual), path)
    except EpiframeError:
        raise
    except Exception as error:  # a damaged archive can fail anywhere in zipfile, skops or a learner
        raise _damaged(path, error) from error


def _damaged(path: File, error: Exception) -> EpiframeError:
    return EpiframeError(
        f"{path} is damaged, or is not an epiframe model ({type(error).__name__}: "
        f"{str(error)[:200]}). Give the model.skops of a run folder."
    )


def _vouched_for(type_name: str) -> bool:
    """Whether it is a class of an installed plugin's package, or in a plugin's `trusted_types`."""
    module, _, name = type_name.rpartition(".")
    kinds = ("encoder", "model", "ensemble")
    installed = [plugin for kind in kinds for plugin in plugins.installed(kind).values()]
    packages = {plugin.entry.module.split(".")[0] for plugin in installed} - {"epiframe"}
    if module.split(".")[0] in packages and "__main__" not in module:
        found = getattr(import_module(module), name, None)
        if isinstance(found, type) and found.__module__ == module:
            return True
    for plugin in installed:
        try:
            if type_name in getattr(plugin.load(), "trusted_types", ()):
                return True
        except plugins.BrokenPluginError:
            continue
    return False


def _pack(value: Any) -> Any:
    if type(value) is dict:
        return {key: _pack(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_pack, value))
    if not hasattr(value, "get_params") or (plugin := plugins.owner(value)) is None:
        return value
    params = value.get_params(deep=False)
    state = {key: item for key, item in (value.__getstate__() or {}).items() if key not in params}
    return {_PLUGIN: [plugin.kind, plugin.name], "params": _pack(params), "state": _pack(state)}


def _unpack(value: Any, path: File) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_unpack(item, path) for item in value)
    if type(value) is not dict:
        return value
    if _PLUGIN not in value:
        return {key: _unpack(item, path) for key, item in value.items()}
    kind, name = value[_PLUGIN]
    if name not in plugins.installed(kind):
        raise EpiframeError(f"{path} needs the {kind} plugin '{name}'. Install its package.")
    factory = plugins.find(kind, name).load()
    if not isinstance(factory, type) or kind == "dataset":
        raise ValueError(f"{kind} '{name}' is not something that a model holds")
    component = factory(**_unpack(value["params"], path))
    state = vars(component) | _unpack(value["state"], path)
    getattr(component, "__setstate__", vars(component).update)(state)
    if hasattr(component, "check_state"):
        component.check_state()
    return component
