"""Runs on pairs with coordinates and signal, and no genome."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score
from support import cli, read_tsv

import epiframe
from epiframe import EpiframeError

DATA = ["dataset=pairs", "dataset.path=pairs.tsv"]
LINEAR = ["encoder=joined", "encoder.encoders=[columns,distance,abc]", "model=lr"]
TRACKS = ["--tracks", "h3k27ac.bg", "--tracks", "dnase.bg"]


@pytest.fixture(autouse=True)
def table():
    """A pair is linked if activity over distance is high, and more readily in one state."""
    rng, genes = np.random.default_rng(0), np.arange(1200) // 8
    sites = 10**7 * (genes + 1)
    starts = sites + (10 ** rng.uniform(4, 6.5, len(genes))).astype(int)
    frame = pd.DataFrame({"chrom": [f"chr{g % 6 + 1}" for g in genes], "start": starts})
    frame = frame.assign(end=starts + 2, TargetGeneTSS=sites, cell=np.array(["A", "B"])[genes % 2])
    for name in ("dnase", "h3k27ac"):
        frame[name] = rng.lognormal(0, 2, len(frame))
        frame[["chrom", "start", "end", name]].to_csv(
            f"{name}.bg", sep="\t", header=False, index=False
        )
    frame["state"] = rng.choice(["open", "Closed", ""], len(frame))
    frame["near"] = np.sqrt(frame.dnase * frame.h3k27ac) / (starts + 0.5 - sites)
    frame["label"] = frame.near * np.where(frame.state == "open", 10, 1) > 1e-4
    frame["flag"] = np.where(rng.random(len(frame)) < 0.2, "NA", frame.dnase > 1)
    frame.to_csv("pairs.tsv", sep="\t", index=False)
    return frame


def predicted(*arguments):
    cli("predict", "run", *arguments, "-o", "scores.tsv")
    return read_tsv("scores.tsv")


def test_tracks_serve_training_and_every_way_to_predict(table, monkeypatch):
    settings = [*DATA, *LINEAR, "dataset.tracks=[dnase.bg,h3k27ac.bg]", "scores_by=CELL"]
    result = epiframe.run([*settings, "split.share=0.4", "output=run"])
    tested, metrics = pd.DataFrame(result.predictions), result.metrics
    truth, controls = table.label[tested.row], metrics["controls"]
    assert metrics["test"]["auroc"] > 0.93
    assert (metrics["split"]["crossed"], metrics["rows"]["repeated"]) == (0, 0)
    expected = average_precision_score(truth, table.near[tested.row])
    assert controls["activity_over_distance"]["aupr"] == pytest.approx(expected)
    for cell, own in tested.groupby("cell"):
        scores = metrics["scores_by"]["test"][cell]
        assert scores["rows"] == len(own)
        assert scores["auroc"] == pytest.approx(roc_auc_score(own.label, own.score))
    assert "Test scores by CELL" in Path("run/report.html").read_text("utf-8")

    found = predicted("pairs.tsv", *TRACKS)
    np.testing.assert_allclose(found.enhancer_dnase, table.dnase)
    shares = table.near / table.near.groupby(table.TargetGeneTSS).transform("sum")
    np.testing.assert_allclose(found.abc_score, shares)
    np.testing.assert_allclose(found.score[tested.row], tested.score, atol=1e-6)

    in_python = result.model.predict_proba(table, tracks=["dnase.bg", "h3k27ac.bg"])
    np.testing.assert_allclose(in_python[:, 1], found.score)

    cli("explain", "run", "pairs.tsv", *TRACKS, "-o", "why", "--format", "svg")
    assert "promoter" not in "".join((features := read_tsv("why/features.tsv")).feature[:3])
    explained = epiframe.explain(result.model, table, tracks=["dnase.bg", "h3k27ac.bg"])
    assert [*explained.features.feature] == [*features.feature]

    monkeypatch.setattr("epiframe.data.opening.BLOCK", 2000)  # some fifteen rows a batch
    (mixed := table.sample(frac=1, random_state=0)).to_csv("mixed.tsv", sep="\t", index=False)
    Path("dnase.bg").rename("other.bg")
    again = predicted("mixed.tsv", "--tracks", "h3k27ac.bg", "--tracks", "dnase=other.bg")
    assert [*again.abc_score] == [*found.abc_score[mixed.index]]
    np.testing.assert_allclose(again.score, found.score[mixed.index], atol=1e-9)
    for given in ([], ["--tracks", "other.bg", "--tracks", "h3k27ac.bg"]):
        assert "--tracks dnase=FILE" in cli("predict", "run", "pairs.tsv", *given, code=1).output

    Path("other.bg").rename("dnase.bg")
    table.assign(chrom=table.chrom.shift(8).bfill()).to_csv("new.tsv", sep="\t", index=False)
    measured = cli("evaluate", "run", "new.tsv", *TRACKS, "--scores-by", "cell", "--json").stdout
    assert [*json.loads(measured)["scores_by"]["test"]] == ["A", "B"]


@pytest.mark.parametrize("model", ["lr", "svm", "mlp", "lgbm", "xgb", "rf", "deepforest"])
def test_every_learner_takes_gaps_flags_and_categories(table, model):
    table["label"] = (table.state == "open") | (table.flag == "NA")
    table[:400].to_csv("pairs.tsv", sep="\t", index=False)
    columns = ["dataset.columns=[state,flag]", "encoder=columns", "split=random"]
    metrics = epiframe.run([*DATA, *columns, f"model={model}"]).metrics
    assert metrics["test"]["auroc"] > 0.99


def test_skewed_columns_serve_a_linear_learner(table):
    table["apart"], table["label"] = table.start - table.TargetGeneTSS, table.near > 1e-5
    table.to_csv("pairs.tsv", sep="\t", index=False)
    columns = ["dataset.columns=[apart,dnase,h3k27ac]", "encoder=columns", "model=lr"]
    assert epiframe.run([*DATA, *columns]).metrics["test"]["auroc"] > 0.99


def test_a_model_asks_only_for_what_it_reads(table):
    offered = ["dataset.columns=[state,dnase,flag]", "dataset.tracks=h3k27ac.bg"]
    chosen = ["encoder=columns", "encoder.names=[state]", "model=lr", "dataset.genome=decoy"]
    epiframe.run([*DATA, *offered, *chosen, "output=run"])
    few = table[["chrom", "start", "end", "TargetGeneTSS"]][:4]
    few.assign(state=["OPEN", "closed", "new", "open"]).to_csv("few.csv", index=False)
    scores = predicted("few.csv").score
    assert scores[0] == scores[3] > scores[1]
    assert "never had in state" in cli("predict", "run", "few.csv").output
    few.to_csv("few.csv")
    assert "no column 'state'" in cli("predict", "run", "few.csv", code=1).output


def test_without_a_genome_only_auto_leaves_out_what_reads_dna(table):
    table.assign(found=3 * table.label).to_csv("pairs.tsv", index=False)
    with pytest.raises(EpiframeError, match=r"kmer \+ lgbm reads.*dataset.genome=FILE"):
        epiframe.run(DATA)
    pool = "pool.members=[{model:gkm},{encoder:[kmer,abc,distance],model:lr}]"
    result = epiframe.run([*DATA, "experiment=auto", pool, "tune=none"])
    assert [report.member.name for report in result.members[0]] == ["distance + lr"]
    note = "not used: dnase, h3k27ac, near, flag. .*dataset.columns=.* outcomes: found."
    assert pd.Series(result.metrics["notes"]).str.contains(note).any()


def test_columns_that_give_the_label_away_are_called_out(table):
    table.assign(call=np.where(table.label, "hit", "miss"), FDR=table.dnase).to_csv("pairs.tsv")
    columns = ["dataset.columns=[dnase,FDR,call,state]", "encoder=columns", "model=lr"]
    verdict = epiframe.run([*DATA, *columns]).metrics["verdict"]
    assert verdict.startswith("With input that may give the label away (FDR, call)")


def test_pairs_that_name_one_gene_stay_together(table):
    table.assign(gene=[f"G{row // 16}" for row in table.index]).to_csv("pairs.tsv")
    result = epiframe.run([*DATA, "encoder=distance", "model=lr", "split.folds=3"])
    assert pd.DataFrame(result.predictions).groupby("gene").fold.nunique().max() == 1


def test_another_cell_type_points_to_the_split_that_keeps_its_rows(table):
    settings = [*DATA, "encoder=distance", "model=lr", "dataset.test=other.csv"]
    table[:800].to_csv("other.csv")
    notes = " ".join(epiframe.run(settings).metrics["notes"])
    assert "Dropped 800 of 1,200 training rows" in notes
    assert "split=chromosome" in notes
    table.to_csv("other.csv")
    with pytest.raises(EpiframeError, match="split=chromosome"):
        epiframe.run(settings)
    assert epiframe.run([*settings, "split=chromosome"]).metrics["rows"]["dropped"] == 0


def test_distance_alone_does_not_beat_the_distance_control():
    metrics = epiframe.run([*DATA, "encoder=distance", "model=lr", "split.share=0.4"]).metrics
    assert metrics["controls"]["distance"]["auroc"] == pytest.approx(metrics["test"]["auroc"])


def test_a_measurement_of_links_is_scored_by_a_column(table):
    table.assign(effect=np.log(table.near)).to_csv("pairs.tsv")
    inputs = ["dataset.label=effect", "dataset.columns=[dnase,h3k27ac,state]", "scores_by=chrom"]
    result = epiframe.run([*DATA, *inputs, *LINEAR])
    assert result.metrics["best_control"] == "activity_over_distance"
    for chrom, own in pd.DataFrame(result.predictions).groupby("enhancer_chrom"):
        expected = np.corrcoef(own.label.astype(float), own.score)[0, 1]
        assert result.metrics["scores_by"]["test"][chrom]["pearson"] == pytest.approx(expected)
        assert expected > 0.95


def test_loops_get_negatives_without_a_genome(table):
    sites = table.assign(tss=table.TargetGeneTSS, last=table.TargetGeneTSS + 1)
    columns = {"e.bed": "chrom start end", "p.bed": "chrom tss last"}
    for name, own in (columns | {"x.bedpe": " ".join(columns.values())}).items():
        chosen = sites[own.split()][:: 8 if name == "x.bedpe" else 1]
        chosen.to_csv(name, sep="\t", header=False, index=False)
    loops = ["dataset.path=x.bedpe", "dataset.enhancers=e.bed", "dataset.promoters=p.bed"]
    rows = epiframe.load_dataset(["dataset=pairs", *loops, "dataset.tracks=dnase.bg"])
    assert rows.class_counts()["0"] == rows.class_counts()["1"] > 100
    expected = table.set_index("start").dnase[rows.places.start[:, 0]]
    np.testing.assert_allclose(rows.numbers["enhancer_dnase"], expected)


def test_peaks_take_tracks_too(table):
    high = table.dnase * np.random.default_rng(1).lognormal(0, 2, len(table)) > 1
    for name, own in (("yes.bed", high), ("no.bed", ~high)):
        table[own][["chrom", "start", "end"]].to_csv(name, sep="\t", header=False, index=False)
    peaks = [
        "dataset=bed",
        "dataset.positive=yes.bed",
        "dataset.negative=no.bed",
        "dataset.window=2",
    ]
    settings = [*peaks, "dataset.tracks=dnase.bg", "encoder=columns", "model=lr", "output=run"]
    metrics = epiframe.run(settings).metrics
    assert metrics["controls"]["activity"]["auroc"] == pytest.approx(metrics["test"]["auroc"])
    found = predicted("yes.bed", "--tracks", "h3k27ac.bg")  # one track can be no other
    np.testing.assert_allclose(found.dnase, table.h3k27ac[high])


def test_the_crispr_benchmark_is_read_as_published(real_data):
    path = real_data / "practice/crispr/EPCrisprBenchmark_K562.GRCh38.tsv.gz"
    data = ["dataset=pairs", f"dataset.path={path}", "dataset.label=Regulated"]
    columns = "dataset.columns=[DHS.RPM,H3K27ac.RPM,measuredGeneUbiquitousExpressed]"
    split = ["split=chromosome", "split.folds=5", "dataset.missing=skip"]
    metrics = epiframe.run([*data, columns, *LINEAR, *split]).metrics
    assert metrics["rows"]["skipped"] == 81
    assert metrics["controls"]["activity_over_distance"]["aupr"] == pytest.approx(0.485, abs=0.002)
    assert metrics["beats_control"]
