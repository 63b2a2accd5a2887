import gzip
import html
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import urlopen

import pytest
from pandas.testing import assert_frame_equal
from support import cli, in_new_process, read_tsv, write_table

import epiframe
from epiframe.data.load import load
from epiframe.runs import mlflow_store, tracking

pytestmark = pytest.mark.tracked


def recorded():
    client, experiment = mlflow_store.connect()
    runs = client.search_runs([experiment])
    children = [run for run in runs if "mlflow.parentRunId" in run.data.tags]
    return client, [run for run in runs if run not in children], children


def test_a_parent_with_a_child_for_each_member(monkeypatch):
    Path(folder := "a folder é?#%20").mkdir()
    monkeypatch.chdir(folder)
    pool = ["pool.encoders=[eiip,{name:kmer,k:2}]", "model=lr", "tune=layered"]
    result = epiframe.run([*write_table(), *pool, "ensemble=voting", "ensemble.generations=5"])
    assert Path("mlruns/mlflow.db").exists()
    client, (parent,), children = recorded()
    assert {run.info.status for run in (parent, *children)} == {"FINISHED"}
    assert parent.data.metrics["test_auroc"] == result.metrics["test"]["auroc"]
    assert parent.data.params.items() >= {"encoder": "eiip, kmer", "split": "grouped"}.items()
    assert parent.data.tags["data.sha256"] == result.metrics["data"]["sha256"]
    assert "version.scikit-learn" in parent.data.tags
    artifacts = {each.path for each in client.list_artifacts(parent.info.run_id)}
    assert artifacts == {file.name for file in result.folder.iterdir()}
    assert {"report.html", "groups.tsv"} < artifacts
    assert parent.data.tags["verdict"] == result.metrics["verdict"]
    assert (
        parent.data.metrics["versus_control_gc_auroc"] == result.metrics["controls"]["gc"]["auroc"]
    )
    assert min(parent.data.metrics).startswith("test_")
    assert {key.split("_")[0] for key in parent.data.metrics} == {"test", "validation", "versus"}
    assert parent.data.params["rows.test"] == str(result.metrics["rows"]["test"])
    note = parent.data.tags["mlflow.note.content"]
    assert html.unescape(note).startswith(result.verdict) and not {*"<[*`$"} & {*note}
    assert list(Path("mlruns/artifacts").rglob("model.skops"))

    by_name = {run.info.run_name: run for run in children}
    for report in result.members[0]:
        child = by_name.pop(report.member.name)
        assert child.data.params["model.C"] == str(report.member.learner.C)
        assert child.data.metrics["validation_auroc"] == report.validation["auroc"]
        assert float(child.data.params["weight"]) == report.details["weight"]
        assert "seconds.validate" in child.data.params
        assert len(client.get_metric_history(child.info.run_id, "validation_trials_auroc")) == len(
            report.trials
        )
    assert not by_name


def test_two_layers_a_data_set_s_files_and_a_replayed_time_budget_are_recorded(monkeypatch):
    def load_with_a_file(*arguments):
        dataset, provenance = load(*arguments)
        return replace(dataset, artifacts={"negatives.bed": "chr1\t0\t9\n"}), provenance

    monkeypatch.setattr("epiframe.experiment.pipeline.load", load_with_a_file)
    layers = ["dataset.task=both", "dataset.negative_label=a", "dataset.positive_label=c"]
    settings = [*write_table(classes=("a", "b", "c"), rows=90), *layers, "model=lr", "encoder.k=2"]
    result = epiframe.run([*settings, "tune=tpe", "tune.seconds=0", "output=run"])
    assert Path("run/negatives.bed").read_bytes() == b"chr1\t0\t9\n"
    client, (parent,), _ = recorded()
    assert "negatives.bed" in {each.path for each in client.list_artifacts(parent.info.run_id)}
    second = result.metrics["layers"][1]
    assert (
        parent.data.metrics["within_layer2_versus_control_gc_auroc"]
        == second["controls"]["gc"]["auroc"]
    )

    epiframe.run([], config_dir=result.folder, config_name="run")
    assert [run.info.status for run in recorded()[1]] == ["FINISHED"] * 2

    Path("negatives.bed").write_text("mine")
    assert "negatives.bed exists" in cli(*settings, "output=.", code=1).output
    assert Path("negatives.bed").read_text() == "mine"


def files_by_run(store):
    """What MLflow's own client finds."""
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{store.absolute()}")
    experiment = client.get_experiment_by_name("epiframe").experiment_id
    runs = client.search_runs([experiment], "tags.level = 'experiment'")
    return {run.data.tags["folder"]: len(client.list_artifacts(run.info.run_id)) for run in runs}


@pytest.mark.parametrize("escapes", [True, False], ids=["as installed", "as SQLAlchemy 2.0"])
def test_the_store_follows_its_folder(escapes, monkeypatch, tmp_path):
    for name in ("quote", "unquote") * (not escapes):
        monkeypatch.setattr(f"sqlalchemy.engine.url.{name}", lambda text, **options: text)
    settings = [*write_table(tmp_path / "rows.tsv", rows=100), "model=lr", "encoder.k=2"]
    (old := tmp_path / "old é?#%20 x").mkdir()
    monkeypatch.chdir(old)
    first = epiframe.run([*settings, "output=first"])
    assert sorted(each.name for each in old.iterdir()) == ["first", "mlruns"]
    monkeypatch.chdir(new := old.rename(tmp_path / "new"))
    epiframe.run([*settings, "output=second"])
    assert not old.exists()
    assert files_by_run(new / "mlruns/mlflow.db") == {str(new / n): 7 for n in ("first", "second")}

    monkeypatch.chdir(copy := shutil.copytree(new, tmp_path / "copy"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{copy}/mlruns/mlflow.db")
    epiframe.run([*settings, "output=third"])
    assert [len([*each.rglob("MLmodel")]) for each in (new, copy)] == [2, 3]
    shutil.rmtree(new)
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert epiframe.load(first.model_uri).metrics["name"] == first.name


def test_a_damaged_copy_of_the_empty_store_is_made_again():
    mlflow_store.empty_store.cache_clear()
    mlflow_store.silence_mlflow()
    (kept := Path(f"cache/mlflow/{version('mlflow')}.db.gz")).parent.mkdir(parents=True)
    kept.write_bytes(gzip.compress(b"SQLite format 3" * 100)[:-9])
    assert recorded()[1] == []
    assert gzip.decompress(kept.read_bytes()) == mlflow_store.empty_store()


def test_the_command_records_from_a_second_process_and_tells_of_its_failure():
    program = "import sys, epiframe.cli as c; c.main(standalone_mode=False); print(*sys.modules)"
    command = ["-c", program, *write_table(rows=100), "model=lr", "encoder.k=2"]
    assert "mlflow" not in in_new_process(*command, check=True).stdout.split()
    client, (parent,), (child,) = recorded()
    assert parent.info.status == child.info.status == "FINISHED"
    assert len(client.list_artifacts(parent.info.run_id)) == 7
    Path("mlruns/mlflow.db").write_text("not a database" * 100)
    assert "but MLflow failed: " in in_new_process(*command, check=True).stderr


def test_a_store_that_fails_leaves_the_run_folder_whole():
    Path("mlruns").write_text("in the way")
    assert "MLflow failed" in cli(*write_table(), "model=lr", "output=run").stderr
    assert epiframe.load("run").classes == ("0", "1")


def test_the_readme_s_run_is_quiet_and_shows_in_the_ui():
    assert "no runs" in cli("ui", code=1).output
    done = in_new_process("-m", "epiframe", "encoder=pseknc", "model=xgb")
    assert done.returncode == 0
    assert [line for line in done.stderr.splitlines() if "..." not in line] == []

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "--port" in cli("ui", "--port", port, code=1).output
    command = [sys.executable, "-m", "epiframe", "ui", "--port", str(port)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as server:
        try:
            link = next(line for line in server.stdout if line.startswith("http://127.0.0.1"))
            run_id = recorded()[1][0].info.run_id
            with urlopen(
                f"http://127.0.0.1:{port}/api/2.0/mlflow/runs/get?run_id={run_id}"
            ) as page:
                name = json.load(page)["run"]["info"]["run_name"]
            assert name == "pseknc + xgb on demo (simulated data)"
            if shutil.which("chromium"):
                look_at_the_ui(link.strip(), name)
            if os.name == "posix":
                os.killpg(server.pid, signal.SIGINT)  # as a terminal's Ctrl-C
                assert server.communicate(timeout=60)[1] == "Starting MLflow...\n"
                assert server.returncode == 0
        finally:
            server.terminate()


def look_at_the_ui(link, name):
    from playwright.sync_api import expect, sync_playwright

    users_text = "<b>a</b> [b](c) *d* `e` www.f.org &amp;"
    client, (run,), _ = recorded()
    note = f"{run.data.tags['mlflow.note.content']}\n\n{tracking._as_markdown(users_text)}"
    client.set_tag(run.info.run_id, "mlflow.note.content", note)
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, hosts = browser.new_page(viewport={"width": 1280, "height": 720}), set()
        page.on("request", lambda request: hosts.add(urlparse(request.url).hostname))
        page.goto(link)
        column = page.get_by_role("columnheader", name="validation_auroc").first
        expect(column).to_be_in_viewport(ratio=0.99)
        page.get_by_role("link", name=name).click()
        verdict = page.locator("p", has_text=run.data.tags["verdict"])
        expect(verdict).to_be_visible()
        assert verdict.bounding_box()["height"] > 30
        expect(page.get_by_text(users_text)).to_be_attached()
        expect(page.get_by_role("link", name="pseknc + xgb (simul")).to_be_in_viewport(ratio=0.99)
        page.go_back()
        expect(column).to_be_in_viewport(ratio=0.99)
        assert hosts <= {"127.0.0.1", None}


@pytest.fixture
def mlflow_server(monkeypatch):
    mlflow_store.silence_mlflow()
    Path("server.db").write_bytes(mlflow_store.empty_store())
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "server", f"--port={port}", "--workers=1"]
    command += ["--backend-store-uri=sqlite:///server.db", "--artifacts-destination=served"]
    with (
        Path("server.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
    ):
        try:
            while "startup complete" not in (said := Path("server.log").read_text()):
                assert server.poll() is None, said
                time.sleep(0.2)
            monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
            yield
        finally:
            server.terminate()


def test_a_server_gives_the_model_back_to_mlflow_and_to_epiframe(mlflow_server):
    import mlflow

    result = epiframe.run([*write_table(classes=("no", "yes"), rows=100), "model=lr", "output=run"])
    assert not Path("mlruns/mlflow.db").exists()
    (folder,) = (file.parent for file in Path("served").rglob("MLmodel"))
    assert {file.suffix for file in folder.iterdir()} == {"", ".skops", ".yaml", ".txt"}
    assert f"epiframe=={version('epiframe')}\n" in (folder / "requirements.txt").read_text()

    frame = read_tsv("rows.tsv").assign(depth=0.5).sample(frac=1, random_state=0)
    frame.to_csv("new.csv", index=False)
    cli("predict", result.model_uri, "new.csv", "-o", "scores.tsv")
    expected = read_tsv("scores.tsv").set_axis(frame.index)
    expected["predicted"] = expected.predicted.map({0: "no", 1: "yes"})
    mlflow.register_model(result.model_uri, "sites")
    for uri in (result.model_uri, "models:/sites/1"):
        assert_frame_equal(mlflow.pyfunc.load_model(uri).predict(frame), expected)
        assert [*epiframe.load(uri).predict(frame)] == [*expected.predicted]
    assert "MLflow cannot fetch" in cli("predict", "runs:/0/model", "new.csv", code=1).output
