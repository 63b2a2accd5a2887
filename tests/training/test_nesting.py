"""Validation scores of ensembles and searches owe nothing to the rows that they score."""

import numpy as np
import pandas as pd
import pytest
from support import random_dna, write_table

import epiframe
from epiframe.encoders import Kmer
from epiframe.learners import SVM, Logistic

GAPS = f"{{gaps:[{','.join(map(str, range(20)))}]}}"
POOL = f"pool.members=[{{encoder:{{name:cksnap,grid:{GAPS}}},model:svm}}]"
SEARCH = ["model=svm", "encoder=cksnap", f"encoder.space=[{GAPS}]", "tune=layered"]


def on_null_rows(settings, seed, rows=600, classes=2):
    rng = np.random.default_rng(seed)
    sequences = [random_dna(rng, 60) for _ in range(rows)]
    pd.DataFrame({"sequence": sequences, "label": np.arange(rows) % classes}).to_csv("rows.csv")
    return epiframe.run(["dataset=table", "dataset.path=rows.csv", *settings])


@pytest.mark.parametrize(
    "settings",
    [[POOL, "ensemble=stacking"], [POOL, "ensemble=weighted", "ensemble.generations=30"], SEARCH],
    ids=["stacking", "weighted", "tuning"],
)
def test_null_rows_validate_at_chance(settings):
    """One run's score has a standard deviation of 0.035, and the mean of these 0.011."""
    scores = [on_null_rows(settings, seed).metrics["validation"]["auroc"] for seed in range(10)]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.03)


def test_calibrating_several_classes_does_not_flatter_their_validation():
    """The mean of these has a standard deviation of 0.008."""
    settings = ["model=lr", "encoder.k=2", "split=random"]
    runs = (on_null_rows(settings, seed, rows=200, classes=4) for seed in range(20))
    scores = [each.metrics["validation"]["auroc"] for each in runs]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.02)


@pytest.fixture
def fits(monkeypatch):
    """The number of rows in each fit of a logistic regression."""
    sizes, fit = [], Logistic._fit
    monkeypatch.setattr(Logistic, "_fit", lambda s, X, *a: (sizes.append(len(X)), fit(s, X, *a)))
    return sizes


def test_only_a_choice_on_weak_evidence_costs_further_fits(fits):
    on_null_rows(["model=lr"], 0)
    assert sorted(fits) == [384] * 5 + [480]
    fits.clear()
    epiframe.run([*write_table(rows=2000), "model=lr", "pool.encoders=[kmer,eiip]"])
    assert len(fits) == 2 * 5 + 1
    fits.clear()
    on_null_rows(["model=lr", "pool.encoders=[kmer,eiip]"], 0)
    assert sorted(fits) == [192] * 10 + [384] * 10 + [480]


def test_a_fold_s_lack_of_a_class_does_not_pull_validation_below_chance():
    """A model that knows only the classes' shares scores low just where a class is common."""
    rng, groups = np.random.default_rng(0), np.arange(600) // 40
    labels = 1 * (rng.random(600) < rng.uniform(0.05, 0.7, 15)[groups])
    sequences = [random_dna(rng, 60) for _ in labels]
    places = {"chrom": groups, "start": 0, "end": 60}
    pd.DataFrame({"sequence": sequences, "label": labels, **places}).to_csv("rows.csv")
    settings = ["dataset=table", "dataset.path=rows.csv", "model=lr", "model.C=1e-5"]
    scores = [epiframe.run([*settings, f"seed={n}"]).metrics["validation"] for n in range(3)]
    assert np.mean([each["auroc"] for each in scores]) > 0.47


def test_the_svm_s_fits_on_subsets_rank_rows_as_plain_fits_do():
    rng = np.random.default_rng(0)
    X, y = Kmer(2).transform([random_dna(rng, 50) for _ in range(90)]), np.arange(90) % 2
    subsets, candidates = [np.arange(90) < 40, np.arange(90) >= 50], [{"C": 1}, {"C": 9}]
    svm = SVM(gamma=30.0, tol=1e-6)
    found = svm.cross_validator(X, y, np.arange(90) % 3).fitted_on(subsets, candidates)
    for candidate, by_subset in zip(candidates, found, strict=True):
        for subset, scores in zip(subsets, by_subset, strict=True):
            plain = svm.set_params(**candidate).fit(X[subset], y[subset])
            expected = plain.decision_function(X[~subset])
            assert (scores[~subset, 1].argsort() == expected.argsort()).all()
