"""Ranks finished runs, only ever against those of the same data and split."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from epiframe.core.metrics import AGREEMENT, RANKING
from epiframe.errors import EpiframeError
from epiframe.runs import wording
from epiframe.runs.heat_map import HeatMap, grids
from epiframe.runs.read_folder import Run
from epiframe.runs.stored_target import target_of
from epiframe.runs.wording import HEADINGS

_BEATS = {True: "yes", False: "no", None: "-"}


@dataclass(frozen=True)
class League:
    """Runs that share their data and split."""

    title: str
    rows: list[dict[str, Any]]  # as in the table file; None stands for what a run cannot give
    grids: list[HeatMap]
    notes: list[str]
    metric: str
    home: Path  # the folder that holds all of the runs
    verdict: str  # on the leader

    def table(self) -> list[list[Any]]:
        """For reading: the headings, and a row for each run, without what the runs all share."""
        metric, shown = self.metric, []
        for row, name in zip(self.rows, _names(self.rows), strict=True):
            folder = Path(*Path(row["folder"]).parts[len(self.home.parts) :])
            cells = {"run": name, "folder": str(folder)}
            cells[f"validation\n{HEADINGS[metric]}"] = row[f"validation_{metric}"]
            names = [name for name in (*RANKING, *AGREEMENT) if f"test_{name}" in row]
            cells |= {f"test\n{HEADINGS[name]}": row[f"test_{name}"] for name in names}
            if (lead := row.get("difference")) is not None:
                base = "leader" if self.rows[0]["baseline"] else "baseline"
                text = wording.with_interval(lead, _interval(row), "+")
                cells[f"test {HEADINGS[metric]}\nminus the {base}'s"] = (
                    base if row["baseline"] else text
                )
            cells["beats its\nbest control"] = _against_control(row)
            shown.append(cells | {"time,\ns": f"{row['seconds']:.1f}{'*' * bool(row['reused'])}"})
        return [list(shown[0]), *(list(cells.values()) for cells in shown)]


def _names(rows: Sequence[dict[str, Any]]) -> list[str]:
    """Each run's rank and name, without the settings that all of them share."""
    names = [_name_parts(row["name"]) for row in rows]
    shared = set.intersection(*(set(settings) for _, settings in names))
    return [
        f"#{row['rank']} " * bool(row["rank"])
        + ", ".join([subject, *(each for each in settings if each not in shared)])
        for row, (subject, settings) in zip(rows, names, strict=True)
    ]


def _interval(row: dict[str, Any]) -> list[float] | None:
    return (
        None if row["difference_low"] is None else [row["difference_low"], row["difference_high"]]
    )


def _against_control(row: dict[str, Any]) -> str:
    return f"{row['beats_control']} ({row['best_control']})".removesuffix(" ()")


def _name_parts(name: str) -> tuple[str, list[str]]:
    """Of `kmer + lr on table, path=a.tsv, tune=tpe`: the model, and the settings that follow."""
    subject, _, rest = name.partition(" on ")
    return subject, rest.split(", ")[1:]


def compare(runs: Sequence[Run], metric: str | None, baseline: Run | None = None) -> list[League]:
    """Without a metric, each league goes by its runs' own if they agree, and else by the usual."""
    if baseline and not baseline.metrics["split"]["rankable"]:
        raise EpiframeError(
            f"{baseline.folder} is a jackknife run, whose optimistic scores are never compared. "
            "Choose another --baseline."
        )
    if metric and not any(metric in target_of(run.metrics).rankings for run in runs):
        usual = " or ".join(target_of(runs[0].metrics).rankings)
        raise EpiframeError(f"These runs have no {metric}. Rank them by {usual}.")
    by_trial: dict[Any, list[Run]] = {}
    for run in runs:
        by_trial.setdefault(run.trial, []).append(run)
    if baseline and len(by_trial[baseline.trial]) == 1:
        raise EpiframeError(
            f"No other run has the data and split of the baseline, {baseline.folder}, so none can "
            "be paired with it. Repeat it with their dataset, split and seed."
        )
    return [_league(n, each, metric, baseline) for n, each in enumerate(by_trial.values(), start=1)]


def _league(number: int, runs: list[Run], metric: str | None, baseline: Run | None) -> League:
    facts, own = runs[0].metrics, {run.metric for run in runs}
    rankings, ranked = target_of(facts).rankings, facts["split"]["rankable"]
    if metric is None or metric not in rankings:  # it may be meant for another league
        metric = own.pop() if len(own) == 1 else rankings[0]
    if ranked:
        runs = sorted(runs, key=lambda run: -run.metrics["validation"][metric])
    scores = [run.metrics["validation"][metric] for run in runs]
    ranks = [scores.index(score) + 1 if ranked else None for score in scores]
    rows = [
        {"set": number, "rank": rank} | _row(run) for rank, run in zip(ranks, runs, strict=True)
    ]
    notes = [f"These scores are {caveat}." for caveat in wording.caveats(facts)]
    if not ranked:
        notes.append("Jackknife scores are optimistic, and are not ranked.")
    if old := [str(run.folder) for run in runs if "controls" not in run.metrics]:
        notes.append(f"Saved without controls or groups, so with no verdict: {', '.join(old)}.")
    if any(row["reused"] for row in rows):
        notes.append("* With fits from the cache.")
    if baseline and baseline not in runs:
        notes.append(
            "The baseline has other data or another split, and cannot be paired with these."
        )
    verdict = ""
    if ranked and len(runs) > 1:
        notes.append(_pair(runs, rows, runs.index(baseline) if baseline in runs else 0, metric))
        verdict = _verdict(rows, metric)
        if caveats := ", and ".join(wording.caveats(facts)):
            verdict = f"{caveats[0].upper()}{caveats[1:]}, {verdict}"
    members = [member for run in runs for member in run.members] if ranked else []
    title = (
        f"Set {number}: {_data_name(runs[0])}, data {facts['data']['sha256'][:8]}, "
        f"split={facts['split']['name']}, seed={runs[0].seed}"
    )
    holders = set.intersection(*(set(run.folder.parents) for run in runs))
    home = max(holders, key=lambda folder: len(folder.parts), default=Path())
    setting = " ".join(wording.setting(facts)) + f" Folders are in {home}/." * bool(home.parts)
    return League(title, rows, grids(members, metric), [setting, *notes], metric, home, verdict)


def _data_name(run: Run) -> str:
    """With what the run's name says of the data, such as its cell line."""
    said = _name_parts(run.metrics["name"])[1]
    own = [setting for setting in said if setting.partition("=")[0] in run.data_keys]
    return ", ".join([run.metrics["data"]["name"], *own])


def _row(run: Run) -> dict[str, Any]:
    facts = run.metrics
    judged = wording.sections(facts).values()
    controls = [wording.control_name(part.get("best_control", "")) for part in judged]
    return {
        "name": facts["name"],
        "folder": str(run.folder),
        "data": facts["data"]["name"],
        "nature": facts["data"]["nature"],
        "split": facts["split"]["name"],
        "seed": run.seed,
        "crossed": facts["split"]["crossed"],
        **{
            f"{s}_{m}": facts[s][m]
            for s in ("validation", "test")
            for m in HEADINGS
            if m in facts[s]
        },
        "beats_control": "/".join(_BEATS[part.get("beats_control")] for part in judged),
        "best_control": "/".join(dict.fromkeys(controls)),
        "seconds": facts["seconds"]["total"],
        "reused": facts.get("cache", {}).get("reused", 0),
        "verdict": facts.get("verdict"),
    }


def _pair(runs: list[Run], rows: list[dict[str, Any]], base: int, metric: str) -> str:
    """Add each run's test difference from the baseline to its row. Returns a note on them."""
    from epiframe.evaluation.intervals import Bootstrap  # only this needs Numba

    # The runs share their test rows, so one run's groups serve those that saved none.
    groups = next((g for run in runs if (g := run.groups()) is not None), None)
    labels, outputs = zip(*(run.predictions() for run in runs), strict=True)
    how = runs[0].seed, target_of(runs[0].metrics)
    resampled = None if groups is None else Bootstrap(labels[0], outputs, groups, *how)
    for index, row in enumerate(rows):
        interval = resampled and index != base and resampled.interval(metric, index, minus=base)
        low, high = interval or (None, None)
        row["baseline"] = int(index == base)
        row["difference"] = row[f"test_{metric}"] - rows[base][f"test_{metric}"]
        row |= {"difference_metric": metric, "difference_low": low, "difference_high": high}
    if groups is None:
        return "The differences have no intervals, as no run saved its groups. Repeat one of them."
    if all(row["difference_low"] is None for row in rows):
        return "The differences have no intervals: too few unrelated groups were tested."
    return "Differences are paired, with 95% intervals from resampling groups of related test rows."


def _verdict(rows: list[dict[str, Any]], metric: str) -> str:
    """Whether the leader's lead is real: over the baseline, or else over the runner-up."""
    names, base = _names(rows), [row["baseline"] for row in rows].index(1)
    paired, sign = (rows[0], 1) if base else (rows[1], -1)
    leader = f"{names[0]} is first on validation, and its lead over {names[base or 1]}"
    if (interval := _interval(paired)) is None:
        return f"{leader} cannot be judged without an interval."
    low, high = sorted(sign * bound + 0.0 for bound in interval)
    finding = (
        "is real" if low > 0 else "is reversed on the test rows" if high < 0 else "may be chance"
    )
    others = [_interval(row) for row in rows[1:]]
    behind = sum(each[1] < 0 for each in others if each)
    return (
        f"{leader} {finding} (test {HEADINGS[metric]} {sign * paired['difference'] + 0.0:+.3f}; "
        f"95% interval {low:+.3f} to {high:+.3f})."
        + f" It is clearly ahead of {behind or 'none'} of the {len(others)} other runs."
        * (not base and len(others) > 1)
    )
