"""Composes settings with Hydra, and checks them before any work starts."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from epiframe import plugins
from epiframe.config import CONF
from epiframe.config.overrides import key_of, parse
from epiframe.config.plugin_configs import NAME, PluginConfigs
from epiframe.errors import EpiframeError, require_choice, suggest

Settings = dict[str, Any]

TYPED = "_typed_"  # in run.yaml: the settings that were typed for its run
_OPEN_KEYS = ("pool.members.", "pool.second_layer.", "tune.trials.")  # inside them, any key goes


class Composed(NamedTuple):
    arguments: list[str]  # with the `+` that Hydra needs
    config: DictConfig
    settings: Settings


class Composer:
    """A Hydra of our own. `hydra.main` would take over the arguments, the logging and the errors,
    and `hydra.initialize` fails inside a user's own Hydra program.
    """

    def __init__(self, config_dir: Path | None = None, config_name: str = "config") -> None:
        Plugins.instance().register(PluginConfigs)
        search_path = create_config_search_path(f"file://{CONF}")
        search_path.append("plugins", "epiframe://", anchor=SearchPathQuery("main"))
        if config_dir:
            search_path.append("user", f"file://{config_dir.absolute()}", SearchPathQuery("main"))
        self.config_name = config_name.removesuffix(".yaml")
        self.options = [f"--config-dir={config_dir}"] if config_dir else []
        self.options += [f"--config-name={config_name}"] if self.config_name != "config" else []
        self.hydra = Hydra("epiframe", ConfigLoaderImpl(search_path))
        self.parser = OverridesParser.create(self.hydra.config_loader)

    def compose(self, arguments: Sequence[str]) -> Composed:
        """Refuses unknown choices and keys."""
        arguments = [str(each.input_line) for each in parse(arguments, self.parser, sweep=False)]
        choices = [argument for argument in arguments if self._is_choice(argument)]
        if not any(each[0] in "+~" or NAME in each for each in arguments):
            with suppress(EpiframeError):  # composing is slow, and once is usually enough
                return self._composed(arguments)
        base = self._composed([choice.lstrip("+") for choice in choices]).settings
        keys = list(_dotted_keys(base))
        checked = []
        for argument in arguments:
            key = key_of(argument)
            if argument in choices:
                argument = argument.lstrip("+")
            elif _is_open(key, base) and not argument.startswith("~"):
                argument = "++" + argument.lstrip("+")
            elif key not in keys and key.split(".")[0] != "hydra":
                raise EpiframeError(_unknown_key(key, keys, base))
            checked.append(argument)
        return self._composed(checked)

    def _is_choice(self, argument: str) -> bool:
        """Whether it chooses from a group, which must then have that choice."""
        key = key_of(argument)
        if "." in key or not (options := self.hydra.config_loader.get_group_options(key)):
            return False
        if not (argument.startswith("~") or argument == "experiment=null"):
            value = str(self.parser.parse_override(argument).value())
            value = plugins.spelled(key, value) if key in plugins.GROUPS else value
            require_choice(key, value, options)
        return True

    def _composed(self, arguments: list[str]) -> Composed:
        try:
            config = self.hydra.compose_config(self.config_name, list(arguments), RunMode.RUN)
        except (HydraException, OmegaConfBaseException) as error:
            if isinstance(error.__cause__, EpiframeError):
                raise error.__cause__ from None
            reason = str(error).split("Config search path")[0].strip()
            raise EpiframeError(f"Cannot compose the settings: {reason}") from None
        return Composed(arguments, config, as_settings(config))


def as_settings(config: DictConfig) -> Settings:
    """The config as plain data, without Hydra's own part."""
    ours = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    try:
        settings: Any = OmegaConf.to_container(ours, resolve=True)
    except OmegaConfBaseException as error:
        raise EpiframeError(f"Cannot resolve the settings: {error}") from None
    return dict(settings)


def _dotted_keys(settings: Settings, prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if key not in (NAME, TYPED):
            yield prefix + key
            if isinstance(value, dict):
                yield from _dotted_keys(value, f"{prefix}{key}.")


def _is_open(key: str, settings: Settings) -> bool:
    group, _, rest = key.partition(".")
    if group in plugins.GROUPS and rest:
        plugin = plugins.find(group, settings[group][NAME])
        if plugin.takes_any_parameter() or ("." in rest and rest.split(".")[0] in settings[group]):
            return True
    return key.startswith(_OPEN_KEYS)


def _unknown_key(key: str, keys: list[str], settings: Settings) -> str:
    group, _, rest = key.partition(".")
    if rest and isinstance(settings.get(group), dict):
        chosen = f" for {group}={settings[group][NAME]}" if NAME in settings[group] else ""
        own = [other.partition(".")[2] for other in keys if other.startswith(f"{group}.")]
        return f"Unknown key '{key}'{chosen}. {suggest(rest, own, f'{group}.')}"
    if misplaced := [other for other in keys if other.endswith(f".{key}")]:
        return f"Unknown key '{key}'. Did you mean '{misplaced[0]}'?"
    top = ["experiment", *(other for other in keys if "." not in other)]
    return f"Unknown key '{key}'. {suggest(group, top)}"
