"""Objects of other libraries, which skops stores without pickle, and which of them are trusted."""

from collections.abc import Collection
from importlib import import_module
from typing import Any

from epiframe import plugins
from epiframe.core.protocols import TrustsTypes, offers


class RefusedError(Exception):
    """Completes a sentence that starts with the file's name."""


def dumps(value: Any) -> bytes:
    import skops.io

    return bytes(skops.io.dumps(value))


def loads(archive: bytes, trust: Collection[str]) -> Any:
    import skops.io

    unusual = skops.io.get_untrusted_types(data=archive)
    if refused := [name for name in unusual if name not in trust and not _vouched_for(name)]:
        raise RefusedError(
            "holds types that no installed plugin vouches for, and loading them could "
            f"run code: {', '.join(refused)}. If you trust the file, add "
            + " ".join(f"--trust {name}" for name in refused)
            + " (in Python, trust=[...])."
        )
    return skops.io.loads(archive, trusted=unusual)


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
            if offers(found := plugin.load(), TrustsTypes) and type_name in found.trusted_types:
                return True
        except plugins.BrokenPluginError:
            continue
    return False
