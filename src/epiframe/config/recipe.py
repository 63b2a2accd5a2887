"""Builds the pool, the ensemble and the tuner that the settings describe."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any, NamedTuple

from epiframe import plugins
from epiframe.config.compose import Settings
from epiframe.config.plugin_configs import NAME, plugin_defaults
from epiframe.core.protocols import HasWidth, ReadsSequences, offers, space_of
from epiframe.encoders.features import Unencoded
from epiframe.errors import EpiframeError, require_choice
from epiframe.training.budget import Budget
from epiframe.training.members import Member
from epiframe.training.pool import Recipe
from epiframe.training.tuning import Tuner

MOST_MEMBERS = 5000


class Part(NamedTuple):
    """An encoder, a learner or an ensemble, as configured."""

    name: str
    label: str
    component: Any
    space: list[dict[str, list[Any]]]


def chosen(settings: Settings, kind: str, typed: Collection[str] = ()) -> tuple[str, Settings]:
    """A group's plugin, and the parameters that were typed or that differ from its defaults."""
    node = settings[kind]
    defaults = plugin_defaults(plugins.find(kind, node[NAME]))
    return node[NAME], {
        key: value
        for key, value in node.items()
        if key not in defaults or value != defaults[key] or f"{kind}.{key}" in typed
    }


def listing_key(pool: Settings, kind: str) -> str | None:
    """The key of the pool that takes the place of the run's own `encoder` or `model`, if any."""
    return next((key for key in ("members", f"{kind}s") if pool[key] is not None), None)


def build_recipe(settings: Settings, typed: Collection[str]) -> Recipe:
    pool, task = settings["pool"], settings["dataset"]["task"]
    first = _members(pool, settings, typed)
    second = (
        _members({"members": pool["second_layer"]}, settings, typed)
        if pool["second_layer"]
        else first
    )
    pools = {"both": [first, second], "strength": [second]}.get(task, [first])
    name, params = chosen(settings, "ensemble")
    ensemble = _part("ensemble", name, params, settings)
    tune = dict(settings["tune"])
    recipe = Recipe(
        pools,
        ensemble.component,
        Tuner(tune.pop(NAME), **tune),
        settings["balance"][NAME],
        settings["metric"],
        settings["seed"],
        ensemble.space,
        budget=_budget(settings),
    )
    members = [member for pool in pools for member in pool]
    if (
        recipe.tuner.name != "none"
        and not any(each.space for each in members)
        and not ensemble.space
    ):
        raise EpiframeError(
            f"tune={recipe.tuner.name} has nothing to search: every parameter is set already. "
            "Give grids, such as 'model.space=[{C:[1,10]}]', or use tune=none."
        )
    if recipe.budget and len(members) == 1 and recipe.tuner.name == "none":
        raise EpiframeError("budget has no effect on one untuned model. Use experiment=auto.")
    top = recipe.ensemble.learner() if hasattr(recipe.ensemble, "learner") else recipe.ensemble
    learners = [top, *(member.learner for member in members)]
    if settings["device"] != "cpu" and not any(hasattr(each, "device") for each in learners):
        raise EpiframeError("device=cuda has no effect on these learners. It serves svm and xgb.")
    return recipe


def _budget(settings: Settings) -> Budget | None:
    if settings["budget"] is None:
        return None
    return Budget(settings["budget"], share=0.45 if settings["controls"] == "parts" else 1)


def _members(pool: Settings, settings: Settings, typed: Collection[str]) -> list[Member]:
    def parts(kind: str, entries: Any) -> list[Part]:
        if entries is None:
            name, params = chosen(settings, kind, typed)
            return [_part(kind, name, params, settings)]
        listed = entries if isinstance(entries, list) else [entries]
        return [part for entry in listed for part in _expand(kind, entry, settings)]

    blocks = pool["members"]
    if blocks is None:
        blocks = [{"encoder": pool["encoders"], "model": pool["models"]}]
    members: list[Member] = []
    for block in blocks if isinstance(blocks, list) else [blocks]:
        keys = set(block) if isinstance(block, dict) else set()
        learners = parts("model", block["model"]) if "model" in keys else []
        read_dna = all(offers(learner.component, ReadsSequences) for learner in learners)
        if keys != {"encoder", "model"} and not (keys == {"model"} and read_dna):
            raise EpiframeError(
                f"Each of pool.members needs an encoder and a model, and {block} is not like that. "
                "Write 'pool.members=[{encoder:{name:kmer,k:3},model:lgbm},{model:gkm}]'."
            )
        encoders = parts("encoder", block.get("encoder"))
        _require_few(len(members) + len(encoders) * len(learners))
        for encoder, learner in product(encoders, learners):
            name, space = f"{encoder.label} + {learner.label}", encoder.space + learner.space
            if offers(learner.component, ReadsSequences):
                if encoder is not encoders[0]:
                    continue
                name, space, encoder = learner.label, learner.space, Part("", "", Unencoded(), [])
            members.append(
                Member(
                    name, encoder.name, learner.name, encoder.component, learner.component, space
                )
            )
    if not members:
        raise EpiframeError("The pool is empty: list at least one encoder and one model.")
    repeats = Counter(member.name for member in members)
    return [
        replace(member, name=f"{member.name} #{number}") if repeats[member.name] > 1 else member
        for number, member in enumerate(members, start=1)
    ]


def _require_few(members: int) -> None:
    if members > MOST_MEMBERS:
        raise EpiframeError(f"A pool has at most {MOST_MEMBERS:,} members. Use a smaller grid.")


def _expand(kind: str, entry: Any, settings: Settings) -> Iterator[Part]:
    """A name, or {name, parameters..., grid}: one part for each point of the grid."""
    params = dict(entry) if isinstance(entry, dict) else {"name": entry}
    if "name" not in params:
        raise EpiframeError(f"The pool's {kind} {entry} needs a name, as in {{name:kmer,k:3}}.")
    name, grid = params.pop("name"), _grid(params.pop("grid", {}), "grid")
    if (needed := params.pop("if_installed", None)) and needed not in plugins.installed(kind):
        return
    _require_few(prod(map(len, grid.values())))
    for values in product(*grid.values()):
        yield _part(kind, name, params | dict(zip(grid, values, strict=True)), settings)


def _part(kind: str, name: str, params: Settings, settings: Settings) -> Part:
    params = dict(params)
    space, title = params.pop("space", None), params.pop("title", None)
    component = _build(kind, name, params, settings)
    if offers(component, HasWidth):
        component.width()  # checks the parameters before any data is read
    if space is None:  # the plugin's own groups, less the parameters that the user has set
        space = [
            {k: v for k, v in group.items() if k not in params} for group in space_of(component)
        ]
    groups = [_grid(group, "space") for group in (space if isinstance(space, list) else [space])]
    for key in (key for group in groups for key in group):
        require_choice(f"parameter in the space of {name}:", key, component.get_params())
    shown = ", ".join(f"{key}={value}" for key, value in params.items() if key != "_target_")
    short = str(params.get("_target_", name)).rpartition(".")[2]
    prefixed = [{f"{kind}.{key}": list(v) for key, v in group.items()} for group in groups if group]
    return Part(name, str(title or (f"{short}({shown})" if shown else short)), component, prefixed)


def _grid(grid: Any, what: str) -> Settings:
    if isinstance(grid, dict) and all(isinstance(v, list | tuple) and v for v in grid.values()):
        return grid
    raise EpiframeError(f"A {what} gives each parameter a list, as in {{k:[3,4]}}, not {grid}.")


def _build(kind: str, name: str, params: Settings, settings: Settings) -> Any:
    plugin = plugins.find(kind, name)
    return plugin.build(params, random_state=settings["seed"], device=settings["device"])
