"""Stacking, StackEPI's presets, and balance=shift."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import cli, random_dna, read_tsv, write_fasta, write_table

import epiframe
from epiframe.config.balance import shifted_copies
from epiframe.core.examples import Examples
from epiframe.core.rows import Place, Row
from epiframe.data.genome.cutter import Cutter
from epiframe.data.genome.decoy import DecoyGenome
from epiframe.data.genome.shifted import Copies, offsets
from epiframe.data.load import Provenance
from epiframe.ensembles.stacking import Stacking
from epiframe.evaluation.splits import Split
from epiframe.experiment.launch import compose_settings
from epiframe.experiment.pipeline import prepare
from epiframe.learners import Logistic

POOL = ["pool.encoders=[kmer,eiip]", "model=lr", "ensemble=stacking"]


def test_it_is_logistic_regression_on_log_odds():
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.01, 0.99, (300, 3))
    y = 1 * (scores[:, 0] > rng.random(300))
    probabilities = np.stack([1 - scores, scores], axis=2)
    theirs = make_pipeline(StandardScaler(), LogisticRegression(C=2)).fit(logit(scores), y)
    ours = Stacking(params={"C": 2}).fit(probabilities, y).predict_proba(probabilities)
    np.testing.assert_allclose(ours, theirs.predict_proba(logit(scores)), atol=1e-3)


@pytest.mark.parametrize("meta", ["deepforest", "svm", "rf", "lgbm", "xgb", "mlp", "lr"])
def test_any_learner_on_top_survives_the_model_file(meta):
    result = epiframe.run([*write_table(), *POOL, f"ensemble.meta={meta}", "output=out"])
    assert result.metrics["test"]["auroc"] > 0.85
    assert result.metrics["ensembles"][0]["parameters"]["meta"] == meta
    tested = read_tsv("out/predictions.tsv")
    again = epiframe.load("out").predict_proba(list(read_tsv("rows.tsv").sequence[tested.row]))
    np.testing.assert_allclose(again[:, 1], tested.score, atol=1e-6)


def test_the_top_never_sees_what_a_member_memorised():
    """One nearest neighbour is perfect on its own rows, and useless on shuffled labels."""
    settings = write_table()
    table = read_tsv("rows.tsv")
    table.assign(label=np.random.default_rng(0).permutation(table.label)).to_csv("rows.tsv")
    model = ["model=custom", "model._target_=sklearn.neighbors.KNeighborsClassifier"]
    result = epiframe.run([*settings, *model, "model.n_neighbors=1", "ensemble=stacking"])
    assert 0.4 < result.metrics["validation"]["auroc"] < 0.6
    assert np.abs(np.array(result.predictions["score"]) - 0.5).max() < 0.15


def test_tuning_covers_the_meta_learner():
    fixed = ["pool.encoders=[{name:kmer,space:[]}]", "model=lr", "model.C=0.01"]
    result = epiframe.run([*write_table(), *fixed, "ensemble=stacking", "tune=layered"])
    trials = read_tsv(result.folder / "trials.tsv")
    assert list(trials["ensemble.params.C"]) == Logistic.space[0]["C"]
    best = trials["ensemble.params.C"][trials.validation_auroc.idxmax()]
    assert best == result.model.predictor.ensemble.learner_.C


@pytest.mark.parametrize(
    ("preset", "members", "meta"), [("stackepi", 30, "mlp"), ("stackepi_faster", 8, "lr")]
)
def test_the_presets_are_the_paper_s(preset, members, meta):
    for arguments in ([f"experiment={preset}"], [f"experiment={preset}", "tune=layered"]):
        recipe = prepare(compose_settings(arguments), arguments)
        assert (len(recipe.pools[0]), recipe.ensemble.meta) == (members, meta)
        assert recipe.ensemble_space
        assert all(member.space for member in recipe.pools[0])
    assert "meta" not in compose_settings([f"experiment={preset}", "ensemble=voting"])["ensemble"]


def test_the_faster_preset_finds_the_planted_signal():
    assert epiframe.run(["experiment=stackepi_faster"]).metrics["test"]["auroc"] > 0.85


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["ensemble=stacking", "ensemble.meta=lgmb"], "Did you mean 'lgbm'"),
        (["ensemble=stacking", "ensemble.params.c=1"], "Did you mean 'C'"),
        (["ensemble=stacking", "model=lr", "device=cuda"], "no effect"),
        (["balance=shift"], "balance=weights"),
        (["balance=shift", "dataset.genome=decoy", "balance.step=200"], "from 1 to 100"),
    ],
)
def test_errors(settings, message):
    assert message in cli(*settings, code=1).output


def test_xgboost_does_not_fall_back_to_the_cpu():
    if Path("/dev/nvidiactl").exists():
        assert epiframe.run(["model=xgb", "device=cuda"]).metrics["test"]["auroc"] > 0.85
    else:
        assert "finds no GPU" in cli("model=xgb", "device=cuda", code=1).output


def test_copies_are_the_paper_s_windows():
    assert sorted([0, *offsets(20, 50)]) == list(range(-450, 501, 50))
    genome, places = DecoyGenome(0), (Place("1", 5000, 5010), Place("1", 9000, 9010))
    rows = [Row(str(n), label=str(n), places=places, number=n) for n in (0, 1)]
    dataset = Cutter(genome, (300, 200), False)(Examples.from_rows(rows)).labelled(["0", "1"])
    copies = Copies.of(dataset, dataset[1:], genome, [-50, 100])
    whole, owners = copies.appended_to(dataset)
    assert (list(owners), list(whole.labels)) == ([0, 1, 1, 1], [0, 1, 1, 1])
    assert [tuple(whole.sequences[parts]) for parts in whole.parts[2:]] == [
        (genome.fetch("1", 4855 + move, 5155 + move), genome.fetch("1", 8905 + move, 9105 + move))
        for move in (-50, 100)
    ]
    assert len(copies.appended_to(dataset[:1])[0]) == 1  # a copy stays with its original


def test_copies_leave_out_gaps_and_run_off_no_chromosome():
    rng = np.random.default_rng(0)
    write_fasta("g.fa", [random_dna(rng, 100) + "N" * 900 for _ in range(120)])
    table = {"chrom": [f"s{n}" for n in range(120)], "start": 0, "end": 100, "label": [0, 1] * 60}
    pd.DataFrame(table).to_csv("rows.csv")
    settings = ["dataset=table", "dataset.path=rows.csv", "dataset.genome=g.fa", "model=lr"]
    assert "smaller balance.step" in cli(*settings, "balance=shift", "split=random").output


@pytest.mark.parametrize(("labels", "copies"), [([1] + [0] * 4, 4 * 80), ([1, 0] * 2 + [0], 0)])
def test_jitter_copies_rare_positives_only(labels, copies):
    rows = [
        Row("", (), str(y), (Place("1", 5000 * n, 5000 * n + 100),))
        for n, y in enumerate(labels * 80)
    ]
    numbered = Examples.from_rows(row._replace(number=n) for n, row in enumerate(rows))
    dataset = Cutter(DecoyGenome(0), None, False)(numbered).labelled(["0", "1"])
    settings = compose_settings(["balance=jitter", "dataset.genome=decoy"])
    made = shifted_copies(settings, dataset, Provenance(""), Split(folds=2).plan(dataset, 0))
    assert (len(made.everything) - len(dataset) if made else 0) == copies


@pytest.mark.parametrize("model", ["lgbm", "svm"])
@pytest.mark.parametrize("split", ["grouped", "random"])
def test_copies_are_fitted_on_but_never_scored(model, split):
    """If a copy crossed a split, its original would be recognised."""
    starts = 10_000 * np.arange(1, 401)
    table = {"chrom": "1", "start": starts, "end": starts + 1000, "label": [1, 0, 0, 0] * 100}
    pd.DataFrame(table).to_csv("rows.csv")
    data = ["dataset=table", "dataset.path=rows.csv", "dataset.genome=decoy", f"split={split}"]
    learner = [f"model={model}", "encoder.k=3", *["model.n_estimators=30"] * (model == "lgbm")]
    shift = ["balance=shift", "balance.copies=4", "balance.step=10"]
    plain, shifted = (epiframe.run([*data, *learner, "split.folds=2", *s]) for s in ([], shift))
    assert shifted.predictions["row"] == list(range(400))
    assert shifted.predictions["score"] != plain.predictions["score"]
    if model == "svm":
        assert len(shifted.model.predictor.members[0].learner.support_vectors_) > 400
    for side in ("validation", "test"):
        assert 0.38 < shifted.metrics[side]["auroc"] < 0.62
