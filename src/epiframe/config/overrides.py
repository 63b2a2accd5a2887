"""Reads `key=value` arguments as Hydra does, and says how to mend those that it cannot."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from epiframe.errors import EpiframeError

_PLAIN_TEXT = re.compile(r"(?!(null|true|false|inf|nan)$)[a-z_/][\w./-]*", re.ASCII | re.IGNORECASE)


def literal(text: object) -> str:
    """A value that Hydra takes as this very text."""
    quoted = QuotedString(str(text).replace("${", r"\${"), Quote.double).with_quotes()
    return str(text) if _PLAIN_TEXT.fullmatch(str(text)) else quoted


def key_of(argument: str) -> str:
    return argument.partition("=")[0].lstrip("+~")


def as_arguments(settings: Any) -> list[str]:
    """From a list, `{"model": "lr", "model.C": 2}` or `{"model": {"name": "lr", "C": 2}}`."""
    if isinstance(settings, str) or hasattr(settings, "columns"):
        raise EpiframeError(
            "Give the settings as a list, such as ['encoder=kmer', 'model=lgbm'], or as a dict, "
            "and a DataFrame as data=frame."
        )
    if not isinstance(settings, Mapping):
        return [*map(str, settings)]
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping) and "." not in key:
            flat |= {f"{key}.{inner}".removesuffix(".name"): own for inner, own in value.items()}
        else:
            flat[key] = value
    return [f"{key}={_spelled(value)}" for key, value in flat.items()]


def _spelled(value: Any) -> str:
    """What Hydra reads as this value."""
    if isinstance(value, type):
        value = f"{value.__module__}.{value.__qualname__}"
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_spelled(own)}" for key, own in value.items()) + "}"
    if isinstance(value, list | tuple | range):
        return "[" + ",".join(map(_spelled, value)) + "]"
    if value is None or isinstance(value, int | float):
        return "null" if value is None else str(value).lower()
    if not isinstance(value, str | os.PathLike):
        raise EpiframeError(
            f"A setting cannot hold a {type(value).__name__}. Give a number, text, a list or a "
            "dict; for an estimator, its class as model._target_ and its parameters beside it."
        )
    return literal(value)


def parse(arguments: Sequence[str], parser: OverridesParser, sweep: bool) -> list[Override]:
    return [_parse_one(str(argument), parser, sweep) for argument in arguments]


def _parse_one(argument: str, parser: OverridesParser, sweep: bool) -> Override:
    key, equals, value = argument.partition("=")
    if not equals and not argument.startswith("~"):
        raise EpiframeError(
            f"'{argument}' is not of the form key=value. If it is part of a path with spaces, "
            "put the whole setting in quotes: 'dataset.path=my file.tsv'."
        )
    quoted = f"{key}={literal(value)}"
    if _is_literal(key_of(argument), value):
        return parser.parse_override(quoted)
    try:
        override = parser.parse_overrides([argument])[0]
    except HydraException:
        if value[:1] not in "[{'\"" and "," not in value and key.replace(".", "_").isidentifier():
            return parser.parse_override(quoted)  # it can only be meant as text
        example = shlex.quote(f'{key}=["données 1.fa","b=2.fa"]' if value[:1] == "[" else quoted)
        raise EpiframeError(
            f"Cannot read the setting {argument}. Text with any of = , ~ ( [ & # or letters "
            f"outside ASCII needs quotes that survive the shell, like this: {example}"
        ) from None
    if override.is_sweep_override() and not sweep:
        raise EpiframeError(
            f"{argument} has several values. Add -m to run each of them; for one list, write "
            f"{shlex.quote(f'{key}=[{value}]')}; for text with commas, {shlex.quote(quoted)}."
        )
    return override


def _is_literal(key: str, value: str) -> bool:
    """Paths and prose are taken as typed: Hydra would read 007 as 7, and a,b.fa as two runs."""
    if key in ("output", "dataset.species", "dataset.description"):
        return value != "null" and value[:1] not in "'\"" and "${" not in value
    try:
        return key.startswith("dataset.") and Path(value).expanduser().is_file()
    except (OSError, RuntimeError):  # too long for a name, or ~ of an unknown user
        return False
