"""What a run gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from epiframe.apply.model import Model
from epiframe.experiment.compose import Settings
from epiframe.tables import Columns
from epiframe.training.pool import MemberReport
from epiframe.training.tuning import Trial


@dataclass(frozen=True, eq=False)
class Result:
    folder: Path
    settings: Settings
    metrics: dict[str, Any]  # as in metrics.json
    model: Model
    predictions: Columns  # as in predictions.tsv
    groups: list[int]  # of related rows, for each of the predictions
    members: list[list[MemberReport]]  # for each layer
    ensemble_trials: list[list[Trial]]  # likewise
    artifacts: Mapping[str, str]  # the data set's own files, by name

    @property
    def name(self) -> str:
        return str(self.metrics["name"])

    def __repr__(self) -> str:
        return f"<{self.name}: test AUROC {self.metrics['test']['auroc']:.3f}, in {self.folder}>"
