import json
from collections import Counter
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from support import cli, random_dna, read_rows, read_tsv, write_fasta

import epiframe
from epiframe.core.sequences import Sequences
from epiframe.data.load import load
from epiframe.data.negatives.shuffles import shuffled
from epiframe.errors import EpiframeError
from epiframe.evaluation.related.relations import Relations

SITE = "TGACGTCAGGCT"


def bound(rows, seed=0):
    rng = np.random.default_rng(seed)
    return [SITE.join(random_dna(rng, rng.integers(20, 50)) for _ in "ab") for _ in range(rows)]


def write_peaks(name, numbers):
    """Every 5,000th base of the genome starts a site."""
    rng = np.random.default_rng(0)
    write_fasta("genome.fa", ["".join(SITE + random_dna(rng, 4988) for _ in range(402))], ["1"])
    Path(name).write_text("".join(f"1\t{5000 * i}\t{5000 * i + 12}\n" for i in numbers))
    return name


@given(st.lists(st.text("ACGTN", max_size=40), min_size=1, max_size=4), st.integers(0, 99))
def test_a_shuffle_keeps_dinucleotides_and_unknown_bases_and_ignores_other_rows(texts, seed):
    found = [*shuffled(Sequences.of(texts), seed)]
    assert found[-1:] == [*shuffled(Sequences.of(texts[-1:]), seed)]
    for text, shuffle in zip(texts, found, strict=True):
        for before, after in zip(text.split("N"), shuffle.split("N"), strict=True):
            assert Counter(pairwise(f"^{before}$")) == Counter(pairwise(f"^{after}$"))


@pytest.mark.parametrize("text", ["AACAGCGAC", "ACGATCAGA", "CACCATCTG"])
def test_every_possible_shuffle_is_as_likely(text):
    wanted = sorted(pairwise(text))
    middles = product(set(text), repeat=len(text) - 2)
    others = (text[0] + "".join(middle) + text[-1] for middle in middles)
    possible = {other for other in others if sorted(pairwise(other)) == wanted}
    found = Counter(shuffled(Sequences.of(["N".join([text] * 20_000)]), 0)[0].split("N"))
    assert set(found) == possible
    assert len(possible) > 5
    assert chisquare([*found.values()]).pvalue > 0.001


def test_fasta_gets_a_shuffle_in_each_positives_group_and_so_does_its_test():
    files = {"positive": write_fasta("a.fa", bound(9)), "test": write_fasta("b.fa", bound(4, 1))}
    rows, _ = load("fasta", files | {"negative": "shuffled"})
    assert rows.labels.tolist() == [1] * 13 + [0] * 13
    assert rows.is_test.tolist() == ([False] * 9 + [True] * 4) * 2
    assert rows.row_numbers.tolist() == [*range(26)]
    groups = Relations(rows).groups
    assert (groups[:13] == groups[13:]).all()
    assert len(set(groups)) == 13
    for name, own in ("negatives.fa", rows[13:22]), ("test_negatives.fa", rows[22:]):
        Path(name).write_text(rows.artifacts[name])
        assert [row.sequences[0] for row in read_rows(name)] == [*own.part(0)]
    assert load("fasta", files | {"negative": "shuffled"}, seed=1)[0].digest() != rows.digest()


@pytest.mark.parametrize("test", [["b.fa", "c.fa"], {"positive": "b.fa", "negative": "c.fa"}])
def test_a_test_set_may_bring_its_own_negatives(test):
    for seed, name in enumerate(["a.fa", "b.fa", "c.fa"]):
        write_fasta(name, bound(5, seed))
    rows, _ = load("fasta", {"positive": "a.fa", "negative": "shuffled", "test": test})
    assert [*rows[rows.is_test & (rows.labels == 0)].part(0)] == bound(5, 2)
    assert [*rows.artifacts] == ["negatives.fa"]


def test_rows_labelled_negative_are_not_taken_for_positives():
    write_fasta("a.fa", bound(2), ["a|1|training", "b|0|training"])
    with pytest.raises(EpiframeError, match="is labelled '0'"):
        load("fasta", {"positive": "a.fa", "negative": "shuffled"})


def test_a_run_on_positives_alone_learns_replays_and_is_evaluated_alike():
    write_fasta("a.fa", bound(300))
    data = ["dataset=fasta", "dataset.positive=a.fa", "dataset.negative=shuffled"]
    result = epiframe.run([*data, "model=gkm", "model.l=8", "output=out"])
    assert result.metrics["test"]["auroc"] > 0.95
    assert len(read_rows("out/negatives.fa")) == 300
    cli("--config-dir", "out", "--config-name", "run", "output=again")
    assert read_tsv("again/predictions.tsv").equals(read_tsv("out/predictions.tsv"))
    write_fasta("b.fa", bound(50, 1) + bound(300))
    found = cli("evaluate", "out", "--positive", "b.fa", "--negative", "shuffled", "--json")
    found = json.loads(found.stdout)
    assert found["rows"] == {"test": 220, "marked_training": 0, "related": 480}
    assert found["test"]["auroc"] > 0.95
    refused = cli("evaluate", "out", "--positive", "b.fa", "--genome", "decoy", code=1)
    assert "--negative shuffled" in refused.output


def test_peaks_are_shuffled_or_matched_in_training_and_in_evaluate():
    write_peaks("a.bed", range(1, 301))
    data = ["dataset=bed", "dataset.positive=a.bed", "dataset.negative=shuffled"]
    data += ["dataset.window=80", "model=gkm", "model.l=8"]
    result = epiframe.run([*data, "dataset.genome=genome.fa", "output=out"])
    assert result.model.symmetric
    assert result.metrics["test"]["auroc"] > 0.95
    for negative in [], ["--negative", "shuffled"]:
        given = ["--positive", write_peaks("b.bed", range(320, 400)), "--genome", "genome.fa"]
        found = json.loads(cli("evaluate", "out", *given, *negative, "--json").stdout)
        assert sum(found["rows"].values()) == 160
        assert found["test"]["auroc"] > 0.95
    decoy = epiframe.run([*data, "dataset.genome=decoy"]).metrics
    assert decoy["validation"]["auroc"] == pytest.approx(0.5, abs=0.08)
    with pytest.raises(EpiframeError, match="exclude has no effect"):
        epiframe.run([*data, "dataset.genome=decoy", "dataset.exclude=b.bed"])
