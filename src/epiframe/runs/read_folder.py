"""Reads finished run folders, of any age. Nothing here needs Hydra or the model."""

import csv
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from epiframe.errors import EpiframeError
from epiframe.runs.layout import GROUPS, METRICS, SETTINGS
from epiframe.runs.stored_target import target_of

_DEEPEST = 3  # as in multirun/DATE/TIME/JOB


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    metrics: dict[str, Any]
    metric: str  # the one that it was tuned by
    seed: int
    data_keys: list[str]  # its data set's settings
    members: list[dict[str, Any]]
    trial: tuple[Any, ...]  # equal for runs of the same data and split

    @classmethod
    def read(cls, folder: Path) -> "Run":
        with _reading(folder / METRICS) as path:
            metrics = json.loads(path.read_text(encoding="utf-8-sig"))
            _require_known_shape(metrics)
            rankings = target_of(metrics).rankings
        with _reading(folder / SETTINGS) as path:
            settings = yaml.safe_load(path.read_text(encoding="utf-8-sig"))
            seed, metric = (
                int(settings["seed"]),
                {name: name for name in rankings}[settings["metric"]],
            )
            keys = list(settings["dataset"])
        with _reading(folder / "members.tsv") as path:
            scores = [f"validation_{name}" for name in rankings]
            members = [
                {key: row[key] for key in ("encoder", "learner")}
                | {key: row[key] for key in ("layer", "target") if key in row}
                | {key: float(row[key]) for key in scores if row[key]}
                for row in _rows(path)
            ]
        with _reading(folder / "predictions.tsv") as path:
            tested = _numbers(path, "fold", metrics["rows"]["test"], "0")
        rows = hashlib.sha256(tested.tobytes()).hexdigest()
        split = metrics["split"]["name"], metrics["rows"]["train"], seed, rows
        return cls(
            folder, metrics, metric, seed, keys, members, (metrics["data"]["sha256"], *split)
        )

    def predictions(self) -> tuple[np.ndarray, np.ndarray]:
        """The test rows' labels and outputs."""
        with _reading(self.folder / "predictions.tsv") as path:
            rows = sorted(_rows(path), key=lambda row: int(row["row"]))
            labels, outputs = target_of(self.metrics).from_columns(as_columns(rows))
            return labels, np.asarray_chkfinite(outputs)

    def groups(self) -> np.ndarray | None:
        """For the rows of `predictions`. Early runs saved none."""
        if not (self.folder / GROUPS).exists():
            return None
        with _reading(self.folder / GROUPS) as path:
            return _numbers(path, "group", self.metrics["rows"]["test"])[:, 1]


def as_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """For `write_table`. A cell that a row lacks is empty."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name, "") for row in rows] for name in names}


def _require_known_shape(metrics: Any) -> None:
    """Looks up what every run has ever saved, so that a damaged file fails here and by name."""
    wanted = {"data": ["name", "nature", "classes", "sha256"], "rows": ["train", "test"]}
    wanted["split"] = ["name", "description", "rankable", "crossed", "test_groups"]
    _ = metrics["name"], [metrics[part][key] for part, keys in wanted.items() for key in keys]
    rankings = target_of(metrics).rankings
    _ = [metrics[side][name] + 0.0 for side in ("validation", "test") for name in rankings]
    _ = metrics["seconds"]["total"] + 0.0


def _numbers(path: Path, column: str, expected: int, default: str = "") -> np.ndarray:
    """Each test row's number and its value in a column, in the order of the input."""
    found = sorted((int(row["row"]), int(row.get(column, default))) for row in _rows(path))
    if len(found) != expected:
        raise ValueError(f"it has {len(found):,} rows, and the run tested {expected:,}")
    return np.array(found)


def _rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter="\t")
        header = next(reader, [])
        for line in (line for line in reader if "".join(line).strip()):
            if len(line) != len(header):
                raise ValueError(f"line {reader.line_num} has {len(line)} of {len(header)} cells")
            yield dict(zip(header, line, strict=True))
        if reader.line_num < 2:
            raise ValueError("it has no rows")


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except (OSError, ValueError, TypeError, LookupError, csv.Error, yaml.YAMLError) as error:
        reason = getattr(error, "strerror", None) or str(error).split("\n")[0]
        reason = f"it lacks {reason}" if isinstance(error, KeyError) else reason
        raise EpiframeError(
            f"Cannot read {path}: {reason}. Restore the file, repeat that run, or leave it out."
        ) from None


def find_runs(paths: Iterable[Path]) -> tuple[list[Run], list[str]]:
    """The runs in or under these folders, and why any of those under them were left out."""
    runs: dict[Path, Run] = {}
    problems = []
    for path in paths:
        if not path.is_dir():
            raise EpiframeError(f"{path} is not a folder. Give run folders, or a sweep's.")
        if not (folders := list(_run_folders(path, _DEEPEST))):
            raise EpiframeError(f"{path} holds no finished run: there is no {METRICS} under it.")
        for folder in folders:
            try:
                if not (folder / METRICS).exists():
                    raise EpiframeError(
                        f"{folder} has no {METRICS}: its run is still going, or was stopped. "
                        "Wait for it, or repeat it."
                    )
                runs.setdefault(folder.resolve(), Run.read(folder))
            except EpiframeError as error:
                if len(folders) == 1:
                    raise
                problems.append(str(error))
    if not runs:
        raise EpiframeError(problems[0])
    return list(runs.values()), problems


def _run_folders(folder: Path, depth: int) -> Iterator[Path]:
    entries = {each.name: each for each in folder.glob("*")}
    if entries.keys() & {METRICS, "model.skops", ".lock", ".partial"}:
        yield folder
    if depth:  # MLflow's store holds copies of the runs
        inside = [p for name, p in entries.items() if name[0] != "." and name != "mlruns"]
        for each in sorted(inside, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(9), p.name)):
            yield from _run_folders(each, depth - 1)
