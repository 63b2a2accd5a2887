from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from epiframe import threads
from epiframe.learners import DeepForest, RandomForest
from epiframe.learners.trees.bags import GroupBags, draw_rows
from epiframe.learners.trees.bins import bin_columns
from epiframe.learners.trees.cascade import Cascade
from epiframe.learners.trees.growth import Rules, grow_forests
from epiframe.learners.trees.nodes import MIXED, PURE, Forests, Walk
from epiframe.model.format1 import from_linked_layout
from epiframe.testing import check_learner

SEEDS = st.integers(0, 2**31)


def data(classes=2, rows=300):
    X, y = make_classification(rows, 20, n_informative=6, n_classes=classes, random_state=0)
    return X.astype(np.float32), y


def fixed_bag(copies):
    return lambda seed: (copies, copies == 0)


def grow(X, y, draw, rules, extra=False, trees=1):
    random = np.random.RandomState(0)
    arrays, votes = grow_forests(bin_columns(X), y, draw, rules, [extra], trees, random)
    return Forests(arrays, 1, X.shape[1], y.max() + 1), votes[0]


def impurity(probabilities, copies):
    return copies @ (1 - (probabilities**2).sum(axis=1)) / copies.sum()


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False, width=32), min_size=1), SEEDS)
def test_bins_are_the_edges_that_a_value_exceeds(odd_values, seed):
    rng = np.random.default_rng(seed)
    column = np.r_[odd_values, rng.normal(size=rng.integers(600)).round(2)].astype(np.float32)
    (bins,), (edges,) = bin_columns(column[:, None])
    np.testing.assert_array_equal(bins, (column[:, None] > edges).sum(axis=1))
    assert bins.max() < 255
    assert len(set(bins)) == len(set(column)) or len(set(column)) > 255


def test_many_values_fill_the_bins_evenly():
    column = np.random.default_rng(0).exponential(size=(2550, 1)).astype(np.float32)
    assert [*np.bincount(bin_columns(column).columns[0])] == [10] * 255


@given(SEEDS, st.sampled_from([6, 30, 400, 1500]), st.integers(1, 3))
def test_a_split_is_as_good_as_scikit_learn_s_best(seed, rows, least):
    rng = np.random.default_rng(seed)
    X = rng.integers(rng.integers(2, 256), size=(rows, 4)).astype(np.float32)
    y, copies = rng.permutation(rows) % 2, np.r_[1, rng.poisson(1, rows - 1)]
    ours, _ = grow(X, y, fixed_bag(copies), Rules(None, least, 1))
    theirs = DecisionTreeClassifier(max_depth=1, min_samples_leaf=least).fit(X, y, copies)
    expected = impurity(theirs.predict_proba(X), copies)
    assert impurity(ours.predict_proba(X)[:, 0], copies) == pytest.approx(expected, abs=1e-4)


@given(SEEDS, st.integers(2, 5), st.booleans(), st.sampled_from([1, 4]))
def test_a_tree_fits_its_bag_and_votes_on_the_rest_as_it_predicts(seed, classes, extra, least):
    rng = np.random.default_rng(seed)
    X, y = rng.random((250, 5), np.float32), np.arange(250) % classes
    copies = rng.poisson(1, 250)
    tree, votes = grow(X, y, fixed_bag(copies), Rules(1, least, None), extra)
    found = tree.predict_proba(X)[:, 0]
    np.testing.assert_allclose(votes, found * (copies == 0)[:, None], atol=1e-4)
    np.testing.assert_allclose(copies @ found, np.bincount(y, copies), atol=0.01)
    assert (found[copies > 0, y[copies > 0]] == 1).all() == (least == 1)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("extra", [False, True])
def test_forests_score_as_scikit_learn_s_do(classes, extra):
    X, y = data(classes, rows=1600)
    train = X[:800], y[:800]
    ours, _ = grow(*train, partial(draw_rows, np.ones(800)), Rules("sqrt", 1, None), extra, 80)
    kind = ExtraTreesClassifier if extra else RandomForestClassifier
    theirs = kind(80, bootstrap=True, random_state=0).fit(*train)
    found, expected = (
        roc_auc_score(np.eye(classes)[y[800:]], scores)
        for scores in (ours.predict_proba(X[800:])[:, 0], theirs.predict_proba(X[800:]))
    )
    assert found == pytest.approx(expected, abs=0.015)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=8), st.integers(2, 4), SEEDS)
def test_a_bag_has_every_class_and_no_relative_of_a_held_out_row(sizes, classes, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    y = np.sort(np.random.default_rng(seed).integers(classes, size=len(groups)))
    copies, held_out = GroupBags(y, np.ones(len(y)), groups).draw(np.uint64(seed))
    assert not set(groups[held_out]) & set(groups[copies > 0])
    assert set(y[copies > 0]) == set(y)


def test_weights_decide_a_row_s_copies_but_not_how_often_it_is_held_out():
    weights, rows = np.tile([0, 1, 1, 6], 100), np.arange(400)
    for draw, share in (
        (partial(draw_rows, weights), 0),
        (GroupBags(rows // 200, weights, rows).draw, np.exp(-1)),
    ):
        bags = np.array([draw(np.uint64(seed)) for seed in range(200)])
        copies, held_out = bags.reshape(200, 2, 100, 4).mean(axis=(0, 2))
        np.testing.assert_allclose(copies, weights[:4] / 2, rtol=0.06)
        np.testing.assert_allclose(held_out, share, atol=0.015)


def test_near_copies_fool_the_layers_only_without_their_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 10)
    X, y = rng.normal(size=(200, 10))[groups] + rng.normal(0, 0.01, (2000, 10)), groups % 2
    forest = DeepForest(n_forests=1, n_trees=30, max_layers=3)
    assert forest.fit(X, y).layer_scores_[0] > 0.99
    assert forest.fit(X, y, groups=groups).layer_scores_.max() < 0.62


def test_layers_are_kept_up_to_the_best_and_help_on_new_rows():
    X = np.random.default_rng(0).normal(size=(4000, 12))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0)
    deep, flat = (
        DeepForest(n_forests=1, n_trees=30, max_layers=layers).fit(X[:500], y[:500])
        for layers in (20, 1)
    )
    assert 1 < len(deep.layers_) == len(deep.layer_scores_) - 2
    assert deep.score(X[500:], y[500:]) > flat.score(X[500:], y[500:]) + 0.02


@pytest.mark.parametrize(
    "groups",
    [[0] * 60, [0, 1] * 30, [0] * 56 + [1, 2, 3, 4], [*"abcdef"] * 10, range(60)],
    ids=["one", "one a class", "unequal", "named", "single rows"],
)
@pytest.mark.parametrize("trees", [1, 30])
def test_awkward_groups_still_give_a_good_model(groups, trees):
    y = np.arange(60) % 2
    X = y[:, None] + np.random.default_rng(0).normal(0, 0.05, (60, 3))
    found = DeepForest(n_trees=trees).fit(X, y, groups=list(groups)).predict_proba(X)
    assert found[np.arange(60), y].mean() > 0.9


def test_the_deep_forest_conforms_and_ignores_the_thread_count():
    check_learner(DeepForest(n_trees=10))
    X, y = data(3)
    found = []
    for count in (1, 3):
        with threads.limit(count):
            forest = DeepForest(n_trees=10, min_samples_leaf=3).fit(X, y)
        found.append([*forest.layer_scores_, *forest.predict_proba(X).flat])
    assert found[0] == found[1]


def test_ctrl_c_stops_the_trees_that_have_not_started(monkeypatch):
    started, draw = [], GroupBags.draw

    def interrupted(bags, seed):
        started.append(seed)
        if len(started) == 3:
            raise KeyboardInterrupt
        return draw(bags, seed)

    monkeypatch.setattr(GroupBags, "draw", interrupted)
    with threads.limit(2), pytest.raises(KeyboardInterrupt):
        DeepForest(n_trees=250).fit(*data(rows=5000))
    assert len(started) < 500


def test_scikit_learn_s_nodes_in_an_older_file_predict_as_they_did():
    X, y = data(3)
    theirs = RandomForestClassifier(5, min_samples_leaf=2, random_state=0).fit(X, y)
    trees = [grown.tree_ for grown in theirs.estimators_]
    features = np.concatenate([tree.feature for tree in trees])
    thresholds = np.concatenate([tree.threshold for tree in trees])
    values = np.vstack([tree.value[:, 0] for tree in trees]).astype(np.float32)
    ours = Cascade([from_linked_layout(features, thresholds, values)], 1, 20, 3)
    splits = np.flatnonzero(features >= 0)[: len(X)]
    X[np.arange(len(splits)), features[splits]] = thresholds[splits]  # where rounding would show
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


@given(SEEDS, st.sampled_from([0, 1, 7, 255, 256, 400]), st.sampled_from([3, 600]), st.booleans())
def test_few_rows_and_many_reach_the_leaves_that_recursion_does(seed, most, values, interleaved):
    """With more leaves in a tree, or cuts in a column, than a byte can count, too."""
    rng = np.random.default_rng(seed)
    X = rng.integers(values, size=(130, 2)).astype(np.float32) - 1
    nodes, columns, cuts, leaves = [], [], [], []

    def grow_tree(splits, reached):
        if not splits:
            nodes.append(MIXED)
            leaves.append(rng.normal(size=2))
            return reached[:, None] * leaves[-1]
        nodes.append(len(cuts))
        columns.append(rng.integers(2))
        cuts.append(rng.integers(values) - 1)
        right, on_the_left = X[:, columns[-1]] > cuts[-1], rng.integers(splits)
        left = grow_tree(on_the_left, reached & ~right)
        return left + grow_tree(splits - 1 - on_the_left, reached & right)

    found = np.array([grow_tree(n, np.ones(len(X), bool)) for n in (most, 0, most // 2, most)])
    expected = found.reshape(2, 2, -1, 2).sum(axis=0 if interleaved else 1).swapaxes(0, 1)
    arrays = np.int32(nodes), np.uint32(columns), np.float32(cuts), np.array(leaves)
    walk = Walk(*arrays, 2, 2, interleaved)
    np.testing.assert_array_equal(walk.sums(X), expected)
    np.testing.assert_array_equal(walk.sums(X[:9]), expected[:9])


DAMAGE = {
    "no such split": ("nodes", lambda nodes: np.where(nodes == 0, 10**6, nodes)),
    "no such class": ("nodes", lambda nodes: np.where(nodes == PURE, PURE - 2, nodes)),
    "unfinished tree": ("nodes", lambda nodes: np.append(nodes, np.int32(0))),
    "fractions": ("nodes", lambda nodes: nodes + 0.5),
    "no nodes": ("nodes", lambda nodes: nodes[:0]),
    "no such column": ("columns", lambda columns: columns + 1),
    "negative column": ("columns", lambda columns: columns.astype(np.int32) - 1),
    "few thresholds": ("thresholds", lambda thresholds: thresholds[1:]),
    "few shares": ("shares", lambda shares: shares[1:]),
    "NaN shares": ("shares", lambda shares: shares * np.nan),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", [RandomForest, DeepForest])
def test_nodes_that_point_outside_the_forest_are_refused(kind, damage):
    size = {"n_estimators": 8} if kind is RandomForest else {"n_trees": 2, "max_layers": 1}
    forest = kind(**size, min_samples_leaf=3).fit(*data(rows=100))
    arrays = forest.trees_ if kind is RandomForest else forest.layers_[0]
    name, change = DAMAGE[damage]
    arrays[name] = change(arrays[name])
    with pytest.raises(ValueError, match="inconsistent"):
        forest.check_state()


@pytest.mark.parametrize("name", ["n_trees", "n_forests", "max_features", "min_samples_leaf"])
def test_a_bad_parameter_is_named(name):
    with pytest.raises(ValueError, match=name):
        DeepForest(**{name: 0}).fit(*data())
