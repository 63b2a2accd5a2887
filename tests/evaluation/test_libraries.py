from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from libraries import DESIGNS, LEFT, LINKER, RIGHT, edited, library, mutated
from support import cli, random_dna

import epiframe
from epiframe.core.examples import Examples
from epiframe.data import Row
from epiframe.evaluation.controls import control_probabilities
from epiframe.evaluation.related import likeness
from epiframe.evaluation.related.nearest import Nearest
from epiframe.evaluation.related.relations import Relations
from epiframe.evaluation.splits import Fold, Plan

TABLE = ["dataset=table", "dataset.path=library.tsv", "model=lr"]


def groups_of(sequences):
    return Relations(Examples.from_rows(Row("", (each,)) for each in sequences)).groups


def write_library(sequences, owners, **more):
    """Labels that only the element's identity could tell."""
    table = pd.DataFrame({"sequence": sequences, "label": owners % 2, "element": owners} | more)
    table.to_csv("library.tsv", sep="\t", index=False)


@pytest.mark.parametrize("elements", [20, 60])
@pytest.mark.parametrize("design", DESIGNS)
def test_each_element_of_a_library_is_one_group(design, elements):
    sequences, owners = library(design, elements)
    assert groups_of(sequences).tolist() == owners.tolist()


@pytest.mark.parametrize("design", [*DESIGNS][:8])
def test_a_library_with_arbitrary_labels_scores_chance(design):
    write_library(*library(design))
    metrics = epiframe.run([*TABLE, "split.folds=5"]).metrics
    assert metrics["split"]["test_groups"] == 60
    assert 0.25 < metrics["test"]["auroc"] < 0.75 and metrics["beats_control"] is False


@pytest.mark.parametrize("length", [20, 31, 80, 200])
def test_independent_inserts_in_one_scaffold_stay_apart(length):
    rng = np.random.default_rng(length)
    barcodes = [random_dna(rng, 10) for _ in range(5)]
    sequences = [
        LEFT + random_dna(rng, length) + LINKER + barcodes[row % 5] + RIGHT for row in range(2000)
    ]
    assert len(set(groups_of(sequences))) == 2000


def test_a_motif_in_many_rows_does_not_join_them():
    rng = np.random.default_rng(0)
    motif = random_dna(rng, 24)
    sequences = [random_dna(rng, 38) + motif + random_dna(rng, 38) for _ in range(500)]
    assert len(set(groups_of([*sequences, *(random_dna(rng, 100) for _ in range(500))]))) == 1000


def test_copies_of_a_repeat_that_share_a_few_mutations_stay_apart():
    rng = np.random.default_rng(0)
    repeat = random_dna(rng, 120)
    subfamilies = [mutated(rng, repeat, 0.02) for _ in range(150)]
    copies = (mutated(rng, subfamilies[row % 150], 0.01) for row in range(300))
    sequences = [random_dna(rng, 90) + each + random_dna(rng, 90) for each in copies]
    groups = groups_of([*sequences, *(random_dna(rng, 300) for _ in range(1500))])
    assert np.bincount(groups).max() <= 4


def test_one_short_row_is_found_within_a_long_one_and_slows_no_other(monkeypatch):
    rng, sizes, sample = np.random.default_rng(0), [], likeness.sampled_words
    monkeypatch.setattr(
        likeness, "sampled_words", lambda *given: (sizes.append((s := sample(*given))[1]), s)[1]
    )
    long = [random_dna(rng, 3000) for _ in range(200)]
    groups_of(long)
    groups = groups_of([*long, long[7][1000:1030]])
    assert groups[-1] == groups[7] and len(set(groups)) == 200
    assert sizes[1].sum() < 1.5 * sizes[0].sum()


def distant_relatives():
    """Related by less than the split's tests can tell from a repeat."""
    rng = np.random.default_rng(0)
    owners, cores = np.arange(600) % 60, [random_dna(rng, 50) for _ in range(60)]
    flanked = (
        random_dna(rng, n := rng.integers(20, 80)) + cores[each] + random_dna(rng, 100 - n)
        for each in owners
    )
    return [*flanked], owners


def test_a_leak_that_remains_shows_in_the_verdict():
    write_library(*distant_relatives())
    metrics = epiframe.run([*TABLE, "encoder.k=6"]).metrics
    assert metrics["test"]["auroc"] > 0.9 and metrics["controls"]["nearest"]["auroc"] > 0.99
    assert "the best control, nearest training row" in metrics["verdict"]
    assert metrics["beats_control"] is False


def test_the_nearest_row_learns_nothing_from_the_order_of_the_file():
    rng = np.random.default_rng(0)
    repeat = random_dna(rng, 40)
    sequences = [random_dna(rng, 30) + mutated(rng, repeat, 0.05) for _ in range(2000)]
    write_library([each + random_dna(rng, 60) for each in sequences], np.arange(2000) // 1000)
    assert abs(epiframe.run(TABLE).metrics["controls"]["nearest"]["auroc"] - 0.5) < 0.08


def test_a_column_of_groups_is_honoured():
    sequences, owners = distant_relatives()
    write_library(sequences, owners)
    result = epiframe.run([*TABLE, "encoder.k=6", "dataset.group=element", "split.folds=5"])
    assert result.metrics["split"]["test_groups"] == 60 and result.metrics["test"]["auroc"] < 0.75
    leaky = epiframe.run([*TABLE, "dataset.group=element", "split=random"]).metrics
    assert leaky["split"]["crossed"] == leaky["rows"]["test"]


def test_training_rows_of_a_test_element_are_dropped():
    sequences, owners = library("5% mutated")
    is_test = (owners < 30) & (np.arange(len(owners)) % 30 < 3)
    write_library(np.array(sequences)[is_test], owners[is_test])
    Path("library.tsv").rename("test.tsv")
    write_library(np.array(sequences)[~is_test], owners[~is_test])
    metrics = epiframe.run([*TABLE, "dataset.test=test.tsv"]).metrics
    assert metrics["rows"]["dropped"] == 30 * 27


@pytest.mark.parametrize(
    ("cause", "said"),
    [("sequence", "copies, variants"), ("place", "within 1,000 bases"), ("name", "dataset.group")],
)
def test_one_group_is_explained(cause, said):
    rng, rows = np.random.default_rng(0), np.arange(300)
    element = random_dna(rng, 200)
    sequences = [
        edited(rng, element, 3, 3) if cause == "sequence" else random_dna(rng, 200) for _ in rows
    ]
    starts = rows * (500 if cause == "place" else 5000)
    write_library(sequences, rows, chrom="chr1", start=starts, end=starts + 200, gene="A")
    output = cli(*TABLE, *["dataset.group=gene"] * (cause == "name"), code=1).output
    assert "All 300 rows form one group" in output and said in output and "split=random" in output
    assert ", or " not in output.partition("because")[2].partition(". A test")[0]


def test_padding_does_not_hide_length():
    rng, labels = np.random.default_rng(0), np.arange(300) % 2
    sequences = [random_dna(rng, rng.integers(40, 60) + 25 * label) for label in labels]
    write_library([each.ljust(100, "N") for each in sequences], labels)
    metrics = epiframe.run(TABLE).metrics
    assert metrics["controls"]["length"]["auroc"] > 0.99 and not metrics["beats_control"]


def test_the_jackknife_s_nearest_row_equals_leaving_out_each_row():
    sequences, owners = library("5% mutated", elements=4)
    rows = Examples.from_rows(Row("", (each,)) for each in sequences[::5] + sequences[::20])
    labels, every = np.append(owners[::5], owners[::20] + 1) % 2, np.arange(len(rows))
    plan = Plan([Fold(every, every)], every, every, "", leave_one_out=True)
    folds = [Fold(np.delete(every, row), every[[row]]) for row in every]
    one, two = (
        control_probabilities({}, rows.parts, labels, each, Nearest(rows.sequences))["nearest"]
        for each in (plan, replace(plan, folds=folds, leave_one_out=False))
    )
    np.testing.assert_allclose(one, two)
