"""Our own regressors and intervals, against scikit-learn and brute force."""

import numpy as np
import pytest
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import r2_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.tree import DecisionTreeRegressor

from epiframe.core.measurement import Measurement
from epiframe.evaluation.intervals import Bootstrap
from epiframe.learners import SVM
from epiframe.learners.trees.bins import bin_columns
from epiframe.learners.trees.cascade import Cascade
from epiframe.learners.trees.growth import Rules, as_shares, grow_forests

RNG = np.random.default_rng(0)
X = RNG.integers(40, size=(600, 4)).astype(np.float32) / 10
Y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 8 + RNG.normal(0, 0.2, 600)


def test_a_tree_is_scikit_learns():
    shares, span = as_shares(Y)

    def all_rows(seed):
        return np.ones(600, np.int64), np.zeros(600, bool)

    random = np.random.RandomState(0)
    tree, _ = grow_forests(bin_columns(X), shares, all_rows, Rules(None, 10, 4), [False], 1, random)
    expected = DecisionTreeRegressor(min_samples_leaf=10, max_depth=4).fit(X, Y).predict(X)
    assert Cascade([tree], 1, 4, 2, span).predict_proba(X)[:, 0] == pytest.approx(
        expected, abs=1e-3
    )


def least_squares_svm(X, y, C, gamma, unseen):
    system = np.pad(rbf_kernel(X, gamma=gamma) + np.eye(len(y)) / C, (1, 0), constant_values=1)
    system[0, 0] = 0
    intercept, *coefficients = np.linalg.solve(system, np.append(0, y))
    return rbf_kernel(unseen, X, gamma=gamma) @ coefficients + intercept


@pytest.mark.parametrize(("memory_mb", "error"), [(100, 0.02), (1, 0.05)])
def test_the_svm_solves_its_linear_system_also_in_little_memory(memory_mb, error):
    svm, folds = SVM(C=4, gamma=0.3, memory_mb=memory_mb), np.arange(600) % 3
    svm.fit(X, Y, regression=True)
    assert (len(svm.support_vectors_) == 600) == (memory_mb == 100)
    assert np.std(svm.predict(X + 0.05) - least_squares_svm(X, Y, 4, 0.3, X + 0.05)) < error
    found, held = svm.cross_validator(X, Y, folds, regression=True)([{}, {"C": 1}]), folds == 0
    expected = least_squares_svm(X[~held], Y[~held], 1, 0.3, X[held])
    assert np.abs(found[1, held, 0] - expected).mean() < error


def test_intervals_are_those_of_resampling_groups():
    groups, scores = np.arange(600) // 3, Y + RNG.normal(0, 1, 200).repeat(3)
    ours = Bootstrap(Y, [scores[:, None]], groups, 0, Measurement(("y",)))
    drawn = (3 * RNG.integers(200, size=(500, 200, 1)) + np.arange(3)).reshape(500, -1)
    for name, metric in {
        "pearson": lambda *pair: pearsonr(*pair)[0],
        "spearman": lambda *pair: spearmanr(*pair)[0],
        "r2": r2_score,
    }.items():
        low, high = np.quantile([metric(Y[rows], scores[rows]) for rows in drawn], [0.025, 0.975])
        assert ours.interval(name, 0) == pytest.approx([low, high], abs=0.15 * (high - low))
