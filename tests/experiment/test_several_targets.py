"""Several targets in one run and one model file."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from scipy.stats import pearsonr
from sklearn.metrics import roc_auc_score
from support import cli, random_dna, read_tsv, write_fasta

import epiframe
from epiframe.learners.cnn.estimator import CNN
from epiframe.runs import mlflow_store, pyfunc
from epiframe.web.app import create_app

SITES = {"K562": "GATC", "HepG2": "TTAA", "open": "CCGG"}
TABLE = ["dataset=table", "dataset.label=[K562,HepG2,open,noise]"]


def frame(rows=800, seed=0):
    """Two measurements and a class, each by a site of its own, and noise. A fifth are gaps."""
    rng, sequences = np.random.default_rng(seed), []
    for counts in rng.integers(4, size=(rows, 3)):
        pieces = [site for site, n in zip(SITES.values(), counts, strict=True) for _ in range(n)]
        pieces += [random_dna(rng, 4) for _ in range(18 - len(pieces))]
        sequences.append("".join(rng.permutation(pieces)))
    table = pd.DataFrame({name: [s.count(site) for s in sequences] for name, site in SITES.items()})
    table = table + rng.normal(0, 0.3, table.shape)
    table["HepG2"], table["open"] = 100 * table.HepG2, 1.0 * (table.open > 1.6)
    table["noise"] = rng.normal(size=rows)
    return table.mask(rng.random(table.shape) < 0.2).assign(sequence=sequences)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("several")
    frame().to_csv(folder / "rows.tsv", sep="\t", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EPIFRAME_CACHE_GB", "0")
        patch.setattr("epiframe.runs.tracking.record", lambda result: None)
        for name, k in (("best", 4), ("worse", 2)):
            settings = f"dataset.path={folder / 'rows.tsv'}", f"output={folder / name}"
            cli(*TABLE, "model=lr", f"encoder.k={k}", *settings)
    return folder / "best"


def test_each_target_has_its_own_scores_and_verdict(run):
    metrics = json.loads((run / "metrics.json").read_text())
    table, each = pd.read_csv(run / "predictions.tsv", sep="\t"), metrics["targets"]
    for name, metric in zip(each, ["pearson", "pearson", "auroc", "pearson"], strict=True):
        own = table[[f"label_{name}", f"score_{name}"]].dropna().to_numpy().T
        expected = roc_auc_score(*own) if metric == "auroc" else pearsonr(*own)[0]
        assert each[name]["test"][metric] == pytest.approx(expected)
        assert each[name]["rows"]["test"] == own.shape[1] < len(table)
        assert (
            each[name]["beats_control"] == (name != "noise") == ("beats" in each[name]["verdict"])
        )
    for side in ("validation", "test"):
        scores = [each[name][side]["pearson"] for name in ("K562", "HepG2", "noise")]
        assert metrics[side]["pearson"] == pytest.approx(np.mean(scores))
    assert "K562, HepG2, open and does not beat it for noise" in metrics["verdict"]
    assert read_tsv(run / "members.tsv").target.tolist() == [*each]
    page = (run / "report.html").read_text(encoding="utf-8")
    assert all(f"{name} and its controls" in page for name in each)


def test_every_command_serves_it(run):
    (new := frame(80, seed=1)).to_csv("new.tsv", sep="\t", index=False)
    model, sequences = epiframe.load(run), new.sequence.tolist()
    cli("predict", run, write_fasta("new.fa", sequences), "-o", "scores.tsv")
    table = read_tsv("scores.tsv")
    scores = table[[f"score_{name}" for name in model.targets]]
    assert [*table] == ["row", "id", *scores, "predicted_open"]
    assert np.allclose(scores, model.predict_proba(sequences))
    assert np.allclose(model.predict(sequences)[:, 2], table.predicted_open)
    assert np.allclose(model.only("HepG2").predict(sequences), table.score_HepG2)

    found = json.loads(cli("evaluate", run, "new.tsv", "--json").stdout)["targets"]["HepG2"]
    assert found["all"]["pearson"] == pytest.approx(new.HepG2.corr(table.score_HepG2))
    alone = json.loads(cli("evaluate", run, "new.tsv", "--json", "--target", "HepG2").stdout)
    assert alone["all"] == pytest.approx(found["all"])
    assert "HepG2" in cli("predict", run, "new.fa", "--target", "Hep", code=1).output

    write_fasta("genome.fa", [genome := "".join(sequences)], ["chr1"])
    cli("scan", run, "genome.fa", "--fpr", 0.3, "-o", "calls.bed")
    assert {*pd.read_csv("calls.bed", sep="\t", header=None)[3]} == {*model.targets}
    assert "--target NAME" in cli("scan", run, "genome.fa", "--bedgraph", code=1).output

    at = genome.index("GATC", 200)
    Path("one.vcf").write_text(f"#CHROM\tPOS\tID\tREF\tALT\nchr1\t{at + 2}\tv\tA\tC\n")
    effect = epiframe.variant_effects(model, "one.vcf", "genome.fa").iloc[0]
    assert effect.delta_K562 == pytest.approx(effect.alt_score_K562 - effect.ref_score_K562)
    assert effect.delta_K562 < -0.3
    cli("explain", run, write_fasta("one.fa", sequences[:1]), "-o", "why")
    assert {path.stem.split("_")[-1] for path in Path("why").glob("logo*")} == {*model.targets}

    with TestClient(create_app(model), base_url="http://localhost") as client:
        assert 'href="targets/open/"' in client.get("/").text
        body = {"fasta": f">a\n{sequences[0]}\n"}
        answer = client.post("/targets/HepG2/api/predict", json=body).text
        assert f"{table.score_HepG2[0]:.6f}"[:6] in answer

    assert "is real (test Pearson r" in cli("compare", run.parent).output


def test_one_network_learns_them_all_and_no_held_out_row(monkeypatch):
    fits, together = [], CNN.fit_together
    monkeypatch.setattr(CNN, "fit_together", lambda *a: fits.append(len(a[1][0])) or together(*a))
    table = frame().assign(twin=lambda rows: np.arange(len(rows)) % 97 / 7)
    table["noise"] = table.twin.mask(table.noise.isna())  # its twin must not give it away
    settings = ["dataset.label=[K562,HepG2,open,noise,twin]", "model=cnn", "model.nets=1"]
    result = epiframe.run([*settings, "model.epochs=25", "output=run"], data=table)
    each = result.metrics["targets"]
    assert len(fits) == 4 and sum(fits) == 3 * result.metrics["rows"]["train"]
    assert min(each[name]["test"]["pearson"] for name in ("K562", "HepG2")) > 0.6
    assert (
        each["open"]["test"]["auroc"] > 0.8 and abs(each["noise"]["validation"]["pearson"]) < 0.15
    )
    found = epiframe.load("run").predict_proba(table)
    assert np.allclose(found, result.model.predict_proba(table))


@pytest.mark.tracked
def test_named_peaks_in_folds_and_in_mlflow():
    for name, numbers in (("a", range(60)), ("b", range(40, 100))):
        shift = 20 * (name == "b")
        lines = (f"chr1\t{n * 5000 + 1000 + shift}\t{n * 5000 + 1200}\n" for n in numbers)
        Path(f"{name}.bed").write_text("".join(lines))
    write_fasta("g.fa", [random_dna(np.random.default_rng(0), 900_000)], ["chr1"])
    common = ["dataset=bed", "dataset.genome=g.fa", "model=lr", "encoder.k=2"]
    result = epiframe.run([*common, "dataset.positive={K562:a.bed,Hep-G2:b.bed}", "output=run"])
    metrics = result.metrics
    assert [*metrics["data"]["classes"].values()] == [140, 60, 140, 60]
    assert metrics["rows"]["shared"] == 20 and metrics["split"]["folds"] == 5
    logged = mlflow_store.connect()[0].get_run(result.run_id).data.metrics
    assert logged["within_Hep_G2_test_auroc"] == metrics["targets"]["Hep-G2"]["test"]["auroc"]
    scorer = pyfunc._Scorer(result.model, None, None)
    assert {*scorer.predict(pd.DataFrame({"sequence": ["ACGT" * 75]})).predicted_K562} <= {0, 1}


def test_negatives_that_overlap_positives_are_counted():
    for name, numbers, shift in (("a", range(60), 0), ("b", range(40, 100), 20)):
        lines = (f"chr1\t{n * 5000 + 1000 + shift}\t{n * 5000 + 1200}\n" for n in numbers)
        Path(f"{name}.bed").write_text("".join(lines))
    files = ["dataset.positive=a.bed", "dataset.negative=b.bed", "dataset.genome=decoy"]
    assert "20 negatives overlap 20 positives" in cli("dataset=bed", *files, "model=lr").output
    assert (
        "overlap"
        not in cli("dataset=bed", *files[::2], "dataset.negative=shuffled", "model=lr").output
    )
