import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from libraries import library
from sklearn.metrics import roc_auc_score
from support import cli, random_dna, write_fasta

import epiframe
from epiframe.core.alphabet import reverse_complement

RNG = np.random.default_rng(0)
KNOWN, FRESH = ([random_dna(RNG, 200) for _ in range(count)] for count in (300, 200))


def table(path, sequences, **columns):
    rows = {"sequence": sequences, "label": np.arange(len(sequences)) % 2} | columns
    pd.DataFrame(rows).to_csv(path, sep="\t", index=False)
    return path


def trained(sequences, **columns):
    """On every one of these rows, whose labels mean nothing."""
    path = table("train.tsv", sequences, **columns)
    settings = ["dataset=table", f"dataset.path={path}", "split.folds=2", "output=run"]
    return epiframe.run([*settings, "model=lr", "model.C=1"]).model


def evaluated(*inputs):
    return json.loads(cli("evaluate", "run", *inputs, "--json").stdout)


def test_a_null_model_s_own_rows_are_no_test():
    trained(KNOWN)
    found = evaluated("train.tsv")
    assert found["test"] is None and found["all"]["auroc"] > 0.9
    assert found["rows"] == {"test": 0, "marked_training": 0, "related": 300}
    shown = cli("evaluate", "run", "train.tsv").stdout
    assert "There is no test score" in shown and "\n test" not in shown


@pytest.mark.parametrize(
    "relative",
    [
        lambda s: s.lower(),
        reverse_complement,
        lambda s: s[90:] + random_dna(RNG, 90),
        lambda s: s[:100] + s[105:],
        lambda s: f"NNNN{s}NNNN",
    ],
    ids=["copy", "other strand", "shifted", "deletion", "padded"],
)
def test_unrelated_rows_are_scored_first_and_the_others_counted(relative):
    model = trained(KNOWN)
    found = evaluated(table("mixed.tsv", [*FRESH, *map(relative, KNOWN)]))
    assert found["rows"] == {"test": 200, "marked_training": 0, "related": 300}
    expected = roc_auc_score(np.arange(200) % 2, model.predict_proba(FRESH)[:, 1])
    assert found["test"]["auroc"] == pytest.approx(expected)
    lines = [line.split()[:1] for line in cli("evaluate", "run", "mixed.tsv").stdout.splitlines()]
    assert lines.index(["test"]) < lines.index(["all"])


@pytest.mark.parametrize("design", ["5% mutated", "tiles between adapters", "barcodes"])
def test_a_library_s_other_variants_are_recognised_and_its_adapters_are_not(design):
    sequences, owners = map(np.array, library(design))
    known = (owners < 40) & (np.arange(len(owners)) % 3 > 0)
    trained(sequences[known], label=owners[known] % 2)
    found = evaluated(table("rest.tsv", sequences[~known], label=owners[~known] % 2))
    assert 20 * 30 <= found["rows"]["test"] <= 20 * 30 + 4


def test_rows_near_a_training_row_are_related():
    starts = 10_000 * np.arange(300)
    trained(KNOWN, chrom="chr1", start=starts, end=starts + 200)
    starts = starts[:200] + np.where(np.arange(200) < 50, 1200, 1201)
    found = evaluated(table("near.tsv", FRESH, chrom="1", start=starts, end=starts + 200))
    assert (found["rows"]["related"], found["rows"]["test"]) == (50, 150)


def test_rows_marked_as_training_are_left_out():
    trained(KNOWN)
    names = [f"s{n}|{n % 2}|{'training' if n < 120 else 'testing'}" for n in range(200)]
    found = evaluated(write_fasta("marked.fa", FRESH, names))
    assert found["rows"] == {"test": 80, "marked_training": 120, "related": 0}


def test_an_old_model_says_that_it_cannot_tell():
    old = Path(__file__).parents[1] / "files" / "format1_layers.skops"
    labels = np.array(epiframe.load(old).classes)[np.arange(200) % 3]
    assert "too old" in cli("evaluate", old, table("x.tsv", FRESH, label=labels)).stdout
