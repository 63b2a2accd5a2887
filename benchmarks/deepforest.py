"""The deep forest and the random forest beside their peers, in one run. Prints a Markdown table.

    python benchmarks/deepforest.py PYTHON [--cell-line NHEK] [--share 1.0]

PYTHON is an interpreter that has `deep-forest` 0.1.7, with Python 3.9 and scikit-learn 1.3.
The data is a TargetFinder table on decoy DNA: a random tenth is tested, and each positive of the
rest is replaced by 20 shifted copies.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from measure import print_header, print_row
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import train_test_split

from epiframe.data.genome.decoy import DecoyGenome
from epiframe.data.public import benchmarks
from epiframe.data.source import gathered
from epiframe.encoders import Kmer
from epiframe.learners import DeepForest, RandomForest
from epiframe.threads import budget

SHIFTS = range(-450, 501, 50)
PEER = """
import json, sys, time
import numpy as np
from deepforest import CascadeForestClassifier

X, y, test = (np.load(name + ".npy") for name in ("X", "y", "test"))
model = CascadeForestClassifier(n_jobs=int(sys.argv[1]), random_state=0, verbose=0)
start, cpu = time.perf_counter(), time.process_time()
model.fit(X, y)
fitted, cpu = time.perf_counter(), time.process_time() - cpu
np.save("scores.npy", model.predict_proba(test)[:, 1])
print(json.dumps([fitted - start, cpu, time.perf_counter() - fitted, model.n_layers_]))
"""

Outcome = tuple[float, float, float, int, np.ndarray]  # fit, its CPU, predict, layers, scores


def encode(rows: list[tuple[Any, int]]) -> tuple[np.ndarray, np.ndarray]:
    """Features and labels of pairs, each moved by its shift."""
    genome, parts = DecoyGenome(0), []
    for part, length in enumerate((3000, 2000)):
        places = [(pair.places[part].centred(length), shift) for pair, shift in rows]
        windows = [genome.fetch(p.chrom, p.start + shift, p.end + shift) for p, shift in places]
        parts.append(Kmer().fit_transform(windows))
    return np.hstack(parts), np.array([int(pair.label) for pair, _ in rows])


def matrices(cell_line: str, share: float) -> tuple[np.ndarray, ...]:
    """Training features, labels and groups, then test features and labels."""
    pairs = sorted(
        gathered(benchmarks.targetfinder(cell_line).rows).rows, key=lambda pair: pair.places[1][:3]
    )
    pairs = pairs[: int(share * len(pairs))]  # neighbours, so that they still share elements
    labels = [pair.label for pair in pairs]
    train, test = train_test_split(pairs, test_size=0.1, stratify=labels, random_state=0)
    shifts = [SHIFTS if pair.label == "1" else [0] for pair in train]
    rows = [(pair, shift) for pair, own in zip(train, shifts, strict=True) for shift in own]
    groups = np.repeat(np.arange(len(train)), [len(own) for own in shifts])
    return *encode(rows), groups, *encode([(pair, 0) for pair in test])


def in_this_process(model: Any, test: np.ndarray, *data: Any) -> Outcome:
    start, cpu = time.perf_counter(), time.process_time()
    model.fit(*data)
    fitted, cpu = time.perf_counter(), time.process_time() - cpu
    scores = model.predict_proba(test)[:, 1]
    layers = len(getattr(model, "layers_", [model]))
    return fitted - start, cpu, time.perf_counter() - fitted, layers, scores


def peer_cascade(python: str, test: np.ndarray, X: np.ndarray, y: np.ndarray) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        for name, array in {"X": X, "y": y, "test": test}.items():
            np.save(Path(folder, name), array)
        command = [python, "-W", "ignore", "-c", PEER, str(budget())]
        printed = subprocess.check_output(command, cwd=folder)
        return *json.loads(printed), np.load(Path(folder, "scores.npy"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=lambda path: str(Path(path).absolute()))
    parser.add_argument("--cell-line", default="NHEK")
    parser.add_argument("--share", type=float, default=1.0, help="of the table's pairs")
    arguments = parser.parse_args()
    X, y, groups, test, truth = matrices(arguments.cell_line, arguments.share)
    DeepForest(n_trees=2).fit(test, truth).predict_proba(test)  # compiles the kernels
    forest = RandomForestClassifier(**RandomForest().get_params(), n_jobs=budget())
    jobs = {
        "`deepforest`": lambda: in_this_process(DeepForest(), test, X, y, None, groups),
        "`deep-forest` 0.1.7": lambda: peer_cascade(arguments.python, test, X, y),
        "`rf`": lambda: in_this_process(RandomForest(), test, X, y),
        "scikit-learn's forest": lambda: in_this_process(forest, test, X, y),
    }
    print(f"{arguments.cell_line}, {len(X):,} x {X.shape[1]}, {budget()} threads\n")
    print_header("model", "fit, s", "fit, CPU s", "predict, s", "layers kept", "AUROC", "AUPR")
    for name, job in jobs.items():
        *figures, scores = job()
        quality = roc_auc_score(truth, scores), average_precision_score(truth, scores)
        print_row(name, *figures, *quality)


if __name__ == "__main__":
    main()
