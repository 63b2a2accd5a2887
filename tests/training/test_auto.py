"""Encoders of whole rows, joined encoders, the blend, and experiment=auto."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from support import cli, labelled_dna, random_dna, read_tsv, write_fasta, write_table

import epiframe
from epiframe.core.alphabet import reverse_complement
from epiframe.encoders import CKSNAP, Kmer
from epiframe.encoders.joined import Joined
from epiframe.ensembles.blend import Blend
from epiframe.training import budget

SMALL_POOL = [
    "pool.members=[{encoder:[{name:kmer,k:3},distance,columns,onehot,{name:pseknc1,lam:70}],"
    "model:{name:lr,title:lr,space:[{C:[0.001,0.01]},{C:[0.1]}]}}]"
]


def write_pairs(rows=600):
    """Near pairs with a high signal tend to be positive; the DNA says nothing."""
    rng, starts = np.random.default_rng(0), 10**7 * np.arange(rows)
    apart, signal = (10 ** rng.uniform(4, 6, rows)).astype(int), rng.normal(size=rows)
    table = {"label": 1 * (signal - 2 * np.log10(apart) > -10), "signal": signal}
    for part, start in (("enhancer", starts), ("promoter", starts + apart)):
        table |= {f"{part}_chrom": "1", f"{part}_start": start, f"{part}_end": start + 60}
    pd.DataFrame(table).to_csv("pairs.csv")
    data = ["dataset=table", "dataset.path=pairs.csv", "dataset.genome=decoy"]
    return [*data, "dataset.columns=[signal]"]


def test_joining_and_selecting_equal_scikit_learn_s():
    sequences, y = labelled_dna(classes=3)
    theirs = make_pipeline(make_union(Kmer(k=3), CKSNAP()), SelectKBest(k=20))
    ours = Joined([{"name": "kmer", "k": 3}, "cksnap"], select=20).fit(sequences, y)
    expected = theirs.fit(sequences, y).transform(sequences[:9])
    np.testing.assert_array_equal(ours.transform(sequences[:9]), expected)
    assert "kmer:GAT" in ours.get_feature_names_out()


def test_selection_sees_no_held_out_row():
    """Choosing 40 of 4,096 columns on all rows would score about 0.85 on these random labels."""
    settings, rng = write_table(), np.random.default_rng(1)
    sequences = [random_dna(rng, 300) for _ in range(400)]
    pd.DataFrame({"sequence": sequences, "label": [0, 1] * 200}).to_csv("rows.tsv")
    joined = ["encoder=joined", "encoder.encoders=[{name:kmer,k:6}]", "encoder.select=40"]
    metrics = epiframe.run([*settings, *joined, "model=svm", "split.folds=2"]).metrics
    assert max(metrics["validation"]["auroc"], metrics["test"]["auroc"]) < 0.6


def test_distance_and_columns_reach_the_model_and_its_file():
    joined = ["encoder=joined", "encoder.encoders=[distance,columns,{name:kmer,k:1}]"]
    result = epiframe.run([*write_pairs(), *joined, "model=lr", "output=out"])
    assert result.metrics["test"]["auroc"] > 0.98
    cli("predict", "out", "pairs.csv", "--genome", "decoy", "-o", "scores.tsv")
    again = read_tsv("scores.tsv").score[result.predictions["row"]]
    np.testing.assert_allclose(again, result.predictions["score"], atol=1e-6)
    pair = [write_fasta("x.fa", ["ACGT" * 15])] * 2
    assert "no column 'signal'" in cli("predict", "out", *pair, code=1).output


def test_distance_steps_let_a_linear_learner_find_a_peak():
    data = write_pairs()[:-1]
    table = pd.read_csv("pairs.csv")
    apart = table.promoter_start - table.enhancer_start
    table.assign(label=1 * apart.between(50_000, 200_000)).to_csv("pairs.csv")
    runs = ([*data, "encoder=distance", "model=lr", f"encoder.steps={s}"] for s in (False, True))
    plain, stepped = (epiframe.run(each).metrics["test"]["auroc"] for each in runs)
    assert plain < 0.65 < 0.97 < stepped


def test_joined_encoders_read_both_strands():
    model = epiframe.run([*write_table(), "encoder=joined", "model=lr", "strand=both"]).model
    sequences = labelled_dna(rows=5)[0]
    mirrored = model.predict_proba([reverse_complement(each) for each in sequences])
    np.testing.assert_allclose(model.predict_proba(sequences), mirrored, atol=1e-6)


@pytest.mark.parametrize(("encoder", "message"), [("distance", "pair"), ("columns", "numeric")])
def test_rows_that_lack_what_an_encoder_reads(encoder, message):
    assert message in cli(*write_table(), f"encoder={encoder}", code=1).output


def blended(strengths, rows_a_group=1):
    rng = np.random.default_rng(0)
    y, noise = np.arange(2000) % 2, rng.normal(size=(2000, len(strengths)))
    scores = 1 / (1 + np.exp(-(noise + np.outer(y - 0.5, strengths))))
    probabilities = np.stack([1 - scores, scores], axis=2)
    blend = Blend().fit(probabilities, y, groups=np.arange(2000) // rows_a_group)
    return blend, LogisticRegression().fit(logit(scores[:, :2]), y)


def test_the_blend_weights_independent_evidence_by_its_strength():
    blend, regression = blended([2, 1, 0, -1])
    assert list(blend.members_[:2]) == [0, 1]
    assert 3 not in blend.members_
    np.testing.assert_allclose(blend.weights_[:2], regression.coef_[0], rtol=0.05)


def test_the_blend_keeps_one_member_where_the_others_add_nothing():
    assert list(blended([0, 0, 1.5, 0, 0, 0], rows_a_group=50)[0].members_) == [2]


def test_auto_uses_what_the_rows_hold_and_replays():
    result = epiframe.run(["experiment=auto", *write_pairs(), *SMALL_POOL, "output=out"])
    members = read_tsv("out/members.tsv")
    assert list(members.encoder) == ["kmer", "distance", "columns"]  # not aligned, and too short
    assert list(members.used) == [0, 1, 1]
    assert "It chose 2: distance + lr; columns + lr." in result.metrics["auto"]
    cli("--config-dir", "out", "--config-name", "run", "output=again")
    assert read_tsv("again/predictions.tsv").equals(read_tsv("out/predictions.tsv"))


def test_auto_sees_that_sequences_are_aligned():
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    flanks = [(random_dna(rng, 20), random_dna(rng, 20)) for _ in labels]
    sites = [a + ["CA", "AC"][label] + b for (a, b), label in zip(flanks, labels, strict=True)]
    settings = write_table()
    pd.DataFrame({"sequence": sites, "label": labels}).to_csv("rows.tsv")
    result = epiframe.run(["experiment=auto", *settings, *SMALL_POOL])
    assert result.metrics["test"]["auroc"] > 0.99
    assert ", aligned," in result.metrics["auto"][0]


def test_auto_keeps_to_its_budget(clock, monkeypatch):
    monkeypatch.setattr(clock, "seconds", lambda *_: 4)
    started = clock.now
    pool = ["pool.members=[{encoder:{name:kmer,k:2},model:{name:lr,grid:{C:[1,2,3,4,5,6,7,8]}}}]"]
    auto = ["experiment=auto", "budget=70", "tune=none", "split.folds=2"]
    result = epiframe.run([*auto, *write_table(), *pool])
    assert 35 < clock.now - started <= 70
    assert 1 < len(result.members[0]) < 8


def test_auto_finds_nothing_in_shuffled_labels():
    settings = write_table(rows=800, length=40)
    table = read_tsv("rows.tsv")
    table.assign(label=np.random.default_rng(0).permutation(table.label)).to_csv("rows.tsv")
    pool = ["pool.members=[{encoder:{name:cksnap,grid:{gaps:[0,1,2,3,4,5,6,7]}},model:lr}]"]
    metrics = epiframe.run(["experiment=auto", *settings, *pool, "split.share=0.4"]).metrics
    assert 0.42 < metrics["validation"]["auroc"] < 0.58
    assert 0.42 < metrics["test"]["auroc"] < 0.58


def test_the_parts_controls_leave_out_the_members_that_read_the_whole_pair():
    pool = ["pool.members=[{encoder:[{name:kmer,k:1},distance],model:lr}]", "tune=none"]
    result = epiframe.run(["experiment=auto", *write_pairs()[:-1], *pool, "controls=parts"])
    assert result.metrics["test"]["auroc"] > 0.75
    assert result.metrics["controls"]["enhancer_only"]["auroc"] < 0.65


@pytest.mark.parametrize(("ensemble", "tried"), [("none", 14), ("stacking", 10)])
def test_the_budget_reserves_the_refits_that_the_ensemble_needs(
    clock, monkeypatch, ensemble, tried
):
    """Of 62.7 seconds, a validation takes 4 and a refit 1.7."""
    monkeypatch.setattr(clock, "seconds", lambda *_: 4)
    monkeypatch.setattr(budget.Budget, "seconds_to_validate", lambda *_: 4)
    models = f"pool.models=[{{name:lr,grid:{{C:{[*range(1, 21)]}}}}}]".replace(" ", "")
    settings = [*write_table(rows=2000), models, "budget=70", f"ensemble={ensemble}"]
    assert len(epiframe.run(settings).members[0]) == tried


@pytest.mark.parametrize(("seconds", "is_starved"), [(40, True), (1, False)])
def test_a_budget_that_allows_next_to_nothing_is_named(clock, monkeypatch, seconds, is_starved):
    monkeypatch.setattr(clock, "seconds", lambda *_: seconds)
    models = f"pool.models=[{{name:lr,grid:{{C:{[*range(1, 11)]}}}}}]".replace(" ", "")
    said = epiframe.run([*write_table(), models, "budget=60", "ensemble=blend"]).metrics["auto"]
    assert ("larger budget" in said[-2]) == is_starved
