"""Position-specific encoders, from Python, in `epiframe encode` and in runs."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import cli, random_dna, read_tsv, write_fasta

import epiframe
from epiframe.encoders import OneHot, word_names
from epiframe.errors import EpiframeError
from epiframe.testing import check_encoder
from epiframe_descriptors.supervised import PSTNPss

UNEQUAL = r"has 3 bases, but OneHot is position-specific and needs sequences of equal length"


def sites(planted, rows=500):
    """Sequences of 30 bases; positives have GATC at one place, or nothing to tell them by."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"label": np.arange(rows) % 2})
    middles = ["GATC" if label and planted else random_dna(rng, 4) for label in table.label]
    table["sequence"] = [random_dna(rng, 13, 0.02) + each + random_dna(rng, 13) for each in middles]
    table.to_csv("sites.tsv", sep="\t", index=False)
    return ["dataset=table", "dataset.path=sites.tsv", "output=run", "n_jobs=1"]


def test_one_hot_of_a_pair_whose_parts_differ_in_length():
    frame = OneHot().set_output(transform="pandas").fit_transform([("aCN", "U"), ("GGT", "A")])
    assert frame.shape == (2, 16)
    assert frame.columns[frame.iloc[0] == 1].tolist() == ["part1_A_1", "part1_C_2", "part2_T_1"]
    assert frame.sum(axis=1).tolist() == [3, 4]


def test_misuse_is_explained():
    with pytest.raises(EpiframeError, match=f"index 0 {UNEQUAL}.*commonest is 4.*pad them"):
        OneHot().fit(["ACG", "ACGT", "ACGT"])
    with pytest.raises(EpiframeError, match=f"index 1 {UNEQUAL}.*fitted on 4"):
        OneHot().fit(["ACGT"]).transform(["ACGT", "ACG"])
    with pytest.raises(EpiframeError, match="not fitted"):
        OneHot().transform(["ACGT"])
    with pytest.raises(EpiframeError, match="fitted on 2 sequence"):
        OneHot().fit([("ACGT", "AC")]).transform(["ACGT"])
    with pytest.raises(EpiframeError, match="unknown bases"):
        OneHot().fit_transform(["ACGT", "NNNN"])


def test_the_encode_command(monkeypatch):
    monkeypatch.setattr("epiframe.apply.export._BATCH_CELLS", 1)  # two batches
    files = [write_fasta("e.fa", ["ACGT", "TTTT"]), write_fasta("p.fa", ["GN", "CA"])]
    cli("encode", *files, "--encoder", "onehot", "-o", "out.tsv")
    table = read_tsv("out.tsv").drop(columns="id")
    assert list(table)[15:17] == ["enhancer_T_4", "promoter_A_1"]
    assert (table == OneHot().fit_transform([("ACGT", "GN"), ("TTTT", "CA")])).all(axis=None)

    uneven = write_fasta("uneven.fa", ["ACGT", "ACG"])
    message = cli("encode", uneven, "--encoder", "onehot", "-o", "no.tsv", code=1).output
    assert "uneven.fa" in message and UNEQUAL in " ".join(message.split())
    assert not Path("no.tsv").exists()
    assert "training rows" in cli("encode", files[0], "--encoder", "PSTNPss", code=1).output


def test_a_run_finds_the_site_and_its_model_refuses_other_lengths():
    result = epiframe.run([*sites(planted=True), "encoder=onehot", "model=lr"])
    assert result.metrics["test"]["auroc"] > 0.95
    with pytest.raises(EpiframeError, match=UNEQUAL):
        epiframe.load("run/model.skops").predict_proba(["ACG"])


@pytest.mark.parametrize("name", ["PSTNPss", "PSTNPds", "KNN"])
def test_labels_that_mean_nothing_score_a_half(name):
    settings = [*sites(planted=False), f"encoder={name}", "model=lr", "split.folds=2"]
    metrics = epiframe.run(settings).metrics
    assert 0.4 < metrics["validation"]["auroc"] < 0.6
    assert 0.4 < metrics["test"]["auroc"] < 0.6


def test_a_model_predicts_without_the_users_property_table():
    values = np.random.default_rng(1).normal(size=(6, 16))
    pd.DataFrame(values, list("uvwxyz"), word_names(2)).to_csv("own.csv")
    settings = ["encoder=DPCP_type2", "encoder.table=own.csv", "model=lr"]
    assert epiframe.run([*sites(planted=True), *settings]).metrics["test"]["auroc"] > 0.9
    Path("own.csv").unlink()
    cli("predict", "run/model.skops", "sites.tsv", "-o", "scores.tsv")
    scores = read_tsv("scores.tsv").set_index("row").score
    held_out = read_tsv("run/predictions.tsv")
    np.testing.assert_allclose(scores[held_out.row], held_out.score, atol=1e-5)


def test_the_conformance_check_finds_a_leaked_label(monkeypatch):
    monkeypatch.setattr(PSTNPss, "fit_transform", lambda self, X, y: self.fit(X, y).transform(X))
    with pytest.raises(AssertionError, match="own label"):
        check_encoder(PSTNPss())
