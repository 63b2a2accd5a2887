"""Finds data sets, encoders, learners and ensembles through entry points.

The built-ins register in the same way. Nothing is imported until it is asked for by name.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from epiframe.errors import EpiframeError, require_choice

# Each kind, as the config calls it, and its entry-point group.
GROUPS = {
    "dataset": "epiframe.datasets",
    "encoder": "epiframe.encoders",
    "model": "epiframe.learners",
    "ensemble": "epiframe.ensembles",
}
# Parameters that are no keys of a plugin, because the run has its own settings for them.
SUPPLIED = ("random_state", "device", "n_jobs")


class BrokenPluginError(EpiframeError):
    pass


@dataclass(frozen=True)
class Plugin:
    kind: str
    entry: EntryPoint

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def origin(self) -> str:
        package = self.entry.dist
        return f"{package.name} {package.version}" if package else self.entry.module

    def load(self) -> Callable[..., Any]:
        """The class or function that the entry point names."""
        try:
            factory = self.entry.load()
            inspect.signature(factory)
        except (Exception, SystemExit) as error:
            raise BrokenPluginError(
                f"The {self.kind} plugin '{self.name}' from {self.origin} is broken "
                f"({type(error).__name__}: {error}). Repair or uninstall that package."
            ) from error
        return factory

    def summary(self) -> str:
        return " ".join((inspect.getdoc(self.load()) or "").split("\n\n")[0].split())

    def defaults(self) -> dict[str, Any]:
        """The parameters that users may set. One with no default is `inspect.Parameter.empty`."""
        return {
            parameter.name: parameter.default
            for parameter in self._parameters().values()
            if parameter.name not in SUPPLIED
            and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        }

    def takes_any_parameter(self) -> bool:
        return any(p.kind is p.VAR_KEYWORD for p in self._parameters().values())

    def build(self, params: Mapping[str, Any], **supplied: Any) -> Any:
        """Call the plugin with a user's parameters, and those supplied ones that it takes."""
        accepted, defaults = self._parameters(), self.defaults()
        if not self.takes_any_parameter():
            for name in params:
                require_choice(f"parameter of {self.kind}={self.name}:", name, defaults)
        for name, default in defaults.items():
            if default is inspect.Parameter.empty and name not in params:
                raise EpiframeError(f"{self.kind}={self.name} needs {self.kind}.{name}=...")
        taken = {name: value for name, value in supplied.items() if name in accepted}
        return self.load()(**taken | dict(params))

    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.load()).parameters


@cache
def installed(kind: str) -> dict[str, Plugin]:
    """The plugins of one kind, by name. No other package can take a built-in's name."""
    found = [Plugin(kind, entry) for entry in entry_points(group=GROUPS[kind])]
    plugins: dict[str, Plugin] = {}
    for plugin in sorted(found, key=lambda p: (not p.entry.module.startswith("epiframe."), p.name)):
        plugins.setdefault(plugin.name, plugin)
    return plugins


def find(kind: str, name: str) -> Plugin:
    name = spelled(kind, name)
    require_choice(kind, name, installed(kind))
    return installed(kind)[name]


def spelled(kind: str, name: str) -> str:
    """The installed name that this is in another letter case, unless it is one itself."""
    if not isinstance(name, str) or name in installed(kind):
        return str(name)
    return next((each for each in installed(kind) if each.lower() == name.lower()), name)


def owner(component: Any) -> Plugin | None:
    """The plugin whose class this object is, if any."""
    kind_of = type(component)
    for kind in GROUPS:
        for plugin in installed(kind).values():
            same_package = plugin.entry.module.split(".")[0] == kind_of.__module__.split(".")[0]
            if same_package and plugin.entry.attr == kind_of.__name__ and plugin.load() is kind_of:
                return plugin
    return None
