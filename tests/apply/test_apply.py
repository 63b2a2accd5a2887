import gzip
import io
import json
import shutil
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file
from support import (
    cli,
    in_new_process,
    labelled_dna,
    random_dna,
    read_tsv,
    write_fasta,
    write_table,
)

import epiframe
from epiframe.encoders import Kmer, PseKNC
from epiframe.errors import EpiframeError
from epiframe.model import model_file

FILES = Path(__file__).parents[1] / "files"


@pytest.fixture
def model():
    epiframe.run([*write_table(), "model=lr", "output=run"])
    return "run/model.skops"


def table(result):
    return read_tsv(io.StringIO(result.stdout))


def test_a_new_process_repeats_the_run_s_test_scores():
    pool = [
        "pool.encoders=[eiip]",
        "pool.models=[{name:lgbm,n_estimators:30},{name:xgb,n_estimators:30},{name:rf,n_estimators:20},lr,mlp,svm]",
    ]
    voting = ["ensemble=voting", "ensemble.select=false", "ensemble.generations=0"]
    result = epiframe.run([*pool, *voting, "output=run"])
    expected = read_tsv("run/predictions.tsv")
    epiframe.load_dataset().to_frame().iloc[expected.row].to_csv("test.csv", index=False)
    done = in_new_process("-m", "epiframe", "predict", "run/model.skops", "test.csv", "-o", "x.tsv")
    assert "simulated" in done.stderr
    columns = expected.columns.drop(["row", "label"])
    pd.testing.assert_frame_equal(read_tsv("x.tsv")[columns], expected[columns], atol=1e-7, rtol=0)
    measured = json.loads(cli("evaluate", "run/model.skops", "test.csv", "--json").stdout)
    assert measured["test"] == pytest.approx(result.metrics["test"])


@pytest.mark.parametrize("name", ["format1_layers", "format1_pairs"])
def test_format_1_still_opens(name):
    """Between them they hold every built-in of that format. Never make them again."""
    expected = read_tsv(FILES / f"{name}.tsv")
    found = table(cli("predict", FILES / f"{name}.skops", FILES / f"{name}.tsv"))
    scores = found.filter(regex="^score")
    assert scores.size >= len(expected)
    np.testing.assert_allclose(scores, expected.filter(like="score"), atol=1e-5)
    assert [*found.predicted] == [*expected.predicted]


def test_predict_keeps_ids_and_order_across_batches(model):
    sequences = labelled_dna(5000, seed=3)[0]
    names = ["NA", "007", "é", "", "=1+1"] * 1000
    found = table(cli("predict", model, write_fasta("new.fa", sequences, names)))
    assert [*found] == ["row", "id", "score", "predicted"]
    assert ([*found.id], [*found.row]) == (names, [*range(5000)])
    np.testing.assert_allclose(found.score, epiframe.load(model).predict_proba(sequences)[:, 1])
    cli("predict", model, "new.fa", "-o", "sheet.csv.gz")
    assert "4,'=1+1," in gzip.decompress(Path("sheet.csv.gz").read_bytes()).decode()


def test_predict_says_when_lengths_are_unlike_training(model):
    assert "unlike" not in cli("predict", model, write_fasta("x.fa", ["ACGT" * 15])).stderr
    assert "unlike the 60 bases" in cli("predict", model, write_fasta("x.fa", ["ACGT" * 99])).stderr


def test_predict_cuts_windows_from_a_genome(model):
    dna = random_dna(np.random.default_rng(0), 1000)
    write_fasta("genome.fa", [dna], ["chr1"])
    Path("places.csv").write_text("chrom,start,end\n2,5,9\n1,499,501\n")
    assert "--genome" in cli("predict", model, "places.csv", code=1).output
    command = ["predict", model, "places.csv", "--genome", "genome.fa"]
    assert "--missing skip" in cli(*command, code=1).output
    found = table(cli(*command, "--missing", "skip"))
    assert [*found.row] == [1]
    assert found.score[0] == pytest.approx(epiframe.load(model).predict_proba([dna[470:530]])[0, 1])


def test_predict_finds_the_columns_that_training_was_told():
    write_table()
    read_tsv("rows.tsv").rename(columns={"sequence": "DNA"}).to_csv("mine.csv")
    epiframe.run(
        ["dataset=table", "dataset.path=mine.csv", "dataset.sequence=DNA", "model=lr", "output=o"]
    )
    assert len(table(cli("predict", "o", "mine.csv"))) == 600


def test_a_failure_leaves_the_earlier_output_and_the_input_alone(model):
    Path("scores.tsv").write_text("earlier")
    write_fasta("x.fa", ["ACGT" * 15] * 5000 + ["AC"])
    output = cli("predict", model, "x.fa", "-o", "scores.tsv", code=1).output
    assert "x.fa, line 10001 ('s5000')" in output
    assert Path("scores.tsv").read_text() == "earlier"
    for victim in ("x.fa", model):
        assert "overwrite" in cli("predict", model, "x.fa", "-o", victim, code=1).output


def test_output_through_a_link_and_to_standard_output(model):
    Path("link.tsv").symlink_to("target.tsv")
    cli("predict", model, "rows.tsv", "-o", "link.tsv")
    assert Path("target.tsv").read_text() == cli("predict", model, "rows.tsv", "-o", "-").stdout


def test_pair_models_take_pairs():
    model = epiframe.run(["model=lr", "output=run"]).model
    pair = ("ACGT" * 150, "GGCA" * 100)
    files = [write_fasta(f"{part}.fa", [pair[part]]) for part in (0, 1)]
    assert table(cli("predict", "run", *files)).score[0] == pytest.approx(
        model.predict_proba([pair])[0, 1]
    )
    assert "takes a pair" in cli("predict", "run", files[0], code=1).output
    assert "pairs" in cli("scan", "run", files[0], code=1).output
    write_fasta(files[1], [pair[1]] * 2)
    assert "0.fa ends after 1" in cli("predict", "run", *files, code=1).output


def test_evaluate_takes_each_kind_of_labelled_fasta(model):
    sequences, labels = labelled_dna(40, seed=4)
    write_fasta("headers.fa", sequences, [f"s|{label}|testing" for label in labels])
    write_fasta("plain.fa", sequences)
    Path("labels.txt").write_text("no\nyes\n" * 20)
    files = [
        "--negative",
        write_fasta("n.fa", sequences[::2]),
        "--positive",
        write_fasta("p.fa", sequences[1::2]),
    ]
    first, *others = (
        json.loads(cli("evaluate", model, *inputs, "--json").stdout)
        for inputs in (["headers.fa"], ["plain.fa", "--labels", "labels.txt"], files)
    )
    assert others == [first, first]
    assert first["test"]["auroc"] > 0.9
    Path("labels.txt").write_text("no\nmaybe\n" * 20)
    assert (
        "unknown label"
        in cli("evaluate", model, "plain.fa", "--labels", "labels.txt", code=1).output
    )


def test_unusable_model_files_are_refused_by_name(model, monkeypatch):
    content = Path(model).read_bytes()
    Path("cut.skops").write_bytes(content[: len(content) // 2])
    Path("flipped.skops").write_bytes(content[:900] + bytes(40) + content[940:])
    with zipfile.ZipFile("other.skops", "w") as archive:
        archive.writestr("schema.json", "{}")
    shutil.copy("rows.tsv", "text.skops")
    for name in ("cut", "flipped", "other", "text"):
        with pytest.raises(EpiframeError, match=f"{name}.skops is damaged"):
            epiframe.load(f"{name}.skops")
    loaded = epiframe.load(model)
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT", 3)
        model_file.save(loaded, "later.skops")
    with pytest.raises(EpiframeError, match=r"later\.skops is in model format 3.*Upgrade"):
        epiframe.load("later.skops")


def test_a_custom_model_s_unusual_types_need_trust():
    target = "model._target_=sklearn.ensemble.ExtraTreesClassifier"
    result = epiframe.run(
        [*write_table(), "model=custom", target, "model.n_estimators=7", "output=run"]
    )
    assert len(result.model.predictor.members[0].learner.estimators_) == 7
    trust = "--trust sklearn.tree._tree.Tree"
    assert trust in cli("predict", "run", "rows.tsv", code=1).output
    found = table(cli("predict", "run", "rows.tsv", *trust.split()))
    assert [*found.score[result.predictions["row"]]] == pytest.approx(result.predictions["score"])


@pytest.mark.parametrize(
    ("suffix", "read"),
    [
        (".tsv", lambda path: read_tsv(path).set_index("id")),
        (".csv.gz", lambda path: pd.read_csv(path, index_col="id")),
        (".npy", np.load),
        (".h5", lambda path: h5py.File(path)["features"][:]),
        (
            ".svm",
            lambda path: load_svmlight_file(path, n_features=4126, zero_based=False)[0].toarray(),
        ),
    ],
)
def test_encode_formats(suffix, read):
    sequences = labelled_dna(600)[0]
    write_fasta("x.fa", sequences, [f'a,"{number}' for number in range(600)])
    cli("encode", "x.fa", "--encoder", "pseknc", "-p", "k=6", "-o", f"out{suffix}")
    np.testing.assert_allclose(read(f"out{suffix}"), PseKNC(k=6).transform(sequences), rtol=1e-6)


def test_encode_pairs_and_labels():
    Path("pairs.csv").write_text("id,enhancer,promoter,label\nx,AAAC,GT,yes\n")
    found = table(cli("encode", "pairs.csv", "-p", "k=1"))
    assert [*found][1::4] == ["enhancer_A", "promoter_A"]
    assert [*found.iloc[0]] == ["x", *Kmer(1).transform([("AAAC", "GT")])[0]]
    cli("encode", "pairs.csv", "-p", "k=1", "-o", "x.svm")
    assert Path("x.svm").read_text() == "1 1:0.75 2:0.25 7:0.5 8:0.5\n"
    assert "Did you mean '.npy'" in cli("encode", "pairs.csv", "-o", "x.npz", code=1).output


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "hydra", "mlflow"}),
        (["encode", "x.fa"], {"sklearn", "pandas", "hydra", "mlflow"}),
        (["predict", "run", "x.fa"], {"hydra", "mlflow", "optuna", "xgboost", "lightgbm"}),
    ],
)
def test_commands_import_only_what_they_need(arguments, unwanted, model):
    write_fasta("x.fa", ["ACGT" * 15])
    done = in_new_process("-X", "importtime", "-m", "epiframe", *arguments)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "click" in imported, imported & unwanted) == (0, True, set())


def test_help_shows_choices_and_a_mistyped_command_the_nearest():
    assert "kmer, abc, cksnap" in cli("--help").stdout
    assert "Did you mean 'predict'" in cli("predcit", code=2).output
