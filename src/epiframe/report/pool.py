"""The report's figures of the members: their scores, clusters, weights and tuning."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np

from epiframe.report import charts
from epiframe.report.page import Figure, Section, Table, grid_figure
from epiframe.runs.heat_map import grids
from epiframe.runs.result import Result
from epiframe.runs.wording import HEADINGS
from epiframe.runs.write_folder import member_rows
from epiframe.training.pool import MemberReport
from epiframe.training.tuning import Trial

_MEMBERS_SHOWN, _SEARCHES_SHOWN = 12, 6


def pool(result: Result, index: int) -> Section:
    """The saved model's pool in one layer."""
    target = result.model.target
    metric, layer = (
        target.layers[index].metric_for(result.metrics["metric"]),
        target.layer_titles[index],
    )
    ranked = sorted(result.members[index], key=lambda r: (not r.used, -r.validation[metric]))
    axis, used = f"validation {HEADINGS[metric]}", [report for report in ranked if report.used]
    figures = [
        grid_figure(g, metric) for g in grids(member_rows(result), metric) if g.layer == layer
    ]
    if "cluster" in ranked[0].details and len(ranked) > 1:
        figures.append(_clusters(ranked, metric, axis))
    if "weight" in ranked[0].details and len(used) > 1:
        figures.append(_weights(used))
    searches = {"the ensemble": result.ensemble_trials[index]}
    searches |= {report.member.name: report.trials for report in ranked}
    if searches := {name: trials for name, trials in searches.items() if trials}:
        figures.append(_tuning(searches, axis))

    notes, ensemble = [], result.metrics["ensembles"][index]
    if len(ranked) > 1 or ensemble["name"] != "none":
        how = f"{ensemble['name']} ({_settings(ensemble['parameters'])})".removesuffix(" ()")
        how = "keeping the best" if ensemble["name"] == "none" else how
        notes.append(f"The model uses {len(used)} of {len(ranked)} members, by {how}.")
    return Section(f"Members{layer and f' of {layer}'}", notes, (), figures, [_table(ranked)])


def _settings(parameters: Mapping[str, Any]) -> str:
    return ", ".join(
        _settings(value)
        if isinstance(value, Mapping)
        else f"{key.removeprefix('model.')}={value:{'g' * isinstance(value, float)}}"
        for key, value in parameters.items()
        if value not in (None, {}) and key not in ("random_state", "device")
    )


def _table(ranked: Sequence[MemberReport]) -> Table:
    rows = [
        {
            "member": report.member.name,
            **{HEADINGS[name]: value for name, value in [*report.validation.items()][:2]},
            "used": "yes" if report.used else "no",
            **report.details,
            "seconds": f"{sum(report.seconds.values()):.1f}",
            "tuned": _settings({k: v for k, v in report.member.parameters().items() if k in tried}),
        }
        for report in ranked[:_MEMBERS_SHOWN]
        for tried in [{key for trial in report.trials for key in trial.candidate}]
    ]
    headings = [key for key in rows[0] if key != "tuned" or any(row[key] for row in rows)]
    caption = f"Validation scores.{_of(rows, ranked, 'first')} members.tsv has all parameters."
    body = [[row[key] for key in headings] for row in rows]
    return Table([headings, *body], caption, (0, len(rows[0]) - 1))


def _clusters(ranked: Sequence[MemberReport], metric: str, axis: str) -> Figure:
    rows: dict[str, list[charts.Mark]] = {}
    for report in ranked:
        mark = charts.Mark(report.validation[metric], report.used, name=report.member.name)
        rows.setdefault(f"cluster {report.details['cluster']}", []).append(mark)
    shown = dict([*rows.items()][: 2 * _MEMBERS_SHOWN])
    caption = "Members that agree form a cluster; filled ones vote." + _of(shown, rows, "best")
    return Figure("Clusters", charts.strips(shown, axis), caption)


def _weights(used: Sequence[MemberReport]) -> Figure:
    heaviest = sorted(used, key=lambda report: -abs(report.details["weight"]))[:_MEMBERS_SHOWN]
    canvas = charts.bars({r.member.name: r.details["weight"] for r in heaviest}, "{:.3f}")
    return Figure("Weights", canvas, "In the ensemble." + _of(heaviest, used, "largest"))


def _tuning(searches: Mapping[str, list[Trial]], axis: str) -> Figure:
    scores = {
        name: (np.arange(len(trials)) + 1, [trial.score for trial in trials])
        for name, trials in [*searches.items()][:_SEARCHES_SHOWN]
    }
    best = {
        name: (numbers, np.maximum.accumulate(each)) for name, (numbers, each) in scores.items()
    }
    canvas = charts.lines(
        best, "trial", axis, dots=next(iter(scores.values())) if len(best) == 1 else ((), ())
    )
    caption = "The best score so far in each search; trials.tsv has every trial."
    return Figure("Tuning", canvas, caption + _of(best, searches, "first"))


def _of(shown: Sized, everything: Sized, which: str) -> str:
    return f" The {which} {len(shown)} of {len(everything)}." * (len(shown) < len(everything))
