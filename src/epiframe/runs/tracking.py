"""Records a finished run in MLflow: a parent, and a child for each base model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from epiframe import progress
from epiframe.config.compose import TYPED
from epiframe.config.plugin_configs import NAME
from epiframe.config.recipe import listing_key
from epiframe.core.target import layer_title
from epiframe.runs import pyfunc, recorder
from epiframe.runs.layout import FILES
from epiframe.runs.recorder import Record
from epiframe.runs.result import Result
from epiframe.training.pool import MemberReport


def record(result: Result) -> str | None:
    """MLflow's id for the run. Its folder is complete, so a failure is a note and not an error."""
    layers = zip(result.model.target.layer_tags, result.members, strict=True)
    children = [_child(result, layer, report) for layer, reports in layers for report in reports]
    with progress.task("Recording in MLflow"):
        run_id, failure = recorder.write(_parent(result), children)
    if failure:
        progress.note(f"The run is saved in {result.folder}, but MLflow failed: {failure}")
    return run_id


def _parent(result: Result) -> Record:
    facts, folder = result.metrics, result.folder.absolute()
    notes = [facts["verdict"], *facts["notes"], *facts.get("auto", ())]
    tags = {
        "level": "experiment",
        "data.sha256": facts["data"]["sha256"],
        "split.rankable": facts["split"]["rankable"],
        "command": facts["command"],
        "folder": folder,
        "mlflow.source.name": "epiframe",
        "mlflow.note.content": "\n\n".join(map(_as_markdown, notes)),
        "verdict": facts["verdict"],
        **dict(_flatten(facts["versions"], "version.")),
    }
    metrics = _scores(facts)
    for number, layer in enumerate(facts.get("layers", ()), start=1):
        metrics[f"within_layer{number}"] = _scores(layer)
    for title, own in facts.get("targets", {}).items():
        name = re.sub(r"\W", "_", title)  # MLflow refuses most other signs
        metrics[f"within_{name}"], tags[f"verdict.{name}"] = _scores(own), own["verdict"]
    rows = {key: facts["rows"][key] for key in ("train", "test", "dropped")}
    parameters = _parameters(result) | dict(_flatten({"rows": rows, "seconds": facts["seconds"]}))
    run = _run(result, result.name, facts["seconds"]["total"], tags, parameters, metrics)
    files = (folder / name for name in (*result.artifacts, *FILES))
    run["files"] = [str(file) for file in files if file.exists()]
    return run | {"model": pyfunc.descriptions(facts["versions"])}


def _as_markdown(text: str) -> str:
    """A paragraph that shows just this text. A code block would too, but it does not wrap."""
    return re.sub(r"[^\w ,;%]|_", lambda found: f"&#{ord(found[0])};", text)


def _parameters(result: Result) -> dict[str, Any]:
    members = [report.member for reports in result.members for report in reports]
    settings = {key: value for key, value in result.settings.items() if key != TYPED}
    for kind, names in (
        ("encoder", [member.encoder_name or "none" for member in members]),
        ("model", [member.learner_name for member in members]),
    ):
        if listing_key(settings["pool"], kind) or not any(m.encoder_name for m in members):
            settings[kind] = ", ".join(dict.fromkeys(names))
    parameters = dict(_flatten(settings)) | {"strand": result.model.strand}
    return parameters | members[0].parameters() if len(members) == 1 else parameters


def _child(result: Result, layer: dict[str, Any], report: MemberReport) -> Record:
    member, title = report.member, layer_title(layer)
    caveat = result.model.provenance.caveat
    names = {"encoder": member.encoder_name or "none", "model": member.learner_name}
    seconds = {stage: round(each, 3) for stage, each in report.seconds.items()}
    facts = dict(_flatten({"seconds": seconds, "used": report.used, **report.details}))
    return _run(
        result,
        f"{title}: " * bool(title) + member.name + f" ({caveat})" * bool(caveat),
        sum(report.seconds.values()),
        {"level": "member"},
        names | member.parameters() | facts | layer,
        {"validation": report.validation},
        [trial.score for trial in report.trials],
    )


def _run(
    result: Result,
    name: str,
    seconds: float,
    tags: dict[str, Any],
    parameters: dict[str, Any],
    metrics: dict[str, Any],
    trial_scores: Sequence[float] = (),
) -> Record:
    metrics, trial_key = (
        dict(_flatten(metrics, "", "_")),
        f"validation_trials_{result.settings['metric']}",
    )
    return Record(
        name=name,
        seconds=seconds,
        tags={k: str(v) for k, v in tags.items()} | {"data.nature": result.model.provenance.nature},
        parameters={k: str(v) for k, v in parameters.items() if v is not None},
        metrics=[(key, float(value), 0) for key, value in metrics.items() if value is not None]
        + [(trial_key, score, step) for step, score in enumerate(trial_scores)],
        files=[],
        model={},
    )


def _scores(section: Mapping[str, Any]) -> dict[str, Any]:
    """MLflow lists metrics by name, and these names put the model's own scores first."""
    controls = {
        name: {metric: each[metric] for metric in each["intervals"]}
        for name, each in section["controls"].items()
    }
    return {
        "test": section["test"],
        "validation": section["validation"],
        "versus_control": controls,
    }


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
