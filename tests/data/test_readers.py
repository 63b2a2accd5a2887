import gzip
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import read_rows, write_fasta

from epiframe.core.places import Place, parse_place
from epiframe.data import reader
from epiframe.data.load import load
from epiframe.errors import EpiframeError

FASTA = ">a|1|training first\nACGTACGTNA\n>é|0|training\nTTGACCATGG\n"
TABLE = "id,sequence,label\nNA,ACGTACGTNA,1\n007,TTGACCATGG,0\n"
SEQUENCES = [("ACGTACGTNA",), ("TTGACCATGG",)]


def read(name, content, **more):
    path = Path("a file é.txt")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(name, {"path": path, **more})[0]


def contents(dataset):
    return [row.id for row in dataset.rows], [r.sequences for r in dataset.rows], [*dataset.labels]


@pytest.mark.parametrize(
    "content",
    [
        FASTA,
        gzip.compress(FASTA.encode(), mtime=0),
        FASTA.replace("\n", "\r\n"),
        FASTA.replace("\n", "\r"),
        "\ufeff" + FASTA.replace(">é", "\ufeff>é"),
        "\n\n" + FASTA.replace("ACGTAC", "ACG\n\nTAC  \n").rstrip(),
        FASTA.replace("TTGACC", "uUgacc").replace("TNA", "TyA"),
        FASTA.replace(">", "> "),
        "; a comment\n" + FASTA.replace("TTGAC", "TTGAC "),
    ],
)
def test_fasta_as_people_save_it(content):
    assert contents(read("fasta", content)) == (["a|1|training", "é|0|training"], SEQUENCES, [1, 0])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.text("abé|_", max_size=3), st.text("ACGT", min_size=1)), min_size=1),
    st.integers(1, 70),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_fasta_round_trip(records, width, newline):
    lines = [
        line
        for name, text in records
        for line in (f">{name}", *(text[i : i + width] for i in range(0, len(text), width)))
    ]
    Path("x.fa").write_bytes(newline.join(lines).encode())
    assert [(row.id, *row.sequences) for row in read_rows("x.fa")] == records


@pytest.mark.parametrize("line", ["ACGT" * 800_000, "ACGTACGT\n" * 400_000], ids=["one", "many"])
def test_megabases(line):
    rows = list(read_rows(write_fasta("x.fa", [line, "AC"])))
    assert [row.sequences[0] for row in rows] == ["ACGT" * 800_000, "AC"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("ACGT\n", "no labels"),
        (FASTA + ">p|1|training\nMKLVEF\n", r"line 5 \('p.*'L' at position 3.*protein"),
        (FASTA + ">p|1|training\nAC-GT\n", "gaps"),
        (FASTA + ">p|1|training\n", "line 5.*is empty"),
        (FASTA + ">p\nACGT\n", "line 5.*holds no label"),
        (FASTA.replace("|0|", "|1|"), "one class only"),
        (gzip.compress(FASTA.encode() * 99, mtime=0)[:-20], "truncated"),
        (gzip.compress(FASTA.encode() * 99, mtime=0)[:15] + b"\xff" * 60, "damaged"),
        (FASTA.encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_fasta(content, message):
    with pytest.raises(EpiframeError, match=f"a file é.txt.*{message}"):
        read("fasta", content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("chr1\tNA\t1200\nchr1\t2000\t2200\n", "line 1: .* is no BED line"),
        ("585\tchr1\t1000\t1200\ta\n585\tchr1\t2000\t2200\tc\n", "has no column 'sequence'"),
    ],
)
def test_a_short_word_among_coordinates_is_not_dna(content, message):
    Path("a.txt").write_text(content)
    with pytest.raises(EpiframeError, match=message):
        list(reader.read("a.txt").rows)


@pytest.mark.parametrize(
    "labels",
    [
        "1\n0\n0",
        "label\r\nyes\r\nno\r\n\r\nno\r\n",
        "c 0\na 1\nb 0\n",
        "id,label\n>b,0\na,1\nc,0\n",
        "Label;ID\n0;b\n1;a\n0;c\n",
        'My screen\n\nname\tlabel\tnote\nc\t0\t"weak, 1"\na\t1\t\nb\t0\t1\n',
    ],
)
def test_a_file_of_labels(labels):
    Path("labels.txt").write_bytes(labels.encode())
    dataset = read("fasta", ">a\nACGT\n>b x\nAAGT\n>c\nAAAT\n", labels="labels.txt")
    assert [*dataset.labels] == [1, 0, 0]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("1\n", "2 sequences, but labels.txt has 1"),
        ("a 1\nz 0\n", "'b'.*no line"),
        ("x,1\ny,0", "id"),
    ],
)
def test_labels_that_do_not_fit(labels, message):
    Path("labels.txt").write_text(labels)
    with pytest.raises(EpiframeError, match=message):
        read("fasta", ">a\nACGT\n>b\nAAGT\n", labels="labels.txt")


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.replace(",", ";"),
        TABLE.replace(",", "\t").replace("\n", "\r\n"),
        gzip.compress(TABLE.encode(), mtime=0),
        "\ufeff" + TABLE.replace("id,sequence,label", " ID , Seq ,LABEL "),
        'My "data, of May\n,,\n\n' + TABLE.replace("1\n", "1\n,,\n\n"),
        'note;id;text;label;\n"a;b";NA;acgtacgtna;1,0;\nx,y;"007";TTGACCATGG;0,0;\n',
        TABLE.replace("007", "id,sequence,label\n007"),
        *(
            TABLE.replace(",1\n", f",{yes}\n").replace(",0\n", f",{no}\n")
            for yes, no in [
                ("+1", "-1"),
                ("1.0", "0.0"),
                ("TRUE", "False"),
                ("yes", "no"),
                ("1.000e+00", "0.000e+00"),
            ]
        ),
        TABLE.replace(",1\n", ", Pos\n").replace(",0\n", ",neg\n"),
    ],
)
def test_tables_as_people_save_them(content):
    assert contents(read("table", content)) == (["NA", "007"], SEQUENCES, [1, 0])


def test_workbook():
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("rows")
    for row in (["Title"], [], ["id", "Sequence", "label"], ["NA", "ACGTACGTNA", True], []):
        sheet.append(row)
    sheet.append(["007", "TTGACCATGG", 0.0])
    book.save("rows.xlsx")
    assert contents(load("table", {"path": "rows.xlsx"})[0]) == (["NA", "007"], SEQUENCES, [1, 0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("sequence,label\n", "no rows"),
        ("sequence,lable\nACGT,1\n", "no column 'label'.*Did you mean 'lable'"),
        ("dna,label\nACGT,1\n", "no column 'sequence'.*dataset.sequence="),
        ("sequence,label,label\nACGT,1,0\n", "two columns named 'label'"),
        (TABLE + "x,ACGT,\n", "line 4.*no label"),
        (TABLE + "x,ACGT,NA\n", "line 4.*no label"),
        (TABLE + "x,,1\n", "line 4.*is empty"),
        (TABLE + "x,y,ACGT,1\n", "line 4: 4 cells"),
        (TABLE + '"x,ACGT,1\nz,ACGT,0\n', "line 4.*quotation"),
        ("sequence,label\nACGT,cat\nAAGT,dog\n", "dataset.positive_label"),
        ("sequence,label\nACGT,1\nAAGT,2\n", "dataset.positive_label"),
        ("chrom,start,end,label\n1,9,5,1\n", "line 2.*no place"),
        ("chrom,start,end,label\n1,1.23E+08,2.5E+08,1\n", "line 2.*no place"),
        ("chrom,start,end,label\n1,5,9,1\n", "dataset.genome"),
    ],
)
def test_bad_tables(content, message):
    with pytest.raises(EpiframeError, match=f"a file é.txt.*{message}"):
        read("table", content)


def test_named_columns_and_classes():
    content = "A,B,kind\nACGT,GG,Loop\nAAGT,GG,none\nACGT,GG,loop\nACGT,GG,none\n"
    dataset = read(
        "table", content, enhancer="a", promoter="B", label="kind", positive_label="loop"
    )
    assert [*dataset.labels] == [1, 0, 1, 0]
    assert [*dataset.sequences] == ["ACGT", "GG", "AAGT"]
    assert dataset.repeats() == {"repeated": 1, "conflicting": 1}


def test_minus_one_zero_and_one_are_three_classes():
    assert read("table", "seq,label\nAC,-1\nAG,0\nAT,1.0\n").classes == ("-1", "0", "1")


def test_test_rows_come_from_files_of_the_same_kind():
    names = ["p.fa", "n.fa", "tp.fa", "tn.fa"]
    for name, sequence in zip(names, ["AC", "AG", "AT", "CC"], strict=True):
        write_fasta(name, [sequence])
    files = {"positive": "p.fa", "negative": "n.fa"}
    for test in (names[2:], {"negative": "tn.fa", "positive": "tp.fa"}):
        dataset = load("fasta", files | {"test": test})[0]
        assert [(*r.sequences, r.label) for r in dataset.rows if r.test] == [
            ("AT", "1"),
            ("CC", "0"),
        ]
    with pytest.raises(EpiframeError, match=r"\[POSITIVE,NEGATIVE\]"):
        load("fasta", files | {"test": "tp.fa"})


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("chr1:100-300", Place("chr1", 100, 300)),
        ("Chr1_100_300", Place("Chr1", 100, 300)),
        ("peak::X:1,000-3,000(-)", Place("X", 1000, 3000, "-")),
        ("NHEK|chr2:5-9|more", Place("chr2", 5, 9)),
        ("chrUn_gl000220_5_9", Place("chrUn_gl000220", 5, 9)),
        ("hg19_ct_UserTrack_3545_11005", None),
        ("sample_1_2", None),
    ],
)
def test_names_that_spell_a_place(name, place):
    assert parse_place(name) == place


@pytest.mark.parametrize("start", ["1200000", "1,200,000", "1200000.0", "1.2e+06", "1.200000E+06"])
def test_positions_as_programs_write_them(start):
    Path("x.bed").write_text(f"1\t{start}\t1200100")
    assert read_rows("x.bed")[0].places == (Place("1", 1_200_000, 1_200_100),)


def test_bed():
    Path("x.bed").write_bytes(
        b"\xef\xbb\xbftrack name=x\r\nbrowser hide\r\n# note\r\nchr2 1e+05 100200\r\n\r\n"
        b"chr1\t5\t9\tmy peak\t0\t-"
    )
    assert [(row.id, *row.places) for row in read_rows("x.bed")] == [
        ("chr2:100000-100200", Place("chr2", 100_000, 100_200)),
        ("my peak", Place("chr1", 5, 9, "-")),
    ]
    Path("x.bed").write_text("chr1\t5\t9\nchr1\t5\n")
    with pytest.raises(EpiframeError, match=r"x\.bed, line 2"):
        list(read_rows("x.bed"))


def test_a_column_of_groups():
    content = "seq,label,element\nAC,1,b\nAG,0,\nAT,1,a\nCC,0,b\n"
    plain, grouped = read("table", content), read("table", content, group="Element")
    assert ([*plain.groups], [*grouped.groups]) == ([-1] * 4, [0, -1, 1, 0])
    assert plain.digest() != grouped.digest()
    with pytest.raises(EpiframeError, match=r"no column 'elemnt'.*Did you mean 'element'"):
        read("table", content, group="elemnt")
    with pytest.raises(EpiframeError, match="dataset=fasta has none"):
        read("fasta", FASTA, group="element")


def test_rows_marked_as_training_as_test_or_not_at_all():
    marked = read("fasta", FASTA + ">c|1|testing\nACGT\n")
    assert ([*marked.is_training], [*marked.is_test]) == ([1, 1, 0], [0, 0, 1])
    assert not read("table", TABLE).is_training.any()
