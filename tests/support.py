"""Small made-up inputs, and ways to run the program on them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from epiframe.cli import main
from epiframe.data.reader import read
from epiframe.data.request import Request
from epiframe.data.source import gathered


def random_dna(rng, length, unknown=0.0):
    shares = [(1 - unknown) / 4] * 4 + [unknown]
    return rng.choice(np.frombuffer(b"ACGTN", np.uint8), length, p=shares).tobytes().decode()


def labelled_dna(rows=400, classes=2, length=60, seed=0):
    """Sequences and labels; each class but the first carries a motif of its own."""
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    sequences = []
    for label in labels:
        letters = list(random_dna(rng, length))
        for start in 4 * rng.choice(length // 4, 3 * (label > 0), replace=False):
            letters[start : start + 4] = ["", "GATC", "TTAA", "CCGG"][label]
        sequences.append("".join(letters))
    return sequences, labels


def write_fasta(path, sequences, names=None):
    names = names or [f"s{number}" for number in range(len(sequences))]
    records = (f">{name}\n{sequence}\n" for name, sequence in zip(names, sequences, strict=True))
    Path(path).write_text("".join(records), encoding="utf-8")
    return str(path)


def write_table(path="rows.tsv", classes=("0", "1"), **options):
    """A labelled table, and the settings that train on it."""
    sequences, labels = labelled_dna(classes=len(classes), **{"rows": 300 * len(classes)} | options)
    table = pd.DataFrame({"sequence": sequences, "label": np.array(classes)[labels]})
    table.to_csv(path, sep="\t", index=False)
    return ["dataset=table", f"dataset.path={path}"]


def read_rows(path, **request):
    """What the reader makes of a file, as `Row`s."""
    return [*gathered(read(path, Request(**request)).rows).rows]


def read_tsv(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False, dtype={"id": str})


def cli(*arguments, code=0):
    """Run the command line in this process. Any traceback fails the test."""
    result = CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def in_new_process(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
