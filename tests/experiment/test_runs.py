import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef, roc_auc_score
from support import cli, labelled_dna, random_dna, read_tsv, write_fasta, write_table

import epiframe
from epiframe.core.alphabet import reverse_complement
from epiframe.errors import EpiframeError
from epiframe.learners import Logistic

METRICS = {"auroc", "aupr", "f1", "accuracy", "mcc", "sensitivity", "specificity"}
QUICK = ["model=lr", "encoder.k=[2,4]"]


def test_the_run_folder():
    output = cli("encoder=pseknc", "model=lr", "output=run").stdout
    metrics = json.loads(Path("run/metrics.json").read_text())
    assert set(metrics["test"]) == set(metrics["validation"]) == METRICS
    assert metrics["test"]["auroc"] > 0.9
    assert metrics["rows"].items() >= {"train": 1440, "test": 360, "dropped": 0}.items()
    assert "simulated" in output

    table = read_tsv("run/predictions.tsv")
    places = [f"{p}_{c}" for p in ("enhancer", "promoter") for c in ("chrom", "start", "end")]
    assert [*table] == ["row", "id", *places, "label", "score", "predicted"]
    assert roc_auc_score(table.label, table.score) == pytest.approx(metrics["test"]["auroc"])
    assert matthews_corrcoef(table.label, table.predicted) == pytest.approx(metrics["test"]["mcc"])
    assert (table.predicted == (table.score >= metrics["thresholds"][0])).all()
    assert read_tsv("run/members.tsv").validation_auroc[0] == pytest.approx(
        metrics["validation"]["auroc"]
    )


def test_a_finished_run_is_never_overwritten():
    settings = [*write_table(), *QUICK, "output=run"]
    cli(*settings)
    before = Path("run/metrics.json").read_text()
    for more in (["seed=1"], ["-m", "seed=1,2"]):
        assert "never overwritten" in cli(*more, *settings, code=1).output
    assert Path("run/metrics.json").read_text() == before


def test_a_user_s_own_file_is_not_replaced():
    Path("predictions.tsv").write_text("mine")
    assert "predictions.tsv exists" in cli(*QUICK, "output=.", code=1).output
    assert Path("predictions.tsv").read_text() == "mine"


def test_a_run_that_fails_while_saving_leaves_nothing(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("epiframe.runs.write_folder.write_table", interrupt)
    cli(*write_table(), *QUICK, "output=run", code=130)
    assert not Path("run").exists()


def test_runs_in_the_same_second_get_folders_of_their_own():
    settings = [*write_table(), *QUICK, "hydra.run.dir=dated"]
    assert [epiframe.run(settings).folder.name for _ in range(2)] == ["dated", "dated_2"]


@pytest.mark.parametrize("model", ["lgbm", "xgb", "rf", "mlp", "svm"])
def test_scores_depend_on_the_seed_and_not_on_the_cores(model):
    settings = [*write_table(), f"model={model}", "encoder.k=3"]
    settings += ["model.n_estimators=30"] * (model in ("lgbm", "xgb", "rf"))
    one, two, other = (
        epiframe.run([*settings, *more]).predictions["score"]
        for more in (["n_jobs=1"], ["n_jobs=2"], ["seed=1"])
    )
    assert one == two != other


def test_test_rows_influence_nothing():
    train = write_table()
    results = []
    for seed in (1, 2):
        write_table("test.tsv", seed=seed, rows=100 * seed)
        pool = ["pool.encoders=[{name:kmer,k:3},eiip]", "model=lr", "ensemble=voting"]
        more = ["ensemble.generations=20", "tune=layered", "dataset.test=test.tsv"]
        results.append(epiframe.run([*train, *pool, *more]))
    first, second = results
    assert first.metrics["test"] != second.metrics["test"]
    for key in ("validation", "thresholds"):
        assert first.metrics[key] == second.metrics[key]
    probe = labelled_dna(10, seed=9)[0]
    assert (first.model.predict_proba(probe) == second.model.predict_proba(probe)).all()


def test_folds_test_every_row_once_and_keep_a_model_of_all_rows():
    result = epiframe.run([*write_table(), *QUICK, "split.folds=3"])
    assert result.predictions["row"] == [*range(600)]
    assert set(result.predictions["fold"]) == {1, 2, 3}
    assert (result.metrics["rows"]["train"], len(result.metrics["folds"])) == (600, 3)


def test_more_than_two_classes():
    result = epiframe.run([*write_table(classes=("b", "c", "a", "d")), *QUICK, "output=run"])
    table = read_tsv("run/predictions.tsv")
    scores = table[["score_a", "score_b", "score_c", "score_d"]]
    expected = roc_auc_score(table.label, scores, multi_class="ovr")
    assert result.metrics["test"]["auroc"] == pytest.approx(expected)
    assert expected > 0.9


def test_both_strands_get_one_score():
    probe = labelled_dna(6, seed=5)[0]
    for strand, same in (("both", True), ("given", False)):
        epiframe.run([*write_table(), *QUICK, f"strand={strand}", f"output={strand}"])
        model = epiframe.load(f"{strand}/model.skops")
        reverse = model.predict_proba([reverse_complement(sequence) for sequence in probe])
        assert np.allclose(model.predict_proba(probe), reverse, atol=1e-9) == same


def test_balance_weights_the_rare_class_in_the_fit_and_not_in_the_scores(monkeypatch):
    shares, fit = set(), Logistic._fit

    def watched(self, X, y, weights):
        shares.add(round(np.average(y, weights=weights), 1))
        fit(self, X, y, weights)

    monkeypatch.setattr(Logistic, "_fit", watched)
    sequences, _ = labelled_dna(3000, classes=1)
    pd.DataFrame({"seq": sequences, "label": np.arange(3000) % 10 == 0}).to_csv("rare.csv")
    settings = ["dataset=table", "dataset.path=rare.csv", "model=lr", "encoder.k=1"]
    for balance, share in (("none", 0.1), ("weights", 0.5)):
        shares.clear()
        scores = epiframe.run([*settings, f"balance={balance}"]).predictions["score"]
        assert (shares, np.mean(scores)) == ({share}, pytest.approx(0.1, abs=0.03))


def test_with_no_ensemble_the_best_member_is_kept():
    pool = ["pool.encoders=[{name:kmer,grid:{k:[1,4,2]}}]", "model=lr", "output=run"]
    epiframe.run([*write_table(), *pool])
    members = read_tsv("run/members.tsv")
    assert [*members.member[members.used == 1]] == ["kmer(k=4) + lr"]


def test_a_sweep():
    output = cli("-m", *write_table(), "model=lr", "encoder.k=1,4", "seed=0,1", "output=s").stdout
    jobs = [json.loads(Path(f"s/{job}/metrics.json").read_text()) for job in range(4)]
    assert [job["test"]["auroc"] > 0.9 for job in jobs] == [False, False, True, True]
    assert len({job["name"] for job in jobs}) == 4
    sets = output.split("\nSet ")[1:]  # one for each seed
    assert [each.index("kmer(k=4)") < each.index("kmer(k=1)") for each in sets] == [True, True]


def test_a_slip_in_a_sweep_s_last_job_stops_it_before_the_first():
    assert "cannot fit" in cli("-m", "encoder.k=2,20", "output=s", code=1).output
    assert not Path("s").exists()


@pytest.mark.parametrize("name", ["my données.tsv", "a=b,c (1) [x] & #~.tsv", "007", "${x}'s.tsv"])
def test_paths_are_taken_as_typed(name):
    first = epiframe.run([*write_table(name), *QUICK, f"output=out {name.lstrip('$')}"])
    assert (Path(f"out {name.lstrip('$')}") / "metrics.json").exists()
    again = epiframe.run(shlex.split(first.metrics["command"])[1:])
    replayed = epiframe.run([], config_dir=first.folder, config_name="run")
    assert first.metrics["test"] == again.metrics["test"] == replayed.metrics["test"]
    cli("-m", *write_table(name), *QUICK, "seed=0,1")


def test_a_user_s_own_experiment():
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/tiny.yaml").write_text(
        "# @package _global_\ndefaults:\n  - override /model: lr\nencoder:\n  k: 2\n"
    )
    cli("--config-dir", "mine", "experiment=tiny", "output=o")
    assert [*read_tsv("o/members.tsv").member] == ["kmer(k=2) + lr"]
    command = json.loads(Path("o/metrics.json").read_text())["command"]
    assert command == "epiframe --config-dir=mine experiment=tiny"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("encoder=psekcn", "Did you mean 'pseknc'"),
        ("split=chromosomes", "Did you mean 'chromosome'"),
        ("encodr=kmer", "Did you mean 'encoder'"),
        ("+sed=1", "Did you mean 'seed'"),
        ("folds=5", "Did you mean 'split.folds'"),
        ("model.num_leafs=3", "Did you mean 'model.num_leaves'"),
        ("model=xgb model.num_leaves=3", "for model=xgb"),
        ("split=given split.folds=3", "Unknown key 'split.folds' for split=given"),
        ("dataset=targetfinder", "needs dataset.cell_line"),
        ("dataset=targetfinder dataset.cell_line=Hela", "Did you mean 'HeLa-S3'"),
        ("dataset=fasta dataset.positive=x.fa", "dataset.negative"),
        ("dataset=table dataset.path=nowhere.tsv", "nowhere.tsv: no such file"),
        ("pool.encoders=[kmr]", "Did you mean 'kmer'"),
        ("pool.models=[{name:lr,c:1}]", "Did you mean 'C'"),
        ("pool.models=[lr] model=xgb", "no effect.*pool.models"),
        ("experiment=ienhancer_el encoder.k=3", "no effect.*pool.encoders"),
        ("experiment=ienhancer_el_published pool.models=[lr]", "no effect.*pool.members"),
        ("model.space=[{max_bin:[7]}]", "no effect without tune"),
        ("dataset.window=100", "no effect without dataset.genome"),
        ("split.share=0.3 split.folds=3", "no effect"),
        ("device=cuda", "no effect"),
        ("encoder=kmer,eiip", "Add -m"),
        ("dataset.test=[é.fa,b.fa]", "needs quotes"),
        ("strand=bath", "Did you mean 'both'"),
        ("seed=x", "seed must be"),
        ("encoder.k=12 dataset.loci=2000", "cannot fit"),
        (
            "pool=ienhancer_el_published dataset=ienhancer dataset.task=strength pool.members=[]",
            "no effect.*second_layer",
        ),
        ("encoder.k=20", "cannot fit in memory"),
        ("model=lr model.C=-1", "model.C must be"),
        ("model=rf model.max_depth=-1", "member kmer . rf.max_depth=-1. failed"),
        ("model=custom model._target_=sklearn.svm.LinearSVC", "no predict_proba"),
        ("model=custom model._target_=sklearn.nothing", "Cannot import"),
        ("model=custom model._target_=sklearn.svm.SVC model.gama=1", "Did you mean 'gamma'"),
        ("dataset.task=both", "needs three classes"),
        ("seed", "key=value"),
    ],
)
def test_slips_get_a_clear_message_and_leave_nothing(arguments, message):
    with pytest.raises(EpiframeError, match=message):
        epiframe.run([*arguments.split(), "output=run"])
    assert not Path("run").exists()


def test_test_rows_that_the_split_would_ignore_are_an_error():
    write_table("test.tsv", seed=1)
    with pytest.raises(EpiframeError, match=r"dataset\.test has no effect"):
        epiframe.run([*write_table(), "dataset.test=test.tsv", "split=random"])


def test_a_sequence_too_short_for_the_encoder_is_named():
    rng = np.random.default_rng(0)
    write_fasta("pos.fa", [random_dna(rng, 50) for _ in range(20)] + ["ACG"])
    write_fasta("neg.fa", [random_dna(rng, 50) for _ in range(20)])
    with pytest.raises(EpiframeError, match=r"pos.fa, line 41 \('s20'\): the sequence has 3 bases"):
        epiframe.run(["dataset=fasta", "dataset.positive=pos.fa", "dataset.negative=neg.fa"])


@pytest.mark.parametrize("model", ["lgbm", "xgb", "rf", "lr", "mlp", "svm"])
def test_every_learner_learns_from_forty_rows(model):
    settings = [*write_table(rows=40, length=24), f"model={model}", "encoder.k=2"]
    assert epiframe.run(settings).metrics["test"]["auroc"] > 0.7


def test_a_lone_member_s_last_fit_runs_beside_its_folds(monkeypatch):
    rows, fit = [], Logistic._fit
    monkeypatch.setattr(
        Logistic, "_fit", lambda s, X, *more: (rows.append(len(X)), fit(s, X, *more))
    )
    result = epiframe.run([*write_table(), *QUICK, "n_jobs=2"])
    assert len(rows) == 6
    assert result.metrics["rows"]["train"] in rows[:-1]
