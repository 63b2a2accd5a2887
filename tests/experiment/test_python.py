"""epiframe as a library: data frames, settings as a mapping, notebooks and scikit-learn."""

import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.base import is_regressor
from sklearn.feature_extraction.text import TfidfVectorizer
from support import cli, in_new_process, labelled_dna, read_tsv, write_fasta

import epiframe
from epiframe import EpiframeError
from epiframe.config.overrides import as_arguments
from epiframe.runs import pyfunc

QUICK = {"model": "lr", "encoder.k": 4}


def frame_of(labels=(0, 1), rows=120, seed=0):
    sequences, codes = labelled_dna(rows, len(labels), seed=seed)
    return pd.DataFrame({"sequence": sequences, "label": np.array(labels)[codes]})


def test_frames_give_what_their_files_give_and_the_run_can_be_repeated(monkeypatch):
    monkeypatch.setenv("EPIFRAME_CACHE_GB", "1")
    train, test = frame_of(), frame_of(rows=40, seed=1)
    result = epiframe.run(QUICK | {"output": "a run"}, data=train, test=test)
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    files = ["dataset=table", "dataset.path=train.csv", "dataset.test=test.csv"]
    cli(*files, "model=lr", "encoder.k=4", "output=files")
    cli(*shlex.split(result.metrics["command"])[1:], "output=command")
    cli("--config-dir", "a run", "--config-name", "run", "output=replay")
    for other in ("files", "command", "replay"):
        assert read_tsv(f"{other}/predictions.tsv").equals(read_tsv("a run/predictions.tsv"))

    assert epiframe.run(QUICK, data=train, test=test).metrics["cache"]["reused"]
    flipped = epiframe.run(QUICK, data=train.assign(label=1 - train.label), test=test)
    assert flipped.metrics["test"]["auroc"] == pytest.approx(1 - result.metrics["test"]["auroc"])

    kept = Path("a run/data.parquet").read_bytes()
    with pytest.raises(EpiframeError, match="never overwritten"):
        epiframe.run(QUICK | {"output": "a run"}, data=test)
    assert "own file" in cli("compare", "a run", "-o", "a run/data.parquet", code=1).output
    assert Path("a run/data.parquet").read_bytes() == kept


def test_a_frame_as_users_have_it():
    clean = frame_of()
    messy = clean.rename(columns={"sequence": "DNA"}).astype({"label": "category"})
    messy.index = [f"site{number}" for number in range(len(clean))]
    messy["remark"] = [1, 'two\tcells,\n"lines"', None] * 40
    messy["list"] = [[1, 2]] * 120
    result = epiframe.run(QUICK | {"dataset": {"sequence": "DNA"}}, data=messy)
    plain = epiframe.run(QUICK, data=clean.to_dict("list"))
    assert result.predictions["score"] == plain.predictions["score"]
    assert result.predictions["id"] == [f"site{row}" for row in result.predictions["row"]]
    assert (result.model.predict_proba(messy) == plain.model.predict_proba(clean.sequence)).all()


def test_a_bad_frame_is_named_and_leaves_nothing_behind():
    good = frame_of()

    def having(column, value):
        return good.assign(**{column: good[column].astype(object).mask(good.index == 7, value)})

    for settings, frames, message in [
        ({}, {"data": having("sequence", "ACGT!")}, "^data, iloc row 7"),
        ({}, {"data": having("sequence", None)}, "^data, iloc row 7"),
        ({}, {"data": good, "test": having("label", None)}, "^test, iloc row 7.* no label"),
        ({}, {"data": good[["sequence"]]}, "^data has no column 'label'"),
        ({}, {"data": good[:0]}, "no rows"),
        ({}, {"data": good[["sequence", "label", "label"]]}, "two columns called 'label'"),
        ({}, {"data": "rows.tsv"}, "must be a DataFrame"),
        ({"dataset": "demo"}, {"data": good}, "has its own rows"),
        ({"dataset.path": "rows.tsv"}, {"data": good}, "Leave one out"),
        ({"encoder.k": object()}, {}, "cannot hold"),
    ]:
        with pytest.raises(EpiframeError, match=message):
            epiframe.run(QUICK | settings | {"output": "run"}, **frames)
        assert not Path("run").exists()
    with pytest.raises(EpiframeError, match="data=frame"):
        epiframe.run(good)


_TEXT = st.text(st.characters(codec="utf-8"), max_size=8).filter(lambda text: "${" not in text)
_SINGLE = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | _TEXT


@given(st.recursive(_SINGLE | st.sampled_from(["null", "1", "NaN", "a,b"]), st.lists, max_leaves=4))
def test_hydra_reads_a_mapping_s_values_as_they_are(value):
    (parsed,) = OverridesParser.create().parse_overrides(as_arguments({"model.x": value}))
    assert repr(parsed.value()) == repr(value)


@pytest.mark.parametrize(
    ("labels", "more"),
    [
        ((0, 1), {}),
        ((False, True), {}),
        ((-1, 1), {}),
        (("no", "yes"), {}),
        (("0", "1"), {}),
        ((1, 0), {"dataset.positive_label": 0}),
        (("non-enhancer", "enhancer"), {"dataset.positive_label": "enhancer"}),
        (("non-enhancer", "weak", "strong"), {"dataset.task": "both"}),
    ],
    ids=str,
)
def test_labels_come_back_as_given_and_scikit_learn_s_scorers_agree(labels, more):
    train, test = frame_of(labels), frame_of(labels, rows=60, seed=1)
    result = epiframe.run(QUICK | more, data=train, test=test)
    model, own = epiframe.load(result.folder), result.metrics["test"]
    assert repr(model.classes_.tolist()) == repr([*labels])
    assert (model.predict(test.sequence) == test.label).mean() == own["accuracy"] > 0.6
    truth = model.predict_proba(test)[np.arange(60), np.arange(60) % len(labels)]
    expected = {"accuracy": own["accuracy"], "neg_log_loss": np.log(truth).mean()}
    expected["roc_auc" if len(labels) == 2 else "roc_auc_ovr"] = own["auroc"]
    for name, value in expected.items():
        assert metrics.get_scorer(name)(model, test, test.label) == pytest.approx(value)
    assert model.score(test, test.label) == np.mean(model.predict(test) == test.label)


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("neg", "pos"), (1, 2, 3)], ids=str)
def test_a_file_s_labels_come_back_as_pandas_reads_them(labels):
    frame_of(labels).to_csv("rows.csv", index=False)
    settings = {"dataset": "table", "dataset.path": Path("rows.csv")}
    model = epiframe.run(QUICK | settings).model
    for frame in (pd.read_csv("rows.csv"), epiframe.load_dataset(settings).to_frame()):
        assert repr(frame.label[: len(labels)].tolist()) == repr(model.classes_.tolist())
        assert (model.predict(frame) == frame.label).mean() > 0.9


def test_a_measurement_works_with_scikit_learn_s_scorers():
    train, test = (
        frame.assign(label=frame.label + frame.sequence.str.count("G") / 7)
        for frame in (frame_of(), frame_of(rows=60, seed=1))
    )
    result = epiframe.run(QUICK, data=train, test=test)
    model, own = epiframe.load(result.folder), result.metrics["test"]
    assert is_regressor(model) and f"{own['pearson']:.3f}" in result._repr_html_()
    assert metrics.get_scorer("r2")(model, test, test.label) == pytest.approx(own["r2"])
    assert model.score(test, test.label) == pytest.approx(own["r2"])
    table = pyfunc._Scorer(model, None, None).predict(test)
    assert [*table.score] == [*model.predict(test)]


def test_a_frame_of_places_is_cut_from_a_genome():
    frame = frame_of()
    genome = write_fasta("genome.fa", ["".join(frame.sequence)], ["chr1"])
    places = pd.DataFrame(
        {"chrom": "chr1", "start": 60 * frame.index, "end": 60 * frame.index + 60}
    )
    model = epiframe.run(QUICK, data=frame).model
    assert (model.predict_proba(places, genome=genome) == model.predict_proba(frame)).all()
    with pytest.raises(EpiframeError, match="use genome="):
        model.predict(places)
    by_frame, by_list = (epiframe.explain(model, each[:2]) for each in (frame, [*frame.sequence]))
    assert by_frame.effects.equals(by_list.effects)


def test_any_transformer_of_strings_is_an_encoder():
    encoder = {"name": "custom", "_target_": TfidfVectorizer, "analyzer": "char"}
    settings = {"encoder": encoder | {"ngram_range": (4, 4)}, "model": "lr", "output": "run"}
    result = epiframe.run(settings, data=(frame := frame_of()))
    assert result.metrics["test"]["auroc"] > 0.9
    assert (epiframe.load("run").predict_proba(frame) == result.model.predict_proba(frame)).all()
    for target, message in [
        ("sklearn.svm.SVC", "no transform"),
        ("sklearn.preprocessing.StandardScaler", "StandardScaler"),
    ]:
        with pytest.raises(EpiframeError, match=message):
            epiframe.run({"encoder": "custom", "encoder._target_": target}, data=frame)


def test_a_result_shows_its_verdict_and_keeps_users_text_as_text():
    frame = frame_of(("<b>", "<script>"))
    result = epiframe.run(QUICK | {"dataset.positive_label": "<script>"}, data=frame)
    page = result._repr_html_()
    assert result.verdict in page and f"<td>{result.metrics['validation']['auroc']:.3f}<" in page
    assert "&lt;script&gt;" in page and "<script" not in page

    program = f"import sys, epiframe; epiframe.load({str(result.folder)!r}).predict(['ACGTA'])"
    loaded = in_new_process("-c", f"{program}; print(*sys.modules)", check=True).stdout.split()
    assert not {"sklearn", "pandas", "mlflow", "hydra"} & set(loaded)


def test_progress_in_a_notebook_is_one_line_that_is_gone_after_an_error(monkeypatch, capsys):
    shown = []
    display = SimpleNamespace(
        Pretty=str, display=lambda *_, **__: SimpleNamespace(update=shown.append)
    )
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    shell = SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    with pytest.raises(EpiframeError):
        epiframe.run(QUICK, data=frame_of()[["sequence"]])
    assert shown == ["Reading the data... ", ""] and capsys.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["explain", "find_motifs", "variant_effects"])
def test_a_path_in_the_place_of_a_model_is_named(name):
    with pytest.raises(epiframe.EpiframeError, match=r"not a str.*epiframe\.load"):
        getattr(epiframe, name)("run1", ["ACGT"], genome="genome.fa")
