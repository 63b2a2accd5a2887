"""A run's name, and the command that repeats it."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from epiframe.config.compose import Settings
from epiframe.config.overrides import key_of
from epiframe.config.plugin_configs import NAME
from epiframe.config.replay import typed_settings
from epiframe.data.load import Provenance
from epiframe.training.assessment import Assessment
from epiframe.training.pool import MemberReport, Recipe

# Keys that the start of a run's name tells already.
_TOLD = ("dataset", "encoder", "model", "pool", "ensemble", "experiment")
_ASIDE = ("genome", "missing", "species", "description")


def identity(
    settings: Settings,
    arguments: Sequence[str],
    folder: Path,
    provenance: Provenance,
    recipe: Recipe,
    assessment: Assessment,
) -> dict[str, str]:
    """The `name` and `command`. What a clock decided is repeated only by the run's `run.yaml`."""
    typed = typed_settings(settings, arguments)
    subject = typed.get("experiment") or _subject(settings, assessment.final.layers[0].reports)
    name = _name(subject, typed, provenance)
    command = shlex.join(["epiframe", *(each for each in arguments if key_of(each) != "output")])
    if not (recipe.budget or recipe.tuner.seconds is not None):
        return {"name": name, "command": command}
    replay = shlex.join(["epiframe", f"--config-dir={folder}", "--config-name=run"])
    return {"name": name, "command": replay, "started_as": command}


def _subject(settings: Settings, tried: list[MemberReport]) -> str:
    ensemble, used = settings["ensemble"][NAME], sum(report.used for report in tried)
    if len(tried) == 1:
        return tried[0].member.name
    if ensemble == "none":
        return f"best of {len(tried)}"
    return f"{ensemble} of {used}" + f" out of {len(tried)}" * (used < len(tried))


def _name(subject: str, typed: dict[str, str], provenance: Provenance) -> str:
    """Such as `pseknc + xgb on ienhancer, split=given`: what tells it from its neighbours."""
    data = " ".join(filter(None, [provenance.name, provenance.caveat and f"({provenance.caveat})"]))
    others = [
        f"{key.removeprefix('dataset.')}={value}"
        for key, value in typed.items()
        if key not in (*_TOLD, *(f"dataset.{each}" for each in _ASIDE))
        and not key.startswith(("encoder.", "model.", "pool."))
    ]
    return ", ".join([f"{subject} on {data}", *others])[:200]
