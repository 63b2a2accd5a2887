import io
import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import cli, in_new_process, labelled_dna, read_tsv, write_fasta, write_table
from test_format1 import RUNS, STORED, assert_same_calls, new_rows, predicted

import epiframe
from epiframe.encoders import Kmer
from epiframe.encoders.rowwise import Columns, Distance
from epiframe.errors import EpiframeError
from epiframe.learners import Logistic
from epiframe.learners.svm.prediction import SupportVectors
from epiframe.model import model_file

LEARNERS = (
    "pool.models=[{name:lgbm,n_estimators:9},{name:xgb,n_estimators:9},{name:rf,n_estimators:5},"
    "{name:deepforest,n_trees:3,max_layers:2},svm,lr,{name:mlp,epochs:3}]"
)


def saved_again(name):
    model_file.save(epiframe.load(STORED / name), "model.skops")
    return "model.skops"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(content):
    with zipfile.ZipFile("changed.skops", "w") as archive:
        for name, data in content.items():
            archive.writestr(name, data)
    return "changed.skops"


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.name)
def test_a_model_of_format_1_is_the_same_in_format_2(run):
    path = saved_again(run.name)
    assert_same_calls(predicted(path, new_rows(run)), read_tsv(run / "scores.tsv"))
    assert ("foreign.skops" in members(path)) == ("learners" in run.name or "custom" in run.name)
    assert all(answer is not None for answer in model_file.read(path)["probes"].answers)


@pytest.mark.parametrize(
    "path", sorted(STORED.with_name("format2").glob("*.skops")), ids=lambda path: path.stem
)
def test_a_stored_file_of_format_2_gives_the_scores_and_classes_that_it_gave(path):
    """Never make these again: they hold the names of types and fields that users' files hold."""
    found = predicted(path, STORED / f"{path.stem.partition('_')[0]}_new.tsv")
    assert_same_calls(found, read_tsv(path.with_suffix(".tsv")))


APPLY = """
import sys
import epiframe
from epiframe.cli import main

for command in sys.argv[1:]:
    main(command.split(), standalone_mode=False)
epiframe.load("run").predict(["ACGT" * 15])
print(*sys.modules)
"""
# Numba imports `scipy` itself, for its version, but none of its parts.
HEAVY = {"sklearn", "skops", "pandas", "joblib", "lightgbm", "xgboost", "hydra", "mlflow", "optuna"}
HEAVY |= {"scipy.linalg", "scipy.special", "scipy.sparse", "scipy.stats", "numba.np.arraymath"}


def test_applying_built_ins_imports_no_library_of_training():
    encoders = "pool.encoders=[{name:kmer,k:3},{name:joined,encoders:[onehot,eiip],select:30}]"
    epiframe.run(
        [
            *write_table(rows=120),
            encoders,
            LEARNERS,
            "ensemble=stacking",
            "strand=both",
            "output=run",
        ]
    )
    assert all(each is not None for each in model_file.read("run")["probes"].answers)
    dna = "".join(labelled_dna(5)[0])
    write_fasta("x.fa", [dna[:60]])
    write_fasta("genome.fa", [dna], ["chr1"])
    Path("x.vcf").write_text(f"#CHROM\tPOS\tID\tREF\tALT\nchr1\t101\t.\t{dna[100]}\tAA\n")
    commands = [
        "predict run x.fa -o a.tsv",
        "scan run genome.fa --step 1 -o b.bed",
        "variants run x.vcf --genome genome.fa -o c.tsv",
    ]
    for name in ("pairs", "voting", "blend", "both_positions", "descriptors", "encoders"):
        Path(saved_again(name)).rename(name)
        shutil.copy(new_rows(STORED / name), f"{name}.tsv")
        commands.append(f"predict {name} {name}.tsv -o a.tsv")
    for attempt in range(2):  # compiling a kernel, which is done once, does import SciPy
        done = in_new_process("-c", APPLY, *commands, f"explain run x.fa -o {attempt}")
        assert done.returncode == 0, done.stderr
        if not (imported := HEAVY.intersection(done.stdout.split())):
            break
    assert "numba" in done.stdout.split() and not imported


def test_a_loaded_svm_scans_by_its_shortcut(monkeypatch):
    epiframe.run([*write_table(rows=120), "encoder.k=4", "model=svm", "output=run"])
    dna = "".join(labelled_dna(5)[0])
    model = epiframe.load("run")
    windows = [dna[start : start + 60] for start in range(241)]
    others = [each[::-1].translate(str.maketrans("ACGT", "TGCA")) for each in windows]
    expected = np.maximum(*(model.predict_proba(each)[:, 1] for each in (windows, others)))
    monkeypatch.setattr(model_file, "load", lambda *_: model)
    monkeypatch.delattr(SupportVectors, "decisions")
    scanned = cli("scan", "run", write_fasta("x.fa", [dna]), "--step", 1, "--threshold", 0).stdout
    scores = [float(line.split("\t")[6]) for line in scanned.splitlines()]
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def changed(monkeypatch, owner, method, change):
    original = getattr(owner, method)
    monkeypatch.setattr(owner, method, lambda *given: change(original(*given)))


@pytest.mark.parametrize(
    ("plugin", "method", "change", "part"),
    [
        ("encoder.CpG", "encode", lambda X: X[:, ::-1], r"the encoder of 'cpg \+ lr' gives"),
        ("encoder.CpG", "encode", lambda X: X * [1, 1.01], "the encoder of 'cpg"),
        ("encoder.CpG", "encode", lambda X: np.hstack([X, X]), "the encoder of 'cpg .* fails"),
        ("learner.Centroid", "predict_proba", lambda p: p[:, ::-1], "the learner of .* centroid"),
        ("learner.Centroid", "predict_proba", lambda p: p**1.05, "the learner of .* centroid"),
        ("ensemble.TopMean", "predict_proba", lambda p: 1 - p, "the ensemble gives"),
    ],
)
def test_a_model_whose_plugin_has_changed_is_refused(plugin, method, change, part, monkeypatch):
    module, name = plugin.split(".")
    owner = getattr(pytest.importorskip(f"epiframe_example.{module}"), name)
    pool = ["pool.encoders=[cpg]", "pool.models=[lr,centroid]", "ensemble=top_mean"]
    epiframe.run([*write_table(rows=120), *pool, "output=run"])
    cli("predict", "run", "rows.tsv")
    changed(monkeypatch, owner, method, change)
    with pytest.raises(EpiframeError, match=f"run cannot .*{part}.*Train it again.*example 0.1"):
        epiframe.load("run")


@pytest.mark.parametrize(("owner", "member"), [(Distance, "distance"), (Columns, "columns")])
def test_probes_have_places_and_numbers(owner, member, monkeypatch):
    path = saved_again("pairs")
    changed(monkeypatch, owner, "transform", lambda X: X * 1.01)
    assert f"the encoder of '{member}" in cli("predict", path, STORED / "pairs.tsv", code=1).output


@pytest.mark.parametrize("name", ["learners_three", "two_layers", "pairs", "xgb_uneven"])
def test_probes_bear_rounding_and_a_rare_other_branch(name, monkeypatch):
    path = saved_again(name)
    rng = np.random.default_rng(0)

    def noisy(X):  # these trees cut exactly at common values, so one row alone moves down
        return X * (1 + 2e-7 * rng.random(X.shape) - 4e-7 * (np.arange(len(X)) == 0)[:, None])

    changed(monkeypatch, Kmer, "encode", noisy)
    assert epiframe.load(path).classes == epiframe.load(STORED / name).classes


def test_a_plugin_that_takes_no_made_up_rows_is_saved_all_the_same(monkeypatch):
    model = epiframe.load(STORED / "pairs")
    changed(monkeypatch, Columns, "transform", lambda X: X if len(X) == 18 else 1 / 0)
    model_file.save(model, "model.skops")
    found = predicted("model.skops", STORED / "pairs_new.tsv")
    assert_same_calls(found, read_tsv(STORED / "pairs" / "scores.tsv"))


def test_the_file_holds_no_training_dna_and_all_that_the_model_does():
    made = epiframe.run([*write_table(rows=120), "model=lr", "output=run"]).model
    content, sequences = b"".join(members("run/model.skops").values()), labelled_dna(120)[0]
    assert not any(sequence[20:40].encode() in content for sequence in sequences)
    loaded = epiframe.load("run")
    assert loaded.target.calibration is not None and loaded.provenance == made.provenance
    np.testing.assert_array_equal(loaded.predict_proba(sequences), made.predict_proba(sequences))
    assert repr(loaded.sketch) == repr(made.sketch) != "None"
    earlier = epiframe.load(STORED / "default")
    assert earlier.target.calibration is None and earlier.sketch is None


def test_a_built_in_inside_a_plugin_comes_back_whole():
    plugin = pytest.importorskip("epiframe_example.learner").Centroid()
    X, y = np.eye(4), np.array(["a", "b", "a", "b"])
    plugin.inner_ = Logistic().fit(X, y)
    model_file.write(plugin, "plugin.skops")
    assert [*model_file.read("plugin.skops").inner_.predict(X)] == [*y]


HARM = {
    "short": lambda array: array[:-1],
    "deep": lambda array: array[None],
    "huge": lambda array: np.where(array == array.max(), 10**9, array).astype(array.dtype),
    "text": lambda array: array.astype(str),
}


@pytest.mark.parametrize("harm", HARM)
def test_no_damaged_array_of_a_learner_gets_through(harm):
    """The checksums are right here, as in a file that was edited. A crash would end the tests."""
    model = epiframe.load(STORED / "learners_two")
    tried = 0
    for member in model.predictor.members[:-1]:  # the last is foreign
        model_file.write(member.learner, "learner.skops")
        content = members("learner.skops")
        for name in (name for name in content if name.endswith(".npy")):
            array, stream = np.load(io.BytesIO(content[name])), io.BytesIO()
            if not array.size or (harm == "huge" and array.dtype.kind == "f"):
                continue
            np.save(stream, HARM[harm](array))
            with pytest.raises(EpiframeError, match="damaged"):
                model_file.read(write_members(content | {name: stream.getvalue()}))
            tried += 1
    assert tried >= 10


def test_a_file_can_name_no_code_to_run():
    content = members(saved_again("default"))
    stream = io.BytesIO()
    np.save(stream, np.array([replace], object))
    named = json.dumps({"type": "pathlib:Path", "fields": {}})
    for change, message in [
        ({"arrays/0.npy": stream.getvalue()}, "pickle"),
        ({"content.json": named}, "holds a 'pathlib:Path'"),
    ]:
        with pytest.raises(EpiframeError, match=message):
            epiframe.load(write_members(content | change))


def test_numpy_s_values_come_back_with_their_types():
    state = [np.float32(1.5), np.str_("é"), np.array(3), np.eye(2, 3).T, np.array(["a"]), {1: 2}]
    model_file.write(state, "state.skops")
    assert repr(model_file.read("state.skops")) == repr(state)
