"""`epiframe motifs`, and motifs in reports, logos and tables of variants."""

import itertools
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from Bio import motifs as biopython
from planted_motifs import WEIGHTS, matrices, planted
from support import cli, read_tsv, write_fasta

import epiframe
from epiframe.apply import probing
from epiframe.apply.motifs import beats_chance
from epiframe.core.alphabet import reverse_complement
from epiframe.core.sequences import Sequences
from epiframe.data.public import demo
from epiframe.errors import EpiframeError
from epiframe.model.model import examples_of
from epiframe.motifs.library import Library, open_library
from epiframe.motifs.matching import likeness, matches, tomtom
from epiframe.motifs.scanning import Scanner, bits_of
from epiframe.report import motif_page

FILES = Path(__file__).parents[1] / "files"
WIDTH = 120
DNA, ACTIVITIES, PLACES = planted(3000, WIDTH)
NEW, _, STARTS = planted(300, WIDTH, seed=1)
CHROM = "".join(NEW)
FAMILIES = ["CTCF", "HNF4", "CEBP", "FOS|JUN", "GATA"]


def trained(labels, *settings, sequences=DNA):
    frame = pd.DataFrame({"sequence": [*sequences], "label": labels})
    return epiframe.run([*settings], data=frame).model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """gkm on two classes with its motifs, and the network on the activities themselves."""
    folder = tmp_path_factory.mktemp("planted")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("EPIFRAME_CACHE", str(folder / "cache"))
        patch.setattr("epiframe.runs.tracking.record", lambda result: None)
        trained(1 * (ACTIVITIES > 0.5), "model=gkm", "output=gkm", "strand=both")
        trained(10 * ACTIVITIES, "model=cnn", "output=cnn", "strand=both")
        write_fasta("genome.fa", [CHROM], ["chr1"])
        for name in ("gkm", "cnn"):
            cli("motifs", name, write_fasta("rows.fa", [*DNA]), "-o", f"{name}_motifs")
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return epiframe.load(folder / "gkm")


def read_meme(path):
    with Path(path).open() as file:
        return [
            np.array([own.pwm[base] for base in "ACGT"]).T
            for own in biopython.parse(file, "minimal")
        ]


@pytest.mark.parametrize("name", ["gkm", "cnn"])
def test_five_planted_motifs_are_found_once_each_with_their_signs(folder, name):
    table = read_tsv(folder / f"{name}_motifs/motifs.tsv")
    assert [*table][:7] == ["rank", "consensus", "match", "match_id", "p_value", "effect", "sites"]
    found = read_meme(folder / f"{name}_motifs/motifs.meme")
    alike = np.array([[likeness(own, true) for own in found] for true in matrices()])
    ranks = alike.argmax(axis=1)
    assert sorted(ranks) == [*range(len(found))] == [*range(5)]
    assert alike.max(axis=1).min() > 0.75
    table = table.iloc[ranks]
    assert [*np.sign(table.effect)] == [*WEIGHTS.values()]
    for index, family in enumerate(FAMILIES):
        assert table.match.str.contains(family).iloc[index]
    assert table.share_of_rows.between(0.25, 0.5).all()  # 0.35 were planted
    if name == "cnn":  # in the label's units, of which a site adds or takes 10
        assert table.effect.abs().between(5, 20).all()


def test_sites_are_where_they_were_planted(folder, model):
    lines = [
        f"1\t{n * WIDTH}\t{(n + 1) * WIDTH}\tp{n}\t0\t{'+-'[n % 2]}\n" for n in range(len(NEW))
    ]
    Path("peaks.bed").write_text("".join(lines))
    sites = epiframe.find_motifs(model, "peaks.bed", genome=folder / "genome.fa").sites
    for site in sites.itertuples():
        written = CHROM[site.start : site.end]
        assert site.sequence == (
            written if site.strand == "forward" else reverse_complement(written)
        )
    ctcf = sites[sites.motif == "CTCF"]
    is_planted = abs(ctcf.start % WIDTH - STARTS[ctcf.row, 0]) <= 3
    assert is_planted.mean() > 0.85 and is_planted.sum() > 0.9 * (STARTS[:, 0] >= 0).sum()


def test_each_target_has_its_own_effects_in_its_own_units(folder):
    has, noise = PLACES[:1500] >= 0, np.random.default_rng(0).normal(0, 0.2, (3, 1500))
    labels = {"big": 1000 * (has[:, 2] + noise[0]), "small": noise[1] - has[:, 1], "no": noise[2]}
    settings = [
        "dataset.label=[big,small,no]",
        "model=gkm",
        "model.l=8",
        "model.k=6",
        "strand=both",
    ]
    model = epiframe.run(settings, data={"sequence": [*DNA[:1500]], **labels}).model
    table = epiframe.find_motifs(model, [*DNA[:1500]], "out").table.set_index("target")
    assert sorted(table.index) == ["big", "small"]
    assert "CEBP" in table.match["big"] and "HNF4" in table.match["small"]
    assert 500 < table.effect_big["big"] < 2000 and abs(table.effect_big["small"]) < 100
    assert -2 < table.effect_small["small"] < -0.5
    start = next(WIDTH * row + at for row, at in enumerate(STARTS[:, 1]) if at >= 0)
    found = epiframe.variant_effects(
        model, changes_at(range(start, start + 9)), folder / "genome.fa"
    )
    assert found.percentile_small.median() > 90 and "HNF4" in found.motif.mode()[0]


def test_shuffled_labels_give_none():
    labels = np.random.default_rng(0).permutation(ACTIVITIES[:1000] > 0.5)
    model = trained(
        1 * labels, "model=gkm", "model.l=8", "model.k=5", "output=run", sequences=DNA[:1000]
    )
    found = epiframe.find_motifs(model, [*DNA[:1000]], "out")
    assert not len(found) and found.table.empty and "match" in read_tsv("out/motifs.tsv")
    assert "no better than chance" in Path("out/motifs.html").read_text()
    assert "epiframe motifs" in Path("run/report.html").read_text()


def test_few_models_that_learned_nothing_pass_for_one_that_did():
    rng, passed = np.random.default_rng(0), []
    for shift in (0, 0.6):  # the second gives an AUROC of 0.66
        hits, others = rng.normal(shift, size=(2000, 60, 1)), rng.normal(size=(2000, 1, 140))
        facts = {"rows": {"test": 200}, "data": {"classes": {"0": 7, "1": 3}}}
        facts["intervals"] = {"auroc": None}
        areas = (hits > others).mean(axis=(1, 2))
        passed.append(np.mean([beats_chance(facts | {"test": {"auroc": a}}) for a in areas]))
    assert 0.001 < passed[0] < 0.01 and passed[1] > 0.8


def test_a_model_of_composition_alone_gives_none():
    shares = np.array([dna.count("G") + dna.count("C") for dna in DNA[:600]])
    model = trained(1 * (shares > 53), "encoder.k=1", "model=lr", sequences=DNA[:600])
    assert "composition" in repr(epiframe.find_motifs(model, [*DNA[:600]]))


def test_copies_of_a_row_are_no_pattern(model):
    assert not len(epiframe.find_motifs(model, [*NEW[:2]] * 100))


def test_a_slow_model_is_given_fewer_rows(model, monkeypatch):
    monkeypatch.setattr("epiframe.apply.probing.time.process_time", itertools.count().__next__)
    rows, importance = probing.importances(model, examples_of([*DNA[:500]]), seconds=3)
    assert len(rows) == 40 and importance.shape == (40 * WIDTH, 1)
    changed = DNA[39][:-1] + dict(zip("ACGT", "CATG", strict=True))[DNA[39][-1]]
    odds = np.log(np.divide(*model.predict_proba([DNA[39], changed]).T[::-1]))
    assert importance[-1, 0] == pytest.approx(odds[0] - odds[1], abs=1e-4)


def test_a_blend_s_quick_members_get_further_rows(monkeypatch):
    members = "pool.members=[{encoder:kmer,model:lr},{model:{name:gkm,l:8,k:6}}]"
    voting = ["ensemble=voting", "ensemble.select=false", "ensemble.generations=0"]
    model = trained(1 * (ACTIVITIES[:600] > 0.5), members, *voting, sequences=DNA[:600])
    rows = examples_of([*DNA[:100]])
    whole = probing.importances(model, rows, seconds=60)[1].ravel()
    monkeypatch.setattr("epiframe.apply.probing.time.process_time", itertools.count().__next__)
    first, further = probing.importances(model, rows, seconds=1)[1].reshape(2, -1)
    np.testing.assert_allclose(first, whole[: len(first)], atol=1e-5)
    assert 0.5 < np.corrcoef(further, whole[len(first) :][: len(first)])[0, 1] < 0.99


def test_a_library_s_names_stay_text_and_results_are_kept(folder):
    rows = "\n".join("\t".join(map(str, row)) for row in matrices()[2])
    Path("mine.motif").write_text(f">TTGCGCAA\t<b>mine/lab\t6\n{rows}\n")
    command = "motifs", folder / "gkm", write_fasta("new.fa", [*NEW]), "--library", "mine.motif"
    cli(*command, "-o", "out")
    assert set(read_tsv("out/motifs.tsv").match) == {"<b>mine", ""}
    page = Path("out/motifs.html").read_text()
    assert "<b>" not in page and "&lt;b&gt;mine" in page and "no known match" in page
    assert "exists already" in cli(*command, "-o", "out", code=1).output


def test_a_pair_s_motifs_are_found_in_their_own_parts():
    model = epiframe.run(["dataset.loci=120", "model=lr"]).model
    rows = epiframe.load_dataset(["dataset.loci=120"]).to_frame()
    found = epiframe.find_motifs(model, rows, "out", seconds=2)
    for part, word in ("enhancer", demo.ENHANCER_MOTIF), ("promoter", demo.PROMOTER_MOTIF):
        sites = found.sites[found.sites.sequence.str.contains(f"{word}|{reverse_complement(word)}")]
        assert (sites.part == part).mean() > 0.9


@pytest.mark.parametrize("run", ["example_plugin", "blend_three", "two_layers"])
def test_models_of_format_1_with_plugins_classes_and_layers(run):
    """GATA was planted in the weak or positive rows, and CCGG in the strong."""
    model = epiframe.load(FILES / "format1" / run)
    rows = FILES / "format1" / ("two.tsv" if len(model.classes) == 2 else "three.tsv")
    table = epiframe.find_motifs(model, rows, "out").table
    words = (
        {"effect_weak": "GATA", "effect_strong": "CCGG"}
        if "target" in table
        else {"effect": "GATA"}
    )
    for column, word in words.items():
        assert word in table.consensus[table[column].idxmax()]


def test_the_report_shows_motifs_only_where_they_cost_little(model):
    def section(total, left, wins=True):
        metrics = {"seconds": {"total": total}, "beats_control": wins}
        return motif_page.motif_section(model, examples_of([*NEW]), metrics, "command", left)[0]

    assert len(section(60, 30).figures) == 3
    for each in (section(5, np.inf), section(60, 0.5), section(60, 30, wins=False)):
        assert not each.figures and each.notes[0].endswith("run: command")


# memelite 0.5.0's best three among the vertebrates, for some of JASPAR's insects.
TOMTOM = {
    "MA0166.1": {"MA1499.2": 2.3e-07, "MA0900.3": 1.2e-06, "MA1507.2": 1.6e-06},
    "MA0211.1": {"MA2598.1": 3.9e-05, "MA0122.4": 9.9e-05, "MA2575.1": 0.00039},
    "MA0242.1": {"MA0511.2": 1.9e-08, "MA1989.2": 4.1e-05, "MA0684.3": 4.6e-05},
    "MA1457.2": {"MA0647.2": 4.5e-08, "MA1968.2": 1e-05, "MA1105.3": 1.5e-05},
}


@pytest.mark.parametrize("query", TOMTOM)
def test_matches_are_tomtom_s(query):
    insects, known = open_library(taxon="insects"), open_library()
    p_values = tomtom(insects.matrices[insects.ids.index(query)], known)[0]
    assert known.ids[p_values.argmin()] == next(iter(TOMTOM[query]))
    for id, expected in TOMTOM[query].items():
        assert 0.5 < p_values[known.ids.index(id)] / expected < 2


def test_a_match_is_turned_and_moved_to_line_up():
    piece = matrices()[0][::-1, ::-1][3:]
    (match,) = matches(piece, Library.of("", [("id", "CTCF", matrices()[0])]))
    np.testing.assert_allclose(match.matrix[-match.offset :], piece, atol=1e-6)


def test_logos_mark_planted_sites(folder):
    row = np.flatnonzero((STARTS >= 0).sum(axis=1) * (STARTS[:, 0] >= 0) == 1)[0]
    cli("explain", folder / "cnn", write_fasta("new.fa", [NEW[row]]), "-o", "out")
    texts = [each.text or "" for each in ElementTree.parse("out/logo_0_s0.svg").iter()]
    assert "CTCF" in texts and any("mean label lost" in text for text in texts)


def changes_at(positions):
    each = [
        ("chr1", at + 1, CHROM[at], alt) for at in positions for alt in "ACGT" if alt != CHROM[at]
    ]
    return pd.DataFrame(each, columns=["chrom", "pos", "ref", "alt"])


@pytest.mark.parametrize("name", ["gkm", "cnn"])
def test_effects_follow_the_planted_matrix_and_name_it(folder, name):
    bits, sites = bits_of(matrices()[0]), Scanner(matrices()[:1]).sites(Sequences.of([CHROM]), 14)
    starts = sites.starts[~sites.reverse][:25]
    table = changes_at((starts[:, None] + np.arange(len(bits))).ravel())
    column = np.tile(np.arange(len(bits)).repeat(3), len(starts))
    expected = bits[column, table.alt.map("ACGT".index)] - bits[column, table.ref.map("ACGT".index)]
    found = epiframe.variant_effects(epiframe.load(folder / name), table, folder / "genome.fa")
    assert np.corrcoef(expected, found.filter(like="delta").iloc[:, 0])[0, 1] > 0.6
    broken = found[expected < -5]
    assert broken.percentile.median() > 85
    assert (broken.motif.str.contains("CTCF") & (broken.motif_change == "broken")).mean() > 0.7


def test_an_insertion_can_make_a_site(folder, model):
    at = WIDTH * int(np.flatnonzero((STARTS < 0).all(axis=1))[0]) + WIDTH // 2
    table = {"chrom": ["1"], "pos": [at + 1], "ref": [CHROM[at]], "alt": [CHROM[at] + "ATGACTCAT"]}
    (found,) = epiframe.variant_effects(model, table, folder / "genome.fa").itertuples()
    assert found.delta_log_odds < 0 and found.motif_change == "made" and "JUN" in found.motif


def test_random_changes_have_even_percentiles_whatever_else_is_asked(folder, model):
    table = changes_at(range(100, len(CHROM) - 100, 71))
    found = epiframe.variant_effects(model, table, folder / "genome.fa")
    np.testing.assert_allclose(found.percentile.quantile([0.1, 0.5, 0.9]), [10, 50, 90], atol=6)
    rows, offsets = np.divmod(found.pos[found.motif_change == "broken"].to_numpy() - 1, WIDTH)
    into = offsets[:, None] - STARTS[rows]
    is_planted = (STARTS[rows] >= 0) & (into >= 0) & (into < [*map(len, matrices())])
    assert len(rows) > 100 and is_planted.any(axis=1).mean() > 0.6  # of all bases, a sixth are
    top = found.percentile.nlargest(40).index
    alone = epiframe.variant_effects(model, table.loc[top], folder / "genome.fa")
    assert (
        alone[["percentile", "motif"]].values.tolist()
        == found.loc[top, ["percentile", "motif"]].values.tolist()
    )


def test_a_frame_keeps_its_index_and_its_own_columns(folder, model):
    frame = changes_at([500, 600, 700])[::3].assign(p=[1e-9, 0.5, 0.02], note=[1, 2, 3])
    frame.index = [30, 10, 20]
    frame.loc[10, "pos"] = 10**7
    frame.loc[20, "alt"] = ",".join(sorted({*"ACGT"} - {frame.ref[20]}))
    found = epiframe.variant_effects(model, frame, folder / "genome.fa", skip_missing=True)
    assert [*found.index] == [30, 20, 20, 20]
    assert ([*found.p], [*found.input_note]) == ([1e-9, 0.02, 0.02, 0.02], [1, 3, 3, 3])
    ids = [f"1_{own.pos}_{own.ref}_{own.alt}" for own in found.itertuples()]
    listed = epiframe.variant_effects(model, ids, folder / "genome.fa")
    assert [*listed.delta_log_odds] == pytest.approx([*found.delta_log_odds], abs=1e-5)


def test_percentiles_follow_a_genome_that_has_changed(model):
    def percentiles(dna, name):
        genome = write_fasta(name, [CHROM[:1000] + dna], ["1"])
        return [*epiframe.variant_effects(model, changes_at(range(200, 220)), genome).percentile]

    first, second = percentiles(CHROM, "g.fa"), percentiles("A" * 90_000, "g.fa")
    assert first != second == percentiles("A" * 90_000, "other.fa")


def test_python_explains_coordinates_and_files_as_it_does_strings(folder, model):
    places = pd.DataFrame({"chrom": ["chr1"], "start": [WIDTH], "end": [2 * WIDTH]})
    expected = [*epiframe.explain(model, [NEW[1]]).effects.alt_score]
    found = epiframe.explain(model, places, genome=folder / "genome.fa")
    assert ([*found.effects.alt_score], found.effects.pos[0]) == (expected, WIDTH + 1)
    assert [*epiframe.explain(model, write_fasta("x.fa", [NEW[1]])).effects.alt_score] == expected
    assert model.predict_proba("x.fa").tolist() == model.predict_proba([NEW[1]]).tolist()
    with pytest.raises(EpiframeError, match="use genome=FILE"):
        epiframe.explain(model, places)
    with pytest.raises(EpiframeError, match="row must be"):
        found.logo(1)


def test_a_genome_of_gaps_gives_no_percentile(model):
    write_fasta("gaps.fa", ["N" * 100_000 + CHROM[:40] + "N" * 100_000], ["1"])
    table = changes_at([20]).assign(pos=100_021)
    found = epiframe.variant_effects(model, table, "gaps.fa")
    assert found.percentile.isna().all() and found.delta_log_odds.notna().all()


REF, ALT = changes_at([500]).loc[0, ["ref", "alt"]]


@pytest.mark.parametrize(
    ("text", "sign", "kept"),
    [
        (
            "chromosome\tbase_pair_location\teffect_allele\tother_allele\tbeta\n1\t501\t{a}\t{r}\t007",
            1,
            "beta",
        ),
        (" CHR  SNP   BP  A1  A2  OR\n   1  rs1  501   {r}   {a}  007", -1, "OR"),
        ("#CHROM\tPOS\tID\tREF\tALT\tA1\tBETA\n1\t501\trs1\t{r}\t{a}\t{r}\t007", -1, "BETA"),
        ("CHR POS MarkerID Allele1 Allele2 AF_Allele2\n1 501 rs1 {r} {a} 007", 1, "AF_Allele2"),
        ("1\trs1\t0\t501\t{r}\t{a}", -1, None),
        (
            "contig\tposition\tvariantID\trefAllele\taltAllele\trefCount\n1\t501\trs1\t{r}\t{a}\t007",
            None,
            "refCount",
        ),
        ("gene,rsid,snp_hg19,slope\nA1BG,rs1,chr1_501_{r}_{a}_b37,007", None, "slope"),
    ],
)
def test_tables_that_people_have(folder, model, text, sign, kept):
    Path("table").write_text(text.format(r=REF, a=ALT) + "\n")
    found, plain = (
        epiframe.variant_effects(model, each, folder / "genome.fa").iloc[0]
        for each in ("table", changes_at([500]))
    )
    assert (found.ref, found.alt) == (REF, ALT)
    assert found.delta_log_odds == pytest.approx(plain.delta_log_odds, abs=1e-5)
    assert found.get("effect_allele_delta_log_odds") == (sign and sign * found.delta_log_odds)
    assert kept is None or found[kept] == "007"


@pytest.mark.parametrize("text", ["rs123\nrs456\n", "SNP\tP\nrs123\t0.1\n"])
def test_rs_ids_alone_are_refused(folder, model, text):
    Path("ids.txt").write_text(text)
    with pytest.raises(EpiframeError, match=r"rs123 are not enough.*dbSNP"):
        epiframe.variant_effects(model, "ids.txt", folder / "genome.fa")


@pytest.mark.parametrize(
    ("peaks", "family", "name"),
    [("K562.CTCF", "CTCF", "cnn"), ("HepG2.FOXA1", "FOX", "gkm"), ("HepG2.CEBPB", "CEBP", "gkm")],
)
def test_real_peaks_give_their_factor_first(real_data, peaks, family, name):
    bed = real_data / f"practice/peaks/{peaks}.chr20.narrowPeak.gz"
    genome = real_data / "genome/hg19_chr20_chrX.fa.gz"
    if not bed.exists():
        pytest.skip("The practice data is absent")
    settings = [f"dataset.positive={bed}", f"dataset.genome={genome}", "dataset.missing=skip"]
    result = epiframe.run(["dataset=bed", *settings, f"model={name}"])
    found = epiframe.find_motifs(result.model, bed, genome=genome, skip_missing=True)
    assert found.titles[0].upper().startswith(family) and found.table.effect[0] > 0
    if family == "CTCF":  # in the 20 test peaks that match best, the strongest base is in the site
        tested = found.rows[np.isin(found.rows.ids, result.predictions["id"])].part(0)
        sites = Scanner(matrices()[:1]).sites(tested, 1)
        order = np.argsort(-sites.bits)
        best = sites.subset(
            order[np.sort(np.unique(sites.sequences[order], return_index=True)[1])[:20]]
        )
        explained = epiframe.explain(result.model, [*tested[best.sequences]]).rows
        offsets = [each.heights()[0].argmax() for each in explained] - best.starts
        assert len(tested) < len(found.rows) / 3 and ((offsets >= 0) & (offsets < 15)).sum() >= 18


def test_real_peaks_of_nanog_show_oct4_with_sox2(real_data):
    hits, others = (
        real_data / f"practice/binding/Nanog.{each}tives_train.fa.gz" for each in ("posi", "nega")
    )
    if not hits.exists():
        pytest.skip("The practice data is absent")
    settings = ["dataset=fasta", f"dataset.positive={hits}", f"dataset.negative={others}"]
    assert (
        "Pou5f1::Sox2"
        in epiframe.find_motifs(epiframe.run([*settings, "model=gkm"]).model, hits).titles
    )
