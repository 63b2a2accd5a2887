"""The settings of `run.yaml`."""

from copy import deepcopy

from epiframe.config.compose import Settings
from epiframe.config.recipe import listing_key
from epiframe.training.assessment import Assessment
from epiframe.training.pool import Recipe


def replay_settings(settings: Settings, recipe: Recipe, assessment: Assessment) -> Settings:
    """Settings that give the same result whatever was typed, and on a machine of any speed."""
    replay: Settings = deepcopy(settings) | {"output": None, "cluster": None}
    if recipe.budget:
        replay["budget"] = assessment.tried
    if recipe.tuner.seconds is not None:
        replay["tune"] |= {"seconds": None, "trials": assessment.trial_counts}
    if recipe.tuner.name != "none":
        # A typed parameter is left out of the search even where it equals its default.
        for kind in ("encoder", "model"):
            if not listing_key(settings["pool"], kind):
                own = [g for g in recipe.pools[0][0].space if next(iter(g)).startswith(f"{kind}.")]
                replay[kind]["space"] = [
                    {key.removeprefix(f"{kind}."): list(grid) for key, grid in group.items()}
                    for group in own
                ]
    return replay
