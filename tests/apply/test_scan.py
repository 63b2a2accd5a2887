import io
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, labelled_dna, random_dna, write_fasta, write_table

import epiframe
from epiframe.apply.scan import Scanner, slider_for
from epiframe.core.alphabet import reverse_complement
from epiframe.data.genome.sliding import Slider, Track, open_tracks
from epiframe.model.calling import Calling

RNG = np.random.default_rng(0)
DNA = random_dna(RNG, 400) + "N" * 100 + random_dna(RNG, 300, 0.02) + "GATC" * 9 + "TTAA" * 30
MEMBERS = [
    "pool.encoders=[{name:kmer,k:4},{name:pseknc1,k:2,lam:5},pseknc,subsequence,kmer]",
    "pool.models=[svm,lr]",
    "ensemble=voting",
    "ensemble.select=false",
    "ensemble.generations=0",
]


def bed(*arguments):
    result = cli("scan", *arguments)
    between = [] if "--bedgraph" in arguments else ["label", "rounded", "strand"]
    names = ["chrom", "start", "end", *between, "score"]
    return pd.read_csv(io.StringIO(result.stdout), sep="\t", names=names), result.stderr


@pytest.fixture
def model():
    return epiframe.run([*write_table(rows=3000), "model=lr", "output=run"]).model


@given(st.lists(st.text("ACGT", max_size=30), max_size=6), st.integers(1, 20), st.integers(1, 45))
def test_stretches_hold_each_window_once(pieces, window, step):
    slider, whole = Slider(window, step, most_windows=3), "".join(pieces)
    found = [
        (stretch.start + offset, stretch.text[offset : offset + window])
        for stretch in slider.stretches([Track("x", 7, pieces)])
        for offset in range(0, len(stretch.text) - window + 1, step)
    ]
    assert found == [
        (7 + i, whole[i : i + window]) for i in range(0, len(whole) - window + 1, step)
    ]
    assert slider.too_short == (len(whole) < window)


@pytest.mark.parametrize("settings", [[], ["strand=both"], ["dataset.task=both"]], ids=str)
def test_scores_equal_predict_s_on_the_windows_cut_out(settings):
    classes = ("0", "1", "2") if "dataset.task=both" in settings else ("0", "1")
    model = epiframe.run([*write_table(classes=classes), *MEMBERS, *settings, "output=run"]).model
    records = {"a": DNA, "short": "ACGT", "b": DNA[::-1]}
    write_fasta("x.fa", [text.lower() for text in records.values()], [*records])
    for step in (1, 7, 60, 100):
        found, summary = bed("run", "x.fa", "--step", step, "--threshold", 0)
        windows = {
            (name, start): text[start : start + 60]
            for name, text in records.items()
            for start in range(0, len(text) - 59, step)
        }
        known = {key: window for key, window in windows.items() if window.count("N") <= 30}
        assert [*zip(found.chrom, found.start, strict=True)] == [*known]
        strands = [*known.values()], [*map(reverse_complement, known.values())]
        forward, reverse = (1 - model.predict_proba(each)[:, 0] for each in strands)
        np.testing.assert_allclose(found.score, np.maximum(forward, reverse), atol=2e-5)
        np.testing.assert_allclose(
            found.score, np.where(found.strand == "-", reverse, forward), atol=2e-5
        )
        assert set(found.strand) == ({"."} if model.symmetric else {"+", "-"})
        assert (abs(found.rounded - 1000 * found.score) <= 0.501).all()
        unscored = len(windows) - len(known)
        assert (f"No score for {unscored} windows" in summary) == bool(unscored)
        assert "1 sequences shorter" in summary
        said = model.predict(np.where(found.strand == "-", *strands[::-1])).astype(int)
        assert (found.label[said > 0] == said[said > 0]).all()


def test_by_default_one_background_window_in_a_hundred_is_called(model):
    write_fasta("x.fa", [random_dna(np.random.default_rng(1), 600_000)])
    for options, share in (([], 0.01), (["--fpr", 0.1], 0.1)):
        found, summary = bed("run", "x.fa", *options)
        assert len(found) / 10_000 == pytest.approx(share, rel=0.6)
        assert f"({len(found) / 10_000:.2%}) are called" in summary


def test_merged_calls_cover_the_same_bases(model):
    write_fasta("x.fa", ["".join(labelled_dna(40)[0])] * 2, ["same", "same"])
    calls, _ = bed("run", "x.fa", "--step", 5)
    merged, _ = bed("run", "x.fa", "--step", 5, "--merge")

    def covered(table):
        return {base for row in table.itertuples() for base in range(row.start, row.end)}

    assert covered(calls) == covered(merged)
    assert (merged.end - merged.start).sum() == 2 * len(covered(calls))
    assert 2 < len(merged) < len(calls)
    assert merged.score.max() == calls.score.max()


def test_a_bedgraph_s_intervals_tile_the_windows_middles(model):
    write_fasta("x.fa", [DNA[:400]])
    track, _ = bed("run", "x.fa", "--step", 10, "--bedgraph")
    assert ([*track.start], [*track.end]) == ([*range(25, 366, 10)], [*range(35, 376, 10)])
    assert [*track.score] == [*bed("run", "x.fa", "--step", 10, "--threshold", 0)[0].score]


def test_regions_of_a_genome(model):
    write_fasta("genome.fa", [DNA], ["1"])
    Path("regions.bed").write_text("chr1\t700\t770\nchr1\t100\t200\nchr1\t150\t230\n")
    found, _ = bed("run", "regions.bed", "--genome", "genome.fa", "--threshold", 0, "--forward")
    assert [*found.start] == [100, 160, 700]
    expected = model.predict_proba([DNA[start : start + 60] for start in found.start])[:, 1]
    np.testing.assert_allclose(found.score, expected, atol=1e-6)
    assert len(bed("run", "chr1:100-230", "--genome", "genome.fa", "--threshold", 0)[0]) == 2
    assert "past the end" in cli("scan", "run", "1:5-9999", "--genome", "genome.fa", code=1).output
    assert "--genome" in cli("scan", "run", "regions.bed", code=1).output


def test_a_window_with_no_countable_word_gets_no_score(model):
    found, summary = bed("run", write_fasta("x.fa", [DNA[:60] + "ACN" * 20]), "--threshold", 0)
    assert ([*found.start], "No score for 1 windows" in summary) == ([0], True)


def test_bad_letters_are_placed(model):
    output = cli("scan", "run", write_fasta("x.fa", ["A" * 1_500_000 + "E"]), code=1).output
    assert "x.fa, line 1 ('s0'): the sequence has 'E' at position 1500001" in output


def test_more_classes_need_a_background():
    epiframe.run([*write_table(classes=("rest", "a", "b")), "model=lr", "output=run"])
    write_fasta("x.fa", [labelled_dna(3, classes=3)[0][2]])
    assert "--background" in cli("scan", "run", "x.fa", code=1).output
    assert [*bed("run", "x.fa", "--background", "rest", "--fpr", 0.2)[0].label] == ["b"]


def test_memory_does_not_grow_with_the_input(model):
    peaks, scanner = (
        [],
        Scanner(model, slider_for(model, step=200), Calling(model.target, 0, 0.9), "+-"),
    )
    for megabases in (12, 36):
        write_fasta("x.fa", [DNA[:400] * 2500 * megabases])
        tracemalloc.start()
        with epiframe.threads.limit(1):
            windows = sum(len(s.starts) for s in scanner.scan(open_tracks("x.fa")))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert windows == 5000 * megabases
    assert peaks[1] < 1.2 * peaks[0]


def test_an_element_is_found_on_the_reverse_strand():
    rng = np.random.default_rng(0)
    elements = [
        random_dna(rng, 20) + "AAGAAAGGAAAGAAGAGAAA" + random_dna(rng, 20) for _ in range(400)
    ]
    write_fasta("pos.fa", elements[:300])
    write_fasta("neg.fa", [random_dna(rng, 60) for _ in range(1500)])
    settings = ["dataset=fasta", "dataset.positive=pos.fa", "dataset.negative=neg.fa", "model=lr"]
    model = epiframe.run([*settings, "output=run"]).model
    write_fasta("genome.fa", ["".join(map(reverse_complement, elements[300:]))], ["chr1"])
    found, _ = bed("run", "genome.fa")
    assert [*found.strand] == ["-"] * 100
    np.testing.assert_allclose(found.score, model.predict_proba(elements[300:])[:, 1], atol=1e-5)
    assert len(bed("run", "genome.fa", "--forward")[0]) < 5
    # Both strands together keep to the rate.
    calls, _ = bed("run", write_fasta("x.fa", [random_dna(rng, 600_000)]), "--fpr", 0.1)
    assert len(calls) / 10_000 == pytest.approx(0.1, rel=0.3)
