"""What labels are taken for, from each kind of file, and which peaks are shared."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import random_dna, write_fasta

from epiframe import EpiframeError
from epiframe.core.examples import Examples
from epiframe.core.rows import Place, Row
from epiframe.data.load import load
from epiframe.data.shared_peaks import overlaps, united

RNG = np.random.default_rng(0)
DNA = [random_dna(RNG, 30) for _ in range(120)]
VALUES = RNG.normal(size=120).round(3).tolist()


def from_table(labels, delimiter="\t", **keys):
    lines = [("sequence", "label"), *zip(DNA, map(str, labels), strict=True)]
    Path("t.csv").write_text("".join(delimiter.join(line) + "\n" for line in lines))
    return load("table", {"path": "t.csv", **keys})[0]


@pytest.mark.parametrize(
    ("labels", "keys", "task"),
    [
        (VALUES, {}, "regression"),
        (RNG.poisson(20, 120), {}, "regression"),
        (np.arange(120) % 3 / 2, {}, "regression"),
        (np.arange(120) % 5 + 1.0, {}, "classification"),
        (np.arange(120) % 15, {}, "classification"),  # such as chromatin states
        (np.arange(120) % 2, {"task": "regression"}, "regression"),
        (np.arange(120) % 3 / 2, {"task": "classification"}, "classification"),
    ],
)
def test_a_few_whole_numbers_stay_classes(labels, keys, task):
    rows = from_table(labels, **keys)
    assert rows.target.task == task
    assert task == "classification" or rows.labels.tolist() == list(labels)


def test_decimal_commas():
    labels = [str(value).replace(".", ",") for value in [1.234, *VALUES[1:]]]
    assert from_table(labels, ";").labels.tolist() == [1.234, *VALUES[1:]]


@pytest.mark.parametrize(
    ("label", "fault"),
    [("low", "the label 'low', where"), ("-Inf", "infinite"), ("NA", "no label"), ("", "no label")],
)
def test_a_bad_measurement_is_named_with_its_line(label, fault):
    labels = [*VALUES[:40], label, *VALUES[41:]]
    with pytest.raises(EpiframeError, match=f"t.csv, line 42 .*{fault}"):
        from_table(labels)
    if label:
        Path("y.txt").write_text("\n".join(map(str, ["activity", "", *labels])))
        with pytest.raises(EpiframeError, match=f"y.txt, line 43, .*{fault}"):
            load("fasta", {"path": write_fasta("x.fa", DNA), "labels": "y.txt"})


def test_a_constant_is_named_with_its_line():
    with pytest.raises(EpiframeError, match=r"t\.csv, line 2 .*2\.5, and so has every"):
        from_table([2.5] * 120)


@pytest.mark.parametrize("line", ["{1}", "s{0}\t{1}", "s{0},{1}"])
def test_measurements_beside_fasta(line):
    lines = [line.format(*each) for each in [("_id", "log2FC"), *enumerate(VALUES)]]
    Path("y.txt").write_text("\n".join(lines))
    rows = load("fasta", {"path": write_fasta("x.fa", DNA), "labels": "y.txt"})[0]
    assert rows.labels.tolist() == VALUES


@pytest.mark.parametrize("label", [5, "score", [5, 7], ["score", "signalValue"]])
def test_measurements_in_a_column_of_bed(label):
    lines = (f"chr1\t{n}000\t{n}200\tp\t{v}\t.\t{2 * v}\n" for n, v in enumerate(VALUES, start=1))
    Path("x.bed").write_text("".join(lines))
    rows, provenance = load("bed", {"path": "x.bed", "label": label, "genome": "decoy"})
    expected = np.outer(VALUES, [1, 2]) if isinstance(label, list) else VALUES
    assert np.array_equal(rows.labels, expected) and provenance.strand == "both"


def test_several_columns_have_gaps_and_kinds_of_their_own():
    columns = DNA, ["", *VALUES[1:]], ["yes", "NA", "no"] * 40
    lines = [("sequence", "K562", "Open"), *zip(*columns, strict=True)]
    Path("t.tsv").write_text(text := "".join("{}\t{}\t{}\n".format(*line) for line in lines))
    rows = load("table", {"path": "t.tsv", "label": ["K562", "open"]})[0]
    expected = np.column_stack([[np.nan, *VALUES[1:]], [1, np.nan, 0] * 40])
    assert np.array_equal(rows.labels, expected, equal_nan=True)
    assert rows.class_counts() == {"K562": 119, "open: 0": 40, "open: 1": 40}
    for keys, message in [
        ({"label": ["K562", "Opn"]}, "no column 'Opn'.*Open"),
        ({"label": ["K562", "Open"], "columns": ["Open"]}, "give the answer away"),
    ]:
        with pytest.raises(EpiframeError, match=message):
            load("table", {"path": "t.tsv", **keys})
    Path("t.tsv").write_text(text.replace(f"\t{VALUES[5]}\t", "\tn.d.\t"))
    with pytest.raises(EpiframeError, match=r"'K562': t\.tsv, line 7 .*'n\.d\.'"):
        load("table", {"path": "t.tsv", "label": ["K562", "Open"]})


def peaks(places, label=None):
    return Examples.from_rows(Row("p", label=label, places=(place,)) for place in places)


def overlap(a, b):
    return a.chrom[-1] == b.chrom[-1] and a.start < b.end and b.start < a.end


PLACES = st.lists(
    st.builds(
        lambda chrom, start, width: Place(chrom, start, start + width),
        st.sampled_from(["chr1", "1", "chr2"]),
        st.integers(0, 3000),
        st.integers(150, 500),
    ),
    min_size=1,
    max_size=8,
)


@given(PLACES, PLACES, PLACES)
def test_no_peak_is_lost_and_overlaps_are_labelled(a, b, c):
    rows = united([peaks(each) for each in (a, b, c)])
    for place, labels in zip(rows.places, rows.label_texts, strict=True):
        for label, own in zip(labels, (a, b, c), strict=True):
            if any(overlap(place, peak) for peak in own):
                assert label == "1"
            elif label == "1":  # it was joined to that file's peak by a third
                assert min(abs(sum(place[1:3]) - sum(peak[1:3])) for peak in own) < 600
    for file, own in enumerate((a, b, c)):
        assert sum(labels[file] == "1" for labels in rows.label_texts) >= len(own)
    both = Examples.concatenate([peaks(a, "1"), peaks(b, "0")]).labelled("01")
    assert overlaps(both)["overlapping"] == sum(any(overlap(p, n) for p in a) for n in b)


def test_a_shared_peak_is_one_row_between_its_summits():
    a = peaks([Place("chr1", 5000, 5300), Place("chr1", 1000, 1300)])
    b = peaks([Place("1", 1100, 1400), Place("1", 9000, 9300)])
    rows = united([a, b])
    assert rows.label_texts.tolist() == [("1", "0"), ("1", "1"), ("0", "1")]
    assert rows.summits.tolist() == [-1, 1200, -1]
