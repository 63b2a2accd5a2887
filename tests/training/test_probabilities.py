"""A run's scores against true probabilities, on DNA whose classes differ in composition."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import roc_auc_score
from support import cli, read_tsv

import epiframe

DATA = ["dataset=table", "dataset.path=rows.csv", "encoder.k=[1,2]"]
TILTS = np.array([[0, 0, 0, 0], [-1, 1, 1, -1], [1, 1, -1, -1]])


def simulated(rows, ratios, tilt, seed=0):
    """Sequences, labels, and each class's probability by Bayes' rule."""
    rng, shares = np.random.default_rng(seed), np.array(ratios) / sum(ratios)
    bases = 0.25 + tilt * TILTS[: len(shares)]
    labels = rng.choice(len(shares), rows, p=shares)
    codes = (rng.random((rows, 100, 1)) > bases.cumsum(axis=1)[labels, None, :3]).sum(axis=2)
    sequences = ["".join(row) for row in np.array([*"ACGT"])[codes]]
    return sequences, labels, softmax(np.log(bases)[:, codes].sum(axis=2).T + np.log(shares), 1)


def trained(rows, ratios, tilt, *settings, seed=0):
    sequences, labels, _ = simulated(rows, ratios, tilt, seed)
    pd.DataFrame({"sequence": sequences, "label": labels}).to_csv("rows.csv")
    return epiframe.run([*DATA, *settings])


@pytest.mark.parametrize(
    "settings",
    [
        ["model=lgbm"],
        ["model=lgbm", "balance=none"],
        ["model=rf", "model.n_estimators=50"],
        ["pool.models=[lr,mlp]", "ensemble=stacking"],
        ["pool.models=[lr,svm]", "ensemble=weighted", "ensemble.generations=20"],
    ],
    ids=str,
)
def test_a_rare_class_gets_its_true_probability(settings):
    model = trained(5400, [20, 1], 0.07, *settings).model
    sequences, labels, true = simulated(10_000, [20, 1], 0.07, seed=1)
    found = model.predict_proba(sequences)[:, 1]
    assert found[labels == 1].mean() == pytest.approx(true[labels == 1, 1].mean(), abs=0.1)
    for rows in np.split(found.argsort(), [8000, 9000, 9500]):
        share = true[rows, 1].mean()
        error = np.sqrt(share * (1 - share) / (len(rows) * 0.43))  # among so many training rows
        assert found[rows].mean() == pytest.approx(share, abs=3 * error)


def test_a_balanced_set_s_sure_rows_are_as_sure_as_they_say_and_its_cut_is_one_half():
    result = trained(1000, [1, 1], 0.06, "model=lgbm")
    sequences, _, true = simulated(10_000, [1, 1], 0.06, seed=1)
    found = result.model.predict_proba(sequences)[:, 1]
    assert np.abs(found - true[:, 1]).mean() < 0.07
    assert true[found < 0.05, 1].mean() < 0.05
    assert result.metrics["thresholds"] == [0.5]


def test_a_rare_class_s_threshold_is_shown_beside_its_calls():
    (threshold,) = trained(3000, [20, 1], 0.04, "model=lr", "output=out").metrics["thresholds"]
    said = cli("predict", "out", "rows.csv", "-o", "new.tsv").output
    assert f"A score of {threshold:.3g} or more" in said
    table = read_tsv("new.tsv")
    assert (table.predicted == (table.score >= threshold)).all()


def test_the_calibration_serves_the_fit_on_all_rows_and_not_only_the_folds():
    """With three folds, the last fit has half as many rows again to memorise."""
    model = trained(13_000, [20, 1], 0.03, "model=lgbm", "encoder.k=[1,2,3]").model
    found = model.predict_proba(simulated(10_000, [20, 1], 0.03, seed=1)[0])
    assert found[:, 1].mean() == pytest.approx(1 / 21, abs=0.006)


@pytest.mark.parametrize("task", [[], ["dataset.task=both"]], ids=["one layer", "two layers"])
def test_the_predicted_class_has_the_highest_score(task):
    trained(1800, [4, 1, 1], 0.04, "model=lr", "split.folds=2", "output=out", *task)
    sequences, _, true = simulated(3000, [4, 1, 1], 0.04, seed=1)
    pd.DataFrame({"sequence": sequences}).to_csv("new.csv")
    cli("predict", "out", "new.csv", "-o", "new.tsv")
    for table in map(read_tsv, ["out/predictions.tsv", "new.tsv"]):
        scores = table[["score_0", "score_1", "score_2"]].to_numpy()
        assert (table.predicted == scores.argmax(axis=1)).all()
        np.testing.assert_allclose(scores.sum(axis=1), 1)
    assert np.abs(scores - true).mean() < 0.065


def test_pooling_the_folds_costs_no_auroc_where_their_calibrations_differ():
    gaps = []
    for seed in range(4):
        result = trained(400, [9, 1], 0.015, "model=lr", "split.folds=5", seed=seed)
        pooled = roc_auc_score(result.predictions["label"], result.predictions["score"])
        assert pooled == pytest.approx(result.metrics["test"]["auroc"])
        gaps.append(pooled - np.mean([fold["auroc"] for fold in result.metrics["folds"]]))
    assert abs(np.mean(gaps)) < 0.008
