"""Windows refuses to delete or rename a file that is open, or a folder that holds one."""

import os
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import cli, random_dna, write_fasta, write_table

from epiframe.runs import mlflow_store


@pytest.fixture
def refused(monkeypatch):
    """What Windows would have refused, even where the error is then ignored."""
    found = []

    def strict(function, paths):
        def call(*arguments, **options):
            descriptor = options.get("dir_fd")
            folder = Path.cwd() if descriptor is None else Path(f"/proc/self/fd/{descriptor}")
            opened = [Path(each.path) for each in psutil.Process().open_files()]
            for path in ((folder / each).resolve() for each in arguments[:paths]):
                if any(each.is_relative_to(path) for each in opened):
                    found.append(path)
                    raise PermissionError(13, "The file is being used by another process")
            return function(*arguments, **options)

        return call

    for name, paths in {"unlink": 1, "remove": 1, "rename": 2, "replace": 2}.items():
        monkeypatch.setattr(os, name, strict(getattr(os, name), paths))
    return found


@pytest.mark.tracked
def test_nothing_is_deleted_or_renamed_while_it_is_open(refused, monkeypatch):
    monkeypatch.delenv("EPIFRAME_CACHE_GB")
    mlflow_store.empty_store.cache_clear()
    settings = [*write_table(rows=100), "model=lr", "encoder.k=2", "n_jobs=1"]
    assert "MLflow failed" not in cli(*settings, "output=run").output
    assert "fits from the cache" in cli("-m", *settings, "output=sweep").output
    genome = random_dna(np.random.default_rng(0), 300)
    Path("uneven.fa").write_text(f">chr1\n{genome[:70]}\n{genome[70:]}\n")
    for _ in range(2):  # the second time replaces the first
        cli("predict", "run/model.skops", "rows.tsv", "-o", "scores.tsv.gz")
        cli("scan", "run/model.skops", "chr1:1-200", "--genome", "uneven.fa", "-o", "calls.bed")
        cli("compare", "run", "sweep", "-o", "all.html")
        for name in ("features.h5", "features.npy"):
            cli("encode", "rows.tsv", "-o", name)
    cli("explain", "run/model.skops", write_fasta("one.fa", [genome[:60]]), "-o", "explained")
    assert refused == []
