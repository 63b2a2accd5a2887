"""Each program's layout gives the rows of a clean file, in training and in commands alike."""

import io
import os
import struct
from pathlib import Path
from threading import Thread

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pair_files import write_epivan
from support import cli, labelled_dna, random_dna, read_rows, read_tsv, write_fasta, write_table

import epiframe
from epiframe.core.alphabet import reverse_complement
from epiframe.core.places import Place, Places
from epiframe.data import opening
from epiframe.data.formats import fasta
from epiframe.data.genome.alleles import in_genome
from epiframe.data.genome.shifted import Copies
from epiframe.data.genome.windows import cut, open_genome
from epiframe.data.load import load
from epiframe.data.reader import read_variants
from epiframe.errors import EpiframeError

CHROM = random_dna(np.random.default_rng(0), 9000)
A, B = CHROM[1000:1060], CHROM[3000:3060]
PEAKS = [Place("chr1", 1000, 1060), Place("chr1", 3000, 3060)]
in_own_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def write(text, name="x"):
    """With tabs for spaces, and spaces for tildes."""
    Path(name).write_text(text.replace(" ", "\t").replace("~", " "), encoding="utf-8")
    return name


def in_words(dna, size, step):
    return "~".join(dna[i : i + size] for i in range(0, len(dna) - size + step, step))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    settings = [*write_table(folder / "rows.tsv"), "model=lr", f"output={folder / 'run'}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EPIFRAME_CACHE", str(folder / "cache"))
        patch.setattr("epiframe.runs.tracking.record", lambda *_: None)
        epiframe.run(settings)
    return folder / "run"


@pytest.fixture
def genome():
    return write_fasta("genome.fa", [CHROM], ["1"])


def predicted(model, *arguments):
    return read_tsv(io.StringIO(cli("predict", model, *arguments).stdout))


def expected(model, sequences):
    return pytest.approx(epiframe.load(model).predict_proba(sequences)[:, 1], abs=1e-6)


LABELLED = {
    "k-mers": f"sequence label\n{in_words(A, 6, 1)} 1\n{in_words(B, 3, 1)} 0\n",
    "k-mers with no header": f"{in_words(A, 6, 1)} 1\n{in_words(B, 6, 1)} 0\n",
    "k-mers in FASTA": f">1\n{in_words(A, 6, 1)}\n>0\n{in_words(B, 6, 1)}\n",
    "label last": f"{A} 1\n{B} 0\n",
    "label first": f"1~{A}\n0~{B}\n",
    "name, DNA and label": f"a,{A},yes\nb,{B},no\n",
    "R": f'"sequence"~"label"\n"1"~"{A}"~1\n"2"~"{B}"~0\n',
    "R with tabs": f'"sequence" "label"\n"a" "{A}" TRUE\n"b" "{B}" FALSE\n',
    "a title that is a name": f"Sequence\nMy~sequence~data\nsequence,label\n{A},1\n{B},0\n",
    "headers that are labels": f">1\n{A}\n>0\n{B}\n",
    "headers that end in labels": f">a|1\n{A}\n>b~label=0\n{B}\n",
    "a title and no header": f"My~data\n{A},1\n{B},0\n",
    "FASTQ": f"@a|1|training\n{A}\n+\n{'@' * 60}\n@b|0|training\n{B}\n+\n{'I' * 60}\n",
}


@pytest.mark.parametrize("name", LABELLED)
def test_labelled_dna(name, model):
    for kind in ("table", "fasta"):
        dataset, _ = load(kind, {"path": write(LABELLED[name])})
        assert ([*dataset.part(0)], [*dataset.labels]) == ([A, B], [1, 0])
    assert [*predicted(model, "x").score] == expected(model, [A, B])


def numbered(dna):
    starts = range(0, len(dna), 60)
    return "".join(f"{i + 1:~>9}~{in_words(dna[i : i + 60], 10, 10).lower()}\n" for i in starts)


RECORD = "LOCUS~~~~~~~{}~~150~bp\nDEFINITION~~A~cat.\nORIGIN~~~\n{}//\n"
LONG = CHROM[:150]


@pytest.mark.parametrize(
    ("text", "sequences"),
    [
        (f"{A}\n{B}\n", [A, B]),
        (f"{CHROM[:200]}\n{A}\n", [CHROM[:200], A]),
        (f"{LONG[:60]}\n{LONG[60:120]}\n{LONG[120:]}", [LONG]),
        (numbered(LONG), [LONG]),
        (f">a\n{numbered(LONG)}", [LONG]),
        (RECORD.format("X1", numbered(LONG)) + RECORD.format("X2", numbered(A)), [LONG, A]),
        (f"ID~~~X1;~SV~1;\nSQ~~~Sequence\n~~{in_words(A, 10, 10)}~~60\n//\n", [A]),
        (f">a|1|training\n--{A}---\n", [f"NN{A}NNN"]),
    ],
)
def test_dna_as_it_is_pasted(text, sequences):
    assert [row.sequences[0] for row in read_rows(write(text))] == sequences


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"sequence\n{in_words(A, 6, 3)}\n", "line 2.*words that overlap"),
        (f"sequence\n{in_words(A, 6, 1)[:-1]}\n", "line 2.*words that overlap"),
        (f"{A[:30]}E{A[30:]}\n{B}\n", "line 1.*'E' at position 31"),
        (f"My~data,~again\n>a\n{A}\n", "above its first FASTA header"),
        ("chr1 5 9 chr1 950 900\n", "line 1.*no BEDPE line"),
        ("chrom start end strand\nchr1 5 9 up\n", "line 2: the strand is 'up'"),
        (f"@a\n{A}\n+\n{A}\n@b\n{B}\n", "line 5 starts no whole FASTQ read"),
    ],
)
def test_what_is_unclear_is_refused(text, message):
    with pytest.raises(EpiframeError, match=message):
        read_rows(write(text))


def test_parquet_and_sheets(model):
    frame = pd.DataFrame({"sequence": [A, B], "label": [1, 0], "tokens": [[1], [2]]})
    frame.assign(tissue=pd.Categorical(["a", 'b\t"'])).to_parquet("rows.parquet")
    dataset, _ = load("table", {"path": "rows.parquet"})
    assert ([*dataset.part(0)], [*dataset.others["tissue"]]) == ([A, B], ["a", 'b\t"'])

    book = openpyxl.Workbook()
    for name, rows in (("train", [(A, 1), (B, 0)]), ("test", [(LONG, 0)])):
        sheet = book.create_sheet(name)
        for row in [("sequence", "label"), *rows]:
            sheet.append(row)
    book.save("two.xlsx")
    with pytest.raises(EpiframeError, match=r"sheets: train, test\..*dataset\.sheet=NAME"):
        load("table", {"path": "two.xlsx"})
    dataset, _ = load("table", {"path": "two.xlsx", "sheet": "train", "test": {"sheet": "test"}})
    assert ([*dataset.part(0)], [*dataset.is_test]) == ([A, B, LONG], [False, False, True])
    message = cli("predict", model, "two.xlsx", code=1).output
    assert ("--sheet NAME" in message, "dataset" in message) == (True, False)
    assert [*predicted(model, "two.xlsx", "--sheet", "test").score] == expected(model, [LONG])


ELEMENTS = {
    "MACS, broad": "chr start end length pileup fold_enrichment\nchr1 1001 1060 60 3 2\n",
    "HOMER": "#~peaks\n#PeakID chr start end strand score\np chr1 1001 1060 + 5\n",
    "HOMER, annotated": "PeakID~(cmd=a.pl~x) Chr Start End Strand\np chr1 1001 1060 +\n",
    "HOMER, no header": "p chr1 1001 1060 +\n",
    "Picard": "@HD VN:1.0\n@SQ SN:chr1 LN:9000\nchr1 1001 1060 + p\n",
    "BioMart": "Chromosome/scaffold~name Start~(bp) End~(bp)\n1 1001 1060\n",
    "its genes": "ID Chromosome/scaffold~name Gene~start~(bp) Gene~end~(bp)\nG 1 1001 1060\n",
    "biomaRt": "chromosome_name start_position end_position\n1 1001 1060\n",
    "UCSC's table": "#bin chrom chromStart chromEnd signalValue peak\n585 chr1 900 1800 5 130\n",
    "a start site beside it": "chrom start end tss\nchr1 1000 1060 5000\n",
    "a name and two numbers": "chr1 1000 1060 p 10 35\n",
    "GRanges": '"","seqnames","start","end","width","strand"\n"1","chr1",1001,1060,60,"*"\n',
    "a width": "chrom start end width\nchr1 1001 1060 60\n",
    "a width, from 0": "seqnames start end width\nchr1 1000 1060 60\n",
    "a position": "chr pos\nchr1 1031\n",
    "a header for some columns": "#chrom start end\nchr1 1000 1060 p 0 +\n",
    "GFF3": "##gff-version~3\nchr1 x pseudogene 1031 2000 . + . ID=p\n",
    "MACS": "#~x\n\nchr start end length abs_summit pileup\nchr1 901 1800 900 1031 3\n",
    "MACS 1.4": "chr start end length summit tags\nchr1 901 1800 900 131 3\n",
    "a summit": "chrom start end summit\nchr1 900 1800 1030\n",
    "narrowPeak from R": "chr start end V4 V5 V6 V7 V8 V9 V10\nchr1 900 1800 p 0 . 1 1 1 130\n",
    "-, fourth": "chr1 1000 1060 -\n",
    "-, fifth": "chr1 1000 1060 p -\n",
    "-, named": "chrom start end strand\nchr1 1000 1060 minus\n",
    "-, otherwise named": "chrom start end direction\nchr1 1000 1060 -\n",
}


@pytest.mark.parametrize("name", ELEMENTS)
def test_elements_as_programs_write_them(name, model, genome):
    dna = reverse_complement(A) if name.startswith("-") else A
    files = {"positive": write(ELEMENTS[name]), "negative": write("chr1 3000 3060\n", "n")}
    assert [*load("bed", files | {"genome": genome, "window": 60})[0].part(0)] == [dna, B]
    assert [*predicted(model, "x", "--genome", genome).score] == expected(model, [dna])


@pytest.mark.parametrize("text", ["chr1:1,001-1,060\n", "region\nchr1:1001-1060\n"])
def test_a_browser_s_regions_must_be_said_to_count_from_one(text, model, genome):
    command = [model, write(text), "--genome", genome]
    assert "--count-from 1" in cli("predict", *command, code=1).output
    assert [*predicted(*command, "--count-from", 1).score] == expected(model, [A])
    assert read_rows("x", count_from=0)[0].places == (Place("chr1", 1001, 1060),)
    track = cli("scan", *command, "--count-from", 1, "--bedgraph").stdout
    assert track.splitlines()[-1].startswith("chr1\t1000\t1060")


@pytest.mark.parametrize(
    "text",
    [
        "chr1 1000 1060 chr1 5000 5000 a 0.5\n",
        "chrom chromStart chromEnd chrTSS startTSS endTSS\nchr1 1000 1060 chr1 5000 5001\n",
        "chr start end TargetGene TargetGeneTSS\nchr1 1000 1060 G 5000\n",
    ],
)
def test_links_to_a_start_site(text):
    assert read_rows(write(text))[0].places == (PEAKS[0], Place("chr1", 5000, 5001))


@pytest.mark.parametrize(
    "text",
    [
        "chr start end gene TSS\nchr1 1000 1060 G 5000",
        "chrom start end tss_chrom tss_pos\nchr1 1000 1060 chr1 5000",
        "chr enh_start enh_end gene tss\nchr1 1000 1060 G 5000",
        "chr enhancer_start enhancer_end promoter_start promoter_end\nchr1 1000 1060 5000 5001",
        "enhancer promoter\nchr1:1000-1060 chr1:5000-5001",
    ],
)
def test_pairs_under_people_s_own_names(text):
    header, row = text.split("\n")
    path = write(f"{header} label\n{row} 1\n{row} -1\n")
    dataset, _ = load("pairs", {"path": path, "count_from": 0})
    assert [*dataset.places[1]] == [PEAKS[0], Place("chr1", 5000, 5001)]


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("chr1 1000 1060 a 0 1\nchr1 3000 3060 b 0 -1\n", {"label": 6}),
        ("chr1 1000 1060 a 0 . 2 2 2 1\nchr1 3000 3060 b 0 . 2 2 2 0\n", {"label": 10}),
        ("c from to a b label\nchr1 1000 1060 a 0 1\nchr1 3000 3060 b 0 -1\n", {"label": "label"}),
        (
            "chrom start end call\nchr1 1000 1060 +\nchr1 3000 3060 -\n",
            {"label": "call", "positive_label": "+"},
        ),
    ],
)
def test_a_label_is_neither_a_strand_nor_a_summit(text, keys, genome):
    dataset, _ = load("bed", {"path": write(text), "genome": genome, "window": 60} | keys)
    assert ([*dataset.part(0)], [*dataset.labels]) == ([A, B], [1, 0])


@pytest.mark.parametrize(
    ("frame", "message"),
    [(pd.DataFrame([["chr1", 1000, 1060]]), "only numbered"), ({"a": A}, "columns of one length")],
)
def test_a_frame_needs_named_columns(frame, message, model, genome):
    with pytest.raises(EpiframeError, match=message):
        epiframe.load(model).predict(frame, genome=genome)


def test_counts_are_told_of_regression_and_a_column_keeps_its_slash():
    rows = (f"{CHROM[i * 90 : i * 90 + 60]} {min(i % 3, 1) if i else 7}\n" for i in range(60))
    settings = ["dataset=table", "model=lr", "dataset.label=RNA/DNA", "dataset.path=x"]
    write("sequence RNA/DNA\n" + "".join(rows))
    assert "dataset.task=regression" in cli(*settings, code=1).output
    assert "label=RNA/DNA" in epiframe.run([*settings, "dataset.task=regression"]).metrics["name"]


def test_a_link_with_no_start_site_falls_under_missing(genome):
    header = "chrom chromStart chromEnd chrTSS startTSS endTSS Regulated\n"
    sites = ["5000 5001 TRUE", "0 0 TRUE", "NA NA TRUE", "7000 7001 FALSE"]
    text = header + "".join(f"chr1 1000 1060 chr1 {site}\n" for site in sites)
    settings = {"path": write(text), "label": "Regulated", "genome": genome, "window": 9}
    for kind in ("pairs", "table"):
        with pytest.raises(EpiframeError, match=r"line 3 .*no coordinates.*missing=skip"):
            load(kind, settings)
        dataset, provenance = load(kind, settings | {"missing": "skip"})
        assert (dataset.n_parts, [*dataset.labels], provenance.skipped) == (2, [1, 0], 2)


@pytest.mark.parametrize("header", ["", "chr1 fragmentMid1 chr2 fragmentMid2 contactCount\n"])
def test_midpoints_become_their_bins(header):
    rows = read_rows(write(f"{header}1 2500 1 17500 3\n1 7500 1 42500 9\n"))
    assert rows[0].places == (Place("1", 0, 5000), Place("1", 15_000, 20_000))


def test_bengi_s_own_files(genome):
    links = write("EH37E1 ENSG1 1 cv-0\nEH37E2 ENSG1 0 cv-1\n")
    files = {
        "enhancers": write("chr1 1000 1060 D1 EH37E1 x\nchr1 8000 8060 D2 EH37E2 x\n", "e"),
        "promoters": write("chr1 3000 3000 T1 . + ENSG1\nchr1 6000 6000 T2 . - ENSG1\n", "p"),
    }
    with pytest.raises(EpiframeError, match=r"ids.*dataset\.enhancers="):
        load("pairs", {"path": links, "genome": genome})
    dataset, _ = load("pairs", {"path": links, "genome": genome, "group": "fold"} | files)
    assert [*dataset.places[:, 1]] == [("chr1", 3000, 3001, "+"), ("chr1", 6000, 6001, "-")]
    assert ([*dataset.labels], [*dataset.groups]) == ([1, 0], [0, 1])
    options = [part for key, file in files.items() for part in (f"--{key}", file)]
    table = cli("encode", links, *options, "--genome", genome, "-p", "k=1").stdout
    assert [*read_tsv(io.StringIO(table)).id] == ["EH37E1|ENSG1", "EH37E2|ENSG1"]


@pytest.mark.parametrize("layout", ["script", "R"])
def test_epivan_s_other_layouts(layout):
    pairs = [(CHROM[i : i + 30], CHROM[i + 50 : i + 70], i % 2) for i in range(6)]
    write_epivan("ours", "K562", train=pairs[:2] * 5, imbltrain=pairs[:4], test=pairs[4:])
    for file in Path("ours").glob("*/*/*"):
        folder, name = file.parent.name, file.name
        if layout == "R":
            folder = "aug/imbalanced" if folder == "imbltrain" else "aug"
        else:
            name = name.replace("_test", "").replace("er.", "ers.").replace("_label", "labels")
        (target := Path("theirs/K562", folder, name)).parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(file.read_bytes())
    ours = load("epivan", {"path": "ours"})[0]
    for path in ["theirs", "theirs/K562", *["theirs/K562/aug"] * (layout == "R")]:
        assert (len(ours), load("epivan", {"path": path})[0].digest()) == (6, ours.digest())


@pytest.mark.parametrize("minus", [False, True])
@pytest.mark.parametrize(
    "edited", [A[:20] + "T" * 9 + A[29:], A[:20] + A[26:], A[:20] + "GG" + A[20:]]
)
def test_edited_dna_is_never_replaced_by_the_genome_s(edited, minus, model, genome):
    turned = reverse_complement if minus else str
    lines = (
        f"chr1 1000 1060 {'+-'[minus]} {turned(dna)} {n}\n" for n, dna in enumerate([A, edited])
    )
    path = write("chrom start end strand sequence label\n" + "".join(lines))
    result = cli("predict", model, path, "--genome", genome)
    assert "1 sequences differ from genome.fa" in result.stderr
    assert [*read_tsv(io.StringIO(result.stdout)).score] == expected(
        model, [*map(turned, (A, edited))]
    )

    whole = CHROM[:1000] + edited + CHROM[1060:]
    start = 1000 + len(edited) // 2 - 50
    dataset, _ = load("table", {"path": path, "genome": genome, "window": 100})
    assert [*map(turned, dataset.part(0))] == [CHROM[980:1080], whole[start : start + 100]]
    copies = Copies.of(dataset, dataset[1:], open_genome(genome, 0), [5])
    assert turned(edited) in copies.appended_to(dataset)[0].part(0)[-1]


def test_the_user_s_other_columns_come_back():
    sequences, labels = labelled_dna(200)
    genes = [f"00{number}" for number in range(200)]
    table = {"gene": genes, "DNA": sequences, "label": labels, "Score": genes, "input_Score": "x"}
    pd.DataFrame(table).to_csv("rows.csv", index=False)
    data = ["dataset=table", "dataset.path=rows.csv", "dataset.sequence=DNA"]
    epiframe.run([*data, "model=lr", "output=run"])
    cli("predict", "run", "rows.csv", "-o", "new.tsv")
    for path in ("run/predictions.tsv", "new.tsv"):
        found = pd.read_csv(path, sep="\t", dtype=str)
        assert [*found][-3:] == ["gene", "input_input_Score", "input_Score"]
        assert [*found.gene] == [*found.input_input_Score] == [genes[int(n)] for n in found.row]


def test_a_command_names_its_own_option(model):
    path = write(f"dna kind\n{A} 1\n{B} 0\n")
    assert "it has: dna, kind" in (message := cli("predict", model, path, code=1).output)
    assert "--column sequence=COLUMN" in message
    assert [*predicted(model, path, "--column", "sequence=dna").score] == expected(model, [A, B])


def test_unknown_bases_get_no_score_and_are_counted(model):
    path = write_fasta("x.fa", ["N" * 60, A, "NNANN", B], ["0", "1", "1", "0"])
    result = cli("predict", model, path)
    found = read_tsv(io.StringIO(result.stdout))
    assert ([*found.score[::2]], [*found.predicted[::2]]) == (["", ""], ["", ""])
    assert [*found.score[1::2].astype(float)] == expected(model, [A, B])
    assert "2 of 4 rows have no score" in result.stderr
    assert "2 of 4 rows have no score" in cli("evaluate", model, path).stderr


@pytest.mark.skipif(os.name == "nt", reason="no named pipes")
def test_a_table_through_a_pipe(monkeypatch):
    monkeypatch.setattr(opening, "BLOCK", 200)
    os.mkfifo("pipe")
    Thread(target=Path("pipe").write_text, args=["seq,label\n" + f"{A},1\n" * 30]).start()
    assert [row.sequences for row in read_rows("pipe")] == [(A,)] * 30


@in_own_folder
@given(
    st.lists(st.tuples(st.text('a,"\n', max_size=4), st.text("ACGT", min_size=1)), min_size=1),
    st.integers(20, 60),
)
def test_rows_and_their_lines_do_not_depend_on_the_blocks(rows, block):
    frame = pd.DataFrame(rows, columns=["id", "seq"]).assign(id=lambda own: "x" + own.id + "x")
    frame.to_csv("x.csv", index=False, lineterminator="\n")
    write_fasta("x.fa", frame.seq)
    write("".join(f"@a\n{dna}\n+\n{dna}\n" for dna in frame.seq), "x.fq")
    whole = [read_rows(name) for name in ("x.csv", "x.fa", "x.fq")]
    assert [(row.id, *row.sequences) for row in whole[0]] == [*frame.itertuples(False, None)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(opening, "BLOCK", block + 2 * len(frame.seq[0]))
        patch.setattr(fasta, "BLOCK", opening.BLOCK)
        assert [read_rows(name) for name in ("x.csv", "x.fa", "x.fq")] == whole


def write_2bit(name, dna, gap, masked):
    """By UCSC's description of the format."""
    codes = np.array(["TCAG".index(base) for base in dna]).reshape(-1, 4)
    record = struct.pack("<8I", len(dna), 1, *gap, 1, *masked, 0)
    index = bytes([len(name)]) + name.encode() + struct.pack("<I", 21 + len(name))
    packed = (codes @ [64, 16, 4, 1]).astype(np.uint8).tobytes()
    Path("g.2bit").write_bytes(struct.pack("<4I", 0x1A412743, 0, 1, 0) + index + record + packed)
    return "g.2bit"


def test_a_genome_in_2bit(model):
    path = write_2bit("1", CHROM, gap=(1010, 3), masked=(1020, 9))
    found = predicted(model, write("chr1 1000 1060\n"), "--genome", path)
    assert [*found.score] == expected(model, [A[:10] + "NNN" + A[13:]])
    assert open_genome(path, 0).fetch("chr1", 1019, 1022) == A[19] + A[20:22].lower()
    assert "is a genome" in cli("predict", model, path, code=1).output
    for size in (30, 100):
        Path(path).write_bytes(Path(write_2bit("1", CHROM, (0, 1), (0, 1))).read_bytes()[:size])
        assert "truncated" in cli("predict", model, "x", "--genome", path, code=1).output


@in_own_folder
@given(st.lists(st.tuples(st.integers(-50, 9050), st.integers(0, 40), st.sampled_from("+-"))))
def test_many_windows_at_once(genome, spans):
    padded = "N" * 100 + CHROM + "N" * 100
    windows = Places.of(Place("1", start, start + size, strand) for start, size, strand in spans)
    assert [*cut(open_genome(genome, 0), windows)] == [
        (reverse_complement if strand == "-" else str)(padded[100 + start :][:size])
        for start, size, strand in spans
    ]


AMBIGUOUS = "ACGTTGGCARCATT"  # the G at 7 follows another


def alleles(text):
    genome = open_genome(write_fasta("genome.fa", [AMBIGUOUS], ["1"]), 0)
    (found,) = read_variants(write(text))
    return in_genome(found, genome, False)


@pytest.mark.parametrize(
    "text",
    [
        "chr1 7 v G A\n",
        "chr1 6 7 G A v\n",
        "chr1 6 7 v G A\n",
        "chr1 6 7 v 0 + G/A\n",
        "chr1 7 7 G A\n",
        "chr1 7 G A\n",
        "chr1_7_G_A_b37\n",
        "variant_id slope\n1:7:G:A 2\n",
        "1 v 0 7 G A\n",
        "#chrom start end ref alt\nchr1 6 7 G A\n",
        "chromosome base_pair_location effect_allele other_allele\n1 7 A G\n",
        "SNP~CHR~BP~A1~A2\nv~1~7~g~a\n",
        "MarkerName Allele1 Allele2 Effect\n1:7 g a 0.1\n",
        "MarkerName Allele1 Allele2 lead\n1:7_A_G a g 1:2\n",
        "SNP EA NEA lead\n1_7_A_G A G 1:2\n",
        "#pgs_id=1\nrsID chr_name chr_position effect_allele other_allele\nrs5 1 7 G A\n",
        "".join(f"##contig=<ID={n}>\n" for n in range(300)) + "#CHROM POS ID REF ALT\n1 7 8 G A\n",
    ],
)
def test_variants_as_people_have_them(text):
    found = alleles(text)
    assert ([*found.pos], found.ref[0].upper(), found.alt[0].upper()) == ([7], "G", "A")


@pytest.mark.parametrize(
    "row",
    ["chr1_{0}_G_A", "1:{0}:G:A 0.5", "1 1:{0}:A:G 0 {0} G A", "1 {0} 1-{0}-G-A G A"],
    ids=["ids", "ids and numbers", "bim", "VCF"],
)
def test_a_first_row_with_a_spelled_id_is_no_header(row):
    found = alleles(f"{row.format(6)}\n{row.format(7)}\n")
    assert ([*found.pos], [*found.ref], [*found.alt]) == ([6, 7], ["G", "G"], ["A", "A"])


def test_the_genome_judges_the_alleles():
    assert [*alleles("1 10 . A C\n1 9 . AG A\n").ref] == ["A", "AG"]
    gwas = "chr pos effect_allele other_allele\n"
    assert [*alleles(f"{gwas}1 4 T TT\n1 4 TA T\n").note] == ["insertion or deletion", ""]
    for text, message in [
        ("1 10 . C A\n", "is unknown"),
        (f"{gwas}1 7 C T\n", "alleles T and C, but genome.fa has G"),
        ("chr1 4 7 G A\n", "spans other bases"),
        ("SNP CHR BP A1 BETA\nrs1 1 7 A 0.2\n", "no variant with a place and two alleles"),
        ("rs1\nrs2\n", "rs123 are not enough"),
    ]:
        with pytest.raises(EpiframeError, match=message):
            alleles(text)


def test_a_gwas_table_scores_as_its_vcf(model, genome):
    ref, alt = CHROM[499], "AC"[CHROM[499] == "A"]
    files = [
        write(f"1 500 . {ref} {alt}\n", "x.vcf"),
        write(f"chr pos effect_allele other_allele beta\n1 500 {ref} {alt} 0.10\n", "gwas.tsv"),
    ]
    vcf, gwas = (epiframe.variant_effects(epiframe.load(model), file, genome) for file in files)
    pd.testing.assert_frame_equal(gwas[vcf.columns[1:]], vcf[vcf.columns[1:]])
    assert ([*gwas.effect_allele], [*gwas.beta]) == ([ref], ["0.10"])


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("chrom start end label\nchr1 2000 2001 1\nchr1 4000 4001 0\n", (CHROM[1850:2150],)),
        (
            "chrom chromStart chromEnd chrTSS startTSS endTSS label\n"
            "chr1 1900 2100 chr1 6000 6001 1\nchr1 3900 4100 chr1 7000 7001 0\n",
            (CHROM[500:3500], CHROM[5000:7000]),
        ),
    ],
    ids=["summits", "start sites"],
)
def test_a_table_of_single_bases_gets_the_dna_around_them(genome, table, expected):
    assert load("table", {"path": write(table), "genome": genome})[0].rows[0].sequences == expected


def test_a_positive_label_serves_the_targets_that_have_it():
    kinds = zip(["bg", "enh"] * 3, ["open", "shut"] * 3, ["no", "yes"] * 3, strict=True)
    rows = (f"{CHROM[i * 90 :][:60]} {i / 4} {' '.join(own)}\n" for i, own in enumerate(kinds))
    keys = {"path": write("sequence a b c d\n" + "".join(rows)), "label": [*"abcd"]}
    dataset, _ = load("table", keys | {"positive_label": ["enh", "open"]})
    assert dataset.labels[:2].tolist() == [[0, 0, 1, 0], [0.25, 1, 0, 1]]
    with pytest.raises(EpiframeError, match="'ehn' is no target's class"):
        load("table", keys | {"label": ["a", "d"], "positive_label": "ehn"})


def test_rows_whose_group_is_a_gap_are_in_none():
    cells = enumerate(["NA", "x", "NA", "x", "nan", "y"])
    rows = (f"{CHROM[i * 90 :][:60]} {i % 2} {name}\n" for i, name in cells)
    keys = {"path": write("sequence label family\n" + "".join(rows)), "group": "family"}
    assert [*load("table", keys)[0].groups] == [-1, 0, -1, 0, -1, 1]


def test_a_constant_whole_number_is_named_with_its_line():
    with pytest.raises(EpiframeError, match=r"one class only \('3'\)\. x, line 2 "):
        load("table", {"path": write(f"sequence label\n{A} 3.0\n{B} 3.0\n")})
