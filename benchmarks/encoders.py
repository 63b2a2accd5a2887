"""Encoding speed beside pykmertools, from Python strings, on equal threads.

pip install pykmertools; python benchmarks/encoders.py
"""

import os
import subprocess
import sys
import timeit
import tracemalloc

import numpy as np
from measure import print_header

from epiframe import threads
from epiframe.encoders import CKSNAP, DPCP, EIIP, TPCP, Kmer, PseKNC, encode

SIZES = {200: 50_000, 2500: 20_000}  # length: sequences


def measure(n_threads: int, length: int) -> str:
    from pykmertools import OligoComputer

    codes = np.random.default_rng(0).integers(0, 4, (SIZES[length], length), np.uint8)
    sequences = [row.tobytes().decode() for row in np.frombuffer(b"ACGT", np.uint8)[codes]]
    six = [Kmer(), CKSNAP(), DPCP(), TPCP(), EIIP(), PseKNC()]
    peer = OligoComputer(4)
    jobs = [
        # The peer is timed up to its nested lists; making a matrix of them would cost it more.
        lambda: peer.vectorise_batch(sequences, norm=True, mins=False),
        lambda: Kmer(k=4).fit_transform(sequences),
        lambda: encode(six, sequences),
        lambda: [encoder.fit_transform(sequences) for encoder in six],
    ]
    with threads.limit(n_threads):
        # The peer's denominator counts both strands.
        np.testing.assert_allclose(jobs[1]() / 2, jobs[0](), rtol=1e-5)
        theirs, *ours = (
            codes.size / 1e6 / min(timeit.repeat(job, number=1, repeat=5)) for job in jobs
        )
        tracemalloc.start()
        output = sum(matrix.nbytes for matrix in encode(six, sequences))
        extra = tracemalloc.get_traced_memory()[1] - output
        tracemalloc.stop()
    speeds = " | ".join(f"{each:.0f} ({each / theirs:.1f}x)" for each in ours)
    return f"| {length} | {n_threads} | {theirs:.0f} | {speeds} | {extra / 1e6:.0f} MB |"


if __name__ == "__main__":
    if len(sys.argv) > 1:
        for length in SIZES:
            print(measure(int(sys.argv[1]), length))
    else:
        ours = "`Kmer(k=4)`", "all six", "six, one by one"
        print_header("bp", "threads", "pykmertools 4-mers, Mbp/s", *ours, "extra memory")
        for count in sorted({"1", str(threads.budget())}):
            # The peer's thread count is fixed when its process starts.
            environment = os.environ | {"RAYON_NUM_THREADS": count}
            subprocess.run([sys.executable, __file__, count], env=environment, check=True)
