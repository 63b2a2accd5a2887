import numpy as np
import pytest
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
