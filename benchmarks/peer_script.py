"""The fastest plain script that we could write for each job: `np.bincount` and LightGBM.

It takes only clean sequences of one length, finds no related rows, and writes no report.
`everything.py` runs it.
"""

import sys

import numpy as np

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
CODES = bytes.maketrans(b"ACGT", bytes(range(4)))
CHUNK = 2000  # rows whose counts stay in the cache


def codes(sequences: list[str]) -> np.ndarray:
    letters = "".join(sequences).encode().translate(CODES)
    return np.frombuffer(letters, np.uint8).reshape(len(sequences), -1)


def read(path: str) -> np.ndarray:
    with open(path) as file:  # noqa: PTH123
        return codes(file.read().split("\n")[1::2])


def features(rows: np.ndarray) -> np.ndarray:
    """The frequencies of 1- to 4-mers. The shorter words are sums of the longest."""
    found = np.empty((len(rows), 340), np.float32)
    for first in range(0, len(rows), CHUNK):
        x, out = rows[first : first + CHUNK], found[first : first + CHUNK]
        words = x[:, :-3] << 6 | x[:, 1:-2] << 4 | x[:, 2:-1] << 2 | x[:, 3:]
        counts = np.bincount((words + 256 * np.arange(len(x))[:, None]).ravel(), None, 256 * len(x))
        out[:, 84:] = counts.reshape(-1, 256)
        for start, size in ((20, 64), (4, 16), (0, 4)):
            longer = out[:, start + size : start + 5 * size]
            out[:, start : start + size] = sum(longer[:, n * size :][:, :size] for n in range(4))
        out /= words.shape[1]
    return found


def scores(rows: np.ndarray) -> np.ndarray:
    import lightgbm

    return lightgbm.Booster(model_file="peer.txt").predict(features(rows))


def write(*columns: np.ndarray) -> None:
    lines = map("\t".join, zip(*(map(str, each.tolist()) for each in columns), strict=True))
    with open("x.tsv", "w") as file:  # noqa: PTH123
        file.write("\n".join(lines))


def encode(path: str) -> None:
    np.save("x.npy", features(read(path)))


def train(positive: str, negative: str, folds: str) -> None:
    """The same fits: four fifths of the rows are validated in folds, then fitted whole."""
    import lightgbm

    ones, zeros = read(positive), read(negative)
    X, y = features(np.vstack([ones, zeros])), np.repeat([1, 0], [len(ones), len(zeros)])
    test = np.arange(len(y)) % 5 == 0
    rows = lightgbm.Dataset(X[~test], y[~test])
    lightgbm.cv(PARAMETERS, rows, 400, nfold=int(folds))
    booster = lightgbm.train(PARAMETERS, rows, 400)
    write(booster.predict(X[test]))
    booster.save_model("peer.txt")


def predict(path: str) -> None:
    write(scores(read(path)))


def windows_of(path: str) -> np.ndarray:
    return np.lib.stride_tricks.sliding_window_view(read(path)[0], WINDOW)


def scan(path: str) -> None:
    forward = windows_of(path)
    write(scores(np.vstack([forward, 3 - forward[:, ::-1]])).reshape(2, -1).max(axis=0))


def variants(vcf: str, genome: str) -> None:
    with open(vcf) as file:  # noqa: PTH123
        _, positions, _, _, alts = zip(*map(str.split, file), strict=True)
    both = windows_of(genome)[np.array(positions, int) - 1 - WINDOW // 2].repeat(2, axis=0)
    both[1::2, WINDOW // 2] = np.frombuffer("".join(alts).encode().translate(CODES), np.uint8)
    write(*scores(both).reshape(-1, 2).T)


def explain(path: str) -> None:
    changed, change = read(path).repeat(3 * WINDOW, axis=0), np.arange(3 * WINDOW)
    changed.reshape(-1, 3 * WINDOW, WINDOW)[:, change, change // 3] ^= np.uint8(change % 3 + 1)
    write(scores(changed))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
