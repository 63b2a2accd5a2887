import csv
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import cli, in_new_process, read_tsv, write_table

import epiframe
from epiframe.runs.wording import control_name

OLD = Path(__file__).parents[1] / "files" / "run_without_controls"  # never make it again


def run(folder, *settings):
    data = write_table(rows=40, length=24)  # as in OLD
    return epiframe.run([*data, "model=lr", "encoder.k=2", *settings, f"output={folder}"])


def compared(*arguments):
    cli("compare", *arguments, "-o", "table.tsv")
    return pd.read_csv("table.tsv", sep="\t").set_index("folder")


def test_a_sweep_is_ranked_by_validation_and_paired_with_a_baseline():
    swept = ["encoder=kmer,eiip", "encoder.k=1,4", "model=lr", "output=s"]
    ending = cli("-m", *write_table(), *swept).stdout
    assert ending.endswith(cli("compare", "s").stdout)

    table = compared("s", "s/0", "--baseline", "s/0", "-o", "page.html")
    saved = {f: json.loads(Path(f, "metrics.json").read_text()) for f in table.index}
    scores = [saved[folder]["validation"]["auroc"] for folder in table.index]
    assert len(scores) == 4 and scores == sorted(scores, reverse=True)
    rows = [read_tsv(f"s/{job}/predictions.tsv") for job in (1, 0)]
    better, base = (roc_auc_score(each.label, each.score) for each in rows)
    row = table.loc["s/1"]
    assert row.difference == pytest.approx(better - base)
    assert 0 < row.difference_low < row.difference < row.difference_high

    leader = table.index[0]
    assert "is real" in cli("compare", "s", "--baseline", "s/0").stdout
    assert "is real" in cli("compare", "s/0", "s/1").stdout
    shutil.copytree("s/1", "a twin")
    assert "may be chance" in cli("compare", "s/1", "a twin", "-o", "s/twins.html").stdout
    assert 'href="../a%20twin/report.html"' in Path("s/twins.html").read_text(encoding="utf-8")
    by_default = compared("s")
    assert by_default.baseline.idxmax() == leader and by_default.difference_high["s/0"] < 0
    assert f"yes ({by_default.best_control[leader]})" in ending
    assert by_default.best_control[leader] == control_name(saved[leader]["best_control"])

    heat_map = Path("page.html").read_text(encoding="utf-8").partition("<svg")[2]
    for best in ("s/1", "s/3"):
        assert f">{saved[best]['validation']['auroc']:.3f}<" in heat_map
    assert compared("s", "--metric", "aupr").validation_aupr.is_monotonic_decreasing


def test_runs_of_other_data_or_splits_are_never_ranked_together():
    for name, settings in {
        "a": "split=random",
        "b": "split=random encoder.k=1",
        "seed": "split=random seed=1",
        "folds": "split=random split.folds=2",
        "split": "split.folds=2",
        "data": "split=random dataset.positive_label=0",
        "jackknife": "split=jackknife",
    }.items():
        run(f"runs/{name}", *settings.split())
    shutil.copytree("runs/jackknife", "runs/jackknife2")
    table = compared("runs")
    assert table.set["runs/a"] == table.set["runs/b"] and table.set.nunique() == 6
    assert sorted(table["rank"].dropna()) == [1, 1, 1, 1, 1, 2]
    assert table["rank"][table.split == "jackknife"].isna().all()

    paired = compared("runs", "--baseline", "runs/a")
    assert {*paired.difference.dropna().index} == {"runs/a", "runs/b"}
    for baseline, message in [
        ("runs/seed", "No other run has the data and split"),
        ("runs/jackknife", "jackknife"),
        ("runs", "one finished run"),
    ]:
        assert message in cli("compare", "runs", "--baseline", baseline, code=1).output


def test_a_lead_starts_with_what_undermines_it():
    for k in (1, 2):
        epiframe.run(["dataset.loci=60", "model=lr", f"encoder.k={k}", f"output=s/{k}"])
    assert cli("compare", "s").stdout.splitlines()[-1].startswith("On simulated data")


def test_a_pool_s_members_fill_the_heat_map():
    pool = ["pool.encoders=[eiip,{name:kmer,k:1}]", "pool.models=[lr,{name:rf,n_estimators:3}]"]
    epiframe.run([*write_table(rows=40), *pool, "split.folds=2", "output=pool"])
    lines = [line.split() for line in cli("compare", "pool").stdout.splitlines()]
    for encoder, members in read_tsv("pool/members.tsv").groupby("encoder"):
        assert [encoder, *(f"{score:.3f}" for score in members.validation_auroc)] in lines


def test_a_run_from_before_the_controls_still_opens():
    for folder in ("old", "older"):
        shutil.copytree(OLD, folder)
    output = cli("compare", "old", "--baseline", "older").stdout
    assert "no verdict: old, older" in output and "no run saved its groups" in output
    run("new", "encoder.k=1")
    table = compared("new", "--baseline", "old")
    assert table.set.nunique() == 1
    assert table.difference_low["new"] < table.difference["new"] < 0


@pytest.mark.parametrize("name", ["metrics.json", "predictions.tsv", "members.tsv", "run.yaml"])
@pytest.mark.parametrize("damage", ["cut", "empty", "binary", "missing"])
def test_a_damaged_run_is_named(name, damage):
    for folder in ("s/0", "s/1"):
        shutil.copytree(OLD, folder)
    Path("s/1/model.skops").touch()
    whole = (file := Path("s/1", name)).read_bytes()
    file.write_bytes({"cut": whole[: len(whole) // 5], "binary": b"\xff\0"}.get(damage, b""))
    if damage == "missing":
        file.unlink()
    assert name in cli("compare", "s/1", code=1).output
    done = cli("compare", "s", "-o", "-")
    assert [row["folder"] for row in csv.DictReader(done.stdout.splitlines(), delimiter="\t")] == [
        "s/0"
    ]
    assert name in done.stderr


def test_slips():
    Path("empty").mkdir()
    shutil.copytree(OLD, "old")
    for arguments, message in [
        ("nowhere", "not a folder"),
        ("empty", "no finished run"),
        ("old -o old/members.tsv", "a run's own file"),
        ("old -o empty", "is a folder"),
    ]:
        assert message in cli("compare", *arguments.split(), code=1).output


def test_names_stay_text():
    for folder in ("=1+1", "<b>x", "[red]"):
        shutil.copytree(OLD, folder)
    output = cli("compare", "=1+1", "<b>x", "[red]", "-o", "t.csv", "-o", "p.html").stdout
    assert "[red]" in output
    assert [*pd.read_csv("t.csv").folder] == ["'=1+1", "<b>x", "[red]"]
    assert "<b>" not in Path("p.html").read_text(encoding="utf-8")


def test_it_imports_no_heavy_library():
    done = in_new_process("-X", "importtime", "-m", "epiframe", "compare", OLD, "-o", "-")
    assert done.stdout.startswith("set\trank\tname")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"hydra", "mlflow", "sklearn", "pandas", "numba", "matplotlib"}
