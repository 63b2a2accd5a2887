"""Serves each plugin's parameters to Hydra as a config, importing it only when it is chosen."""

import inspect
from typing import Any

from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf

from epiframe import plugins
from epiframe.data.load import COMMON_KEYS

NAME = "_name_"  # the key that records which choice of a group was made


def plugin_defaults(plugin: plugins.Plugin) -> dict[str, Any]:
    """A plugin's keys. A default that YAML cannot hold is null, which leaves it to the plugin."""
    own = {name: _plain(default) for name, default in plugin.defaults().items()}
    shared = COMMON_KEYS if plugin.kind == "dataset" else {"space": None}
    return {NAME: plugin.name} | own | {k: v for k, v in shared.items() if k not in own}


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    is_plain = isinstance(value, str | int | float) and value is not inspect.Parameter.empty
    return value if is_plain else None


class PluginConfigs(ConfigSource):
    @staticmethod
    def scheme() -> str:
        return "epiframe"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return config_path in ("", *plugins.GROUPS)

    def is_config(self, config_path: str) -> bool:
        kind, _, name = config_path.removesuffix(".yaml").partition("/")
        return kind in plugins.GROUPS and plugins.spelled(kind, name) in plugins.installed(kind)

    def load_config(self, config_path: str) -> ConfigResult:
        config = plugin_defaults(plugins.find(*config_path.removesuffix(".yaml").split("/")))
        return ConfigResult(
            self.provider, self.full_path(), OmegaConf.create(config), {"package": None}
        )

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        if config_path == "":
            return [] if results_filter == ObjectType.CONFIG else sorted(plugins.GROUPS)
        return [] if results_filter == ObjectType.GROUP else sorted(plugins.installed(config_path))
