"""Reading known motifs, scanning for them, and `encoder=motifs`."""

from pathlib import Path

import numpy as np
import pytest
from Bio import motifs as biopython
from hypothesis import given
from hypothesis import strategies as st
from support import cli, in_new_process, random_dna, read_tsv, write_fasta, write_table

import epiframe
from epiframe.apply.windows import Windows
from epiframe.core.alphabet import reverse_complement
from epiframe.core.sequences import Sequences
from epiframe.encoders import Motifs
from epiframe.errors import EpiframeError
from epiframe.fingerprint import content_key
from epiframe.motifs.library import open_library
from epiframe.motifs.scanning import Scanner

SHARES = np.array([[0, 0, 8, 2], [9, 1, 0, 0], [0, 0, 0, 10], [1, 7, 1, 1]]) / 10  # GATC
ROWS = "".join(" ".join(map(str, row)) + "\n" for row in SHARES)
MEME = (
    "MEME version 4\n\nALPHABET= ACGT\n\nBackground letter frequencies\nA .25 C .25 G .25 T .25\n\n"
    f"MOTIF M1 dam\n\nletter-probability matrix: alength= 4 w= 4 nsites= 10\n{ROWS}URL none\n"
)
FILES = {
    "meme": MEME,
    "with log-odds": MEME.replace("letter-", "log-odds matrix: w= 4\n-1 2 3 4\n------\nletter-"),
    "windows": "\ufeff" + MEME.replace("\n", "\r\n"),
    "jaspar": ">M1\tdam\nA  [ 0 9 0 1 ]\nC  [ 0 1 0 7 ]\nG  [ 8 0 0 1 ]\nT  [ 2 0 10 1 ]\n",
    "bare jaspar": ">M1 dam\n0 9 0 1\n0 1 0 7\n8 0 0 1\n2 0 10 1",
    "homer": f">GATC\tdam/E.coli/Homer\t5.1\t-100\n{ROWS}",
}


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_matrix(kind):
    Path("motifs").write_bytes(FILES[kind].encode())
    library = open_library("motifs")
    assert library.names == ["dam"]
    np.testing.assert_allclose(library.matrices[0], SHARES, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no motif"),
        (">chr1\nACGTACGT\n", "line 1: the motif 'chr1' needs four numbers"),
        (MEME.replace("0.9 0.1", "0.9 O.1"), "line 8: the motif 'M1' needs four numbers"),
        (MEME.replace("0.9 0.1", "0.9"), "needs four numbers"),
        (MEME.replace("0.9", "-0.9"), "not log-odds"),
        (">long\n" + ROWS * 30, "longer than 100"),
    ],
)
def test_a_bad_library_is_named(text, message):
    Path("motifs").write_text(text)
    with pytest.raises(EpiframeError, match=message):
        open_library("motifs")


def test_jaspar_is_as_its_own_package_gives_it():
    from pyjaspar import jaspardb

    theirs = jaspardb("JASPAR2026").fetch_motifs(collection="CORE", tax_group="nematodes")
    theirs.sort(key=lambda motif: motif.matrix_id)
    Path("theirs.jaspar").write_text(biopython.write(theirs, "jaspar"))
    ours, written = open_library(taxon="nematodes"), open_library("theirs.jaspar")
    assert (ours.ids, ours.names) == ([m.matrix_id for m in theirs], [m.name for m in theirs])
    np.testing.assert_allclose(ours.columns, written.columns, atol=2e-3)
    with pytest.raises(EpiframeError, match="Did you mean 'plants'"):
        open_library(taxon="plant")


@given(st.integers(0, 1000))
def test_scores_are_those_of_the_definition(seed):
    rng = np.random.default_rng(seed)
    matrices = [rng.dirichlet([0.4] * 4, n) for n in rng.integers(1, 11, rng.integers(1, 20))]
    texts = [random_dna(rng, n, unknown=0.05) for n in rng.integers(1, 25, 3)]
    expected, best, inner = {}, *np.zeros((2, 3, len(matrices)))
    for motif, row, start, reverse in np.ndindex(len(matrices), 3, 25, 2):
        site = texts[row][start : start + len(matrices[motif])]
        if len(site) == len(matrices[motif]) and "N" not in site:
            letters = enumerate(reverse_complement(site) if reverse else site)
            shares = np.array([matrices[motif][at, "ACGT".index(base)] for at, base in letters])
            bits = np.log2((shares + 0.01) / 1.04 / 0.25).sum()
            best[row, motif] = max(best[row, motif], bits)
            if start + len(site) > 5 and start < len(texts[row]) - 5:
                inner[row, motif] = max(inner[row, motif], bits)
            expected |= {(motif, row, start, reverse): bits} if bits >= 1.2345 else {}
    scanner = Scanner(matrices)
    np.testing.assert_allclose(scanner.best(Sequences.of(texts)), best, atol=1e-4)
    np.testing.assert_allclose(scanner.best(Sequences.of(texts), margins=5), inner, atol=1e-4)
    *places, bits = scanner.sites(Sequences.of(texts), 1.2345)
    assert dict(zip(zip(*places, strict=True), bits, strict=True)) == pytest.approx(expected, 1e-4)


@given(st.integers(0, 1000), st.integers(1, 40), st.sampled_from([0.02, 0.2, 1]))
def test_windows_and_mutants_equal_the_sequences_written_out(seed, width, share):
    rng = np.random.default_rng(seed)
    scanner = Scanner([rng.dirichlet([0.6] * 4, n) for n in rng.integers(1, 14, 20)])
    whole = Sequences.of([random_dna(rng, 500, unknown=0.02)])
    starts = np.r_[0, np.flatnonzero(rng.random(500 - width) < share) + 1]
    expected = scanner.best(whole.windows(starts, width))
    np.testing.assert_array_equal(scanner.best_of_windows(whole.codes, starts, width), expected)

    texts = [random_dna(rng, length, unknown=0.05) for length in (width, 1, 30)]
    changes = [(r, at, alt) for r in (2, 0, 1) for at, alt in np.ndindex(len(texts[r]), 5)]
    written = [texts[r][:at] + "ACGTN"[alt] + texts[r][at + 1 :] for r, at, alt in changes]
    found = scanner.best_of_mutants(Sequences.of(texts), *np.transpose(changes))
    np.testing.assert_array_equal(found, scanner.best(Sequences.of(written)))


@pytest.mark.parametrize("strand", ["given", "both"])
def test_a_model_s_scans_and_effects_equal_its_predictions(strand):
    settings = ["encoder=motifs", "encoder.taxon=fungi", "model=lr", f"strand={strand}"]
    model = epiframe.run([*write_table(rows=200), *settings]).model
    dna = random_dna(np.random.default_rng(1), 200)
    windows = Windows(Sequences.of([dna]).codes, np.arange(141), 60, 1)
    found = windows.outputs(model, model.predictor, np.ones(141, bool), reverse=True)
    cut_out = [reverse_complement(dna[at : at + 60]) for at in range(141)]
    np.testing.assert_allclose(found, model.predict_proba(cut_out), atol=1e-6)

    effects = epiframe.explain(model, [own := dna[:60]]).effects
    written = [own[: e.position - 1] + e.alt + own[e.position :] for e in effects.itertuples()]
    np.testing.assert_allclose(effects.alt_score, model.predict_proba(written)[:, 1], atol=1e-6)


def test_an_edited_library_is_another_encoder():
    Path("mine.meme").write_text(MEME)
    encoder = Motifs("mine.meme")
    before = content_key(encoder)
    assert encoder.transform(["TTGATCAA", "AAAAAAAA"]).ravel() == pytest.approx([1, 0])
    assert content_key(encoder) == before
    Path("mine.meme").write_text(MEME.replace("0.9 0.1", "0.1 0.9"))
    assert content_key(Motifs("mine.meme")) != before
    assert encoder.set_params(library=None, taxon="fungi").width() > 100


def test_a_model_holds_its_motifs():
    Path("mine.meme").write_text(MEME)
    cli(*write_table(), "encoder=motifs", "encoder.library=mine.meme", "model=lr", "output=run")
    Path("mine.meme").unlink()
    write_fasta("new.fa", ["CA" * 14 + "GATC" + "CA" * 14, "CA" * 30])
    script = (
        "import sys; from epiframe.cli import main;"
        "main(['predict', 'run', 'new.fa', '-o', 'out.tsv'], standalone_mode=False);"
        "print(*sys.modules)"
    )
    assert not {"pyjaspar", "sklearn", "pandas"} & set(in_new_process("-c", script).stdout.split())
    assert read_tsv("out.tsv")["predicted"].tolist() == [1, 0]
