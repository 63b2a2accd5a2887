"""What the default model scores where nothing can be learned, under each split.

python benchmarks/leakage.py [decoy] [libraries]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from measure import print_header, print_row, run

import epiframe

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from libraries import DESIGNS, library

DECOY = ["dataset=targetfinder", "dataset.cell_line=NHEK", "dataset.genome=decoy"]


def decoy(path: str) -> None:
    print_header("rows", "split", "test AUROC", "test AUPR", "validation AUROC")
    rows = epiframe.load_dataset(DECOY).to_frame().sample(frac=1, random_state=0)
    rows[["enhancer", "promoter", "label"]].to_csv(path, index=False)
    table = ["dataset=table", f"dataset.path={path}"]
    for name, data in (("with coordinates", DECOY), ("shuffled, sequences only", table)):
        for split in ("split.folds=5", "split=random"):
            metrics, _ = run(*data, split)
            test, validation = metrics["test"], metrics["validation"]
            print_row(name, f"`{split}`", test["auroc"], test["aupr"], validation["auroc"])


def libraries(path: str) -> None:
    print_header("design", "groups", "default split", "`split=random`", "its `nearest` control")
    for seed, design in enumerate([*DESIGNS][:8]):
        sequences, elements = library(design, seed=seed)
        pd.DataFrame({"sequence": sequences, "label": elements % 2}).to_csv(path, index=False)
        fair, leaky = (
            run("dataset=table", f"dataset.path={path}", split)[0]
            for split in ("split.folds=5", "split=random")
        )
        scores = fair["test"], leaky["test"], leaky["controls"]["nearest"]
        print_row(design, fair["split"]["test_groups"], *(each["auroc"] for each in scores))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or ["decoy", "libraries"]:
            globals()[name](f"{folder}/rows.csv")
