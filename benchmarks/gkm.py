"""The gapped k-mer SVM beside gkmsvm-lite, with one kernel and on the same cores.

    pip install gkmsvm-lite; python benchmarks/gkm.py [--part fits hooks runs] [--peer-rows 3000]

The DNA is simulated. The peer's time grows with the square of the rows, so beyond `--peer-rows` it
is timed on that many and scaled. Both AUROCs are from the rows that the peer was fitted on.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measure import print_header, print_row, run, timed
from sklearn.metrics import roc_auc_score

from epiframe import threads
from epiframe.core.sequences import Sequences
from epiframe.learners import CNN, GkmSVM

SITES = Sequences.of(["TGACTCAGCA", "CCACCAGGGGGC", "TGTTTACTTA"])


def simulated(rows: int, width: int, seed: int = 0) -> tuple[Sequences, np.ndarray]:
    """Rows differ in GC share. A positive holds most of three sites, each with a few changes."""
    rng, labels = np.random.default_rng(seed), np.arange(rows) % 2
    strong = rng.random((rows, width), np.float32) < rng.uniform(0.35, 0.6, (rows, 1))
    other = rng.integers(2, size=(rows, width), dtype=np.uint8)
    codes = np.where(strong, 1 + other, 3 * other)
    for site in (SITES[i : i + 1].codes for i in range(len(SITES))):
        bound = np.flatnonzero(labels & (rng.random(rows) < 0.8))[:, None]
        at = rng.integers(width - len(site), size=bound.shape) + np.arange(len(site))
        codes[bound, at] = np.where(rng.random(at.shape) < 0.9, site, codes[bound, at])
    return Sequences.from_matrix(codes), labels


def fit(texts: list[str], labels: np.ndarray) -> GkmSVM:
    return GkmSVM(l=11, k=7).fit(texts, labels, both_strands=True)


def fits(peer_rows: int) -> None:
    import gkmsvm

    train = partial(gkmsvm.train_gkmsvm, l=11, k=7, d=3, device="cpu")
    few = [*simulated(40, 100)[0]]
    train(few[1::2], few[::2])  # compiles
    print_header("one fit", "epiframe, s", "gkmsvm-lite, s", "times", "AUROC", "its AUROC")
    for rows, width in (3000, 300), (10_000, 200):
        (dna, labels), (unseen, truth) = simulated(rows, width), simulated(1000, width, seed=1)
        texts, some = [*dna], min(rows, peer_rows)
        ours = timed(fit, texts, labels)[0]
        theirs, peer = timed(train, texts[1:some:2], texts[:some:2])
        theirs *= (rows / some) ** 2
        scores = (
            fit(texts[:some], labels[:some]).decision_function(unseen),
            np.ravel(peer(unseen.codes.reshape(-1, width))),
        )
        shown = f"{theirs:.0f}" + " (scaled)" * (some < rows)
        aurocs = (float(roc_auc_score(truth, each)) for each in scores)
        print_row(f"{rows:,} x {width}", ours, shown, round(theirs / ours), *aurocs)


def hooks() -> None:
    """Each learner's shortcuts, beside its own `predict_proba` on the sequences written out."""
    print_header("one thread", "learner", "microseconds each", "written out", "times")
    dna, labels = simulated(1000, 300)
    for model in fit([*dna], labels), CNN().fit(dna, labels, both_strands=True):
        hooks_of(model, dna)


def hooks_of(model: Any, dna: Sequences) -> None:
    each = np.arange(90_000)
    rows, offsets = each // 900, each // 3 % 300
    alts = (dna.codes[each // 3] + 1 + each % 3) % 4
    mutants = dna[rows]
    mutants.codes[each * 300 + offsets] = alts
    sliding = partial(model.predict_proba_sliding, dna.codes, each, 300)
    mutating = partial(model.predict_proba_mutants, [dna], rows, 0 * rows, offsets, alts)
    for name, hook, written in (
        ("windows of 300 at step 1", sliding, dna.windows(each, 300)),
        ("all mutants of 300 bases", mutating, mutants),
    ):
        with threads.limit(1):
            hook()  # compiles
            (quick, found), (slow, expected) = timed(hook), timed(model.predict_proba, written)
        np.testing.assert_allclose(found, expected, atol=1e-5)
        times = (seconds / len(each) * 1e6 for seconds in (quick, slow))
        print_row(name, type(model).__name__, *times, round(slow / quick))


def runs() -> None:
    print_header("a whole run", "seconds", "GB", "test AUROC")
    for rows in 25_000, 100_000:
        with tempfile.TemporaryDirectory() as folder:
            lines = map("{}\t{}\n".format, *simulated(rows, 300))
            (path := Path(folder, "rows.tsv")).write_text("".join(["sequence\tlabel\n", *lines]))
            model = "model=gkm", "model.l=11", "model.k=7", "strand=both"
            metrics, measured = run("dataset=table", f"dataset.path={path}", *model)
        print_row(f"{rows:,} x 300", *measured, metrics["test"]["auroc"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["fits", "hooks", "runs"]
    parser.add_argument("--part", nargs="+", choices=names, default=names)
    parser.add_argument("--peer-rows", type=int, default=3000)
    arguments = parser.parse_args()
    dna, labels = simulated(40, 100)
    fit([*dna], labels)  # compiles
    parts = {"fits": partial(fits, arguments.peer_rows), "hooks": hooks, "runs": runs}
    for name in arguments.part:
        parts[name]()
        print()


if __name__ == "__main__":
    main()
