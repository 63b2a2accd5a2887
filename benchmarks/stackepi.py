"""StackEPI's presets beside the plain recipe, on a full TargetFinder table with decoy DNA.

python benchmarks/stackepi.py faster NHEK K562    # the faster preset against the recipe
python benchmarks/stackepi.py full NHEK           # the full preset, and loading its model
python benchmarks/stackepi.py leakage NHEK        # both under the default split
python benchmarks/stackepi.py real                # both on the real DNA in EPIFRAME_DATA
"""

import json
import os
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from measure import command, print_header, print_row, run
from sklearn.metrics import average_precision_score
from xgboost import XGBClassifier

import epiframe
from epiframe.data.genome.decoy import DecoyGenome
from epiframe.data.genome.shifted import Copies, offsets
from epiframe.encoders import CKSNAP, EIIP, Kmer, PseKNC, encode
from epiframe.evaluation.splits import Split

# The medians of the authors' tuned values.
RECIPE = [
    LGBMClassifier(num_leaves=291, max_bin=115, min_child_samples=80, n_estimators=150, verbose=-1),
    XGBClassifier(
        n_estimators=1000,
        max_depth=9,
        min_child_weight=2,
        colsample_bytree=0.8,
        subsample=0.8,
        learning_rate=0.1,
    ),
]
REDUCED = ["experiment=stackepi", "pool.encoders=[eiip]"]  # one encoder, all five learners
SOME_CHROMOSOMES = ("chr1", "chr2", "chr3")  # about a quarter of a table


def decoy(cell_line: str) -> list[str]:
    return ["dataset=targetfinder", f"dataset.cell_line={cell_line}", "dataset.genome=decoy"]


def plain_recipe(cell_line: str) -> tuple[float, float]:
    """The seconds of its eight fits alone, and the AUPR of their mean, on the run's own split."""
    dataset = epiframe.load_dataset(decoy(cell_line))
    plan = Split("random", share=0.1).plan(dataset, seed=0)
    train, test = dataset[plan.final], dataset[plan.tested]
    copies = Copies.of(dataset, train[train.labels == 1], DecoyGenome(0), offsets(20, 50))
    train, _ = copies.appended_to(train)
    seconds, scores = 0.0, []
    for table in encode([CKSNAP(), EIIP(), Kmer(), PseKNC()], train.sequences):
        X, unseen = (table[rows.parts].reshape(len(rows), -1) for rows in (train, test))
        for learner in RECIPE:
            started = time.perf_counter()
            learner.fit(X, train.labels)
            seconds += time.perf_counter() - started
            scores.append(learner.predict_proba(unseen)[:, 1])
    return seconds, average_precision_score(test.labels, np.mean(scores, axis=0))


def faster(*cell_lines: str) -> None:
    print_header("cell line", "recipe, s", "its AUPR", "whole command, s", "AUPR", "share", "GB")
    for cell_line in cell_lines:
        metrics, ours = run("experiment=stackepi_faster", *decoy(cell_line), "split=random")
        seconds, aupr = plain_recipe(cell_line)
        times = f"{seconds:.0f}", aupr, f"{ours.seconds:.0f}", metrics["test"]["aupr"]
        print_row(cell_line, *times, f"{ours.seconds / seconds:.0%}", f"{ours.gigabytes:.1f}")


def full(*cell_lines: str) -> None:
    scores = "test AUPR", "validation AUPR", "best member's"
    print_header("cell line", "minutes", "GB", *scores, "model, MB", "predict one pair, s")
    for cell_line in cell_lines:
        with tempfile.TemporaryDirectory() as folder:
            settings = "experiment=stackepi", *decoy(cell_line), "split=random", "output=run"
            ours = command(*settings, folder=folder)
            metrics = json.loads(Path(folder, "run/metrics.json").read_text())
            members = pd.read_csv(Path(folder, "run/members.tsv"), sep="\t")
            Path(folder, "x.csv").write_text(f"enhancer,promoter\n{'ACGT' * 750},{'ACGT' * 500}")
            print_row(
                cell_line,
                f"{ours.seconds / 60:.1f}",
                f"{ours.gigabytes:.1f}",
                metrics["test"]["aupr"],
                metrics["validation"]["aupr"],
                members.validation_aupr.max(),
                f"{Path(folder, 'run/model.skops').stat().st_size / 1e6:.0f}",
                f"{command('predict', 'run', 'x.csv', folder=folder).seconds:.1f}",
            )
            print(members[["member", "validation_aupr", "seconds"]], file=sys.stderr)


def _report(name: str, preset: list[str], settings: list[str]) -> None:
    metrics, _ = run(*preset, *settings)
    scores = metrics["validation"]["auroc"], metrics["test"]["auroc"], metrics["test"]["aupr"]
    print_row(name, f"`{' '.join(preset)}`", *scores, metrics["split"]["test_groups"])


_SCORES = "preset", "validation AUROC", "test AUROC", "test AUPR", "test groups"


def leakage(cell_line: str) -> None:
    print_header("balance", *_SCORES)
    presets, rows = (
        (["experiment=stackepi_faster"], REDUCED),
        epiframe.load_dataset(decoy(cell_line)),
    )
    rows = rows[np.array([row.places[0].chrom in SOME_CHROMOSOMES for row in rows.rows])]
    with tempfile.TemporaryDirectory() as folder:
        rows.to_frame().drop(columns=["enhancer", "promoter"]).to_csv(f"{folder}/pairs.csv")
        data = ["dataset=pairs", f"dataset.path={folder}/pairs.csv", "dataset.genome=decoy"]
        print(rows.class_counts(), file=sys.stderr)
        for balance, preset in product(("weights", "shift"), presets):
            _report(balance, preset, [*data, "split.folds=5", f"balance={balance}"])


def real() -> None:
    print_header("data", *_SCORES)
    genome = Path(os.environ["EPIFRAME_DATA"], "genome/hg19_chr20_chrX.fa.gz").resolve()
    common = [f"dataset.genome={genome}", "dataset.missing=skip"]
    data = {
        "TargetFinder GM12878": ["dataset=targetfinder", "dataset.cell_line=GM12878"],
        "BENGI GM12878": ["dataset=bengi", "dataset.name=GM12878.RNAPII-ChIAPET"],
    }
    for name, preset in product(data, ("stackepi_faster", "stackepi")):
        _report(name, [f"experiment={preset}"], [*data[name], *common, "split.folds=5"])


if __name__ == "__main__":
    parts = {"faster": faster, "full": full, "leakage": leakage, "real": real}
    parts[sys.argv[1]](*sys.argv[2:])
