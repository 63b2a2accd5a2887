"""What a run gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from epiframe.config.compose import Settings
from epiframe.core.examples import Examples
from epiframe.data.load import Provenance
from epiframe.evaluation.related.sketch import Sketch
from epiframe.evaluation.splits import Plan
from epiframe.model.committee import Predictions
from epiframe.model.model import Model
from epiframe.model.needs import narrowed
from epiframe.runs.display import as_html
from epiframe.runs.wording import HEADINGS
from epiframe.tables import TableColumns
from epiframe.training.assessment import Assessment
from epiframe.training.pool import MemberReport
from epiframe.training.tuning import Trial


@dataclass(frozen=True, eq=False)
class Result:
    folder: Path
    settings: Settings
    metrics: dict[str, Any]  # as in metrics.json
    model: Model
    predictions: TableColumns  # as in predictions.tsv
    groups: list[int]  # of related rows, for each of the predictions
    members: list[list[MemberReport]]  # for each layer
    ensemble_trials: list[list[Trial]]  # likewise
    artifacts: Mapping[str, str]  # the data set's own files, by name
    run_id: str | None = None  # MLflow's

    @classmethod
    def of(
        cls,
        folder: Path,
        settings: Settings,
        metrics: dict[str, Any],
        dataset: Examples,
        provenance: Provenance,
        plan: Plan,
        assessment: Assessment,
    ) -> "Result":
        final = assessment.final
        lengths = final.rows.lengths() if dataset.n_parts else final.rows.places.lengths
        lengths = np.percentile(lengths, [0, 50, 100], axis=0).T.astype(np.int64)
        encoders = [m.encoders[0] for layer in final.predictor.layers for m in layer.members]
        provenance = narrowed(provenance, encoders, len(lengths))
        strand = "both" if final.features.both_strands else "given"
        sketch = Sketch.of(final.rows, plan.related[plan.final])
        return cls(
            folder,
            settings,
            metrics,
            Model(
                final.predictor, dataset.classes, strand, lengths, provenance, dict(metrics), sketch
            ),
            _predictions(dataset, plan, assessment.test),
            plan.related[np.sort(plan.tested)].tolist(),
            [layer.reports for layer in final.layers],
            [layer.ensemble_trials for layer in final.layers],
            dataset.artifacts,
        )

    @property
    def name(self) -> str:
        return str(self.metrics["name"])

    @property
    def verdict(self) -> str:
        return str(self.metrics["verdict"])

    @property
    def model_uri(self) -> str | None:
        """For `mlflow.pyfunc.load_model`, the registry and `epiframe.load`."""
        return self.run_id and f"runs:/{self.run_id}/model"

    def _repr_html_(self) -> str:
        return as_html(self.metrics, self.folder)

    def __repr__(self) -> str:
        metric, score = next(iter(self.metrics["test"].items()))
        return f"<{self.name}: test {HEADINGS[metric]} {score:.3f}, in {self.folder}>"


def _predictions(dataset: Examples, plan: Plan, test: Predictions) -> dict[str, list[Any]]:
    order = np.argsort(plan.tested)
    columns = (rows := dataset[plan.tested[order]]).describe_rows()
    columns |= test.target.label_columns(test.labels[order])
    columns |= test.target.output_columns(test.probabilities[order], test.predicted[order])
    if len(plan.folds) > 1:
        folds = np.repeat(np.arange(len(plan.folds)) + 1, [len(fold.test) for fold in plan.folds])
        columns["fold"] = folds[order].tolist()
    return rows.with_others(columns)
