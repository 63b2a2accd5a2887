import gzip
import io
from dataclasses import replace
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from Bio import bgzf
from hypothesis import HealthCheck, assume, example, given, settings
from hypothesis import strategies as st
from scipy.special import logit
from support import cli, in_new_process, labelled_dna, random_dna, read_tsv, write_fasta

import epiframe
from epiframe.apply import explain as explaining
from epiframe.apply import variants
from epiframe.apply.explain import explain
from epiframe.apply.variants import variant_effects
from epiframe.core.alphabet import reverse_complement
from epiframe.core.classes import target_for
from epiframe.core.rows import Place, Row
from epiframe.data.public import demo
from epiframe.encoders import Kmer
from epiframe.errors import EpiframeError
from epiframe.model.committee import FittedMember
from epiframe.motifs.library import open_library

FILES = Path(__file__).parents[1] / "files"
WIDTH = 60
CHROM = random_dna(np.random.default_rng(1), 12_000)
GENOME = f">chr1\n{CHROM.lower()}\n>chr2\n{CHROM[::-1]}\n>chrN\n{'N' * 300}\n"
HEADER = "##fileformat=VCFv4.3\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
in_a_folder = settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The folder of a single model, a two-strand ensemble of three classes, and the demo's."""
    folder = tmp_path_factory.mktemp("models")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("EPIFRAME_CACHE", str(folder / "cache"))
        patch.setattr("epiframe.runs.tracking.record", lambda result: None)
        pool = ["pool.encoders=[kmer,cksnap]", "pool.models=[lr]", "ensemble=voting"]
        pool += ["ensemble.select=false", "ensemble.generations=0", "strand=both"]
        for name, classes, more in ("single", 2, ["model=lr"]), ("three", 3, pool):
            sequences, labels = labelled_dna(150 * classes, classes, WIDTH)
            pd.DataFrame({"sequence": sequences, "label": labels}).to_csv("rows.csv", index=False)
            epiframe.run(["dataset=table", "dataset.path=rows.csv", *more, f"output={name}"])
        epiframe.run(["dataset.loci=120", "model=lr", "output=demo"])
    return folder


@pytest.fixture(scope="module")
def single(models):
    return epiframe.load(models / "single")


@pytest.fixture(autouse=True)
def genome():
    Path("genome.fa").write_text(GENOME)


def write_vcf(*lines, header=HEADER):
    text = header + "".join("\t".join(map(str, line)) + "\t.\t.\t.\n" for line in lines)
    Path("in.vcf").write_text(text)
    return text


def snv(pos, chrom="chr1"):
    return chrom, pos, f"rs{pos}", CHROM[pos - 1], "ACGTA"["ACGT".index(CHROM[pos - 1]) + 1]


def around(text, middle, width=WIDTH):
    return ("N" * width + text + "N" * width)[middle + width - width // 2 :][:width]


def with_member(model, encoder, learner):
    members = [FittedMember("own", [encoder], learner)]
    plain = replace(model.target, calibration=None)
    return replace(model, predictor=replace(model.predictor, members=members, target=plain))


class Formula:
    """A learner whose log-odds are a known function of its columns."""

    def __init__(self, function):
        self.function = function

    def predict_proba(self, X):
        score = 1 / (1 + np.exp(-self.function(X.astype(float))))
        return np.column_stack([1 - score, score])


class WholeRows:
    reads_rows, learns = True, True

    def transform(self, rows):
        return [
            [r.places[0].start, r.columns["signal"], r.sequences[0].count("G")] for r in rows.rows
        ]

    def get_feature_names_out(self):
        return ["start", "signal", "G"]


@in_a_folder
@given(
    start=st.integers(5, len(CHROM) - 20) | st.sampled_from([5, len(CHROM) - 20]),
    removed=st.integers(0, 12),
    added=st.text("ACGT", max_size=12),
    padding=st.tuples(st.integers(1, 5), st.integers(0, 5)),
)
def test_an_allele_scores_as_predict_does_with_it_written_in(
    single, start, removed, added, padding
):
    end = start + removed
    before, after = CHROM[start - padding[0] : start], CHROM[end : end + padding[1]]
    ref, alt = before + CHROM[start:end] + after, before + added + after
    # The change cannot be written any shorter, nor further to the left.
    assume((before + CHROM[start:end])[-1] != (before + added)[-1])
    assume(not (removed and added.startswith(CHROM[start])))
    write_vcf(("1", start - len(before) + 1, ".", ref.lower(), alt))
    changed = CHROM[:start] + added + CHROM[end:]
    windows = [around(CHROM, (start + end) // 2), around(changed, start + len(added) // 2)]
    expected = single.predict_proba(windows)[:, 1]
    found = variant_effects(single, "in.vcf", "genome.fa").iloc[0]
    assert [found.ref_score, found.alt_score] == pytest.approx(expected, abs=1e-6)
    assert found.delta_log_odds == pytest.approx(np.diff(logit(expected))[0], abs=1e-4)


def test_windows_are_centred_however_the_change_is_padded():
    def windows(start, ref, alt):
        text = "ttttttttabcdefghijklmnopqrsssssss"
        return variants.allele_windows(text[start + 2 : start + len(ref) + 14], ref, alt, 6)

    assert windows(6, "g", "X") == windows(5, "fghi", "fXhi") == ("defghi", "defXhi")
    assert windows(5, "fgh", "f") == windows(4, "efghi", "efi") == ("efghij", "defijk")
    assert windows(5, "f", "fXY") == ("defghi", "efXYgh")
    assert windows(5, "fghijkl", "f") is None


def test_every_allele_gets_a_row_in_input_order(models, monkeypatch):
    monkeypatch.setattr(variants, "_LOOKUP_ALLELES", 4)
    base, last = CHROM[499], len(CHROM)
    kinds = ["<DEL>", "*", f"{base}]chr2:5]", f".{base}", ".", base + "A" * WIDTH]
    other = ("2", 100, "other", CHROM[-100], "N")
    write_vcf(snv(last), ("chr1", 500, "x", base, ",".join([snv(500)[4], *kinds])), other, snv(1))
    result = cli("variants", models / "three", "in.vcf", "--genome", "genome.fa", "--sequences")
    table = read_tsv(io.StringIO(result.stdout))
    assert list(table.line) == [3, *[4] * 7, 5, 6]
    assert list(table.alt[2:8]) == kinds
    assert "6 of 10 alleles have no score: 2 breakend, 1 symbolic, 1 overlapping" in result.stderr
    scored = table[table.note == ""]
    windows = [
        around(CHROM, last - 1),
        around(CHROM, 499),
        around(CHROM[::-1], 99),
        around(CHROM, 0),
    ]
    assert list(scored.ref_sequence) == windows
    assert [text[WIDTH // 2] for text in scored.alt_sequence] == list(scored.alt)
    assert (table.alt_score_2[table.note != ""] == "").all()
    expected = epiframe.load(models / "three").predict_proba(scored.alt_sequence)
    np.testing.assert_allclose(scored.filter(like="alt_score").astype(float), expected, atol=1e-6)


def test_files_as_they_are_really_saved(single):
    text = write_vcf(snv(9000), snv(100))
    clean = variant_effects(single, "in.vcf", "genome.fa").drop(columns="line")
    with bgzf.BgzfWriter("genome.fa.gz") as file, bgzf.BgzfWriter("in.vcf.bgz") as vcf:
        file.write(GENOME)
        vcf.write(text)
    Path("in.vcf.gz").write_bytes(gzip.compress(text.encode()))
    Path("windows.vcf").write_bytes(("\ufeff" + text.replace("\n", "\r\n\r\n")).encode())
    Path("bare.vcf").write_text(
        text.removeprefix(HEADER).replace("\t.", "").replace("\t", " ")[:-1]
    )
    for name in "in.vcf.bgz", "in.vcf.gz", "windows.vcf", "bare.vcf":
        found = variant_effects(single, name, "genome.fa.gz").drop(columns="line")
        pd.testing.assert_frame_equal(found, clean)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (("chr1", 70, ".", snv(70)[4], "N"), "chr1:70 has the reference allele"),
        (snv(70, "chr9"), "lacks.*skip_missing=True"),
        (("chr1", 99999, ".", "A", "C"), "past the end"),
        (("chrN", 150, ".", "A", "C"), "is unknown"),
        (("chr1", "1e3", ".", "A", "C"), "POS is a whole number"),
        (("chr1", 0, ".", "A", "C"), "counts from 1"),
        (("chr1", 70, ".", CHROM[69], "-"), "ALT is '-'"),
        (("chr1", 70, ".", "AXA", "C"), "REF is 'AXA'"),
        (("CHROM", "POS", "REF", "ALT", "ID"), "the columns are"),
    ],
)
def test_a_bad_line_is_named(single, line, message):
    write_vcf(snv(50), line)
    with pytest.raises(EpiframeError, match=f"in.vcf, line 4: .*{message}"):
        variant_effects(single, "in.vcf", "genome.fa")


def test_skipping_drops_what_the_genome_lacks_but_never_a_wrong_reference(models):
    command = [
        "variants",
        models / "single",
        "in.vcf",
        "--genome",
        "genome.fa",
        "--missing",
        "skip",
    ]
    write_vcf(snv(50, "chr9"), snv(60), ("chrN", 150, ".", "A", "C"))
    assert "Skipped 2 of 3" in cli(*command, "-o", "out.tsv").stderr
    write_vcf(("chr1", 70, ".", snv(70)[4], "N"))
    assert "reference allele" in cli(*command, "-o", "out.tsv", code=1).stderr
    assert list(read_tsv("out.tsv").id) == ["rs60"]
    write_vcf()
    assert "no variant" in cli(*command, code=1).stderr


def test_a_pair_model_needs_the_partner(models):
    model = epiframe.load(models / "demo")
    write_vcf(snv(5000))
    with pytest.raises(EpiframeError, match="--promoter"):
        variant_effects(model, "in.vcf", "genome.fa")
    for partner, pair in (
        ("promoter", (around(CHROM, 4999, 600), around(CHROM, 1050, 400))),
        ("enhancer", (around(CHROM, 1050, 600), around(CHROM, 4999, 400))),
    ):
        found = variant_effects(model, "in.vcf", "genome.fa", **{partner: "chr1:1000-1100"})
        assert found.ref_score[0] == pytest.approx(model.predict_proba([pair])[0, 1])


def test_log_odds_are_finite():
    log_odds = target_for("ab").on_effect_scale
    assert log_odds(np.array([0, 0.2, 1])) == pytest.approx([-16.118, logit(0.2), 16.118], 1e-4)


@in_a_folder
@given(st.lists(st.text("ACGTNacgt", max_size=12).map("GATC".__add__), min_size=1, max_size=3))
@example(["GATC", "GATC"])
def test_every_change_scores_as_predict_does(single, sequences):
    effects = explain(single, sequences).effects
    changes = [
        (row, offset + 1, ref, alt, text[:offset] + alt + text[offset + 1 :])
        for row, text in enumerate(sequences)
        for (offset, ref), alt in product(enumerate(text.upper()), "ACGT")
        if ref not in (alt, "N")
    ]
    assert effects[["row", "position", "ref", "alt"]].values.tolist() == [[*c[:4]] for c in changes]
    ref = single.predict_proba(sequences)[effects.row, 1]
    alt = single.predict_proba([change[4] for change in changes])[:, 1]
    np.testing.assert_allclose(effects[["ref_score", "alt_score"]].T, [ref, alt], atol=1e-5)


def test_two_layers_in_both_commands():
    model = epiframe.load(FILES / "format1_layers.skops")
    width = model.lengths[0, 1]
    write_vcf(snv(3000))
    window, alt = around(CHROM, 2999, width), snv(3000)[4]
    expected = model.predict_proba([window[: width // 2] + alt + window[width // 2 + 1 :]])
    found = explain(model, [window])
    change = found.effects.query(f"position == {width // 2 + 1} and alt == '{alt}'")
    for table in change, variant_effects(model, "in.vcf", "genome.fa"):
        np.testing.assert_allclose(table.filter(like="alt_score"), expected, atol=1e-5)
    assert found.features.members.nunique() > 1
    assert list(found.features)[3:] == [f"effect_{name}" for name in model.classes]


def test_one_pair_shows_the_planted_motifs(models):
    motifs = {"enhancer": demo.ENHANCER_MOTIF, "promoter": demo.PROMOTER_MOTIF}
    pair = next(row.sequences for row in demo.demo().rows if row.label == "1")
    found = explain(epiframe.load(models / "demo"), [pair])
    for feature in found.features.head(6).itertuples():
        part, word = feature.feature.split("_")
        assert word in motifs[part]
        assert feature.effect > 0
    for (part, motif), text, heights in zip(
        motifs.items(), pair, found.rows[0].heights(), strict=True
    ):
        losses = (
            -found.effects[found.effects.part == part].groupby("position").delta_log_odds.mean()
        )
        np.testing.assert_allclose(heights, losses, atol=1e-9)
        tallest = np.argsort(-heights)[:20]
        assert np.mean([motif in text[max(0, i - 6) : i + 7] for i in tallest]) >= 0.9


def test_an_ensemble_of_both_strands_relies_on_its_classes_motifs(models):
    sequences, _ = labelled_dna(30, 3, WIDTH, seed=5)
    features = explain(epiframe.load(models / "three"), sequences).features
    assert features.importance.is_monotonic_decreasing
    effects = features.set_index("feature")
    # The halves of GATC are each other's reverse complement, and so are those of TTAA.
    for motif_class, halves in (1, ["GA_gap0", "TC_gap0"]), (2, ["TT_gap0", "AA_gap0"]):
        first, second = effects.loc[halves, f"effect_{motif_class}"]
        assert first == pytest.approx(second, abs=1e-4)
        assert first > 0 > effects.loc[halves[0], f"effect_{3 - motif_class}"]
        assert halves[0] in effects.index[:10]


def test_the_few_columns_that_matter_are_found_among_thousands(single):
    names = list(Kmer(6).get_feature_names_out())
    weights = {CHROM[5:11]: 150, CHROM[20:26]: -100, CHROM[40:46]: 50}
    columns = [names.index(word) for word in weights]
    learner = Formula(lambda X: X[:, columns] @ list(weights.values()))
    features = explain(with_member(single, Kmer(6), learner), [CHROM[:WIDTH]]).features
    assert list(features.feature) == list(weights)
    np.testing.assert_allclose(features.effect, np.array([*weights.values()]) / 55, rtol=0.15)


def test_places_and_columns_stay_on_the_mutants(single):
    model = with_member(single, WholeRows(), Formula(lambda X: X @ [0.1, -2, 0.5]))
    rows = [
        Row("", ("ACGT",), places=(Place("1", start, 99),), columns={"signal": signal})
        for start, signal in ((10, 0.25), (11, 1.5))
    ]
    found = explain(model, rows)
    gained = (found.effects.alt == "G") * 0.5 - (found.effects.ref == "G") * 0.5
    np.testing.assert_allclose(logit(found.effects.alt_score), np.repeat([1, -1.4], 12) + gained)
    assert list(found.features.feature) == ["signal", "G", "start"]
    assert list(explain(model, rows[:1]).features.feature) == ["G"]
    with pytest.raises(EpiframeError, match="coordinates or columns"):
        variant_effects(model, "in.vcf", "genome.fa")


def test_a_model_that_nothing_moves_still_gets_its_figures(single):
    model = with_member(single, Kmer(1), Formula(lambda X: 0 * X[:, 0]))
    explaining.write(model, [Row("flat", ("ACGT",))], None, Path("out"), ["svg"], 1, open_library())
    assert "No single change" in Path("out/logo_0_flat.svg").read_text()
    assert "for class 1" in Path("out/logo_0_flat.svg").read_text()
    assert read_tsv("out/features.tsv").empty


def test_names_stay_text_and_results_are_kept(models):
    names = ["../../$x^$<b>&\x01漢", "", "same", "same"]
    write_fasta("new.fa", [CHROM[i : i + WIDTH] for i in range(5)], [*names, "undrawn"])
    command = ["explain", models / "single", "new.fa", "-o", "a/b", "--logos", 4]
    cli(*command)
    files = {path.name: path.read_bytes() for path in Path("a/b").iterdir()}
    logos = ["logo_0_x_b.svg", "logo_1.svg", "logo_2_same.svg", "logo_3_same.svg"]
    assert sorted(files) == ["effects.tsv", "features.svg", "features.tsv", *logos]
    assert "../../$x^$<b>& 漢: score" in "".join(ElementTree.fromstring(files[logos[0]]).itertext())
    assert list(read_tsv("a/b/effects.tsv").id[:: 3 * WIDTH]) == [*names, "undrawn"]
    assert "exists already" in cli(*command, code=1).stderr
    assert files == {path.name: path.read_bytes() for path in Path("a/b").iterdir()}


def test_rows_cut_from_a_genome_have_its_positions(models):
    Path("new.bed").write_text("chr1\t0\t10\t+\nchr1\t500\t510\t-\n")
    command = ["explain", models / "single", "new.bed", "--genome", "genome.fa"]
    table = read_tsv(io.StringIO(cli(*command).stdout))
    assert len(table) == 3 * (35 + WIDTH)
    for change in table.itertuples():
        base = CHROM[change.pos - 1]
        assert change.ref == (reverse_complement(base) if change.strand == "reverse" else base)
    cli(*command, "-o", ".", "--format", "png", "--logos", 1)
    assert Path("logo_0_chr1_0-10.png").read_bytes().startswith(b"\x89PNG")


def test_huge_or_bad_jobs_leave_nothing(models, monkeypatch):
    monkeypatch.setattr(explaining, "MOST_BASES", 1000)
    for sequences, message in (
        (["ACGT" * 5001], "limit of 20,000"),
        (["ACGT" * 100] * 3, "limit of 1,000"),
        (["ACGTACGT", "NNNNNNNN"], "new.fa, line 3"),
    ):
        write_fasta("new.fa", sequences)
        assert message in cli("explain", models / "single", "new.fa", "-o", "x", code=1).stderr
        assert not Path("x").exists()


def test_the_command_line_starts_without_matplotlib():
    script = "import sys, epiframe.cli; print('matplotlib' in sys.modules)"
    assert in_new_process("-c", script).stdout == "False\n"
