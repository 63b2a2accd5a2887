import io
import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from support import cli, read_rows, read_tsv, write_fasta

import epiframe
from epiframe.core.alphabet import reverse_complement
from epiframe.core.places import Place
from epiframe.data.genome.intervals import Intervals
from epiframe.data.load import load
from epiframe.errors import EpiframeError
from epiframe.evaluation.related.relations import Relations


def patchy_dna(rng, patches):
    """Stretches of 2 kb that differ in GC; some are soft-masked, and some are gaps."""
    gc = np.repeat(rng.uniform(0.3, 0.7, patches), 2000)
    letters = np.frombuffer(b"ATGC", np.uint8)[
        2 * (rng.random(len(gc)) < gc) + rng.integers(0, 2, len(gc))
    ]
    kind = np.repeat(rng.choice(3, patches, p=[0.5, 0.4, 0.1]), 2000)
    return np.choose(kind, [letters, letters + 32, np.uint8(ord("N"))]).tobytes().decode()


GENOME = {name: patchy_dna(np.random.default_rng(int(name)), 600) for name in "12"}


def gc(text):
    return sum(map(text.upper().count, "GC")) / len(text)


def masked(text):
    return sum(map(str.islower, text)) / len(text)


def letters(window):
    return GENOME[window.chrom.removeprefix("chr")][window.start : window.end]


@pytest.fixture
def peaks():
    """narrowPeak of GC-rich, mostly unmasked DNA, with summits off centre, on any strand."""
    write_fasta("genome.fa", [*GENOME.values()], [*GENOME])
    lines = []
    for chrom, dna in GENOME.items():
        for start in range(500, len(dna), 4000):
            text = dna[start : start + 1000]
            if gc(text) > (0.66 if masked(text) else 0.56):
                strand = "+-."[len(lines) % 3]
                line = f"chr{chrom} {start} {start + 900} p{len(lines)} 0 {strand} 5.5 -1 2 200\n"
                lines.append(line.replace(" ", "\t"))
    Path("peaks.bed").write_text("".join(lines))
    return {"positive": "peaks.bed", "genome": "genome.fa"}


def test_drawn_negatives_are_like_the_positives_and_clear_of_everything(peaks):
    Path("exclude.bed").write_text("1\t0\t200000\n")
    dataset, provenance = load("bed", peaks | {"exclude": "exclude.bed"})
    assert (provenance.window, provenance.strand) == ((300,), "both")
    positives, negatives = (dataset[dataset.labels == label].rows for label in (1, 0))
    for row in positives:
        text = letters(
            Place(row.places[0].chrom, (start := row.places[0].start + 50), start + 300)
        ).upper()
        assert row.sequences[0] == (
            reverse_complement(text) if row.places[0].strand == "-" else text
        )
    assert sorted(r.places[0][::3] for r in positives) == sorted(
        r.places[0][::3] for r in negatives
    )
    for measure in (gc, masked):
        values = [measure(letters(row.windows[0])) for row in dataset.rows]
        assert roc_auc_score(dataset.labels, values) == pytest.approx(0.5, abs=0.03)
    assert not any("N" in row.sequences[0] for row in negatives)
    assert all(
        place.start >= 200_000 for row in negatives if (place := row.places[0]).chrom == "chr1"
    )
    places = sorted(row.places[0] for row in dataset.rows)
    assert all(a.chrom != b.chrom or a.end <= b.start for a, b in pairwise(places))
    assert len({row.places[0].start % 75 for row in negatives}) > 30
    assert np.bincount(Relations(dataset).groups).max() <= 4


def test_saved_negatives_give_the_same_rows_and_the_seed_decides_them(peaks):
    lines = Path("peaks.bed").read_text().splitlines(keepends=True)
    Path("peaks.bed").write_text("".join(lines[::2]))
    Path("test.bed").write_text("".join(lines[1::2]))
    drawn, again, other = (load("bed", peaks | {"test": "test.bed"}, seed)[0] for seed in (0, 0, 1))
    assert drawn.artifacts == again.artifacts != other.artifacts
    places = sorted(row.places[0] for row in drawn.rows)
    assert all(a.chrom != b.chrom or a.end <= b.start for a, b in pairwise(places))
    assert drawn[drawn.is_test].class_counts() == dict.fromkeys("01", len(lines) // 2)
    for name, text in drawn.artifacts.items():
        Path(name).write_text(text)
    saved = {"negative": "negatives.bed", "test": ["test.bed", "test_negatives.bed"]}
    given_back = load("bed", peaks | saved, 5)[0]
    assert (given_back.digest(), given_back.artifacts) == (drawn.digest(), {})
    assert given_back.describe_rows() == drawn.describe_rows()
    mixed = load("bed", peaks | saved | {"test": "test.bed"})[0]
    assert [*mixed.artifacts] == ["test_negatives.bed"]


def test_crowded_peaks_keep_their_groups_apart():
    write_fasta("genome.fa", [GENOME["1"].replace("N", "")[:300_000]], ["1"])
    Path("x.bed").write_text("".join(f"1\t{s}\t{s + 300}\n" for s in range(0, 299_000, 1500)))
    dataset, _ = load("bed", {"positive": "x.bed", "genome": "genome.fa"})
    assert dataset.class_counts() == {"0": 200, "1": 200}
    assert np.bincount(Relations(dataset).groups).max() < 40


def test_decoy_dna_and_stranded_elements():
    Path("x.bed").write_text("".join(f"chr1\t{s}\t{s + 9}\t.\t0\t-\n" for s in range(0, 9000, 90)))
    dataset, provenance = load("bed", {"positive": "x.bed", "genome": "decoy", "window": 41})
    assert (provenance.strand, provenance.nature, len(dataset)) == ("given", "decoy", 200)
    assert (dataset.lengths() == 41).all()


def test_where_the_genome_falls_short(peaks):
    write_fasta("genome.fa", [GENOME["1"], "ACGT" * 100], ["1", "M"])
    with pytest.raises(EpiframeError, match=r"peaks.bed, line \d+.*chr2.*lacks.*missing=skip"):
        load("bed", peaks)
    with Path("peaks.bed").open("a") as file:
        file.write("chrM\t0\t400\n")
    dataset, provenance = load("bed", peaks | {"missing": "skip"})
    assert len(set(dataset.class_counts().values())) == 1
    assert provenance.skipped == Path("peaks.bed").read_text().count("chr2")
    Path("all.bed").write_text("1\t0\t1200000\n")
    with pytest.raises(EpiframeError, match="room for only 0"):
        load("bed", peaks | {"missing": "skip", "exclude": ["all.bed"]})
    with pytest.raises(EpiframeError, match=r"dataset\.genome"):
        load("bed", {"positive": "peaks.bed"})


@pytest.mark.parametrize(
    ("rest", "summit"),
    [
        ("p 0 . 5.5 3 2 20", 120),
        ("p 0 . 5.5 3 2 -1", None),
        ("p 0 + 5 -1 2 20 3.1 2.2 100 200 4", 120),  # as IDR writes it
        ("p 0 + 100 200 0 2 10,20, 0,80,", None),  # BED12
        ("p 0 + 100 200 255,0,0 20", None),  # BED9 and a number
        ("7 8 9 10 11 12 13", None),  # counts
    ],
)
def test_only_narrow_peak_has_a_summit(rest, summit):
    Path("x.bed").write_text(f"chr1 100 200 {rest}\n".replace(" ", "\t"))
    assert read_rows("x.bed", parts=1)[0].summit == summit


def test_a_summit_outside_its_peak():
    Path("x.bed").write_text("chr1 100 200 p 0 . 5.5 3 2 150\n")
    with pytest.raises(EpiframeError, match=r"x\.bed, line 1: the summit"):
        read_rows("x.bed", parts=1)[0]


spans = st.builds(
    lambda c, s, n: Place(c, s, s + n),
    st.sampled_from("12"),
    st.integers(0, 50),
    st.integers(1, 30),
)


@given(st.lists(spans), spans, st.integers(0, 5))
def test_intervals_against_brute_force(places, query, slack):
    assert sorted(Intervals(places).overlapping(query, slack)) == [
        index
        for index, (chrom, start, end, _) in enumerate(places)
        if chrom == query.chrom and start < query.end + slack and end > query.start - slack
    ]


def test_commands_cut_peaks_as_training_did(peaks):
    settings = ["dataset=bed", *(f"dataset.{key}={value}" for key, value in peaks.items())]
    result = epiframe.run([*settings, "encoder.k=2", "model=lr", "split=random", "output=run"])
    tested = read_tsv("run/predictions.tsv").query("label == 1")
    names = "#chrom start end name score strand signalValue pValue qValue peak\n".replace(" ", "\t")
    Path("named.bed").write_text(names + Path("peaks.bed").read_text())
    for file in ("peaks.bed", "named.bed"):
        found = read_tsv(io.StringIO(cli("predict", "run", file, "--genome", "genome.fa").stdout))
        assert [*found.id[tested.row]] == [*tested.id]
        np.testing.assert_allclose(found.score[tested.row], tested.score, atol=1e-6)
    dataset = epiframe.load_dataset(settings)
    cli("encode", "peaks.bed", "--genome", "genome.fa", "-p", "k=2", "-o", "x.npy")
    sequences = [row.sequences[0] for row in dataset.rows if row.label == "1"]
    np.testing.assert_allclose(np.load("x.npy"), result.model.encoders[0].transform(sequences))
    Path("n.bed").write_text(dataset.artifacts["negatives.bed"])
    files = ["--positive", "peaks.bed", "--negative", "n.bed", "--genome", "genome.fa"]
    counts = json.loads(cli("evaluate", "run", *files, "--json").stdout)["rows"]
    assert sum(counts.values()) == len(dataset)
    assert "--positive" in cli("evaluate", "run", "peaks.bed", code=1).output
