import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from pair_files import write_epivan, write_speid
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier
from support import cli, in_new_process, read_tsv, write_fasta, write_table

from epiframe import plugins, testing
from epiframe.encoders import Kmer
from epiframe.ensembles.best import BestMember
from epiframe.learners import Logistic

BUILT_IN = [
    (kind, name)
    for kind in plugins.GROUPS
    for name, plugin in plugins.installed(kind).items()
    if plugin.origin.startswith("epiframe ")
]


@pytest.mark.parametrize(("kind", "name"), BUILT_IN)
def test_built_ins_conform(kind, name, request):
    if name in ("ienhancer", "targetfinder", "bengi"):
        request.getfixturevalue("real_data")
    write_table()
    Path("x.bed").write_text("1\t500\t900\n")
    Path("x.bedpe").write_text("1 5 9 1 15 19 1\n1 5 9 1 25 29 0\n")
    pairs = [("ACGT", "GG", 1), ("ACCT", "GG", 0)]
    params = {
        "bed": {"positive": "x.bed", "genome": "decoy"},
        "pairs": {"path": "x.bedpe", "genome": "decoy"},
        "bengi": {"name": "HeLa.HiC", "genome": "decoy", "window": 50},
        "speid": {"path": write_speid("x.h5", {"K562": pairs})},
        "epivan": {"path": write_epivan("epivan", "K562", imbltrain=pairs)},
        "custom": {"_target_": "sklearn.naive_bayes.GaussianNB"},
        "fasta": {"path": write_fasta("x.fa", ["AC", "AG"], ["a|1|training", "b|0|training"])},
        "table": {"path": "rows.tsv"},
        "targetfinder": {"cell_line": "IMR90", "genome": "decoy", "window": 50},
        "voting": {"generations": 50},
    }
    if (kind, name) == ("encoder", "custom"):
        params[name] = {"_target_": "sklearn.feature_extraction.text.TfidfVectorizer"}
        params[name]["analyzer"] = "char"
    testing.check_plugin(kind, name, params.get(name))


@dataclass(eq=False)
class CentredOnTheBatch(Kmer):
    def encode(self, counts):
        matrix = super().encode(counts)
        return matrix - matrix.mean(axis=0)


class Backwards(Logistic):
    def predict_proba(self, X):
        return super().predict_proba(X)[:, ::-1]


class Unseeded(BestMember):
    def fit(self, probabilities, y):
        self.noise_ = np.random.default_rng().random()
        return super().fit(probabilities, y)

    def predict_proba(self, probabilities):
        return (probabilities[:, 0] + self.noise_) / (1 + self.noise_ * probabilities.shape[2])


class ChangesItsParameters(BaseEstimator):
    def __init__(self, size=1):
        self.size = [size]


@pytest.mark.parametrize(
    ("check", "faulty", "message"),
    [
        (testing.check_encoder, CentredOnTheBatch(), "other rows change"),
        (testing.check_learner, Backwards(), "cannot separate"),
        (testing.check_learner, ChangesItsParameters(), "parameters unchanged"),
        (testing.check_learner, DecisionTreeClassifier(random_state=0), "trusted_types"),
        (testing.check_ensemble, Unseeded(), "not repeatable"),
    ],
)
def test_the_checks_find_faults(check, faulty, message):
    with pytest.raises(AssertionError, match=message):
        check(faulty)


def test_listing_shows_origins_and_parameters():
    listing = cli("plugins").stdout
    assert "pseknc1  [epiframe " in listing
    assert "k=3, lam=13, w=0.1" in listing


PLUGIN = '''
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

class Memory:
    pass

class Cheat(TransformerMixin, BaseEstimator):
    """Remembers the label of each sequence that it was fitted on."""
    def fit(self, X, y):
        self.memory_ = Memory()
        self.memory_.labels = dict(zip(X, map(int, y)))
        return self
    def transform(self, X):
        return np.array([[self.memory_.labels.get(x, 0.5), x.count("A") / 100] for x in X])

class Start(BaseEstimator):
    """Where a row lies."""
    reads_rows = True
    def fit(self, rows, y):
        return self
    def transform(self, rows):
        return [[row.places[0].start] for row in rows.rows]
'''


@pytest.fixture
def third_party():
    """The environment of a process that has a package with good plugins and a broken one."""
    (info := Path("site/extra-1.0.dist-info")).mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: extra\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[epiframe.encoders]\ncheat = extra:Cheat\nstart = extra:Start\nbroken = no_module:Thing\n"
    )
    Path("site/extra.py").write_text(PLUGIN)
    return os.environ | {"PYTHONPATH": str(Path("site").absolute())}


def test_a_broken_plugin_is_named_and_skipped(third_party):
    listing = in_new_process("-m", "epiframe", "plugins", env=third_party)
    assert "'broken' from extra 1.0 is broken" in listing.stdout
    assert "cheat  [extra 1.0]" in listing.stdout
    chosen = in_new_process("-m", "epiframe", "encoder=broken", env=third_party)
    assert (chosen.returncode, "Traceback" in chosen.stderr) == (1, False)
    assert "No module named 'no_module'" in chosen.stderr


def test_installed_plugins_work_in_a_sweep_s_workers(third_party):
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    arguments = ["-m", "encoder=cheat,start", "model=lr", "hydra/launcher=joblib", "output=out"]
    done = in_new_process("-m", "epiframe", *arguments, env=third_party)
    assert done.returncode == 0, done.stderr
    assert "MLflow failed" not in done.stderr
    # It learns, so it saw only each fold's training rows, and its memory was of no use.
    assert 0.4 < read_tsv("out/0/members.tsv").validation_auroc[0] < 0.6
    assert read_tsv("out/1/members.tsv").encoder[0] == "start"

    pair = [write_fasta("e.fa", ["ACGT"])] * 2
    scored = in_new_process("-m", "epiframe", "predict", "out/0", *pair, env=third_party)
    assert len(scored.stdout.splitlines()) == 2, scored.stderr
    assert "extra.Memory" in cli("predict", "out/0", *pair, code=1).output


def test_the_example_plugins_work_together():
    pytest.importorskip("epiframe_example")
    pool = ["pool.encoders=[cpg,kmer]", "pool.models=[centroid,lr]"]
    cli("dataset=islands", *pool, "ensemble=top_mean", "ensemble.keep=2", "output=out")
    members = read_tsv("out/members.tsv")
    assert (len(members), members.used.sum()) == (4, 2)
    scores = cli("predict", "out", write_fasta("x.fa", ["ACGT" * 50, "ATGT" * 50])).stdout
    assert [line.split("\t")[-1] for line in scores.splitlines()[1:]] == ["island", "background"]
