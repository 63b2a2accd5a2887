"""`controls=parts`: the same recipe, trained on each part of the pairs alone."""

from dataclasses import replace
from itertools import cycle

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.rows import part_names
from epiframe.encoders.batch import reads_rows
from epiframe.encoders.features import Features
from epiframe.errors import EpiframeError
from epiframe.evaluation.splits import Plan
from epiframe.progress import task
from epiframe.stopwatch import Stopwatch
from epiframe.training.assessment import Assessment, assess
from epiframe.training.budget import Budget
from epiframe.training.pool import Recipe


def one_part_recipe(recipe: Recipe, dataset: Examples) -> Recipe:
    """Without the members that read whole rows, which would see the other part too."""
    if dataset.n_parts < 2:
        raise EpiframeError("controls=parts has no effect: it serves pairs whose DNA is read.")
    pools = [[member for member in pool if not reads_rows(member.encoder)] for pool in recipe.pools]
    if not all(pools):
        raise EpiframeError(
            "controls=parts needs an encoder that reads sequences alone, such as kmer: "
            "every one here reads the whole pair. Add one to the pool, or use controls=basic."
        )
    return replace(recipe, pools=pools)


def one_part_models(
    dataset: Examples, plan: Plan, recipe: Recipe, whole: Assessment
) -> dict[str, np.ndarray]:
    """The test probabilities of the same recipe, trained on each part of the pairs alone."""
    recipe, shared = one_part_recipe(recipe, dataset), whole.final.features
    if recipe.budget:  # the members that the whole pairs were given, as far as they read one part
        tried = {}
        for (title, groups), pool in zip(whole.tried.items(), cycle(recipe.pools)):
            kept = {member.name: groups[member.name] for member in pool if member.name in groups}
            tried[title] = kept or {pool[0].name: 0}
        recipe = replace(recipe, budget=Budget(tried))
    plan = replace(plan, final=plan.folds[0].train)  # no model of all rows is needed
    found = {}
    for part, name in enumerate(part_names(dataset.n_parts)):
        rows = encoded = replace(dataset, parts=dataset.parts[:, [part]])
        if copies := recipe.copies:
            encoded = replace(copies.everything, parts=copies.everything.parts[:, [part]])
            copies = replace(copies, everything=encoded)
        with task(f"Training on the {name} alone"):
            features = Features(encoded, shared.both_strands, recipe.encoders, shared.cache)
            assessment = assess(rows, plan, features, replace(recipe, copies=copies), Stopwatch())
        found[f"{name}_only"] = assessment.test.probabilities
    return found
