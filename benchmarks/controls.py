"""What the controls expose, and what they cost.

python benchmarks/controls.py
"""

import time
import tracemalloc

import numpy as np
from measure import print_header, print_row, run

from epiframe.evaluation.controls import control_probabilities
from epiframe.evaluation.intervals import Bootstrap
from epiframe.evaluation.splits import Fold, Plan

DECOY = "dataset=targetfinder dataset.cell_line=NHEK dataset.genome=decoy"
CASES = [
    ("dataset=demo", "gc"),
    ("dataset=ienhancer split=given", "gc"),
    (f"{DECOY} split=random", "lookup"),
    (DECOY, "lookup"),
]


def at_scale(rows: int) -> tuple[float, float]:
    """CPU seconds and peak gigabytes for pairs in five folds, each row a group of its own."""
    rng, groups = np.random.default_rng(0), np.arange(rows)
    folds = [Fold(groups[groups % 5 != fold], groups[fold::5]) for fold in range(5)]
    plan, labels = Plan(folds, groups, groups, ""), 1 * (rng.random(rows) < 0.05)
    measured = {"gc": rng.random((rows, 2)), "distance": rng.random((rows, 1))}
    tracemalloc.start()
    started = time.process_time()
    found = control_probabilities(measured, rng.integers(rows, size=(rows, 2)), labels, plan)
    Bootstrap(labels[plan.tested], [rng.random((rows, 2)), *found.values()], plan.tested, 0)
    seconds, peak = time.process_time() - started, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e9


if __name__ == "__main__":
    print_header("run", "model's AUROC", "control", "its AUROC", "controls, s", "whole run, s")
    for settings, name in CASES:
        metrics, whole = run(*settings.split())
        scores = metrics["test"]["auroc"], name, metrics["controls"][name]["auroc"]
        print_row(f"`{settings}`", *scores, metrics["seconds"]["controls"], whole.seconds)
    print()
    print_header("test rows", "controls and intervals, CPU s", "GB")
    for rows in (45_000, 450_000):
        print_row(f"{rows:,}", *at_scale(rows))
