import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from epiframe import threads
from epiframe.learners import MLP, DeepForest, LightGBM, Logistic, RandomForest, XGBoost

QUICK = [
    LightGBM(n_estimators=20, learning_rate=0.3),
    XGBoost(n_estimators=20, learning_rate=0.3),
    RandomForest(n_estimators=10),
    DeepForest(n_forests=1, n_trees=10, max_layers=2),
    Logistic(),
    MLP(alpha=0.1),
]


def data(classes, rows=320, columns=20):
    X, y = make_classification(rows, columns, n_informative=6, n_classes=classes, random_state=0)
    return X.astype(np.float32), y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("learner", QUICK, ids=lambda learner: type(learner).__name__)
def test_scikit_learn_s_checks(learner):
    reason = "bins, bootstraps, batches and scales count rows, not weights"
    excused = {"check_sample_weight_equivalence_on_dense_data": reason}
    results = check_estimator(learner, expected_failed_checks=excused, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Logistic(C=0.5), make_pipeline(StandardScaler(), LogisticRegression(C=0.5))),
        (
            MLP(),
            make_pipeline(
                StandardScaler(),
                MLPClassifier(
                    32,
                    alpha=0.3,
                    batch_size=20,
                    learning_rate_init=0.002,
                    max_iter=20,
                    random_state=0,
                ),
            ),
        ),
    ],
    ids=["lr", "mlp"],
)
def test_plain_arrays_predict_as_scikit_learn_does(ours, theirs, classes):
    X, y = data(classes)
    expected = theirs.fit(X, y).predict_proba(X + 0.1)
    np.testing.assert_allclose(ours.fit(X, y).predict_proba(X + 0.1), expected, atol=1e-4)


@pytest.mark.parametrize("learner", QUICK[:4], ids=lambda learner: type(learner).__name__)
def test_threads_do_not_change_the_result(learner):
    X, y = data(2, rows=10_000, columns=210)
    found = []
    for count in (1, 2):
        with threads.limit(count):
            found.append(learner.fit(X, y).predict_proba(X))
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("learner", QUICK, ids=lambda learner: type(learner).__name__)
def test_weights_are_used(learner):
    X, y = data(2)
    light, heavy = (learner.fit(X, y, 1 + w * y).predict_proba(-X)[:, 1].mean() for w in (0, 20))
    assert heavy > light + 0.01


@pytest.mark.parametrize(("classes", "rows"), [(2, 500), (3, 500), (2, 3)])
def test_lightgbm_s_trees_predict_as_lightgbm_does(classes, rows):
    X, y = data(classes, rows=500)
    X = X.round(1)  # so that rows fall on thresholds' float32 neighbours, and on zero
    model = LightGBM(n_estimators=30).fit(X[:rows], y[:rows] if rows > 3 else [0, 1, 1])
    booster = lightgbm.Booster(model_str=model.model_text_)
    cuts = booster.trees_to_dataframe().threshold.dropna().to_numpy(np.float32)
    cuts[np.abs(cuts) < 1e-30] = 0  # LightGBM reads anything within 1e-35 of zero as zero
    above = np.where(cuts, np.nextafter(cuts, 9), 0)
    unseen = np.vstack([X, np.resize(cuts, X.shape), np.resize(above, X.shape)])
    expected = booster.predict(unseen).reshape(len(unseen), -1)
    np.testing.assert_allclose(model.predict_proba(unseen)[:, classes == 2 :], expected, atol=1e-12)


@pytest.mark.parametrize(
    "damage", [("left_child=", "left_child=0 "), ("split_feature=", "split_feature=99 ")]
)
def test_lightgbm_text_that_points_outside_itself_is_refused(damage):
    model = LightGBM(n_estimators=2).fit(*data(2))
    model.model_text_ = model.model_text_.replace(*damage)
    with pytest.raises((ValueError, IndexError)):
        model.check_state()


@pytest.mark.parametrize(("classes", "rows"), [(2, 500), (3, 500), (2, 3)])
def test_xgboost_s_trees_predict_as_xgboost_does(classes, rows):
    X, y = data(classes, rows=500)
    X, y = X.round(1), y[:rows] if rows > 3 else np.array([0, 1, 1])  # rows fall on the cuts
    model = XGBoost(n_estimators=30).fit(X[:rows], y, 1 + 2 * y)  # so the intercepts differ
    booster = xgboost.Booster(model_file=bytearray(model.model_bytes_))
    unseen = np.vstack([X, np.nextafter(X, -9), np.nextafter(X, 9)])
    expected = booster.inplace_predict(unseen).reshape(len(unseen), -1)
    np.testing.assert_allclose(model.predict_proba(unseen)[:, classes == 2 :], expected, atol=1e-6)


@pytest.mark.parametrize("period", [2, 4])
@pytest.mark.parametrize(
    "learner",
    [LightGBM(5, 0.5, max_bin=7), XGBoost(5, 0.5, max_bin=7), RandomForest(5)],
    ids=lambda learner: type(learner).__name__,
)
def test_bins_serve_both_classes_when_labels_alternate(learner, period):
    rng = np.random.default_rng(0)
    y = np.arange(1400 * period) % 2
    X = np.where(y, rng.integers(2, size=len(y)), 5)[:, None]
    assert learner.fit(X, y).score(X, y) == 1
