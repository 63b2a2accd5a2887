"""Turns `balance=shift` into copies, or says why it cannot."""

import numpy as np

from epiframe import progress
from epiframe.data.dataset import Dataset
from epiframe.data.load import Provenance
from epiframe.data.rows import NEAR
from epiframe.data.shifted import Copies, offsets
from epiframe.data.windows import open_genome
from epiframe.errors import EpiframeError, require_integer
from epiframe.evaluation.splits import Plan
from epiframe.experiment.compose import Settings
from epiframe.experiment.plugin_configs import NAME


def shifts(settings: Settings) -> list[int]:
    """How far each copy is moved; none under another balance."""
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
    return offsets(
        copies, require_integer("balance.step", balance["step"], 1, NEAR // (copies // 2))
    )


def shifted_copies(
    settings: Settings, dataset: Dataset, provenance: Provenance, plan: Plan
) -> Copies | None:
    if not (moves := shifts(settings)):
        return None
    if len(dataset.classes) > 2:
        raise EpiframeError(
            "balance=shift copies the positives of two classes, and this data has "
            f"{len(dataset.classes)}. Use balance=weights, the default."
        )
    trained = dataset[np.unique(np.concatenate([plan.final, *(f.train for f in plan.folds)]))]
    positives = trained[trained.labels == 1]
    if (shortest := positives.lengths().min()) < 2 * max(moves):
        progress.note(
            f"Windows of {shortest:,} bases lose their element when moved by {max(moves):,}. "
            "Set a smaller balance.step."
        )
    genome = open_genome(settings["dataset"]["genome"], provenance.seed)
    with progress.task("Shifting the positives"):
        return Copies.of(dataset, positives, genome, moves)
