"""A step-1 scan of one strand with the published ensemble, beside scikit-learn's SVC.

    python benchmarks/scan.py

The peer has the same members, fitted on the same rows, and is spread over the same threads. It is
timed on a sample of the windows, and is given their features for free. For both, the second layer
scores only the windows that the first one calls.
"""

import os
import tempfile
import time

import numpy as np
from sklearn.svm import SVC

import epiframe
from epiframe import threads
from epiframe.apply.scan import Scanner, slider_for
from epiframe.data.genome.sliding import Track
from epiframe.model.calling import Calling

WINDOWS, PEER_WINDOWS = 400_000, 1000
SETTINGS = ["dataset=ienhancer", "dataset.task=both"]


def main() -> None:
    model = epiframe.run([*SETTINGS, "experiment=ienhancer_el_published", "split=given"]).model
    dataset = epiframe.load_dataset(SETTINGS)
    train = dataset[~dataset.is_test]
    text = "".join(dataset.sequences)[: WINDOWS + 199]

    scanner = Scanner(model, slider_for(model, step=1), Calling.against(model.target, None), "+")
    list(scanner.scan([Track("", 0, [text[:1000]])]))  # compiles the kernels
    started = time.perf_counter()
    calls = np.concatenate([each.classes for each in scanner.scan([Track("", 0, [text])])])
    our_seconds = (time.perf_counter() - started) / len(calls)
    share_of_windows = [1, (calls > 0).mean()]  # that each layer has to score

    sample = [text[start : start + 200] for start in range(PEER_WINDOWS)]
    peer_seconds = 0.0
    for depth, layer in enumerate(model.predictor.layers):
        rows = train[train.labels >= depth]
        for member in layer.members:
            encoder, learner = member.encoders[0], member.learner
            X = encoder.transform(rows.sequences[rows.parts[:, 0]])
            peer = SVC(C=learner.C, gamma=learner.gamma).fit(X, rows.labels > depth)
            features = encoder.transform(sample)
            started = time.perf_counter()
            found = threads.thread_map(
                peer.decision_function, np.array_split(features, threads.budget())
            )
            peer_seconds += share_of_windows[depth] * (time.perf_counter() - started) / PEER_WINDOWS
            expected = learner.decision_function(features)
            np.testing.assert_allclose(np.concatenate(found), expected, atol=0.05)

    print("| threads | ours, µs a window | `SVC` | ratio |\n|---|---|---|---|")
    print(
        f"| {threads.budget()} | {our_seconds * 1e6:.1f} | {peer_seconds * 1e6:,.0f} "
        f"| {peer_seconds / our_seconds:.0f}x |"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
