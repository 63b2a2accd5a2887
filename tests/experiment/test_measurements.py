"""Regression, from a file of measurements to every command."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import r2_score, root_mean_squared_error
from support import cli, in_new_process, random_dna, read_tsv, write_fasta

import epiframe
from epiframe import EpiframeError

TABLE = ["dataset=table", "dataset.path=rows.tsv", "dataset.label=activity"]
QUICK = ["model=lr", "encoder.k=[1,4]"]


def measured_dna(rows=600, seed=0, noise=0.5):
    """Each GATC adds 1 to a row's signal."""
    rng, sequences = np.random.default_rng(seed), []
    for sites in rng.integers(5, size=rows):
        letters = list(random_dna(rng, 60))
        for start in 4 * rng.choice(15, sites, replace=False):
            letters[start : start + 4] = "GATC"
        sequences.append("".join(letters))
    return sequences, np.array([s.count("GATC") for s in sequences]) + rng.normal(0, noise, rows)


def write(sequences, values, path="rows.tsv"):
    pd.DataFrame({"sequence": sequences, "activity": values}).to_csv(path, sep="\t", index=False)


def run(*settings, output="run"):
    return epiframe.run([*TABLE, *settings, f"output={output}"])


@pytest.fixture
def in_units():
    """With labels that are far from standardised."""
    sequences, signal = measured_dna()
    write(sequences, 1000 + 50 * signal)


def test_the_scores_are_scipys_and_in_the_labels_units(in_units):
    output = cli(*TABLE, *QUICK, "output=run").output
    assert "'activity' is taken as a measurement" in output and "AUROC" not in output
    assert "add experiment=auto" in output.splitlines()[-2] and "-0.000" not in output
    metrics, table = (
        json.loads(Path("run/metrics.json").read_text()),
        read_tsv("run/predictions.tsv"),
    )
    assert [*table] == ["row", "id", "label", "score"]
    assert metrics["test"] == pytest.approx(
        {
            "pearson": pearsonr(table.label, table.score)[0],
            "spearman": spearmanr(table.label, table.score)[0],
            "r2": r2_score(table.label, table.score),
            "rmse": root_mean_squared_error(table.label, table.score),
        }
    )
    assert metrics["metric"] == "pearson" and metrics["test"]["r2"] > 0.5
    assert metrics["beats_control"] and "Pearson r" in metrics["verdict"]
    for name, (low, high) in metrics["intervals"].items():
        assert low < metrics["test"][name] < high
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert "Predicted against measured" in page and "Residuals" in page and "ROC" not in page


@pytest.mark.parametrize(
    "settings",
    [
        "model=lgbm model.n_estimators=100",
        "model=xgb model.n_estimators=60",
        "model=rf model.n_estimators=30",
        "model=deepforest model.n_trees=15 model.max_layers=2",
        "model=svm encoder.k=4 tune=layered",
        "model=mlp model.hidden=8",
        "model=gkm model.l=5 model.k=4",
        "model=cnn model.nets=1 model.filters=16 strand=both",
        "model=custom model._target_=sklearn.linear_model.RidgeCV encoder.k=4",
        "pool.encoders=[kmer,cksnap] model=lr ensemble=blend",
        "pool.encoders=[kmer,cksnap] model=lr ensemble=stacking tune=layered metric=r2",
        "pool.encoders=[kmer,cksnap,eiip] model=lr ensemble=voting ensemble.generations=20",
        "encoder=joined encoder.select=20 model=lr split.folds=3 metric=spearman",
    ],
)
def test_everything_built_in_regresses_and_is_saved(in_units, settings):
    result = run(*settings.split())
    assert min(result.metrics[side]["r2"] for side in ("test", "validation")) > 0.4
    sequences, signal = measured_dna(100, seed=1)
    found = epiframe.load("run").predict(sequences)
    assert found == pytest.approx(result.model.predict(sequences))
    assert r2_score(1000 + 50 * signal, found) > 0.4


@pytest.mark.parametrize("tails", ["expression", "counts", "outliers"])
def test_heavy_tails_do_not_wreck_the_fit(tails):
    (sequences, signal), rng = measured_dna(), np.random.default_rng(1)
    values = {
        "expression": np.exp(1.5 * signal),
        "counts": rng.poisson(np.exp(1.5 * signal - 4)),
        "outliers": np.where(np.arange(600) % 300 == 7, 1e7, signal),
    }[tails]
    write(sequences, values)
    result = run(*QUICK)
    unseen, truth = measured_dna(400, seed=2, noise=0)
    found = result.model.predict(unseen)
    assert spearmanr(truth, found)[0] > 0.75
    assert found.mean() == pytest.approx(values[values < 1e7].mean(), rel=0.4)
    assert found.min() >= values.min() and "heavy tails" in result.metrics["notes"][-1]


@pytest.mark.parametrize(
    "settings",
    [
        ["model=lr", "model.C=1e-7", "split.folds=5"],  # all but constant, so the folds' means tell
        ["pool.encoders=[kmer,cksnap,eiip,dpcp]", "model=lr", "ensemble=blend"],
    ],
)
def test_on_noise_r_is_zero_in_validation_too(settings):
    found = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        elements = np.arange(600) // 6  # with levels of their own, so that folds' means differ
        table = {"sequence": [random_dna(rng, 40) for _ in elements], "element": elements}
        table["activity"] = rng.normal(size=100)[elements] + rng.normal(size=600)
        pd.DataFrame(table).to_csv("rows.tsv", sep="\t", index=False)
        metrics = run(*settings, "dataset.group=element", output=f"run{seed}").metrics
        found.append([metrics[side]["pearson"] for side in ("validation", "test")])
    validation, test = np.mean(found, axis=0)
    assert abs(validation) < 0.045 and abs(test) < 0.1


def test_a_label_that_is_gc_content_is_no_success():
    rng = np.random.default_rng(0)
    sequences = [random_dna(rng, 60) for _ in range(900)]
    write(sequences, [s.count("G") + s.count("C") + rng.normal(0, 2) for s in sequences])
    metrics = run(*QUICK).metrics
    assert metrics["best_control"] == "gc" and not metrics["beats_control"]
    assert metrics["controls"]["gc"]["r2"] > 0.7 and metrics["controls"]["chance"]["pearson"] == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("model=centroid", "model=centroid predicts classes only"),
        ("model=lr ensemble=top_mean", "ensemble=top_mean predicts classes only"),
        ("ensemble=stacking ensemble.meta=centroid", "meta=centroid predicts classes only"),
        ("model=custom model._target_=sklearn.naive_bayes.GaussianNB", "GaussianNB predicts"),
        ("metric=aupr", "metric=aupr does not serve"),
        ("metric=rmse", "metric=r2"),
    ],
)
def test_what_cannot_regress_is_refused_by_name(in_units, settings, message):
    with pytest.raises(EpiframeError, match=message):
        run(*settings.split())


def test_every_command_works_in_the_labels_units(in_units):
    model = run("model=gkm", "model.l=5", "model.k=4").model
    sequences, signal = measured_dna(60, seed=1)
    write(sequences, 1000 + 50 * signal, "new.tsv")
    script = (
        "import sys; from epiframe.cli import main\n"
        "main('predict run new.tsv -o scores.tsv'.split(), standalone_mode=False)\n"
        "assert not {'sklearn', 'pandas', 'skops'} & set(sys.modules)"
    )
    assert in_new_process("-c", script).returncode == 0
    scores = read_tsv("scores.tsv").score
    assert scores.tolist() == pytest.approx(model.predict(sequences))
    found = json.loads(cli("evaluate", "run", "new.tsv", "--json").stdout)
    assert found["all"]["rmse"] == pytest.approx(
        root_mean_squared_error(1000 + 50 * signal, scores)
    )
    assert "Pearson r" in cli("evaluate", "run", "new.tsv").output

    write_fasta("genome.fa", ["".join(sequences)], ["chr1"])
    cli("scan", "run", "genome.fa", "--forward", "--threshold", 1150, "-o", "calls.bed")
    calls = pd.read_csv("calls.bed", sep="\t", header=None)
    assert calls[6].tolist() == pytest.approx(scores[scores >= 1150].tolist(), rel=1e-5)
    assert calls[4].between(500, 1000).all() and len(calls) > 3

    at = "".join(sequences).index("GATC", 200)
    Path("one.vcf").write_text(f"#CHROM\tPOS\tID\tREF\tALT\nchr1\t{at + 2}\tv\tA\tC\n")
    effect = epiframe.variant_effects(model, "one.vcf", "genome.fa").iloc[0]
    assert effect.delta == pytest.approx(effect.alt_score - effect.ref_score)
    assert -80 < effect.delta < -15
    effects = epiframe.explain(model, [sequences[signal.argmax()]]).effects
    assert -100 < effects.delta.min() < -15


def test_runs_are_compared_by_pearson(in_units):
    run("model=lr", "encoder.k=1", output="runs/a"), run(*QUICK, output="runs/b")
    assert "is real (test Pearson r" in cli("compare", "runs", "-o", "table.tsv").output
    table = read_tsv("table.tsv")
    assert table.folder[0].endswith("b") and "test_rmse" in table and "test_auroc" not in table
    assert "have no auroc" in cli("compare", "runs", "--metric", "auroc", code=1).output
