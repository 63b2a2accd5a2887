"""The cache of features and members, and going on after a fault."""

import os
from pathlib import Path

import numpy as np
import pytest
from support import cli, read_tsv, write_table

import epiframe
from epiframe import cache
from epiframe.encoders import Kmer
from epiframe.learners import Logistic

POOL = ["pool.encoders=[kmer,cksnap]", "model=lr", "ensemble=stacking"]


@pytest.fixture(autouse=True)
def cache_on(monkeypatch):
    monkeypatch.delenv("EPIFRAME_CACHE_GB")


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
        monkeypatch.setattr(cache, "_code_version", lambda package: "edited")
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
    if damage == "none":
        monkeypatch.setattr(Kmer, "encode", None)
    for entry in entries * (damage != "none"):
        content = bytearray(entry.read_bytes())
        content[len(content) // 2] ^= 1
        entry.write_bytes({"empty": b"", "cut": content[:100], "flipped": content}[damage])
    assert epiframe.run(settings).predictions == first.predictions
    assert len(fits) == (12 if damage == "none" else 24)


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
