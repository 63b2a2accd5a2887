"""The words for scores and controls, and the verdict, shared by the terminal and the pages."""

from collections.abc import Mapping, Sequence
from typing import Any

from epiframe.core.metrics import FEWEST_GROUPS
from epiframe.runs.stored_target import target_of

HEADINGS = {
    "auroc": "AUROC",
    "aupr": "AUPR",
    "f1": "F1",
    "accuracy": "Acc.",
    "mcc": "MCC",
    "sensitivity": "Sens.",
    "specificity": "Spec.",
    "pearson": "Pearson r",
    "spearman": "Spearman",
    "r2": "R2",
    "rmse": "RMSE",
}
_CONTROLS = {
    "gc": "GC content",
    "gc_and_length": "GC and length",
    "lookup": "element look-up",
    "nearest": "nearest training row",
}
_NATURES = {
    "simulated": "on simulated data, which says nothing about real DNA",
    "decoy": "on meaningless decoy DNA, where any success is leakage or luck",
}


def control_name(key: str) -> str:
    return _CONTROLS.get(key, key.replace("_", " "))


def cell(value: Any) -> str:
    if value is None or value != value:
        return "-"
    if isinstance(value, float):
        return f"{value:z.3f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def with_interval(value: float, interval: Sequence[float] | None, sign: str = "") -> str:
    bounds = " ({:{sign}z.3f} to {:{sign}z.3f})".format(*interval, sign=sign) if interval else ""
    return f"{value:{sign}z.3f}{bounds}"


def setting(metrics: Mapping[str, Any]) -> list[str]:
    """What was tested."""
    rows, labels = metrics["rows"], target_of(metrics).description()
    return [
        f"Test: {metrics['split']['description']}.",
        f"Rows: {rows['train']:,} to train, {rows['test']:,} to test. {labels}",
    ]


def reuse(metrics: Mapping[str, Any]) -> str:
    """What must stand beside a run's times."""
    reused = metrics.get("cache", {}).get("reused")
    return f", with {reused:,} fit{'s' * (reused > 1)} from the cache" if reused else ""


def sections(metrics: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """What a verdict is given on: each target, each of two layers, or else the whole model."""
    if targets := metrics.get("targets"):
        return dict(targets)
    layers = enumerate(metrics.get("layers", ()), start=1)
    return {f"layer {number}": layer for number, layer in layers} or {"the model": metrics}


def score_table(
    metrics: Mapping[str, Any], sides: Sequence[str] = ("validation", "test")
) -> list[list[Any]]:
    """The headings, and a row for each side of each layer and of the whole."""
    layers = metrics.get("layers", ())
    parts = {f"layer {number} ": layer for number, layer in enumerate(layers, start=1)}
    parts |= {f"{title} ": own for title, own in metrics.get("targets", {}).items()}
    parts["whole " if layers else "mean " if parts else ""] = metrics
    return side_by_side(
        {p + side: own[side] for p, own in parts.items() for side in sides if own[side]}
    )


def side_by_side(rows: Mapping[str, Mapping[str, Any]]) -> list[list[Any]]:
    """The headings of the metrics that these have, and a row for each."""
    names = [name for name in HEADINGS if any(name in scores for scores in rows.values())]
    body = (
        [title, *(_shown(name, own.get(name)) for name in names)] for title, own in rows.items()
    )
    return [["", *map(HEADINGS.get, names)], *body]


def _shown(metric: str, value: Any) -> Any:
    """An error has the label's units, and so may be of any size."""
    return f"{value:.3g}" if metric == "rmse" and value and value < 0.1 else value


def control_table(subject: str, section: Mapping[str, Any], metric: str) -> list[list[str]]:
    """The headings, the model's row, and the controls' from the best down."""

    def scores(values: Mapping[str, Any], intervals: Mapping[str, Any]) -> list[str]:
        return [with_interval(values[name], intervals[name]) for name in intervals]

    test, controls, metric = section["test"], section["controls"], section.get("metric", metric)
    span = " (95%)" if section["intervals"][metric] else ""
    rows = [
        [
            "test",
            *(HEADINGS[name] + span for name in section["intervals"]),
            f"model's lead in {HEADINGS[metric]}",
        ],
        [subject, *scores(test, section["intervals"]), ""],
    ]
    for name, control in sorted(controls.items(), key=lambda item: -item[1][metric]):
        lead = with_interval(test[metric] - control[metric], control["lead_intervals"][metric], "+")
        rows.append([control_name(name), *scores(control, control["intervals"]), lead])
    return rows


def breakdown_table(scores_by: Mapping[str, Any]) -> list[list[Any]]:
    """The headings, and a row for each value of the column."""
    names = [HEADINGS.get(name, name) for name in next(iter(scores_by["test"].values()))]
    rows = ([value or "(empty)", *own.values()] for value, own in scores_by["test"].items())
    return [[scores_by["column"], *names], *rows]


def caveats(metrics: Mapping[str, Any]) -> list[str]:
    """Why a success here would not be one."""
    crossed, tested = metrics["split"]["crossed"], metrics["rows"]["test"]
    leak = f"under a leaky split, with {crossed:,} of {tested:,} test rows related to training rows"
    suspects = ", ".join(metrics["data"].get("suspect_columns", ()))
    given_away = suspects and f"with input that may give the label away ({suspects})"
    found = _NATURES.get(metrics["data"]["nature"]), crossed and leak, given_away
    return [text for text in found if text]


def is_clean_win(metrics: Mapping[str, Any]) -> bool:
    return all(part["beats_control"] for part in sections(metrics).values()) and not caveats(
        metrics
    )


def verdict(metrics: Mapping[str, Any]) -> str:
    """One sentence, which starts with whatever undermines it."""
    groups = metrics["split"]["test_groups"]
    if not metrics["split"]["rankable"]:
        finding = "there is no verdict: the jackknife's scores are optimistic, so use split=grouped"
    elif groups < FEWEST_GROUPS:
        finding = (
            f"there is no verdict: with only {groups} unrelated group{'s' * (groups > 1)} of "
            "test rows, the scores are too uncertain"
        )
    elif metrics.get("targets"):
        finding = _of_targets(metrics)
    else:
        findings = (_finding(*each, metrics["metric"]) for each in sections(metrics).items())
        finding = "; ".join(findings)
    sentence = ", ".join(filter(None, [", and ".join(caveats(metrics)), finding]))
    return f"{sentence[0].upper()}{sentence[1:]}."


def whole_against_layers(metrics: Mapping[str, Any]) -> str:
    """Why the whole of a two-layer model may fare otherwise than the verdict says."""
    background, *hits = metrics["data"]["classes"]
    finding = _finding("the whole model", metrics, metrics["metric"])
    return (
        f"Over all three classes, {finding}. "
        * (metrics["beats_control"] is not None)
        + "The verdict at the top judges each layer alone, and the two can disagree. Layer 2 is "
        f"tested only on the rows that truly are {' or '.join(hits)}, so it gets no credit for "
        f"recognising {background}. The whole model is tested on all rows, and its score mixes "
        "both layers: two small leads can add up to a clear one, or one layer can hide the other."
    )


def _of_targets(metrics: Mapping[str, Any]) -> str:
    """Each has its own verdict too."""
    verbs = {True: "beats the best control", False: "does not beat it", None: "cannot be judged"}
    outcomes = {title: own["beats_control"] for title, own in metrics["targets"].items()}
    if True not in outcomes.values():
        verbs[False] = "does not beat the best control"
    titles = {outcome: [t for t in outcomes if outcomes[t] is outcome] for outcome in verbs}
    found = " and ".join(f"{verbs[o]} for {', '.join(own)}" for o, own in titles.items() if own)
    metric = metrics["metric"]
    return f"the model {found} (mean test {HEADINGS[metric]} {metrics['test'][metric]:.3f})"


def _finding(subject: str, section: Mapping[str, Any], metric: str) -> str:
    control = section["controls"][section["best_control"]]
    if (lead := control["lead_intervals"][metric]) is None:
        return f"{subject} has too few unrelated groups of test rows for a verdict"
    verb = "beats" if lead[0] > 0 else "is worse than" if lead[1] < 0 else "does not beat"
    return (
        f"{subject} {verb} the best control, {control_name(section['best_control'])} "
        f"(test {HEADINGS[metric]} {section['test'][metric]:.3f} against {control[metric]:.3f}; "
        f"95% interval of the difference {lead[0]:+.3f} to {lead[1]:+.3f})"
    )
