"""Run folders that version 0.2.0 wrote, on made-up DNA. Never make them again.

Each holds `scores.tsv`, which is what that version's `predict` gave for one of the `*_new.tsv`.
The `xgb30_*` were trained under XGBoost 3.0, and the others under 3.2.
"""

import io
import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import cli, read_tsv

import epiframe

STORED = Path(__file__).parents[1] / "files" / "format1"
RUNS = sorted(path.parent for path in STORED.glob("*/model.skops"))
_NEW_ROWS = {"uneven.tsv": "two.tsv", "uneven3.tsv": "three.tsv"}


def new_rows(run):
    name = yaml.safe_load((run / "run.yaml").read_text())["dataset"]["path"]
    return STORED / _NEW_ROWS.get(name, name).replace(".tsv", "_new.tsv")


def predicted(model, rows):
    return read_tsv(io.StringIO(cli("predict", model, rows).stdout))


def assert_same_calls(found, expected):
    scores = [*expected.filter(like="score")]
    assert scores and len(expected) > 10
    np.testing.assert_allclose(found[scores], expected[scores], atol=1e-5, rtol=0)
    classes = [*expected.filter(like="predicted")]
    assert classes and found[classes].equals(expected[classes])


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.name)
def test_a_stored_model_gives_the_scores_and_classes_that_it_gave(run):
    assert_same_calls(predicted(run, new_rows(run)), read_tsv(run / "scores.tsv"))


@pytest.mark.parametrize("name", ["both_onehot", "both_positions", "two_layers"])
def test_python_gives_a_stored_model_s_scores_and_classes(name):
    model, expected = epiframe.load(STORED / name), read_tsv(STORED / name / "scores.tsv")
    sequences = [*read_tsv(new_rows(STORED / name)).sequence]
    scores = expected.filter(like="score")
    found = model.predict_proba(sequences)[:, -scores.shape[1] :]
    np.testing.assert_allclose(found, scores, atol=1e-5, rtol=0)
    assert [*model.predict(sequences)] == [*expected.predicted]


def test_compare_reads_stored_runs():
    ended = cli("compare", *RUNS, "--baseline", STORED / "default", "-o", "a.tsv", "-o", "a.html")
    assert "Left out" not in ended.stderr
    table = read_tsv("a.tsv")
    assert len(table) == len(RUNS) == 21
    for row in table.itertuples():
        metrics = json.loads(Path(row.folder, "metrics.json").read_text())
        assert row.validation_auroc == pytest.approx(metrics["validation"]["auroc"])
        assert row.test_auroc == pytest.approx(metrics["test"]["auroc"])
