"""Whole commands, start-up included: the best of three, once the kernels are compiled.

python benchmarks/commands.py
"""

import tempfile
from pathlib import Path

import numpy as np
from measure import command, print_header, print_row

FASTA_PAIR = ["dataset=fasta", "dataset.positive=pos.fa", "dataset.negative=neg.fa"]
COMMANDS = [
    "--help",
    "encode small.fa --encoder pseknc -o x.tsv",
    "encode large.fa --encoder pseknc -o x.npy",
    "encoder=pseknc model=xgb",
    "predict run/model.skops small.fa -o x.tsv",
    "predict run/model.skops large.fa -o x.tsv",
]

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for name, count in {"pos": 1000, "neg": 1000, "small": 10, "large": 200_000}.items():
            # A record at a time, because a child's peak memory starts at its parent's.
            with Path(folder, f"{name}.fa").open("wb") as file:
                for number in range(count):
                    letters = np.frombuffer(b"ACGT", np.uint8)[rng.integers(0, 4, 200)]
                    file.write(b">%d\n%b\n" % (number, letters.tobytes()))
        command(*FASTA_PAIR, "output=run", folder=folder)
        print_header("epiframe ...", "seconds", "GB")
        for line in COMMANDS:
            seconds, gigabytes = min(command(*line.split(), folder=folder) for _ in range(3))
            print_row(f"`{line}`", f"{seconds:.1f}", f"{gigabytes:.2f}")
