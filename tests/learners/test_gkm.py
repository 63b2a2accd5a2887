import pickle
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from epiframe import threads
from epiframe.core.alphabet import reverse_complement
from epiframe.core.sequences import Sequences
from epiframe.errors import EpiframeError
from epiframe.learners import GkmSVM
from epiframe.learners.gkm import self_kernel
from epiframe.learners.gkm.estimator import kernel_product
from epiframe.learners.gkm.likeness import likeness
from epiframe.learners.gkm.self_kernel import Comparison, self_kernels
from epiframe.model import model_file

MOTIFS = ["", "TGACGTCAGG", "CCCTCTAGTG"]


def dna(rng, length, unknown=0.0):
    return "".join(rng.choice(list("ACGTN"), length, p=[(1 - unknown) / 4] * 4 + [unknown]))


def planted(rows=120, classes=2, seed=0):
    rng, y = np.random.default_rng(seed), np.arange(rows) % classes
    flanks = ([dna(rng, rng.integers(10, 40), 0.01) for _ in "ab"] for _ in y)
    return [MOTIFS[label].join(pair) for label, pair in zip(y, flanks, strict=True)], y


def words(text, length):
    found = [text[i : i + length] for i in range(len(text) - length + 1)]
    return np.array([[*word] for word in found if "N" not in word]).reshape(-1, length)


def brute_force(texts, h, both_strands):
    own = [words(text, len(h) - 1) for text in texts]
    other = [words(f"{text}N{reverse_complement(text)}", len(h) - 1) for text in texts]
    seconds = other if both_strands else own
    return np.array([[h[(a[:, None] != b).sum(axis=2)].sum() for b in seconds] for a in own])


def gram(texts, how):
    times = kernel_product([Sequences.of(texts)], [np.ones(len(texts))], how)
    return np.array([times(row) for row in np.eye(len(texts))])


@pytest.mark.parametrize("both_strands", [False, True])
@pytest.mark.parametrize(
    "kernel", [("lsgkm", 11, 7, 3), ("counts", 12, 6, 12), ("counts", 3, 2, 3), ("lsgkm", 7, 4, 2)]
)
def test_the_kernel_equals_the_sum_over_pairs_of_words(kernel, both_strands):
    rng, h = np.random.default_rng(0), likeness(*kernel)
    first = dna(rng, 150)
    texts = [first, dna(rng, 70, 0.03) + reverse_complement(first[40:90]), "AT" * 40, "AC"]
    expected, how = brute_force(texts, h, both_strands), Comparison.of(h, both_strands)
    assert gram(texts, how) == pytest.approx(expected, rel=1e-5, abs=1e-3)
    assert self_kernels(Sequences.of(texts), how).tolist() == expected.diagonal().tolist()


def test_counts_are_the_dot_product_of_gapped_kmers():
    texts = [dna(np.random.default_rng(seed), 40) for seed in range(3)]
    features = [*product(combinations(range(5), 3), product("ACGT", repeat=3))]
    counts = np.array(
        [[(words(t, 5)[:, at] == kmer).all(axis=1).sum() for at, kmer in features] for t in texts]
    )
    found = gram(texts, Comparison.of(likeness("counts", 5, 3, 5), False))
    assert 10 * found == pytest.approx(counts @ counts.T, rel=1e-5)


def test_the_default_weights_are_those_of_lsgkm():
    # gkmsvm-lite 0.4.0's table for -t 2 -l 11 -k 7
    theirs = np.array([0.22000499012, 0.06041187953, 0.01331924012, 0.00177483467] + [0] * 8)
    assert likeness("lsgkm", 11, 7, 3) == pytest.approx(theirs / theirs[0], abs=1e-9)


def test_a_long_row_has_the_same_self_kernel_through_the_table(monkeypatch):
    rng, how = np.random.default_rng(0), Comparison.of(likeness("lsgkm", 6, 4, 3), True)
    rows = Sequences.of([dna(rng, length, 0.01) for length in (50, 900, 60, 70)])
    expected = self_kernels(rows, how)
    monkeypatch.setattr(self_kernel, "_PAIRS_A_JOB", 3000)
    assert self_kernels(rows, how) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("both_strands", [False, True])
def test_a_fit_on_pairs_minimises_the_weighted_squared_hinge(both_strands):
    (first, y), (second, _) = planted(40), planted(40, seed=1)
    weights, signs = np.random.default_rng(0).uniform(0.2, 2, 40), 2 * y - 1
    raw = [brute_force(t, likeness("counts", 4, 3, 4), both_strands) for t in (first, second)]
    kernel = sum(K / np.sqrt(np.outer(K.diagonal(), K.diagonal())) for K in raw) / 2
    root, costs = np.linalg.cholesky(kernel), 20 * weights * np.where(y, 3, 1)

    def objective(w):
        return costs @ np.maximum(1 - signs * (root @ w[1:] + w[0]), 0) ** 2 + w[1:] @ w[1:] / 2

    best = minimize(objective, np.zeros(41), tol=1e-9).x
    X = [*zip(first, second, strict=True)]
    model = GkmSVM(4, 3, kernel="counts", C=20, class_weight={0: 1, 1: 3}, tol=1e-5)
    found = model.fit(X, y, weights, both_strands).decision_function(X)
    assert (signs * found > 1).any()
    assert found == pytest.approx(root @ best[1:] + best[0], abs=1e-3)


def test_it_tells_three_named_classes_apart_on_any_number_of_threads():
    (X, y), (unseen, truth) = planted(classes=3), planted(classes=3, seed=1)
    names = np.array(["none", "creb", "ctcf"])
    model = GkmSVM(l=8).fit(X, names[y])
    assert (model.predict(unseen) == names[truth]).mean() > 0.95
    with threads.limit(1):
        alone = GkmSVM(l=8).fit(X, names[y]).predict_proba(unseen)
    assert (alone == model.predict_proba(unseen)).all()


def test_strands_are_pooled_only_when_asked():
    X, y = planted()
    other = [*map(reverse_complement, X)]
    for model in GkmSVM(l=8, reverse_complement=True).fit(X, y), GkmSVM(l=8).fit(X, y, None, True):
        assert model.predict_proba(other) == pytest.approx(model.predict_proba(X), abs=1e-12)
    model = GkmSVM(l=8).fit(X, y)
    assert np.abs(model.predict_proba(other) - model.predict_proba(X)).max() > 0.1


def test_shuffled_labels_score_a_half_and_get_their_share():
    rng = np.random.default_rng(0)
    X, y = planted(2000)[0], rng.random(2000) < 0.2
    found = cross_val_predict(GkmSVM(l=8), X, y, method="predict_proba")[:, 1]
    assert roc_auc_score(y, found) == pytest.approx(0.5, abs=0.05)
    assert found.mean() == pytest.approx(0.2, abs=0.03)


@pytest.fixture(scope="module", params=[(2, False), (3, True)])
def fitted(request):
    classes, both_strands = request.param
    return GkmSVM(l=7).fit(*planted(classes=classes), both_strands=both_strands)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(width=st.integers(1, 200), share=st.floats(0.02, 1), seed=st.integers(0, 99))
def test_sliding_equals_the_windows_cut_out(fitted, width, share, seed):
    rng = np.random.default_rng(seed)
    whole = Sequences.of([dna(rng, 300, 0.01) + "N" * 90 + "CA" * 30 + dna(rng, 100)])
    starts = np.flatnonzero(rng.random(551 - width) < share)
    expected = fitted.predict_proba(whole.windows(starts, width))
    assert fitted.predict_proba_sliding(whole.codes, starts, width) == pytest.approx(expected)


@pytest.mark.parametrize(("classes", "both_strands"), [(2, False), (3, True)])
def test_mutants_equal_the_sequences_written_out(classes, both_strands):
    rng, (X, y) = np.random.default_rng(0), planted(classes=classes)
    model = GkmSVM(l=7).fit([*zip(X, X[::-1], strict=True)], y, both_strands=both_strands)
    pairs = [(dna(rng, 140, 0.02), "ACG"), ("A", "C"), ("ACGTTAN", "AT" * 12), ("T" * 80, "G")]
    changes = [
        (row, part, offset, alt)
        for row, part in product([0, 2, 3], [0, 1])
        for offset, alt in product(range(len(pairs[row][part])), range(5))
    ]
    written = [[*pairs[row]] for row, *_ in changes]
    for pair, (_, part, offset, alt) in zip(written, changes, strict=True):
        pair[part] = pair[part][:offset] + "ACGTN"[alt] + pair[part][offset + 1 :]
    found = model.predict_proba_mutants(pairs, *np.transpose(changes))
    assert found == pytest.approx(model.predict_proba(written), abs=1e-9)


def test_the_hooks_refuse_positions_outside_the_sequence(fitted):
    one = Sequences.of(["ACGT" * 5])
    with pytest.raises(EpiframeError, match="lie within"):
        fitted.predict_proba_sliding(one.codes, np.array([0, 11]), 10)
    with pytest.raises(EpiframeError, match="outside"):
        fitted.predict_proba_mutants([one], *np.array([[0], [0], [20], [1]]))


@pytest.mark.parametrize(("length", "arrays"), [(4, 1), (11, 3)])
def test_a_saved_model_holds_the_smaller_of_table_and_rows(tmp_path, length, arrays):
    X, y = planted()
    model = GkmSVM(l=length).fit(X, y, both_strands=True)
    expected = model.predict_proba(X)
    model_file.write(model, path := tmp_path / "model.skops")
    stored = model_file.read(path)
    assert len(stored.parts[0]) == arrays
    assert max(path.stat().st_size, len(pickle.dumps(model))) < 20_000
    assert (stored.predict_proba(X) == expected).all()


def test_damaged_weights_are_refused():
    weights = GkmSVM(l=8).fit(*planted()).freeze()
    codes, bounds, coefficients = weights.parts[0]
    for part in [codes[:-1], bounds, coefficients], [codes, bounds[1:], coefficients], [codes]:
        with pytest.raises(ValueError, match=r"bounds|weights"):
            replace(weights, parts=[part])


@pytest.mark.parametrize(
    ("parameters", "X", "message"),
    [
        ({"l": 13}, ["ACGT" * 5] * 2, "model.l must be a whole number from 3 to 12"),
        ({"l": 8, "k": 9}, ["ACGT" * 5] * 2, "model.k must be a whole number from 1 to 8"),
        ({"kernel": "count"}, ["ACGT" * 5] * 2, "Did you mean 'counts'"),
        ({}, ["ACGT"] * 2, "No sequence has 10 bases"),
        ({}, np.ones((2, 3)), "reads DNA"),
        ({}, ["ACGT", ("A", "C")], "reads DNA"),
        ({}, ["ACGT", "ACXT"], "index 1 has 'X'"),
        ({}, ["ACGT"] * 3, "3 rows and 2 labels"),
    ],
)
def test_bad_input_is_named(parameters, X, message):
    with pytest.raises(EpiframeError, match=message):
        GkmSVM(**parameters).fit(X, [0, 1])
