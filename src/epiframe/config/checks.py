"""Refuses values that make no sense, and keys that would have no effect."""

from collections.abc import Collection
from dataclasses import replace
from itertools import product

from epiframe import cluster
from epiframe.config.balance import shifts
from epiframe.config.compose import Settings
from epiframe.config.plugin_configs import NAME
from epiframe.config.recipe import listing_key
from epiframe.core.examples import Examples
from epiframe.core.metrics import AGREEMENT, RANKING
from epiframe.core.target import Target
from epiframe.encoders.batch import leaves, reads_rows
from epiframe.errors import EpiframeError, require_choice, require_integer
from epiframe.evaluation.splits import Plan
from epiframe.learners.fitting import require_suited
from epiframe.training.members import Member
from epiframe.training.one_part import one_part_recipe
from epiframe.training.pool import Recipe


def check_settings(settings: Settings, typed: Collection[str]) -> None:
    require_integer("seed", settings["seed"], 0, 2**31 - 1)
    if settings["n_jobs"] not in (None, -1):
        require_integer("n_jobs", settings["n_jobs"], 1)
    require_choice("device", settings["device"], ["cpu", "cuda"])
    require_choice("controls", settings["controls"], ["basic", "parts"])
    cluster.require_address(settings["cluster"])
    if settings["metric"] == "rmse":
        raise EpiframeError(
            "The highest metric wins. Use metric=r2, which ranks models as rmse does."
        )
    if settings["metric"] is not None:
        require_choice("metric", settings["metric"], [*RANKING, *AGREEMENT])
    if settings["strand"] is not None:
        require_choice("strand", settings["strand"], ["given", "both"])

    pool = settings["pool"]
    for kind, listing in (("encoder", "encoders"), ("model", "models")):
        if pool["members"] is not None and pool[listing] is not None:
            raise EpiframeError(
                f"pool.{listing} has no effect beside a pool that lists its members. "
                "Use pool.members, or set pool.members=null."
            )
        winner = listing_key(pool, kind)
        for key in typed:
            if winner and key.split(".")[0] == kind:
                raise EpiframeError(
                    f"'{key}' has no effect beside a pool that lists its {winner}. Use "
                    f"pool.{winner}, where an entry may carry parameters: {_EXAMPLES[winner]}"
                )
    for key in {"encoder.space", "model.space", "ensemble.space"} & set(typed):
        if settings["tune"][NAME] == "none":
            raise EpiframeError(f"{key} has no effect without tune=layered or tune=tpe.")
    shifts(settings)
    if pool["second_layer"] and settings["dataset"]["task"] == "strength":
        for key in {"pool.members", "pool.encoders", "pool.models"} & set(typed):
            raise EpiframeError(f"{key} has no effect on strength here. Use pool.second_layer.")
    if "pool.second_layer" in typed and settings["dataset"]["task"] not in ("both", "strength"):
        raise EpiframeError("pool.second_layer has no effect without dataset.task=both.")


_EXAMPLES = {
    "encoders": "'pool.encoders=[eiip,{name:kmer,k:3}]'",
    "models": "'pool.models=[xgb,{name:lr,C:0.1}]'",
    "members": "'pool.members=[{encoder:{name:kmer,k:3},model:xgb}]'",
}


def names_encoder(key: str) -> bool:
    return key.split(".")[0] == "encoder" or key == "pool.encoders"


def uses_encoders(recipe: Recipe) -> bool:
    return any(member.encoder_name for pool in recipe.pools for member in pool)


def check_recipe(recipe: Recipe, typed: Collection[str]) -> None:
    if not uses_encoders(recipe) and (key := next(filter(names_encoder, typed), None)):
        raise EpiframeError(
            f"'{key}' has no effect on {recipe.pools[0][0].learner_name}, which reads the "
            "sequences itself. Leave it out, or add a learner to pool.models."
        )


def served_by(dataset: Examples, recipe: Recipe) -> Recipe:
    """Without DNA, a budget leaves out the members that read it. Any other run is refused."""
    if dataset.n_parts:
        return recipe

    def needs_dna(member: Member) -> bool:  # a plugin that reads rows may know how to do without
        return not all(map(reads_rows, leaves(member.encoder)))

    pools = [[member for member in pool if not needs_dna(member)] for pool in recipe.pools]
    if not all(pools) or (pools != recipe.pools and not recipe.budget):
        reader = next(member for pool in recipe.pools for member in pool if needs_dna(member))
        raise EpiframeError(
            f"{dataset.origin(0)} has coordinates but no sequence, which {reader.name} reads. "
            "To cut it from a genome, use dataset.genome=FILE. To learn from distance and signal "
            "alone, use experiment=auto."
        )
    return replace(recipe, pools=pools)


def suited(settings: Settings, recipe: Recipe, target: Target) -> tuple[Settings, Recipe]:
    """With the metric that the labels call for. Refuses a plugin that cannot learn them."""
    metric = settings["metric"] or target.rankings[0]
    if metric not in target.rankings:
        raise EpiframeError(
            f"metric={metric} does not serve these labels. Use {' or '.join(target.rankings)}, or "
            "say what they are with dataset.task=classification or dataset.task=regression."
        )
    plugins = {f"ensemble={settings['ensemble'][NAME]}": recipe.ensemble}
    if hasattr(recipe.ensemble, "learner"):
        plugins[f"ensemble.meta={recipe.ensemble.meta}"] = recipe.ensemble.learner()
    for member in (member for pool in recipe.pools for member in pool):
        is_custom = member.learner_name == "custom"
        name = type(member.learner).__name__ if is_custom else f"model={member.learner_name}"
        plugins[name] = member.learner
    for (name, plugin), layer in product(plugins.items(), target.layers):
        require_suited(name, plugin, layer.regression)
    return settings | {"metric": metric}, replace(recipe, metric=metric)


def check_data(
    settings: Settings, typed: Collection[str], dataset: Examples, plan: Plan, recipe: Recipe
) -> None:
    if settings["controls"] == "parts":
        one_part_recipe(recipe, dataset)
    encoders = [member.encoder for pool in recipe.pools for member in pool]
    for key in ("columns", "tracks"):
        if settings["dataset"].get(key) and not any(map(reads_rows, encoders)):
            raise EpiframeError(
                f"dataset.{key} has no effect on these encoders. Use encoder=columns, "
                "encoder=joined 'encoder.encoders=[kmer,columns]', or experiment=auto."
            )
    split, tests_own_rows = settings["split"], dataset.is_test[plan.tested].any()
    if settings["dataset"]["test"] is not None and not tests_own_rows:
        raise EpiframeError(
            f"dataset.test has no effect here, where the test is {plan.description}. Remove it, "
            "or use split=grouped or split=given without split.folds."
        )
    if "split.share" in typed and (tests_own_rows or split["folds"] or split.get("chromosomes")):
        raise EpiframeError(f"split.share has no effect here: the test is {plan.description}.")
