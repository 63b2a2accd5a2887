"""The fastest plain script that we could write for each job: pykmertools' 4-mers and LightGBM.

It checks no input, finds no related rows, and writes no report. `everything.py` runs it.
"""

import sys

import numpy as np
from pykmertools import OligoComputer

WINDOW = 200
PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.03,
    "num_leaves": 63,
    "max_bin": 31,
    "colsample_bytree": 0.1,
    "reg_lambda": 1,
    "force_col_wise": True,
    "verbose": -1,
}


def read(path: str) -> list[str]:
    with open(path) as file:  # noqa: PTH123
        return [line.strip() for line in file if line[0] != ">"]


def features(sequences: list[str]) -> np.ndarray:
    vectorise, starts = OligoComputer(4).vectorise_batch, range(0, len(sequences), 10_000)
    return np.vstack(
        [np.float32(vectorise(sequences[s : s + 10_000], True, False)) for s in starts]
    )


def scores(sequences: list[str]) -> np.ndarray:
    import lightgbm

    return lightgbm.Booster(model_file="peer.txt").predict(features(sequences))


def encode(path: str) -> None:
    np.save("x.npy", features(read(path)))


def train(positive: str, negative: str, folds: str) -> None:
    """The same fits: four fifths of the rows are validated in folds, then fitted whole."""
    import lightgbm

    ones, zeros = read(positive), read(negative)
    X, y = features(ones + zeros), np.repeat([1, 0], [len(ones), len(zeros)])
    test = np.arange(len(y)) % 5 == 0
    rows = lightgbm.Dataset(X[~test], y[~test])
    lightgbm.cv(PARAMETERS, rows, 400, nfold=int(folds))
    booster = lightgbm.train(PARAMETERS, rows, 400)
    np.savetxt("x.tsv", booster.predict(X[test]))
    booster.save_model("peer.txt")


def predict(path: str) -> None:
    np.savetxt("x.tsv", scores(read(path)))


def scan(path: str) -> None:
    (text,) = read(path)
    np.savetxt("x.tsv", scores([text[s : s + WINDOW] for s in range(len(text) - WINDOW + 1)]))


def variants(vcf: str, genome: str) -> None:
    (text,), windows, half = read(genome), [], WINDOW // 2
    for _, position, _, ref, alt in map(str.split, read(vcf)):
        at = int(position) - 1
        windows += [text[at - half : at] + each + text[at + 1 : at + half] for each in (ref, alt)]
    np.savetxt("x.tsv", scores(windows).reshape(-1, 2))


def explain(path: str) -> None:
    changed = [
        text[:at] + base + text[at + 1 :]
        for text in read(path)
        for at in range(len(text))
        for base in "ACGT".replace(text[at], "")
    ]
    np.savetxt("x.tsv", scores(changed))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
