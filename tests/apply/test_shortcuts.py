"""Learners that read sequences recompute only what a step or a change touches."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import cli, random_dna, write_fasta, write_table

import epiframe
from epiframe.core.alphabet import reverse_complement
from epiframe.core.changes import Changes

DNA = random_dna(np.random.default_rng(0), 150, unknown=0.01)


@pytest.fixture(params=[(m, s) for m in ["gkm", "cnn"] for s in ("given", "both")], ids="-".join)
def model(request, monkeypatch):
    learner, strand = request.param
    settings = [
        f"model={learner}",
        f"strand={strand}",
        *["model.l=7", "model.k=4"] * (learner == "gkm"),
    ]
    epiframe.run([*write_table(rows=200), *settings, "split.folds=2", "output=run"])
    monkeypatch.delattr(Changes, "written_into")
    monkeypatch.setattr("epiframe.apply.windows.Windows._as_rows", None)
    return epiframe.load("run")


def test_scans_variants_and_mutants_score_as_predict_does(model):
    def scores(sequences):
        return model.predict_proba(sequences)[:, 1]

    windows = [DNA[start : start + 60] for start in range(91)]
    bed = cli("scan", "run", write_fasta("x.fa", [DNA]), "--step", 1, "--threshold", 0).stdout
    best = np.maximum(scores(windows), scores([*map(reverse_complement, windows)]))
    np.testing.assert_allclose(pd.read_table(io.StringIO(bed), header=None)[6], best, atol=1e-4)

    effects = epiframe.explain(model, windows[:1]).effects
    mutants = [DNA[: at - 1] + alt + DNA[at:60] for at, alt in effects[["position", "alt"]].values]
    np.testing.assert_allclose(effects.alt_score, scores(mutants), atol=1e-4)

    alt = "CA"[DNA[70] == "C"]
    Path("x.vcf").write_text(f"s0\t71\t.\t{DNA[70]}\t{alt},{DNA[70]}{alt}\n")
    found = epiframe.variant_effects(model, "x.vcf", "x.fa")
    expected = scores([DNA[40:100], DNA[40:70] + alt + DNA[71:100], DNA[41:71] + alt + DNA[71:100]])
    np.testing.assert_allclose([found.ref_score[0], *found.alt_score], expected, atol=1e-4)
