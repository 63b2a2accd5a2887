"""Records a finished run in MLflow: a parent, and a child for each base model."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any

from filelock import FileLock

from epiframe import progress
from epiframe.config.plugin_configs import NAME
from epiframe.config.recipe import listing_key
from epiframe.core.metrics import RANKING
from epiframe.files import atomic, cache_folder
from epiframe.runs import mlflow_store as store
from epiframe.runs.layout import FILES
from epiframe.runs.result import Result
from epiframe.training.pool import MemberReport

_COLUMNS = {
    "metrics": ("validation_auroc", "validation_aupr", "test_auroc", "test_aupr"),
    "params": ("encoder", "model", "dataset", "split"),
    "tags": ("data.nature",),
}


def connect() -> tuple[Any, str]:
    """MLflow's client and our experiment's id, with the store created if need be."""
    store.silence_mlflow()
    from mlflow import MlflowClient

    uri, artifacts, locks = store.tracking_uri(), None, cache_folder("locks")
    if not os.environ.get("MLFLOW_TRACKING_URI"):
        locks = store.local_folder()
        locks.mkdir(exist_ok=True)
        artifacts = (locks / "artifacts").as_uri()
    with FileLock(locks / ".mlflow.lock"):  # runs that create a store at once corrupt it
        if artifacts and not store.database().exists():
            with atomic(store.database()) as new:  # a store that is killed half-made never opens
                MlflowClient(store.embedded_uri(new)).search_experiments()
        client = MlflowClient(uri)
        experiment = client.get_experiment_by_name(store.EXPERIMENT)
        if experiment is None:
            # Without this tag, the UI opens on its pages for language models.
            kind = {"mlflow.experimentKind": "custom_model_development"}
            return client, client.create_experiment(store.EXPERIMENT, artifacts, kind)
        if experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
    return client, experiment.experiment_id


def comparison_page() -> str:
    """Save a view of the runs with the columns to compare by, and return its address in the UI."""
    client, experiment_id = connect()
    columns = [f"{kind}.`{name}`" for kind, names in _COLUMNS.items() for name in names]
    # Hundreds of members would otherwise push other experiments off the page.
    view = {"selectedColumns": columns, "searchFilter": "tags.level = 'experiment'"}
    client.set_experiment_tag(experiment_id, "mlflow.sharedViewState.compare", json.dumps(view))
    query = "workflowType=machine_learning&viewStateShareKey=compare"
    return f"#/experiments/{experiment_id}/runs?{query}"


def record(result: Result) -> None:
    """The run folder is complete by now, so a failure here is a note and not an error."""
    try:
        _Recorder(result, *connect()).record()
    except Exception as error:
        reason = str(error).strip().split("\n")[0][:200]
        progress.note(f"The run is saved in {result.folder}, but MLflow failed: {reason}")


class _Recorder:
    def __init__(self, result: Result, client: Any, experiment_id: str) -> None:
        self.result, self.client, self.experiment_id = result, client, experiment_id
        self.now = int(time.time() * 1000)
        self.tags = {"data.nature": result.model.provenance.nature}

    def record(self) -> None:
        result, facts = self.result, self.result.metrics
        notes = [facts["verdict"], *facts["notes"], *facts.get("auto", ())]
        tags = {
            "level": "experiment",
            "data.sha256": facts["data"]["sha256"],
            "split.rankable": facts["split"]["rankable"],
            "command": facts["command"],
            "folder": result.folder.absolute(),
            "mlflow.source.name": "epiframe",
            "mlflow.note.content": "\n\n".join(f"    {note}" for note in notes),
            "verdict": facts["verdict"],
            **dict(_flatten(facts["versions"], "version.")),
        }
        metrics = _scores(facts) | {"seconds": facts["seconds"]}
        metrics["rows"] = {key: facts["rows"][key] for key in ("train", "test", "dropped")}
        for number, layer in enumerate(facts.get("layers", ()), start=1):
            metrics[f"layer{number}"] = _scores(layer)
        parent = self._start(result.name, tags, facts["seconds"]["total"])
        try:
            self._log(parent, self._parent_parameters(), dict(_flatten(metrics, "", "_")))
            for file in (result.folder / name for name in (*result.artifacts, *FILES)):
                if file.exists():
                    self.client.log_artifact(parent, file)
            with progress.task("Recording in MLflow", sum(map(len, result.members))) as advance:
                for layer, reports in enumerate(result.members, start=1):
                    for report in reports:
                        self._record_member(parent, layer, report)
                        advance(1)
        except BaseException:
            self.client.set_terminated(parent, "FAILED")
            raise
        self.client.set_terminated(parent, end_time=self.now)

    def _parent_parameters(self) -> dict[str, Any]:
        members = [report.member for reports in self.result.members for report in reports]
        settings = dict(self.result.settings)
        for kind, names in (
            ("encoder", [member.encoder_name for member in members]),
            ("model", [member.learner_name for member in members]),
        ):
            if listing_key(settings["pool"], kind):
                settings[kind] = ", ".join(dict.fromkeys(names))
        parameters = dict(_flatten(settings)) | {"strand": self.result.model.strand}
        return parameters | members[0].parameters() if len(members) == 1 else parameters

    def _record_member(self, parent: str, layer: int, report: MemberReport) -> None:
        member, layered = report.member, len(self.result.members) > 1
        caveat = self.result.model.provenance.caveat
        name = f"layer {layer}: " * layered + member.name + f" ({caveat})" * bool(caveat)
        run = self._start(
            name, {"level": "member", "mlflow.parentRunId": parent}, sum(report.seconds.values())
        )
        parameters = {"encoder": member.encoder_name, "model": member.learner_name}
        scores = {"validation": report.validation, "seconds": report.seconds, "used": report.used}
        self._log(
            run,
            parameters | member.parameters() | ({"layer": layer} if layered else {}),
            dict(_flatten(scores | report.details, "", "_")),
            [trial.score for trial in report.trials],
        )
        self.client.set_terminated(run, end_time=self.now)

    def _start(self, name: str, tags: dict[str, Any], seconds: float) -> str:
        texts = {key: str(value) for key, value in (self.tags | tags).items()}
        started = self.now - int(1000 * seconds)
        return str(self.client.create_run(self.experiment_id, started, texts, name).info.run_id)

    def _log(
        self,
        run: str,
        parameters: Mapping[str, Any],
        metrics: Mapping[str, Any],
        trial_scores: list[float] | None = None,
    ) -> None:
        from mlflow.entities import Metric, Param

        words = {key: value for key, value in metrics.items() if isinstance(value, str)}
        trial_key = f"trial_{self.result.settings['metric']}"
        self.client.log_batch(
            run,
            [Metric(k, float(v), self.now, 0) for k, v in metrics.items() if k not in words]
            + [Metric(trial_key, v, self.now, step) for step, v in enumerate(trial_scores or ())],
            [Param(k, str(v)) for k, v in {**parameters, **words}.items() if v is not None],
        )


def _scores(section: Mapping[str, Any]) -> dict[str, Any]:
    controls = {name: {m: each[m] for m in RANKING} for name, each in section["controls"].items()}
    return {"test": section["test"], "validation": section["validation"], "control": controls}


def _flatten(
    nested: Mapping[str, Any], prefix: str = "", separator: str = "."
) -> Iterator[tuple[str, Any]]:
    """Dotted keys. A group's choice stands under the group's own name, as users type it.

    A mapping with keys that MLflow would refuse stays one value.
    """
    for key, value in nested.items():
        if isinstance(value, Mapping) and all(
            str(name).replace("-", "_").isidentifier() for name in value
        ):
            yield from _flatten(value, f"{prefix}{key}{separator}", separator)
        else:
            yield (prefix.removesuffix(separator) if key == NAME else prefix + key), value
