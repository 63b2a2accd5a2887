"""Each descriptor's speed beside iFeatureOmegaCLI's, by CPU time on one thread.

python benchmarks/descriptors.py PEER_PYTHON

plugins/epiframe-descriptors/tests/peer.py says how to install the peer. Both sides are timed from
strings in memory to a matrix, after a first call that compiles or imports.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1] / "plugins" / "epiframe-descriptors" / "tests"))
import peer
from measure import print_header, print_row

LENGTHS = (41, 2000)
KNN_ROWS = {41: 100, 2000: 16}  # its cost a row grows with the rows, so both sides get the same
PEER_SECONDS = 0.3  # the peer gets more rows until it takes this long
SUBSEQUENCE_LIMIT = 60  # the peer's time grows with the cube of the length


def cpu_seconds(job: Callable[[], object]) -> float:
    started = time.process_time()
    job()
    return time.process_time() - started


def theirs(name: str, length: int) -> float:
    """Seconds a sequence."""
    rows = KNN_ROWS[length] if name == "KNN" else 4
    length = min(length, SUBSEQUENCE_LIMIT) if name == "subsequence" else length
    peer.prepare(name, peer.made_up(4, 20))()
    while True:
        seconds = cpu_seconds(peer.prepare(name, peer.made_up(rows, length)))
        if seconds > PEER_SECONDS or name == "KNN":
            return seconds / rows
        rows = int(rows * min(20, 1.5 * PEER_SECONDS / seconds))


def ours(name: str, length: int) -> float:
    from epiframe import plugins, threads

    encoder = plugins.find("encoder", name).build(peer.DESCRIPTORS[name])
    width = encoder.fit_transform(peer.made_up(4, length), [0, 1, 0, 1]).shape[1]
    rows = KNN_ROWS[length] if name == "KNN" else min(500_000 // length, 10_000_000 // width)
    job = partial(encoder.fit_transform, peer.made_up(rows, length), [i % 2 for i in range(rows)])
    with threads.limit(1), threads.single_threaded_libraries():
        return median(cpu_seconds(job) for _ in range(3)) / rows


def compare(python: str) -> None:
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    their_times = json.loads(subprocess.check_output([python, __file__, "--peer"], env=one_thread))
    units = ("µs", "peer's µs", "ratio")
    print_header("descriptor", *(f"{length} bp: {unit}" for length in LENGTHS for unit in units))
    ratios: dict[int, list[float]] = {length: [] for length in LENGTHS}
    for name, times in their_times.items():
        cells = []
        for length, slow in zip(LENGTHS, times, strict=True):
            fast = ours(name, length)
            ratios[length].append(slow / fast)
            over = "over " * (name == "subsequence" and length > SUBSEQUENCE_LIMIT)
            cells += [f"{fast * 1e6:,.2f}", f"{over}{slow * 1e6:,.0f}", f"{over}{slow / fast:,.0f}"]
        print_row(f"`{name}`", *cells)
    for length, found in ratios.items():
        print(f"{length} bp: least {min(found):.0f}x, median {median(found):.0f}x")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    if sys.argv[1] == "--peer":
        print(json.dumps({name: [theirs(name, n) for n in LENGTHS] for name in peer.DESCRIPTORS}))
    else:
        compare(sys.argv[1])
