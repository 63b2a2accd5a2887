import gzip
from itertools import pairwise
from pathlib import Path
from uuid import uuid4

import numpy as np
import pybigtools
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import random_dna, write_fasta

from epiframe import EpiframeError
from epiframe.core.places import Place, Places
from epiframe.data.activity import abc_scores, usual_activity
from epiframe.data.load import load
from epiframe.data.tracks import read_track

STEPS = [("1", 0, 100, 2.0), ("1", 100, 200, 4.0), ("1", 5000, 5500, 1.0), ("2", 0, 50, 8.0)]
HEADER = "chrom start end chrTSS startTSS endTSS label"
PAIRS = [HEADER, "chr1 50 150 chr1 5000 5001 1", "chr1 150 900 chr1 5000 5001 0"]


def bigwig(path, steps=STEPS, sizes=None):
    pybigtools.open(path, "w").write(sizes or {"1": 9000, "2": 9000}, iter(steps))
    return path


def bedgraph(path, steps=STEPS):
    text = "track type=bedGraph\n" + "".join("\t".join(map(str, s)) + "\n" for s in steps)
    Path(path).write_bytes((gzip.compress if path.endswith(".gz") else bytes)(text.encode()))
    return path


def pairs(lines=PAIRS, **keys):
    Path("pairs.txt").write_text("\n".join(lines))
    return load("pairs", {"path": "pairs.txt"} | keys)


@pytest.mark.parametrize("write", [bigwig, bedgraph])
def test_means_agree_with_pybigwig(write):
    theirs, rng = pytest.importorskip("pyBigWig"), np.random.default_rng(0)
    edges = np.cumsum(rng.integers(1, 40, 4000)).tolist()
    steps = [
        (chrom, start, end, float(np.float32(rng.normal(3, 5))))
        for chrom in "12"
        for start, end in pairwise(edges)
        if rng.random() < 0.7
    ]
    reference = theirs.open(bigwig("all.bw", steps, {"1": 10**5, "2": 10**5}))
    starts = rng.integers(90_000, size=300).tolist()
    places = [Place(c, s, s + int(rng.integers(1, 900))) for c in "21" for s in starts]
    expected = [reference.stats(*place[:3], exact=True)[0] or 0 for place in places]
    path = (
        "all.bw" if write is bigwig else bedgraph("x.bg", rng.permutation(np.array(steps, object)))
    )
    assert 0 in expected
    np.testing.assert_allclose(read_track(path, Places.of(places)).means, expected, 1e-5, 1e-6)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.none() | st.integers(-9, 9), min_size=1, max_size=30).filter(any),
    st.lists(st.tuples(st.integers(0, 30), st.integers(1, 30)), min_size=1, max_size=8),
)
def test_a_mean_is_over_the_bases_that_have_a_value(heights, spans):
    steps = [("1", at, at + 1, height) for at, height in enumerate(heights) if height is not None]
    places = [Place("1", start, start + size) for start, size in spans]
    known = ([h for h in heights[place.start : place.end] if h is not None] for place in places)
    found = read_track(bedgraph(f"{uuid4()}.bg", steps), Places.of(places)).means
    np.testing.assert_allclose(found, [np.mean(own or [0]) for own in known])


@pytest.mark.parametrize("track", ["dnase.bw", "dnase.bedGraph", "dnase.bdg.gz"])
def test_pairs_get_each_element_s_signal_and_their_share(track):
    rows, _ = pairs(tracks=[(bigwig if track.endswith("bw") else bedgraph)(track)])
    assert {name: [*own] for name, own in rows.numbers.items()} == {
        "enhancer_dnase": [3, 4],
        "promoter_dnase": [1, 1],
    }
    np.testing.assert_allclose(rows.abc, [3 / 7, 4 / 7])  # both are within 5 kb


def test_peaks_get_the_signal_of_their_windows():
    Path("yes.narrowPeak").write_text("chr1\t0\t4000\tp\t0\t.\t1\t1\t1\t110\n")
    Path("no.bed").write_text("chr1\t0\t10\n")
    keys = {"positive": "yes.narrowPeak", "negative": "no.bed", "window": 40}
    assert [*load("bed", keys | {"tracks": bigwig("x.bw")})[0].numbers["x"]] == [3.5, 2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("chr3 5 9 chr3 50 51 0", "line 4.*chr3:5-9 is on a chromosome that x.bw lacks"),
        ("chr2 5 9 chr2 9500 9501 0", "line 4.*past the end of its chromosome, which has 9,000"),
        ("chr2 5 9 chr2 0 0 0", "line 4.*no coordinates"),
        ("chr2 5 9 NA NA NA 0", "line 4.*no coordinates"),
    ],
)
def test_rows_that_a_track_cannot_serve(line, message):
    with pytest.raises(EpiframeError, match=f"{message}.*dataset.missing=skip"):
        pairs([*PAIRS, line], tracks=bigwig("x.bw"))
    rows, provenance = pairs([HEADER, line, *PAIRS[1:]], tracks="x.bw", missing="skip")
    assert ([*rows.row_numbers], provenance.skipped) == ([1, 2], 1)


def test_files_of_different_assemblies_are_refused_even_when_skipping():
    tracks = [bigwig("a.bw"), bigwig("b.bw", sizes={"1": 9001, "2": 9000})]
    with pytest.raises(EpiframeError, match=r"b.bw and a.bw are on different assemblies"):
        pairs(tracks=tracks, missing="skip")
    genome = write_fasta("genome.fa", [random_dna(np.random.default_rng(0), 9000)], ["chr1"])
    assert len(pairs(tracks="a.bw", genome=genome)[0]) == 2
    with pytest.raises(EpiframeError, match=r"b.bw and genome.fa are on different assemblies"):
        pairs(tracks="b.bw", genome=genome)


def test_an_hg19_table_refuses_a_grch38_track(real_data):
    track = bigwig("x.bw", STEPS[:1], {"1": 248956422})
    with pytest.raises(EpiframeError, match="is GRCh38"):
        load("targetfinder", {"cell_line": "NHEK", "tracks": track, "missing": "skip"})


def test_files_that_are_no_whole_track():
    Path("cut.bw").write_bytes(Path(bigwig("x.bw")).read_bytes()[:200])
    Path("peaks.bed").write_text("chr1\t5\t9\tname\t0\t+\n")
    bedgraph("word.bg", [*STEPS, ("2", 60, 70, "high")])
    faults = {"cut.bw": "truncated", "peaks.bed": "neither", "word.bg": "line 6.*'high'"}
    for path, message in faults.items():
        with pytest.raises(EpiframeError, match=message):
            pairs(tracks=path)


def test_another_cell_type_is_tested_on_its_own_tracks():
    for name in ("K562", "HepG2"):
        lines = [f"{HEADER} CellType", *(f"{line} {name}" for line in PAIRS[1:])]
        Path(name).write_text("\n".join(lines))
    keys = {"path": "K562", "tracks": {"dnase": bigwig("a.bw")}}
    with pytest.raises(EpiframeError, match="needs tracks of its own"):
        load("pairs", keys | {"test": "HepG2"})
    other = {"path": "HepG2", "tracks": {"dnase": bedgraph("b.bg", [("1", 0, 9000, 5)])}}
    rows, _ = load("pairs", keys | {"test": other})
    assert [*rows.activity] == [3, 4, 5, 5]
    np.testing.assert_allclose(rows.abc, [3 / 7, 4 / 7, 0.5, 0.5])


def test_each_cell_type_of_a_table_has_its_own_candidates():
    cells = ["cell_type signal", "A 2", "A 6", "B 3"]
    lines = [f"{line} {more}" for line, more in zip([*PAIRS, PAIRS[1]], cells, strict=True)]
    np.testing.assert_allclose(pairs(lines, columns="signal")[0].abc, [0.25, 0.75, 1])


@given(
    st.lists(st.tuples(st.integers(0, 99), st.integers(0, 10**6), st.integers(0, 3)), min_size=1)
)
def test_the_abc_score_is_a_share_whatever_the_order(rows):
    effects = [activity / max(distance, 5000) for activity, distance, _ in rows]
    totals = [
        sum(e for e, other in zip(effects, rows, strict=True) if other[2] == row[2]) for row in rows
    ]
    found = abc_scores(*np.array(rows).T)
    np.testing.assert_allclose(found, np.divide(effects, np.where(totals, totals, 1)))
    assert [*abc_scores(*np.array(rows[::-1]).T)[::-1]] == [*found]


@pytest.mark.parametrize(
    ("names", "tracks", "chosen"),
    [
        ("CTCF H3K27ac.RPM DHS.RPM DHS.rank", "", "DHS.RPM H3K27ac.RPM"),
        ("mine ENCFF1 ENCFF2", "ENCFF1 ENCFF2", "ENCFF1 ENCFF2"),
        ("distanceToTSS pValue signal", "", "signal"),
        ("distance", "", ""),
    ],
)
def test_what_activity_is_made_of(names, tracks, chosen):
    numbers = {"dnase_peak": np.array([0, 1.0]), "atac_z": np.array([-1, 2.0])}
    numbers |= dict.fromkeys(names.split(), np.array([0.5, 7]))
    assert usual_activity(numbers, tracks.split()) == tuple(chosen.split())
