import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from epiframe.core.metrics import best_threshold, measure

TIED_ROWS = st.lists(st.tuples(st.booleans(), st.integers(0, 8)), max_size=40).map(
    lambda rows: np.array([(0, 3), (1, 5), *rows]).T
)


@given(TIED_ROWS)
def test_two_classes_agree_with_scikit_learn(rows):
    y, score = rows[0], rows[1] / 8
    called = 1 * (score > 0.4)
    assert measure(y, np.column_stack([1 - score, score]), called) == pytest.approx(
        {
            "auroc": sk.roc_auc_score(y, score),
            "aupr": sk.average_precision_score(y, score),
            "f1": sk.f1_score(y, called),
            "accuracy": sk.accuracy_score(y, called),
            "mcc": sk.matthews_corrcoef(y, called),
            "sensitivity": sk.recall_score(y, called),
            "specificity": sk.recall_score(y, called, pos_label=0),
        }
    )


def test_more_classes_are_macro_averaged():
    rng = np.random.default_rng(0)
    y, probabilities = rng.integers(0, 4, 200), rng.dirichlet(np.ones(4), 200)
    called = probabilities.argmax(axis=1)
    assert measure(y, probabilities, called) == pytest.approx(
        {
            "auroc": sk.roc_auc_score(y, probabilities, multi_class="ovr"),
            "aupr": sk.average_precision_score(np.eye(4)[y], probabilities),
            "f1": sk.f1_score(y, called, average="macro"),
            "accuracy": sk.accuracy_score(y, called),
            "mcc": np.mean([sk.matthews_corrcoef(y == c, called == c) for c in range(4)]),
            "sensitivity": sk.recall_score(y, called, average="macro"),
            "specificity": np.mean([sk.recall_score(y != c, called != c) for c in range(4)]),
        }
    )


@given(TIED_ROWS)
def test_no_cut_has_a_higher_mcc_than_the_threshold(rows):
    y, score = rows[0] == 1, rows[1] / 8
    best = max(sk.matthews_corrcoef(y, score >= cut) for cut in np.unique(score)[1:])
    assert sk.matthews_corrcoef(y, score >= best_threshold(y, score)) == pytest.approx(best)
