"""A learner that reads the sequences themselves needs nothing but its own class."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from support import cli, read_tsv, write_table

import epiframe
from epiframe.core.alphabet import reverse_complement
from epiframe.core.sequences import Sequences
from epiframe.testing import check_learner


class WordOdds(BaseEstimator):
    """Naive Bayes on words of four bases."""

    reads_sequences = True
    space = ({"prior": [1, 100]},)

    def __init__(self, prior=1):
        self.prior = prior

    def counts(self, X):
        assert all(isinstance(part, Sequences) for part in X)
        return np.hstack([epiframe.encoders.Counts(part).words(4) for part in X])

    def fit(self, X, y):
        counts = np.eye(y.max() + 1)[y].T @ self.counts(X) + self.prior
        self.logs_ = np.log(counts / counts.sum(axis=1, keepdims=True)).T
        return self

    def predict_proba(self, X):
        logs = self.counts(X) @ self.logs_
        odds = np.exp(logs - logs.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


class Symmetric(WordOdds):
    def counts(self, X):
        turned = [part.reverse_complement() for part in X]
        return super().counts(X) + self.both_strands_ * super().counts(turned)

    def fit(self, X, y, both_strands=False):
        self.both_strands_, self.rows_ = both_strands, len(y)
        return super().fit(X, y)


def custom(name):
    return f"{{name:custom,_target_:{__name__}.{name}}}"


def test_it_passes_the_checks_of_a_plugin(monkeypatch):
    monkeypatch.setattr("epiframe.testing._check_storage", lambda *_: None)  # it is in no package
    check_learner(WordOdds())


def test_a_pool_has_it_once_and_every_command_takes_it():
    pool = ["pool.encoders=[kmer,eiip]", f"pool.models=[{custom('WordOdds')},lr]"]
    result = epiframe.run([*write_table(), *pool, "ensemble=stacking", "budget=99", "output=out"])
    members = read_tsv("out/members.tsv")
    assert list(members.member) == ["WordOdds", "kmer + lr", "eiip + lr"]
    assert members.validation_auroc[0] > 0.95
    trust = ["--trust", f"{__name__}.WordOdds"]
    cli("predict", "out", "rows.tsv", *trust, "-o", "scores.tsv")
    again = read_tsv("scores.tsv").score[result.predictions["row"]]
    np.testing.assert_allclose(again, result.predictions["score"], atol=1e-6)
    read_tsv("rows.tsv")[:3].to_csv("few.csv")
    cli("explain", "out", "few.csv", *trust, "-o", "why")


@pytest.mark.parametrize("name", ["WordOdds", "Symmetric"])
def test_both_strands_are_combined_by_the_learner_or_else_for_it(name):
    settings = [*write_table(), f"pool.models=[{custom(name)}]", "strand=both", "tune=layered"]
    model, sequences = epiframe.run(settings).model, read_tsv("rows.tsv").sequence[:9]
    turned = sequences.map(reverse_complement)
    np.testing.assert_allclose(model.predict_proba(turned), model.predict_proba(sequences))
    (member,) = model.predictor.members
    assert member.averages_strands == (name == "WordOdds")
    assert getattr(member.learner, "rows_", 480) == 480
