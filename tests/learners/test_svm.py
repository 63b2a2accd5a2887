"""The SVM against LIBSVM (scikit-learn's SVC), and against plain refits."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from epiframe.encoders import Kmer
from epiframe.errors import EpiframeError
from epiframe.learners import SVM
from epiframe.learners.svm import solver
from epiframe.learners.svm.calibration import fit_sigmoid, probabilities
from epiframe.learners.svm.points import Points
from epiframe.learners.svm.rbf import fill_rbf
from epiframe.threads import limit

# Megabytes that hold the whole kernel, and that hold only some tens of its rows.
both_kernels = pytest.mark.parametrize("memory_mb", [100, 0.05])


def blobs(rows=240, classes=2, columns=6, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) % classes
    X = rng.normal(size=(rows, columns)) + 1.5 * np.eye(columns)[y]
    return X.astype(np.float32), y, rng.permutation(rows) % 5


@parametrize_with_checks(
    [SVM()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": (
            "Copies of a row fall into different calibration folds, where one weighted row cannot."
        )
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@both_kernels
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 0.2, 1: 3.0}])
@pytest.mark.parametrize("gamma", [0.002, 0.1, 5.0])
@pytest.mark.parametrize("C", [0.03, 1.0, 100.0])
def test_decision_values_match_libsvm(C, gamma, class_weight, memory_mb):
    X, y, _ = blobs(300, classes=3)
    y = y == 1
    settings = {"C": C, "gamma": gamma, "class_weight": class_weight}
    ours = SVM(**settings, tol=1e-5, memory_mb=memory_mb).fit(X[:200], y[:200])
    theirs = SVC(**settings, tol=1e-7).fit(X[:200], y[:200])
    differences = ours.decision_function(X) - theirs.decision_function(X)
    if class_weight == "balanced" and len(theirs.support_) == 200 and C < 1:
        differences -= (
            differences.mean()
        )  # all rows are at their bound: many intercepts are optimal
    assert_allclose(differences, 0, atol=5e-4)


@pytest.mark.parametrize(("k", "C", "gamma"), [(1, 8, 32), (3, 2, 32), (3, 1024, 2), (4, 0.5, 256)])
def test_decision_values_match_libsvm_on_enhancers(real_data, k, C, gamma):
    sequences, y = [], []
    for label, name in enumerate(["NonEnhancer", "StrongEnhancer"]):
        records = (real_data / "ienhancer" / f"B_{name}.txt").read_text().split(">")[1::2]
        sequences += ["".join(record.partition("\n")[2].split()) for record in records]
        y += [label] * len(records)
    X = Kmer(k=k).fit_transform(sequences)
    expected = SVC(C=C, gamma=gamma, tol=1e-6).fit(X, y).decision_function(X)
    assert_allclose(SVM(C=C, gamma=gamma).fit(X, y).decision_function(X), expected, atol=5e-3)


@given(
    seed=st.integers(0, 10_000),
    rows=st.integers(2, 80),
    log_C=st.integers(-8, 8),
    log_gamma=st.integers(-12, 14),
    memory_mb=st.sampled_from([100, 0.001]),
)
def test_solutions_are_optimal_even_with_duplicate_rows(seed, rows, log_C, log_gamma, memory_mb):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 3, (rows, 3)).astype(float)
    y = np.r_[0, 1, rng.integers(0, 2, rows - 2)]
    weights = np.r_[1, 1, rng.choice([0, 0.3, 1, 4], rows - 2)]
    C, gamma = 2.0**log_C, 2.0**log_gamma
    model = SVM(C=C, gamma=gamma, tol=1e-4, memory_mb=memory_mb).fit(X, y, weights)
    # The primal cost of any model is above the dual value of any coefficients; at best they meet.
    coefficients = model.dual_coef_[0]
    penalty = coefficients @ rbf_kernel(model.support_vectors_, gamma=gamma) @ coefficients / 2
    losses = np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0)
    primal, dual = penalty + C * weights @ losses, np.abs(coefficients).sum() - penalty
    assert primal == pytest.approx(dual, abs=3e-4 * C * weights.sum())
    assert coefficients.sum() == pytest.approx(0, abs=1e-9 * C)
    assert np.isfinite(model.predict_proba(X)).all()


@both_kernels
def test_several_classes_match_libsvm(memory_mb):
    X, y, _ = blobs(classes=4)
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y))
    ours = SVM(C=2, gamma=0.1, tol=1e-6, memory_mb=memory_mb).fit(X, y, weights)
    theirs = SVC(C=2, gamma=0.1, tol=1e-7).fit(X, y, weights)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    assert np.mean(ours.predict_proba(X).argmax(axis=1) == theirs.predict(X)) > 0.9


@both_kernels
def test_copies_with_opposite_labels_match_libsvm_at_a_huge_gamma(memory_mb):
    X = blobs(60)[0].repeat(3, axis=0)
    y = np.random.default_rng(0).integers(0, 2, len(X))
    ours = SVM(C=100, gamma=1000, tol=1e-5, memory_mb=memory_mb).fit(X, y)
    theirs = SVC(C=100, gamma=1000, tol=1e-5).fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


def test_a_weight_equals_repeating_the_row():
    X, y, _ = blobs()
    repeats = np.random.default_rng(1).integers(0, 4, len(y))
    weighted = SVM(tol=1e-6).fit(X, y, repeats)
    repeated = SVM(tol=1e-6).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-4)


@pytest.mark.parametrize(("factor", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e7)])
def test_default_gamma_ignores_scale_and_column_means(factor, shift):
    X, y, _ = blobs()
    moved = factor * X.astype(float) + shift * np.arange(X.shape[1])
    plain = SVM(tol=1e-6).fit(X, y)
    assert plain.gamma_ == pytest.approx(1 / X.var(axis=0).sum(), rel=1e-5)
    decisions = SVM(tol=1e-6).fit(moved, y).decision_function(moved)
    assert_allclose(decisions, plain.decision_function(X), atol=1e-4)


def test_gamma_as_a_multiple_of_scale():
    X = np.random.default_rng(0).normal(0, 3, (60, 4))
    fitted = SVM(gamma="0.25*scale").fit(X, X[:, 0] > 0)
    assert fitted.gamma_ == pytest.approx(0.25 / X.var(axis=0).sum())


def test_the_exponential_is_accurate_at_every_scale():
    distances = np.r_[0, np.geomspace(1e-30, 1e30, 20_000)].astype(np.float32)[None]
    values = np.empty_like(distances)
    fill_rbf(distances, 1.0, values, np.arange(1), 0)
    assert_allclose(values, np.expm1(-distances.astype(float)), rtol=3e-7)


def test_a_row_scores_the_same_in_any_batch():
    X, y, _ = blobs(700, columns=60)
    model = SVM(C=500, gamma=1e-3).fit(X, y)
    alone = [model.decision_function(row[None])[0] for row in X[::20]]
    assert_allclose(alone, model.decision_function(X)[::20], atol=1e-6)


def test_an_unfinished_fit_warns(monkeypatch):
    monkeypatch.setattr(solver, "MOST_STEPS", 3)
    with pytest.warns(ConvergenceWarning, match="Lower C"):
        SVM().fit(*blobs()[:2])


class TestCalibration:
    def test_the_sigmoid_is_a_weighted_logistic_regression(self):
        rng = np.random.default_rng(0)
        values, weights = rng.normal(2, 1, 5000), rng.uniform(0.1, 2, 5000)
        y = rng.random(5000) < expit(2 * values - 6)
        expected = LogisticRegression(C=1e9, tol=1e-9).fit(values[:, None], y, weights)
        sigmoid = fit_sigmoid(values, np.where(y, weights, -weights))
        assert sigmoid == pytest.approx((expected.coef_[0, 0], expected.intercept_[0]), rel=0.01)

    def test_misleading_values_keep_their_order_and_say_little(self):
        values = np.linspace(-1, 1, 400)
        slope, offset = fit_sigmoid(values, np.where(values < -0.5, 1.0, -1.0))
        assert slope > 0
        assert_allclose(expit(slope * values + offset), 0.25, atol=0.01)

    def test_consistent_odds_give_back_their_probabilities(self):
        log_odds = np.log([[0.3 / 0.1], [0.6 / 0.1], [0.6 / 0.3]])
        assert_allclose(probabilities(log_odds, 3), [[0.1, 0.3, 0.6]])

    @pytest.mark.parametrize(("rows", "C"), [(1500, 0.001), (1500, 1), (10_500, 0.1)])
    def test_probabilities_are_near_the_true_ones(self, rows, C):
        X, y, _ = blobs(rows + 500, columns=2)
        model = SVM(C=C, gamma=0.02, memory_mb=200).fit(X[500:], y[500:])
        truth = expit(1.5 * (X[:500, 1] - X[:500, 0]))
        assert np.abs(model.predict_proba(X[:500])[:, 1] - truth).mean() < 0.03

    def test_given_folds_keep_copies_from_vouching_for_each_other(self):
        X, y, folds = blobs(200)
        noise = np.random.default_rng(1).permutation(y).repeat(5)
        X, new_rows = X.repeat(5, axis=0), blobs(seed=1)[0]
        leaky = SVM(C=100, gamma=0.3).fit(X, noise)
        grouped = SVM(C=100, gamma=0.3).fit(X, noise, folds=folds.repeat(5))
        assert leaky.predict_proba(new_rows).max(axis=1).mean() > 0.8
        assert grouped.predict_proba(new_rows).max(axis=1).mean() < 0.6

    def test_weights_set_the_prior(self):
        X, y, _ = blobs(600)
        noise = np.random.default_rng(1).random(len(y)) < 0.1
        plain = SVM().fit(X[:500], noise[:500])
        balanced = SVM().fit(X[:500], noise[:500], np.where(noise[:500], 9, 1))
        assert plain.predict_proba(X[500:])[:, 1].mean() == pytest.approx(0.1, abs=0.05)
        assert balanced.predict_proba(X[500:])[:, 1].mean() == pytest.approx(0.5, abs=0.1)


class TestCrossValidator:
    @both_kernels
    def test_it_equals_libsvm_calibrated_on_the_other_folds(self, memory_mb):
        X, y, folds = blobs()
        weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
        candidates = [{"C": C, "gamma": g} for C in (8, 0.05, 0.7, 300) for g in (0.01, 0.3)]
        candidates += [{}, {"class_weight": {0: 1, 1: 3}}, candidates[0]]
        base = {"C": 2, "gamma": 0.1, "tol": 1e-6}
        validate = SVM(**base, memory_mb=memory_mb).cross_validator(X, y, folds, weights)
        for candidate, found in zip(candidates, validate(candidates), strict=True):
            costs = weights * np.where(y, candidate.get("class_weight", {1: 1})[1], 1)
            values = np.empty(len(y))
            for fold in range(5):
                rest = folds != fold
                peer = SVC(**base | candidate).fit(X[rest], y[rest], weights[rest])
                decisions = peer.decision_function(X)
                values[~rest] = decisions[~rest] - np.average(decisions[rest], weights=costs[rest])
            for fold in range(5):
                rest = folds != fold
                slope, offset = fit_sigmoid(values[rest], (costs * (2 * y - 1))[rest])
                assert_allclose(found[~rest, 1], expit(slope * values[~rest] + offset), atol=1e-3)

    @pytest.mark.parametrize("memory_mb", [500, 20, 5])
    def test_threads_change_nothing(self, memory_mb):
        X, y, folds = blobs(1300, classes=3)
        candidates = [{"C": C, "gamma": gamma} for C in (0.1, 1) for gamma in (0.01, 0.1)]
        results = []
        for threads in (1, 3):
            with limit(threads):
                validate = SVM(memory_mb=memory_mb).cross_validator(X, y, folds % 2, None)
                results.append(validate(candidates))
        assert_array_equal(*results)
        assert results[0].shape == (4, 1300, 3)
        assert roc_auc_score(y, results[0][-1], multi_class="ovr") > 0.85

    def test_a_fold_may_hold_a_whole_class(self):
        X, y, folds = blobs(classes=3)
        found = SVM().cross_validator(X, y, np.where(y == 2, 0, folds), None)([{}])
        assert_allclose(found.sum(axis=2), 1)

    def test_an_unknown_parameter_is_named(self):
        with pytest.raises(EpiframeError, match="Did you mean 'gamma'"):
            SVM().cross_validator(*blobs(), None)([{"gama": 1}])


@pytest.mark.parametrize("memory_mb", [100, 0.005])
@pytest.mark.parametrize(("C", "weighted"), [(0.02, False), (0.02, True), (1, True), (200, False)])
def test_the_jackknife_equals_refitting(C, weighted, memory_mb):
    X, y, folds = blobs(50)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y)) if weighted else np.ones(len(y))
    model = SVM(C=C, tol=1e-6, memory_mb=memory_mb)
    found = model.leave_one_out(X, y, weights, folds)[:, 1]
    model.fit(X, y, weights, folds)
    mean_decision = np.average(model.decision_function(X), weights=weights)
    expected = []
    for row in range(len(y)):
        rest = np.arange(len(y)) != row
        peer = SVC(C=C, gamma=model.gamma_, tol=1e-7).fit(X[rest], y[rest], weights[rest])
        decisions = peer.decision_function(X)
        expected.append(decisions[row] - np.average(decisions[rest], weights=weights[rest]))
    decisions = (logit(found) - model.sigmoid_offset_) / model.sigmoid_slope_
    assert_allclose(decisions - mean_decision, expected, atol=1e-4)


class TestWindows:
    @staticmethod
    def scan(windows, vocabulary, length, step, extras, classes=2):
        rng = np.random.default_rng(0)
        words = rng.integers(-2, vocabulary, (windows - 1) * step + length, dtype=np.int32)
        scale = rng.uniform(0.9, 1.1, windows) / length
        extra = rng.normal(3, 0.02, (windows, extras)).astype(np.float32)
        cuts = [words[row * step :][:length] for row in range(windows)]
        counts = np.array([np.bincount(cut[cut >= 0], minlength=vocabulary) for cut in cuts])
        X = np.hstack([counts * scale[:, None], extra]).astype(np.float32)
        model = SVM(C=8).fit(X[:600], rng.integers(0, classes, 600))
        return model, X, (words, length, step, scale, extra)

    @pytest.mark.parametrize(
        "shape",
        [
            (20_000, 64, 198, 1, 0),
            (700, 16, 50, 7, 17),
            (700, 256, 50, 25, 4, 3),
            (700, 4, 50, 26, 1),
            (700, 4, 20, 90, 5),
        ],
    )
    def test_they_score_as_the_rows_do(self, shape):
        model, X, arguments = self.scan(*shape)
        model.sigmoid_slope_[:] = 3  # the labels are noise, and a flat sigmoid would hide errors
        assert_allclose(model.predict_proba_windows(*arguments), model.predict_proba(X), atol=1e-5)

    def test_tables_do_not_outlive_their_fit(self):
        model, X, arguments = self.scan(700, 16, 50, 3, 2)
        size = len(pickle.dumps(model))
        model.predict_proba_windows(*arguments)
        assert len(pickle.dumps(model)) == size
        model.fit(X, X[:, 0] > np.median(X[:, 0]))
        assert_allclose(model.predict_proba_windows(*arguments), model.predict_proba(X), atol=1e-5)

    def test_nothing_is_read_out_of_bounds(self):
        model, _, (words, length, step, scale, extra) = self.scan(700, 16, 50, 3, 2)
        for message, arguments in {
            "below 16": (words + 1, length, step, scale, extra),
            "too few": (words[:-1], length, step, scale, extra),
            "step": (words, length, -1, scale, extra),
            "one row for each": (words, length, step, scale[1:], extra),
            "at most 18 columns": (words, length, step, scale, np.zeros((700, 19))),
        }.items():
            with pytest.raises(EpiframeError, match=message):
                model.predict_proba_windows(*arguments)
        assert model.predict_proba_windows(words[:0], length, 1, [], extra[:0]).shape == (0, 2)


class TestState:
    @pytest.fixture
    def restored(self):
        fitted = SVM().fit(*blobs(classes=3)[:2])
        model = SVM(device="cuda")
        for name, value in vars(fitted).items():
            if name.endswith("_"):
                assert isinstance(value, np.ndarray | int | float)
                setattr(model, name, value)
        return model

    def test_plain_arrays_restore_a_model_that_needs_no_gpu(self, restored):
        X, y, _ = blobs(classes=3)
        restored.check_state()
        assert_array_equal(restored.predict_proba(X), SVM().fit(X, y).predict_proba(X))

    @pytest.mark.parametrize(
        ("name", "damage"),
        [
            ("support_vectors_", lambda array: array[1:]),
            ("support_vectors_", lambda array: array[:, 1:]),
            ("support_vectors_", lambda _: 3.0),
            ("dual_coef_", lambda array: array[1:]),
            ("dual_coef_", lambda array: array.astype(object)),
            ("intercept_", lambda array: array * np.nan),
            ("sigmoid_slope_", lambda array: -array),
            ("sigmoid_offset_", lambda _: None),
            ("classes_", lambda array: array[1:]),
            ("gamma_", lambda _: "scale"),
            ("n_features_in_", lambda count: count + 1),
        ],
    )
    def test_damage_is_found(self, restored, name, damage):
        setattr(restored, name, damage(getattr(restored, name)))
        with pytest.raises(ValueError, match="The SVM's"):
            restored.check_state()


@pytest.mark.parametrize(
    "setting",
    [{"C": 0}, {"C": "1"}, {"gamma": "auto"}, {"gamma": np.nan}, {"tol": 2}, {"device": "gpu"}],
)
def test_a_bad_parameter_is_named(setting):
    with pytest.raises(EpiframeError, match=next(iter(setting))):
        SVM(**setting).fit(*blobs()[:2])


def test_bad_data_are_explained():
    X, y, folds = blobs()
    for message, arguments in {
        "one class": (X, y, y),
        "never negative": (X, y, -np.ones(len(y))),
        "two or more": (X, y, None, folds * 0),
        "each row": (X, y, None, folds[1:]),
        "too large": (X * 1e25, y),
    }.items():
        with pytest.raises(EpiframeError, match=message):
            SVM().fit(*arguments)


@pytest.mark.parametrize("outlier", [0, 3])
def test_many_rows_lose_only_axes_that_no_row_needs(outlier):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 40)) @ rng.normal(size=(40, 80))
    X[0, 0] += outlier
    points = Points(X)
    assert points._factors.shape[1] == (80 if outlier else 40)
    expected = ((X[:50, None] - X[:50]) ** 2).sum(axis=2)
    assert_allclose(points.distances(slice(50), slice(50)), expected, rtol=1e-4)
