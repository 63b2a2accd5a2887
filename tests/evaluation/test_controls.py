from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score
from support import cli, read_tsv, write_table

import epiframe
from epiframe.core.examples import Examples
from epiframe.core.rows import Place, Row
from epiframe.errors import EpiframeError
from epiframe.evaluation import intervals
from epiframe.evaluation.controls import control_probabilities, measurements
from epiframe.evaluation.intervals import Bootstrap
from epiframe.evaluation.splits import Fold, Plan, Split
from epiframe.runs.write_folder import require_unfinished

QUICK = ["model=lr", "encoder.k=4"]


def two_columns(scores):
    return np.column_stack([1 - scores, scores])


def halves(rows):
    train, test = np.split(np.arange(rows), 2)
    return Plan([Fold(train, test)], train, np.arange(rows), "")


def control(values, labels, plan):
    elements = np.zeros((len(labels), 1), int)
    return control_probabilities({"gc": values[:, None]}, elements, labels, plan)["gc"]


def test_what_is_measured():
    here, there = Place("chr1", 0, 10), Place("1", 100, 130)
    rows = [
        Row("a", ("GCNN", "AT"), places=(here, there)),
        Row("b", ("NNNN", "GAT"), places=(there, Place("chr2", 100, 130))),
    ]
    found = measurements(Examples.from_rows(rows))
    np.testing.assert_allclose(found["gc"], [[1, 0], [0, 1 / 3]])
    assert found["length"].tolist() == [[2, 2], [0, 3]]
    assert found["distance"][0] == 110 and found["distance"][1] > 1e10
    assert [*measurements(Examples.from_rows([Row("a", ("AC",)), Row("b", ("GC",))]))] == ["gc"]


@pytest.mark.parametrize(
    "effect",
    [lambda x: 2 * x, lambda x: -x, lambda x: 2 * x**2 - 2, lambda x: 3 * np.sin(5 * x)],
    ids=["rising", "falling", "both ends", "waves"],
)
def test_a_control_is_nearly_as_good_as_the_truth(effect):
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    labels = 1 * (rng.logistic(size=4000) < effect(x))
    found = control(np.exp(4 * x), labels, plan := halves(4000))[:, 1]
    truth = roc_auc_score(labels[plan.tested], effect(x)[plan.tested])
    assert roc_auc_score(labels[plan.tested], found) > truth - 0.02


def test_controls_never_see_their_test_labels():
    rng = np.random.default_rng(0)
    values, labels = rng.integers(30, size=(200, 2)), rng.integers(3, size=200)
    other = np.append(labels[:100], rng.permutation(labels[100:]))
    one, two = (
        control_probabilities({"gc": values}, values, y, halves(200)) for y in (labels, other)
    )
    assert [*one] == ["chance", "gc", "lookup"]
    assert all((one[name] == two[name]).all() for name in one)


def test_the_jackknife_s_look_up_equals_leaving_out_each_row():
    rng = np.random.default_rng(0)
    elements, labels, rows = rng.integers(9, size=(40, 2)), rng.integers(2, size=40), np.arange(40)
    plan = Plan([Fold(rows, rows)], rows, rows, "", leave_one_out=True)
    folds = [Fold(np.delete(rows, row), rows[[row]]) for row in rows]
    one, two = (
        control_probabilities({}, elements, labels, each)["lookup"]
        for each in (plan, replace(plan, folds=folds, leave_one_out=False))
    )
    np.testing.assert_allclose(one, two)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4), st.integers(0, 5)), min_size=2))
def test_a_resample_s_scores_equal_scikit_learn_s(rows):
    truth, scores, groups = (np.array(column) for column in zip(*rows, strict=True))
    drawn = np.random.default_rng(len(rows)).integers(6, size=(1, 6), dtype=np.int32)
    ranked = intervals._rank(truth, scores / 4, groups)
    found = intervals._areas(*ranked, intervals._tally(drawn))[:, 0]
    taken = np.concatenate([np.flatnonzero(groups == group) for group in drawn[0]])
    if len(set(truth[taken])) < 2:
        assert np.isnan(found[0])
    else:
        scorers = (roc_auc_score, average_precision_score)
        assert found == pytest.approx([each(truth[taken], scores[taken]) for each in scorers])


def test_intervals_hold_their_level_where_rows_come_in_groups():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(20), 8)
    misses = {"groups": 0, "rows": 0}
    for seed in range(150):
        labels = groups % 2
        equals = [two_columns(rng.random(20)[groups] * 0.9 + rng.random(160) / 10) for _ in "ab"]
        for name, units in (("groups", groups), ("rows", np.arange(160))):
            low, high = Bootstrap(labels, equals, units, seed).interval("auroc", 0, minus=1)
            misses[name] += not low <= 0 <= high
    assert 1 <= misses["groups"] <= 12 and misses["rows"] > 50


def test_intervals_are_paired_seeded_and_need_groups():
    labels, rows = np.arange(60) % 2, np.arange(60)
    same = [two_columns(np.random.default_rng(0).random(60))] * 2
    assert Bootstrap(labels, same, rows, 0).interval("aupr", 0, minus=1) == [0, 0]
    one, again, other = (Bootstrap(labels, same, rows, s).interval("auroc", 0) for s in (0, 0, 1))
    assert one == again != other
    for few in (rows // 7, np.where(labels, -1, rows)):  # nine groups; all positives in one
        assert Bootstrap(labels, same, few, 0).interval("auroc", 0) is None


def test_the_verdict_closes_the_run_and_stays_with_the_model():
    output = cli(*write_table(), *QUICK, "output=run").stdout
    metrics = epiframe.load("run").metrics
    assert output.splitlines()[-1] == metrics["verdict"]
    assert metrics["verdict"].startswith("The model beats the best control")
    low, high = metrics["intervals"]["auroc"]
    assert low < metrics["test"]["auroc"] < high
    assert [*read_tsv("run/groups.tsv").row] == [*read_tsv("run/predictions.tsv").row]


def test_a_model_of_base_composition_does_not_beat_gc_content():
    rng = np.random.default_rng(0)
    lines = [
        f"{''.join(rng.choice([*'ACGT'], 80, p=[0.5 - c, c, c, 0.5 - c]))}\t{label}"
        for label, c in [(0, 0.22), (1, 0.27)] * 300
    ]
    Path("gc.tsv").write_text("\n".join(["sequence\tlabel", *lines]))
    metrics = epiframe.run(
        ["dataset=table", "dataset.path=gc.tsv", "model=lr", "encoder.k=1"]
    ).metrics
    assert metrics["test"]["auroc"] > 0.75
    assert (metrics["best_control"], metrics["beats_control"]) == ("gc", False)
    assert "does not beat the best control, GC content" in metrics["verdict"]


@pytest.mark.parametrize(
    ("settings", "start"),
    [
        ("", "On simulated data, which says nothing about real DNA, the model beats"),
        ("dataset.genome=decoy", "On meaningless decoy DNA"),
        ("split=random", "On simulated data, which says nothing about real DNA, and under a leaky"),
    ],
    ids=["simulated", "decoy", "leaky"],
)
def test_no_clean_success_without_real_dna_and_a_fair_split(settings, start):
    result = epiframe.run([*QUICK, "dataset.loci=150", *settings.split()])
    assert result.metrics["verdict"].startswith(start)
    assert 'class="verdict"' in (result.folder / "report.html").read_text(encoding="utf-8")
    loci = [name.rpartition("_")[0] for name in result.predictions["id"]]
    assert len({*zip(loci, result.groups, strict=True)}) == len({*loci}) == len({*result.groups})


def test_no_verdict_from_few_groups_or_the_jackknife():
    few = epiframe.run([*QUICK, "dataset.loci=9", "split=random", "split.folds=2"]).metrics
    jackknife = epiframe.run([*write_table(rows=30), *QUICK, "split=jackknife"]).metrics
    for metrics, reason in ((few, "only 9 unrelated groups"), (jackknife, "jackknife")):
        assert "no verdict" in metrics["verdict"] and reason in metrics["verdict"]
        assert metrics["intervals"]["auroc"] is metrics["beats_control"] is None


def test_models_of_one_part_show_that_the_pairing_matters():
    metrics = epiframe.run([*QUICK, "controls=parts"]).metrics
    for name in ("enhancer_only", "promoter_only"):
        assert 0.7 < metrics["controls"][name]["auroc"] < metrics["test"]["auroc"] - 0.05
    assert metrics["best_control"].endswith("_only") and metrics["beats_control"]
    assert metrics["test"] == epiframe.run(QUICK).metrics["test"]
    with pytest.raises(EpiframeError, match="controls=parts has no effect"):
        epiframe.run([*write_table(rows=40), *QUICK, "controls=parts"])
    with pytest.raises(EpiframeError, match="Did you mean 'parts'"):
        epiframe.run(["controls=part"])


def test_models_of_one_part_learn_from_shifted_copies_of_that_part():
    settings = [*QUICK, "dataset.loci=30", "split=random", "dataset.genome=decoy", "controls=parts"]
    plain, shifted = (
        epiframe.run([*settings, *more]).metrics["controls"]["promoter_only"]["auroc"]
        for more in (["balance=none"], ["balance=shift", "balance.copies=2"])
    )
    assert plain != shifted


@pytest.mark.parametrize("name", ["../x.bed", "metrics.json", ".lock", ""])
def test_a_data_set_s_file_needs_a_plain_name_of_its_own(name):
    with pytest.raises(EpiframeError, match="plain file name"):
        require_unfinished(Path("run"), [name])


@pytest.mark.parametrize(
    ("data", "name", "expected"),
    [
        ("dataset=ienhancer", "gc", {"given": (0.80, 0.82)}),
        (
            "dataset=targetfinder dataset.cell_line=NHEK dataset.genome=decoy dataset.window=100",
            "lookup",
            {"random": (0.9, 1), "grouped": (0.49, 0.51)},
        ),
    ],
    ids=["ienhancer", "targetfinder"],
)
def test_the_controls_expose_the_benchmarks(real_data, data, name, expected):
    rows = epiframe.load_dataset(data.split())
    if rows.n_parts == 2:  # a part of the table is quicker to group
        rows = rows[np.array([row.places[0].chrom in ("chr1", "chr2") for row in rows.rows])]
    for split, (least, most) in expected.items():
        plan = Split(split).plan(rows, 0)
        found = control_probabilities(measurements(rows), rows.parts, rows.labels, plan)[name]
        assert least < roc_auc_score(rows.labels[plan.tested], found[:, 1]) < most
