"""Whole runs on five targets, beside the same rows with one. Needs EPIFRAME_DATA.

python benchmarks/targets.py [TIMES]

The plant promoters' activity is the first target. The others are made up: each is half that and
half the counts of words of its own. TIMES multiplies the rows, with random splices of them.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import print_header, print_row, run

PLANTS = Path(os.environ["EPIFRAME_DATA"], "practice/mpra/plant_promoters_leaf.tsv.gz")
WORDS = {"b": "GGCC|TGAC", "c": "CACG|AAAG", "d": "GATA|CCAAT", "e": "TTGAC|CTCT"}


def table(times: int) -> pd.DataFrame:
    rng, plants = np.random.default_rng(0), pd.read_csv(PLANTS, sep="\t")
    rows = [plants[["sequence", "enrichment"]].set_axis(["sequence", "a"], axis=1)]
    for _ in range(times - 1):  # in pieces too short to make rows related
        codes = np.array([list(each) for each in plants.sequence])
        for start in range(0, codes.shape[1], 10):
            codes[:, start : start + 10] = rng.permutation(codes[:, start : start + 10])
        rows.append(rows[0].assign(sequence=[*map("".join, codes)]))
    found = pd.concat(rows, ignore_index=True)
    for name, words in WORDS.items():
        counts = found.sequence.str.count(words)
        found[name] = found.a / found.a.std() + counts / counts.std()
    return found


def main(times: str = "1") -> None:
    print_header("model", "one, s", "five, s", "ratio", "r of the first: alone", "among five")
    with tempfile.TemporaryDirectory() as folder:
        table(int(times)).to_csv(path := f"{folder}/rows.csv", index=False)
        for model in ("lgbm", "cnn"):
            settings = ["dataset=table", f"dataset.path={path}", f"model={model}"]
            run(*settings, "dataset.label=a")  # compiling would count against one target alone
            alone, one = run(*settings, "dataset.label=a")
            among, five = run(*settings, "dataset.label=[a,b,c,d,e]")
            scores = (each["test"]["pearson"] for each in (alone, among["targets"]["a"]))
            print_row(model, one.seconds, five.seconds, five.seconds / one.seconds, *scores)


if __name__ == "__main__":
    main(*sys.argv[1:])
