"""A learner that reads the sequences is an ordinary learner everywhere."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from support import cli, labelled_dna, read_tsv, write_fasta, write_table

import epiframe
from epiframe.core.alphabet import reverse_complement
from epiframe.errors import EpiframeError
from epiframe.learners import GkmSVM
from epiframe.runs import mlflow_store
from epiframe.web.app import create_app

GKM = ["model=gkm", "model.l=5"]
ENTRY = "{name:gkm,l:5,title:words}"


@pytest.mark.parametrize("typed", ["encoder=eiip", "encoder.k=3", "pool.encoders=[kmer,eiip]"])
def test_an_encoder_beside_it_alone_is_refused(typed):
    with pytest.raises(EpiframeError, match="has no effect on gkm, which reads the sequences"):
        epiframe.run([*GKM, typed])


def test_only_such_a_member_may_be_listed_without_an_encoder():
    result = epiframe.run([*write_table(), f"pool.members=[{{model:{ENTRY}}}]"])
    assert result.metrics["test"]["auroc"] > 0.9
    with pytest.raises(EpiframeError, match="needs an encoder and a model"):
        epiframe.run(["pool.members=[{model:lr}]"])


def test_a_sweep_over_encoders_has_it_once():
    shown = cli("-m", *write_table(rows=200), "encoder=kmer,eiip", "model=gkm,lr", "output=out")
    jobs = {path.parent for path in Path("out").glob("*/*.*")}
    members = sorted(read_tsv(job / "members.tsv").member[0] for job in jobs)
    assert members == ["eiip + lr", "gkm", "kmer + lr"]
    assert "none" in shown.output
    assert "no effect" in cli("-m", "encoder=kmer,eiip", "model=gkm", code=1).output


@pytest.mark.tracked
def test_a_tuned_pool_is_cached_reported_and_tracked(monkeypatch):
    monkeypatch.setenv("EPIFRAME_CACHE_GB", "1")
    fits, fit = [], GkmSVM._fit_parts
    monkeypatch.setattr(GkmSVM, "_fit_parts", lambda *given: fits.append(fit(*given)))
    pool = ["pool.encoders=[{name:kmer,k:2},{name:eiip,k:1}]"]
    pool += ["pool.models=[{name:gkm,l:5,space:{C:[0.1,1]}},{name:lr,C:1}]"]
    settings = [*write_table(rows=300), *pool, "ensemble=blend", "tune=layered"]
    first, at_first = epiframe.run([*settings, "output=out"]), len(fits)
    assert list(read_tsv("out/members.tsv").learner) == ["gkm", "lr", "lr"]
    assert ">none<" in Path("out/report.html").read_text()
    client, experiment = mlflow_store.connect()
    (child,) = client.search_runs([experiment], "params.model = 'gkm'")
    assert child.data.params.items() >= {"encoder": "none", "model.l": "5"}.items()
    assert len(client.get_metric_history(child.info.run_id, "validation_trials_auroc")) == 2
    assert epiframe.run(settings).metrics["test"] == first.metrics["test"]
    assert len(fits) - at_first < at_first / 4


def test_a_cluster_gives_the_same_scores():
    pytest.importorskip("distributed")
    settings = [*write_table(), *GKM, "strand=both", "n_jobs=1"]
    here, there = (epiframe.run([*settings, *more]) for more in ([], ["cluster=local"]))
    assert list(here.predictions["score"]) == list(there.predictions["score"])


def test_pairs_are_held_against_each_part_alone():
    (enhancers, labels), (promoters, _) = labelled_dna(600), labelled_dna(600, 1, seed=1)
    pd.DataFrame({"enhancer": enhancers, "promoter": promoters, "label": labels}).to_csv("p.csv")
    settings = ["dataset=table", "dataset.path=p.csv", *GKM, "controls=parts", "output=out"]
    controls = epiframe.run(settings).metrics["controls"]
    assert controls["enhancer_only"]["auroc"] > 0.9
    assert controls["promoter_only"]["auroc"] < 0.65
    assert "two classes of single" in cli("encode", "--weights", "out", code=1).output


def test_two_layers_and_the_jackknife():
    data = write_table(classes=("none", "weak", "strong"), rows=150)
    data += ["dataset.task=both", "dataset.negative_label=none", "dataset.positive_label=strong"]
    result = epiframe.run([*data, *GKM, "split=jackknife"])
    assert [layer["test"]["auroc"] > 0.8 for layer in result.metrics["layers"]] == [True, True]


def test_every_command_gives_the_models_scores():
    epiframe.run([*write_table(), *GKM, "strand=both", "output=out"])
    model, dna = epiframe.load("out"), "".join(labelled_dna(4, seed=1)[0])
    windows = [dna[start : start + 60] for start in range(0, 181, 60)]
    scores = model.predict_proba(windows)[:, 1]

    cli("predict", "out", write_fasta("new.fa", windows), "-o", "scores.tsv")
    assert list(read_tsv("scores.tsv").score) == pytest.approx(scores, abs=1e-5)
    write_table("new.tsv", seed=1)
    assert json.loads(cli("evaluate", "out", "new.tsv", "--json").stdout)["test"]["auroc"] > 0.9
    cli("scan", "out", write_fasta("genome.fa", [dna], ["1"]), "-o", "track.bedgraph")
    assert np.loadtxt("track.bedgraph", usecols=3) == pytest.approx(scores, abs=1e-3)

    alt = "C" if dna[90] == "A" else "A"
    Path("a.vcf").write_text(f"#CHROM\tPOS\tID\tREF\tALT\n1\t91\tv\t{dna[90]}\t{alt}\n")
    cli("variants", "out", "a.vcf", "--genome", "genome.fa", "-o", "effects.tsv")
    changed = model.predict_proba([dna[60:90] + alt + dna[91:120]])[0, 1]
    assert read_tsv("effects.tsv").alt_score[0] == pytest.approx(changed, abs=1e-5)

    assert "The features leave out gkm" in cli("explain", "out", "new.fa", "-o", "why").output
    assert len(read_tsv("why/effects.tsv")) == 3 * len(dna)
    assert read_tsv("why/features.tsv").empty
    with TestClient(create_app(model), base_url="http://localhost") as client:
        answer = client.post("/api/predict?wait=60", json={"fasta": Path("new.fa").read_text()})
        served = [item["score"] for item in answer.json()["sequences"]["items"]]
        assert served == pytest.approx(scores, abs=1e-5)


@pytest.mark.parametrize("strand", ["both", "given"])
def test_word_weights_are_each_words_score_in_deltasvms_table(strand):
    result = epiframe.run([*write_table(), *GKM, f"strand={strand}", "output=out"])
    cli("encode", "--weights", "out", "-o", "weights.txt")
    table = read_tsv("weights.txt").rename(columns={"#word": "word"})
    words = [*map("".join, product("ACGT", repeat=5))]
    assert list(table.word) == [w for w in words if strand == "given" or w < reverse_complement(w)]
    expected = result.model.predictor.members[0].learner.decision_function(table.word)
    assert list(table.weight) == pytest.approx(expected, rel=1e-5)
    assert "GATC" in table.word[table.weight.idxmax()]
    assert "-o alone" in cli("encode", "--weights", "out", "rows.tsv", code=2).output
