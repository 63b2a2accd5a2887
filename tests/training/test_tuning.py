import json
from itertools import count

import numpy as np
import pandas as pd
import pytest
from support import labelled_dna, read_tsv, write_table

import epiframe
from epiframe.errors import EpiframeError


def test_layered_fixes_one_group_after_another():
    spaces = ["encoder.space=[{k:[1,4,2]}]", "model.space=[{C:[0.001,1]},{max_iter:[500,900]}]"]
    epiframe.run([*write_table(), "model=lr", "tune=layered", *spaces, "output=run"])
    trials = read_tsv("run/trials.tsv")
    assert [*trials.group] == [0, 0, 0, 1, 1, 2, 2]
    assert [*trials["encoder.k"]] == [1, 4, 2, 4, 4, 4, 4]
    best = trials.loc[trials.validation_auroc.idxmax()]
    parameters = json.loads(read_tsv("run/members.tsv").parameters[0])
    assert (parameters["encoder.k"], parameters["model.C"]) == (4, float(best["model.C"]))


def test_a_parameter_that_is_set_is_not_tuned_even_at_its_default():
    settings = [*write_table(), "encoder=subsequence", "encoder.k=3", "model=lr", "tune=layered"]
    first = epiframe.run([*settings, "output=run"])
    assert [name for name in read_tsv("run/trials.tsv") if "." in name] == [
        "encoder.delta",
        "model.C",
    ]
    replayed = epiframe.run([], config_dir=first.folder, config_name="run")
    assert replayed.predictions == first.predictions
    with pytest.raises(EpiframeError, match="nothing to search"):
        epiframe.run([*settings, "encoder.delta=0.5", "model.C=1"])


@pytest.mark.parametrize("model", ["lgbm", "xgb", "rf", "lr", "mlp", "svm"])
@pytest.mark.parametrize("tune", [["tune=layered"], ["tune=tpe", "tune.trials=3"]], ids=str)
def test_every_learner_declares_a_space_that_works(model, tune):
    write_table("test.tsv", rows=40, seed=1, length=24)
    settings = [*write_table(rows=60, length=24), "dataset.test=test.tsv", "encoder.k=2"]
    settings += ["model.n_estimators=20"] * (model in ("lgbm", "xgb", "rf"))
    result = epiframe.run([*settings, f"model={model}", *tune])
    trials = result.members[0][0].trials
    assert len(trials) == 3 if "tune=tpe" in tune else len(trials) > 3
    assert result.metrics["test"]["auroc"] > 0.7


def test_a_time_budget_stops_the_search_and_can_be_replayed(monkeypatch):
    monkeypatch.setattr("epiframe.jit.clock", count().__next__)  # three readings a trial
    settings = [*write_table(), "encoder=pseknc1", "model=lr", "split.folds=2"]
    first = epiframe.run([*settings, "tune=tpe", "tune.seconds=12"])
    trials = first.members[0][0].trials
    assert len(trials) == 4
    again = epiframe.run([], config_dir=first.folder, config_name="run")
    assert [t.candidate for t in again.members[0][0].trials] == [t.candidate for t in trials]
    assert again.predictions == first.predictions


def test_choosing_among_many_candidates_does_not_inflate_validation():
    sequences, labels = labelled_dna(300, classes=1)[0], np.arange(300) % 2
    pd.DataFrame({"seq": sequences, "label": labels}).to_csv("noise.csv")
    gaps = f"encoder.space=[{{gaps:{[*range(40)]}}}]".replace(" ", "")
    settings = [
        "dataset=table",
        "dataset.path=noise.csv",
        "encoder=cksnap",
        "model=lr",
        "model.C=1",
    ]
    result = epiframe.run([*settings, "tune=layered", gaps, "split=random"])
    best_trial = max(trial.score for trial in result.members[0][0].trials)
    assert result.metrics["validation"]["auroc"] < best_trial - 0.02
