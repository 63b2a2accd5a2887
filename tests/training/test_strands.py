"""strand=both for members that read more than counts of words."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from support import cli, random_dna, read_tsv, write_fasta

import epiframe
from epiframe.core.alphabet import reverse_complement
from epiframe.encoders import OneHot

DATA = ["dataset=table", "dataset.path=rows.csv", "strand=both"]


def write_rows(site="", rows=600, length=20, parts=("sequence",)):
    """Positives start with the site, on either strand."""
    rng, labels = np.random.default_rng(0), np.arange(rows) % 2
    table = {"label": labels}
    for part in parts:
        texts = [(site * label + random_dna(rng, length))[:length] for label in labels]
        table[part] = [reverse_complement(t) if rng.random() < 0.5 else t for t in texts]
    (table := pd.DataFrame(table)).to_csv("rows.csv", index=False)
    return table


def test_it_is_a_fit_on_both_orientations_and_the_mean_of_two_predictions():
    table = write_rows("GAT")
    model = ["model=custom", "model._target_=sklearn.linear_model.LogisticRegression"]
    result = epiframe.run([*DATA, "encoder=onehot", *model, "model.tol=1e-9", "output=out"])
    strands = [
        OneHot().fit_transform(list(s))
        for s in (table.sequence, table.sequence.map(reverse_complement))
    ]
    trained = ~table.index.isin(result.predictions["row"])
    theirs = LogisticRegression(C=0.5, tol=1e-9).fit(
        np.vstack([X[trained] for X in strands]), np.tile(table.label[trained], 2)
    )
    mean = sum(theirs.predict_proba(X) for X in strands) / 2
    found = epiframe.load("out").predict_proba(table.sequence)
    np.testing.assert_allclose(found, result.model.target.calibrated(mean), atol=2e-3)


@pytest.mark.parametrize(
    "member",
    [
        ["encoder=onehot", "model=svm"],
        ["encoder=joined", "encoder.encoders=[onehot,kmer]", "model=lr"],
    ],
    ids=str,
)
def test_each_part_of_a_pair_may_be_turned(member):
    table = write_rows("GATC", parts=("enhancer", "promoter"), length=30)
    result = epiframe.run([*DATA, *member, "output=out"])
    assert min(result.metrics[side]["auroc"] for side in ("validation", "test")) > 0.95
    model = epiframe.load("out")
    assert model.symmetric
    pairs = table[["enhancer", "promoter"]][:8]
    for part in pairs:
        turned = pairs.assign(**{part: pairs[part].map(reverse_complement)})
        np.testing.assert_allclose(model.predict_proba(turned), model.predict_proba(pairs), 1e-6)


@pytest.mark.parametrize("name", ["PSTNPss", "PSTNPds"])
def test_an_encoder_that_learns_sees_no_own_label_through_the_other_strand(name):
    """Otherwise its columns tell the training rows' labels, and the learner trusts them."""
    pytest.importorskip("epiframe_descriptors")
    rng, labels = np.random.default_rng(0), np.arange(300) % 2
    halves = [random_dna(rng, 60) for _ in labels]
    palindromes = [half + reverse_complement(half) for half in halves]
    pd.DataFrame({"sequence": palindromes, "label": labels}).to_csv("rows.csv", index=False)
    model = ["model=custom", "model._target_=sklearn.linear_model.LogisticRegression"]
    result = epiframe.run([*DATA, f"encoder={name}", *model])
    assert result.model.predictor.members[0].learner.coef_.mean() < 0.3


def test_explaining_a_model_that_averages_its_predictions():
    table = write_rows("GGGG")
    cli(*DATA, "encoder=onehot", "model=lr", "output=out")
    cli("explain", "out", write_fasta("x.fa", table.sequence[:40]), "-o", "why")
    top = read_tsv("why/features.tsv").feature[0]
    assert top in [f"G_{n}" for n in (1, 2, 3, 4)] + [f"C_{n}" for n in (17, 18, 19, 20)]


def test_encode_writes_the_positions_of_two_strands_apart():
    cli(
        "encode",
        write_fasta("x.fa", ["AAC"]),
        "--encoder",
        "onehot",
        "--strand",
        "both",
        "-o",
        "x.tsv",
    )
    row = read_tsv("x.tsv").iloc[0, 1:]
    expected = ["A_1", "A_2", "C_3", "reverse_G_1", "reverse_T_2", "reverse_T_3"]
    assert row[row != 0].to_dict() == dict.fromkeys(expected, 1)
