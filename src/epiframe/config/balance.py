"""Turns `balance=shift` and `balance=jitter` into copies of the positives."""

import numpy as np

from epiframe import progress
from epiframe.config.compose import Settings
from epiframe.config.plugin_configs import NAME
from epiframe.core.examples import Examples
from epiframe.core.rows import NEAR
from epiframe.data.genome.shifted import Copies, offsets
from epiframe.data.genome.windows import open_genome
from epiframe.data.load import Provenance
from epiframe.errors import EpiframeError, require_integer
from epiframe.evaluation.splits import Plan

_JITTER_COPIES, _JITTER_STEP = 5, 200


def shifts(settings: Settings) -> list[int]:
    """How far `balance=shift` moves each copy; nothing under another balance."""
    balance = settings["balance"]
    if balance[NAME] != "shift":
        return []
    if settings["dataset"]["genome"] is None:
        raise EpiframeError(
            "balance=shift needs the flanks of each window, so rows with coordinates and "
            "dataset.genome=FILE. Use balance=weights, the default, which needs neither."
        )
    copies = require_integer("balance.copies", balance["copies"], 2, 100)
    # Any further, and a copy could overlap a test row that its original is not related to.
    longest = NEAR // (copies // 2)
    return offsets(copies, require_integer("balance.step", balance["step"], 1, longest))


def shifted_copies(
    settings: Settings, dataset: Examples, provenance: Provenance, plan: Plan
) -> Copies | None:
    if settings["balance"][NAME] not in ("shift", "jitter"):
        return None
    trained = dataset[np.unique(np.concatenate([plan.final, *(f.train for f in plan.folds)]))]
    if dataset.target.positive is None:
        if not shifts(settings):
            return None
        raise EpiframeError(
            "balance=shift copies the positives of two classes, and these labels are not two "
            "classes. Use balance=weights, the default."
        )
    positives, genome = trained[trained.labels == 1], settings["dataset"]["genome"]
    moves, shortest = shifts(settings), int(positives.lengths().min())
    # Only rare positives: copies of common ones would multiply the time, and leave little gained.
    is_rare = _JITTER_COPIES * len(positives) <= len(trained)
    if settings["balance"][NAME] == "jitter" and genome is not None and is_rare:
        moves = offsets(_JITTER_COPIES, min(_JITTER_STEP, shortest // 10))
    if not any(moves):
        return None
    if shortest < 2 * max(moves):
        progress.note(
            f"Windows of {shortest:,} bases lose their element when moved by {max(moves):,}. "
            "Set a smaller balance.step."
        )
    with progress.task("Shifting the positives"):
        return Copies.of(dataset, positives, open_genome(genome, provenance.seed), moves)
