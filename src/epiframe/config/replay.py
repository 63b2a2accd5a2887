"""The settings of `run.yaml`."""

import re
from collections.abc import Sequence
from copy import deepcopy

from epiframe.config.compose import TYPED, Settings
from epiframe.config.overrides import key_of
from epiframe.training.assessment import Assessment
from epiframe.training.pool import Recipe

_ITEM = r""" *"[^"]*"| *'[^']*'|[^][{},:]+"""  # of a list or a mapping
# These name columns, such as log2(RNA/DNA), and not files.
_COLUMNS = ("dataset.label", "dataset.columns", "dataset.activity", "dataset.group", "scores_by")


def typed_settings(settings: Settings, arguments: Sequence[str]) -> dict[str, str]:
    """Those that bear on the result, in short: of this run, and of any run that it repeats."""
    typed = dict(settings.get(TYPED, {}))
    for argument in arguments:
        key, value = key_of(argument), argument.partition("=")[2]
        if key not in ("output", "n_jobs", "cluster") and not key.startswith(("--", "hydra")):
            value = value.strip("\"'") if key in _COLUMNS else _without_folders(value)
            typed[key] = value.replace(r"\${", "${")
    return typed


def _without_folders(value: str) -> str:
    """`[a/pos.fa, "b/neg.fa"]` becomes `[pos.fa,neg.fa]`."""
    item = _ITEM if value.startswith(("[", "{")) else ".+"
    return re.sub(item, lambda found: found[0].strip(" \"'").rpartition("/")[2], value)


def replay_settings(
    settings: Settings, arguments: Sequence[str], recipe: Recipe, assessment: Assessment
) -> Settings:
    """Settings that give the same result under the same name, on a machine of any speed."""
    replay: Settings = deepcopy(settings) | {"output": None, "cluster": None}
    replay[TYPED] = typed_settings(settings, arguments)
    if recipe.budget:
        replay["budget"] = assessment.tried
    if recipe.tuner.seconds is not None:
        replay["tune"] |= {"seconds": None, "trials": assessment.trial_counts}
    return replay
