"""`experiment=auto` on reporter assays, beside AutoGluon. Needs EPIFRAME_DATA.

python benchmarks/regression.py PYTHON [plants|WTC11] [BUDGET]  # an interpreter with AutoGluon

The plants' test is every fifth row, and WTC11 trains on its `valid` file. AutoGluon gets the same
rows, as k-mer and one-hot features, and the same seconds for its fit alone, which it may overrun.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import print_header, print_row, run, timed

from epiframe.encoders import Kmer, OneHot

MPRA = Path(os.environ["EPIFRAME_DATA"], "practice/mpra").resolve()
AUTOGLUON = """
import json, sys
import pandas as pd
from autogluon.tabular import TabularPredictor

predictor = TabularPredictor("label", "regression", "pearsonr", verbosity=0)
predictor.fit(pd.read_csv("train.csv"), time_limit=float(sys.argv[1]))
print(json.dumps(predictor.predict(pd.read_csv("test.csv")).tolist()))
"""


def read(name: str) -> pd.DataFrame:
    table = pd.read_csv(MPRA / f"{name}.tsv.gz", sep="\t")
    return table.iloc[:, -2:].set_axis(["sequence", "label"], axis=1)


def sides(name: str) -> list[pd.DataFrame]:
    if name == "WTC11":
        return [read("WTC11_valid"), read("WTC11_test")]
    rows = read("plant_promoters_leaf")
    return [rows[rows.index % 5 != 0], rows[rows.index % 5 == 0]]


def auto(train: pd.DataFrame, test: pd.DataFrame, budget: str, folder: str) -> list[object]:
    train.to_csv(f"{folder}/a.csv", index=False)
    test.to_csv(f"{folder}/b.csv", index=False)
    files = f"dataset.path={folder}/a.csv", f"dataset.test={folder}/b.csv"
    metrics, whole = run("dataset=table", *files, "experiment=auto", f"budget={budget}")
    print(*metrics["auto"], sep="\n", file=sys.stderr)
    return [metrics["test"]["pearson"], f"{whole.seconds:.0f} of {budget}"]


def autogluon(
    python: str, train: pd.DataFrame, test: pd.DataFrame, budget: str, folder: str
) -> float:
    encoders = [each.fit([*train.sequence]) for each in (Kmer(), OneHot())]
    for name, rows in (("train", train), ("test", test)):
        table = pd.DataFrame(np.hstack([each.transform([*rows.sequence]) for each in encoders]))
        table = table.assign(label=rows.label.to_numpy()) if rows is train else table
        table.to_csv(f"{folder}/{name}.csv", index=False)
    printed = subprocess.check_output([python, "-c", AUTOGLUON, budget], cwd=folder)
    return float(np.corrcoef(test.label, json.loads(printed.splitlines()[-1]))[0, 1])


def main(python: str, name: str = "plants", budget: str = "60") -> None:
    train, test = sides(name)
    with tempfile.TemporaryDirectory() as folder:
        ours = auto(train, test, budget, folder)
        seconds, theirs = timed(
            autogluon, str(Path(python).absolute()), train, test, budget, folder
        )
    print_header("data", "`auto`, Pearson's r", "its seconds", "AutoGluon", "its seconds")
    print_row(name, *ours, theirs, f"{seconds:.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
