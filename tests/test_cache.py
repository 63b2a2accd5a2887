"""The cache of features and members, and going on after a fault."""

import importlib
import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import BaggingClassifier
from support import cli, in_new_process, read_tsv, write_table

import epiframe
from epiframe import cache, fingerprint, plugins
from epiframe.encoders import Kmer
from epiframe.encoders.features import Features
from epiframe.learners import Logistic

POOL = ["pool.encoders=[kmer,cksnap]", "model=lr", "ensemble=stacking"]


@pytest.fixture(autouse=True)
def cache_on(monkeypatch):
    monkeypatch.delenv("EPIFRAME_CACHE_GB")
    # A worker of pytest-xdist has no main file, and would pass for a notebook.
    monkeypatch.setattr(sys.modules["__main__"], "__file__", __file__, raising=False)


@pytest.fixture
def fits(monkeypatch):
    """The width of each matrix that a member's learner is fitted on."""
    widths, fit = [], Logistic._fit

    def counted(self, X, *rest):
        widths.extend([X.shape[1]] * (X.shape[1] > 2))
        fit(self, X, *rest)

    monkeypatch.setattr(Logistic, "_fit", counted)
    return widths


def test_a_sweep_of_meta_learners_fits_the_members_once(fits):
    cli("-m", *write_table(), *POOL, "ensemble.meta=lr,mlp,svm")
    assert sorted(fits) == [96] * 6 + [340] * 6  # five folds and a refit


@pytest.mark.parametrize(
    "change", ["model.C=1", "seed=1", "strand=both", "balance=none", "split=random", "data", "code"]
)
def test_any_change_gives_what_an_empty_cache_would(change, monkeypatch, fits):
    settings = [*write_table(), *POOL]
    epiframe.run(settings)
    if change == "data":
        Path("rows.tsv").write_text(Path("rows.tsv").read_text().replace("GATC", "GATG", 50))
    elif change == "code":
        monkeypatch.setattr(fingerprint, "_own_code", lambda: "edited")
    else:
        settings.append(change)
    cached = epiframe.run(settings)
    assert (len(fits), cached.metrics["cache"]["reused"]) == (24, 0)
    monkeypatch.setenv("EPIFRAME_CACHE_GB", "0")
    assert cached.predictions == epiframe.run(settings).predictions


@pytest.mark.parametrize("damage", ["none", "empty", "cut", "flipped"])
def test_a_damaged_entry_is_computed_again(damage, fits, monkeypatch):
    first = epiframe.run(settings := [*write_table(), *POOL])
    entries = [*Path("cache").glob("*/*.h5"), *Path("cache").glob("*/*.pickle")]
    assert len(entries) == 2 + 4
    encoded, matrices = [], cache.Cache.matrices

    def watched(self, encoders, inputs, compute):
        noted = encoded if self.is_on else []  # a model's few probe rows pass the cache by
        return matrices(self, encoders, inputs, lambda some: noted.extend(some) or compute(some))

    monkeypatch.setattr(cache.Cache, "matrices", watched)
    for entry in entries * (damage != "none"):
        content = bytearray(entry.read_bytes())
        content[len(content) // 2] ^= 1
        entry.write_bytes({"empty": b"", "cut": content[:100], "flipped": content}[damage])
    assert epiframe.run(settings).predictions == first.predictions
    assert (len(fits), len(encoded)) == ((12, 0) if damage == "none" else (24, 2))


def test_an_interrupted_run_goes_on(monkeypatch, fits):
    settings, fit = [*write_table(), *POOL, "n_jobs=1", "output=out"], Logistic._fit

    def interrupted(self, X, *rest):
        if X.shape[1] == 96:
            raise KeyboardInterrupt
        fit(self, X, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(Logistic, "_fit", interrupted)
        cli(*settings, code=130)
    assert not Path("out").exists()
    cli(*settings)
    assert fits.count(340) == 6
    assert len(read_tsv("out/members.tsv")) == 2


def test_a_failed_member_is_named_and_the_others_are_kept(fits):
    settings = write_table()
    failed = cli(*settings, "pool.models=[{name:lr,max_iter:-1},lr]", "n_jobs=1", code=1).output
    assert "The member kmer + lr(max_iter=-1) failed" in failed
    fits.clear()
    cli(*settings, "model=lr")
    assert fits == [340]


def test_the_entries_used_longest_ago_make_room():
    store, calls = cache.Cache(gigabytes=3.5e-4), []

    def use(number):
        store.remember([Kmer()], lambda: number, lambda: calls.append(number) or np.zeros(12_500))
        for entry in Path("cache/members").iterdir():  # a second passes
            os.utime(entry, (then := entry.stat().st_mtime - 1, then))

    for number in (1, 2, 3, 1, 4, 1, 3, 2):
        use(number)
    assert calls == [1, 2, 3, 4, 2]
    assert sum(entry.stat().st_size for entry in Path("cache/members").iterdir()) <= 3.5e5


def test_a_cache_that_cannot_be_written_costs_only_time(monkeypatch):
    def full(self, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert epiframe.run([*write_table(), "model=lr"]).metrics["test"]["auroc"] > 0.9
    assert not list(Path("cache/members").iterdir())


MODEL = """
from sklearn.linear_model import LogisticRegression
{top}

class Mine(LogisticRegression):
    def fit(self, X, y):
        {inside}
        return super().fit(X, relabel(y))
"""
HELPER = "def relabel(y):\n    return abs({} - y)\n"
CUSTOM = ["model=custom", "model._target_=mine.Mine", "model.C=1000", "encoder.k=4", "n_jobs=1"]
RUN = """
import sys, epiframe, epiframe.runs.tracking
epiframe.runs.tracking.record = lambda result: None
def run():
    metrics = epiframe.run(sys.argv[1:]).metrics
    print(metrics["test"]["auroc"] > 0.5, metrics["cache"]["reused"])
run()
"""


def test_an_edited_helper_is_fitted_again_and_an_unchanged_one_is_not():
    Path("mine.py").write_text(MODEL.format(top="from helper import relabel", inside=""))
    Path("helper.py").write_text(HELPER.format(0))
    Path("once.py").write_text(RUN)
    settings = [*write_table(), *CUSTOM]
    found = [in_new_process("once.py", *settings).stdout for _ in range(2)]
    Path("helper.py").write_text(HELPER.format(1))
    found.append(in_new_process("once.py", *settings).stdout)
    assert found == ["True 0\n", "True 2\n", "False 0\n"]


@pytest.fixture
def key_of(monkeypatch):
    """The key that a new process would give to a value, written as an expression over `mine`."""
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    fingerprint._own_code()

    def forget():
        for name in [
            name for name in sys.modules if name.startswith(("mine", "helper", "tabnanny"))
        ]:
            del sys.modules[name]
        importlib.invalidate_caches()

    def key(expression="mine.Mine()"):
        forget()
        monkeypatch.setattr(fingerprint, "_STARTED", time.time())
        names = {"mine": importlib.import_module("mine"), "Bagging": BaggingClassifier}
        return fingerprint.lasting_key(eval(expression, names))

    yield key
    forget()


@pytest.mark.parametrize(
    ("top", "inside", "helper", "value"),
    [
        ("from helper import relabel", "", "helper.py", "mine.Mine()"),
        ("", "from helper import relabel", "helper.py", "mine.Mine()"),
        ("", "from helper.inner import relabel", "helper/inner.py", "mine.Mine()"),
        ("import helper_user", "", "helper.py", "mine.Mine()"),
        ("import helper", "", "helper.py", "Bagging(Bagging(mine.Mine()))"),
        ("import helper", "", "helper.py", "Bagging([{'f': mine.helper.relabel}])"),
        ("", "from tabnanny import relabel", "tabnanny.py", "mine.Mine()"),
    ],
    ids=["top", "in a function", "namespace", "indirect", "nested", "function", "a standard name"],
)
def test_a_key_covers_all_imported_code(top, inside, helper, value, key_of):
    Path("mine.py").write_text(MODEL.format(top=top, inside=inside))
    Path("helper_user.py").write_text("import helper")
    Path(helper).parent.mkdir(exist_ok=True)
    Path(helper).write_text(HELPER.format(0))
    os.utime(helper, (1000, 1000))
    first = key_of(value)
    assert key_of(value) == first is not None

    Path(helper).write_text(HELPER.format(1))
    os.utime(helper, (1000, 1000))
    assert key_of(value) is None  # Python still runs the old bytecode
    os.utime(helper, (2000, 2000))
    assert key_of(value) not in (first, None)


def test_code_that_cannot_be_told_has_no_key(key_of, monkeypatch):
    Path("helper.py").write_text(HELPER.format(0))
    for inside in ("relabel = __import__('helper').relabel", "import helper_elsewhere"):
        Path("mine.py").write_text(MODEL.format(top="", inside=inside))
        assert key_of() is None
    Path("mine.py").write_text(MODEL.format(top="from helper import relabel", inside=""))
    assert key_of("Bagging(lambda: 0)") is None
    assert key_of() is not None
    model = sys.modules["mine"].Mine()
    assert fingerprint.lasting_key(model, runs_here=False) is None
    with monkeypatch.context() as notebook:
        notebook.delattr(sys.modules["__main__"], "__file__")
        assert fingerprint.lasting_key(model) is None
        assert fingerprint.lasting_key(BaggingClassifier()) is not None
    time.sleep(0.02)  # a file's clock is coarse
    Path("helper.py").write_text(HELPER.format(10))  # and the old one stays imported
    assert fingerprint.lasting_key(model) is None


def test_a_plugin_inside_joined_is_part_of_the_key(monkeypatch):
    asked = []
    with monkeypatch.context() as patch:
        patch.setattr(fingerprint, "_other_code", lambda packages: asked.extend(packages))
        fingerprint.lasting_key(plugins.find("encoder", "joined").build({"encoders": ["RCKmer"]}))
    assert "epiframe_descriptors" in asked
    assert fingerprint.lasting_key(plugins.find("encoder", "RCKmer").build({})) is not None


class Weighted(Kmer):
    def __init__(self, weights=None):
        super().__init__(k=1)
        self.weights = weights

    def get_params(self, deep=True):
        return {"weights": self.weights}

    def encode(self, counts):
        return super().encode(counts) * self.weights.sum()


def test_arrays_that_print_alike_do_not_share_features():
    rows = epiframe.load_dataset(write_table(rows=20))
    plain, heavy = Weighted(np.ones(2000)), Weighted(np.ones(2000))
    heavy.weights[1000] = 2001
    assert repr(plain.weights) == repr(heavy.weights)
    features = Features(rows, False, [plain, heavy], cache.Cache.configured())
    assert np.allclose(features.matrix([heavy], rows), 2 * features.matrix([plain], rows))
