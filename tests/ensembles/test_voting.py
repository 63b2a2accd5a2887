import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from support import cli, labelled_dna, read_tsv, write_table

import epiframe
from epiframe.encoders import Kmer
from epiframe.ensembles import voting
from epiframe.ensembles.voting import Voting
from epiframe.errors import EpiframeError

THREE = ("non-enhancer", "weak", "strong")
FAST_VOTE = ["ensemble=voting", "ensemble.generations=30"]


def families(rows=1000, sizes=(5, 5, 5)):
    """Families of members that err alike. In each, the first member is the best."""
    rng = np.random.default_rng(0)
    y, columns = rng.integers(0, 2, rows), []
    for size in sizes:
        shared = 2 * y - 1 + rng.normal(0, 1.5, rows)
        columns += [shared + rng.normal(0, 0.6 * (i > 0), rows) for i in range(size)]
    positive = 1 / (1 + np.exp(-np.array(columns).T))
    return np.stack([1 - positive, positive], axis=2), y


def test_clusters_are_the_families_and_keys_their_best():
    fitted = Voting(generations=10).fit(*families())
    assert fitted.clusters_.reshape(3, 5).tolist() == [[c] * 5 for c in fitted.clusters_[::5]]
    assert [*fitted.members_] == [0, 5, 10]


def test_the_weights_are_as_good_as_an_exhaustive_search():
    probabilities, y = families(sizes=(1, 1, 1))
    fitted = Voting(select=False, generations=300).fit(probabilities, y)
    grid = [(a, b, 50 - a - b) for a in range(51) for b in range(51 - a)]
    best = ((probabilities[:, :, 1] @ np.array(grid).T / 50 > 0.5) == y[:, None]).mean(axis=0).max()
    assert accuracy_score(y, fitted.predict_proba(probabilities).argmax(axis=1)) >= best
    assert fitted.weights_.sum() == pytest.approx(1)
    assert (fitted.weights_ >= 0).all()


def test_identical_members_vote_once():
    probabilities, y = families()
    fitted = Voting(generations=10).fit(probabilities[:, [0] * 9 + [5] * 9], y)
    assert [*fitted.members_] == [0, 9]


def test_a_clustering_that_does_not_converge(monkeypatch):
    monkeypatch.setattr(voting, "_ITERATIONS", 2)
    assert len(Voting(generations=10).fit(*families()).members_) == 15


def test_an_ensemble_s_validation_is_not_flattered_by_its_own_choices():
    sequences = labelled_dna(400, classes=1)[0]
    pd.DataFrame({"seq": sequences, "label": np.arange(400) % 2}).to_csv("noise.csv")
    pool = f"pool.encoders=[{{name:cksnap,grid:{{gaps:{[*range(40)]}}}}}]".replace(" ", "")
    settings = ["dataset=table", "dataset.path=noise.csv", pool, "model=lr", "split=random"]
    result = epiframe.run(
        [*settings, *FAST_VOTE, "ensemble.select=false", "ensemble.generations=300"]
    )
    assert result.metrics["validation"]["auroc"] == pytest.approx(0.5, abs=0.07)


def test_the_presets_have_the_paper_s_members():
    from epiframe.experiment.launch import compose_settings
    from epiframe.experiment.pipeline import prepare

    def widths(*arguments):
        pools = prepare(compose_settings(["dataset=ienhancer", *arguments]), []).pools
        return [[member.encoder.width() for member in pool] for pool in pools]

    first, second = [77, 81, 4113, 64, 64, 4096], [9, 9, 9, 13, 29, 77, 81, 265, 64, 4096]
    assert widths("experiment=ienhancer_el_published", "dataset.task=both") == [first, second]
    assert widths("experiment=ienhancer_el_published", "dataset.task=strength") == [second]
    assert [*map(len, widths("experiment=ienhancer_el", "dataset.task=both"))] == [171, 171]


def test_two_layers_equal_two_models_trained_apart():
    write_table("train.tsv", THREE)
    write_table("test.tsv", THREE, seed=1, rows=150)
    for side in ("train", "test"):
        rows = read_tsv(f"{side}.tsv")
        rows.assign(label=rows.label != THREE[0]).to_csv(f"{side}1.csv")
        rows[rows.label != THREE[0]].assign(label=rows.label == "strong").to_csv(f"{side}2.csv")

    def run(suffix, *more):
        files = [f"dataset.path=train{suffix}", f"dataset.test=test{suffix}"]
        return epiframe.run(["dataset=table", *files, "model=lr", "encoder.k=2", *more])

    both, apart = run(".tsv", "dataset.task=both", "output=both"), [run("1.csv"), run("2.csv")]
    for layer, alone in zip(both.metrics["layers"], apart, strict=True):
        assert layer["test"] == pytest.approx(alone.metrics["test"])
        assert layer["validation"] == pytest.approx(alone.metrics["validation"])
    sequences = read_tsv("test.tsv").sequence
    enhancer, strong = (alone.model.predict_proba(sequences)[:, 1] for alone in apart)
    scores = np.column_stack([1 - enhancer, enhancer * (1 - strong), enhancer * strong])
    np.testing.assert_allclose(both.model.predict_proba(sequences), scores, atol=1e-9)
    expected = np.array(THREE)[scores.argmax(axis=1)]
    assert [*epiframe.load("both").predict(sequences)] == [*expected]
    assert both.metrics["test"]["accuracy"] == accuracy_score(read_tsv("test.tsv").label, expected)
    assert "layer 2 test" in cli("evaluate", "both", "test.tsv").stdout


def test_a_user_s_own_three_classes_need_their_roles():
    settings = [*write_table(classes=("off", "low", "high")), "dataset.task=both", "model=lr"]
    with pytest.raises(EpiframeError, match=r"dataset\.negative_label"):
        epiframe.run(settings)
    roles = ["dataset.negative_label=off", "dataset.positive_label=high"]
    assert epiframe.run([*settings, *roles]).model.classes == ("off", "low", "high")


def test_the_jackknife_equals_leaving_each_row_out():
    model = ["model=custom", "model._target_=sklearn.linear_model.LogisticRegression", "model.C=99"]
    result = epiframe.run([*write_table(rows=30), *model, "encoder.k=2", "split=jackknife"])
    sequences, y = labelled_dna(30)
    X = Kmer(2).transform(sequences)
    expected = cross_val_predict(
        LogisticRegression(C=99), X, y, cv=LeaveOneOut(), method="predict_proba"
    )
    expected = result.model.target.calibrated(expected)
    np.testing.assert_allclose(result.predictions["score"], expected[:, 1], atol=1e-4)
    assert not result.metrics["split"]["rankable"]
    assert any("must not be ranked" in note for note in result.metrics["notes"])


def test_the_jackknife_of_a_two_layer_ensemble_does_not_score_rows_in_sample():
    sequences = labelled_dna(240, classes=1)[0]
    pd.DataFrame({"seq": sequences, "label": np.arange(240) % 3}).to_csv("noise.csv")
    pool = ["pool.encoders=[kmer,eiip]", "model=svm", "model.C=100", *FAST_VOTE]
    settings = ["dataset=table", "dataset.path=noise.csv", "dataset.task=both", "split=jackknife"]
    result = epiframe.run([*settings, *pool])
    assert all(layer["test"]["auroc"] < 0.62 for layer in result.metrics["layers"])
    in_sample = 1 - result.model.predict_proba(sequences)[:, 0]
    assert roc_auc_score(np.arange(240) % 3 > 0, in_sample) > 0.95
