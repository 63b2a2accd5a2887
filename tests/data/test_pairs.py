import gzip
import io
import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from support import cli, read_tsv, write_fasta

import epiframe
from epiframe.core.places import Place
from epiframe.data.elements import Elements
from epiframe.data.load import load
from epiframe.errors import EpiframeError
from epiframe.evaluation.related.relations import Relations

DECOY = {"genome": "decoy", "window": 40}
ONE, TWO = "chr1 100 200 chr1 900 950", "chr1 100 200 chr1 700 750"
PLACES = [
    (Place("chr1", 100, 200), Place("chr1", 900, 950)),
    (Place("chr1", 100, 200), Place("chr1", 700, 750)),
]
HEADER = "chrom1 start1 end1 chrom2 start2 end2"


def write(name, text):
    Path(name).write_text(text.replace(" ", "\t"))
    return name


def scores(*arguments):
    return read_tsv(io.StringIO(cli("predict", "run", *arguments).stdout))


@pytest.mark.parametrize(
    "text",
    [
        f"{ONE} 1\n{TWO} 0\n",
        f"track\n#note\n{ONE} a yes\r\n\r\n{TWO} b no",
        f"{ONE} a 0.5 . . 1\n{TWO} b 7 . . -1\n",
        f"{ONE} 1\n{TWO} 0\n".replace(" ", ";"),
        f"#{HEADER} flag Label\n{ONE} 0 1\n{TWO} 1 0\n",
        f"Pairs\nleft from to right from to kind\n{ONE} 1\n{TWO} 0\n",
        f"chr1 x1 x2 chr2 y1 y2 label\n#version\n{ONE} 1\n{TWO} 0\n",
        f"chrA startA endA chrB startB endB label\n{ONE} 1\n{TWO} 0\n".replace(" ", ","),
        "bin,enhancer_chrom,enhancer_end,enhancer_start,label,promoter_chrom,promoter_end,"
        'promoter_start\n"[1,9]",chr1,200,100,1,chr1,950,900\n"[1,9]",chr1,200,100,0,chr1,750,700\n',
    ],
)
def test_labelled_pairs_as_people_save_them(text):
    dataset, provenance = load("pairs", {"path": write("x.txt", text), "genome": "decoy"})
    assert ([row.places for row in dataset.rows], [*dataset.labels]) == (PLACES, [1, 0])
    assert provenance.window == (3000, 2000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (f"{ONE} . 12\n{TWO} . 1\n", "no column with both labels.*dataset.enhancers"),
        (f"{ONE} 1 0\n{TWO} 0 1\n", "columns 7 and 8.*dataset.label"),
        (f"{HEADER} flag\n{ONE} 1\n{TWO} 0\n", "no column 'label'"),
        (f"{ONE} 1\n{TWO} 0\n{TWO} NA\n", "line 3.*no label"),
        (f"{ONE} 1\n{TWO} 0\nchr1 5 9 chr1 9\n", "line 3.*no BEDPE"),
        (f"{ONE} loop\n{TWO} none\n{TWO} none\n", "dataset.positive_label"),
        (f"chr1 n/a 9 chr1 5 9 1\n{ONE} 1\n{TWO} 0\n", "line 1.*no BEDPE"),
        ("chr1 5 9\n", "is BED"),
    ],
)
def test_bad_pairs(text, message):
    with pytest.raises(EpiframeError, match=f"x.txt.*{message}"):
        load("pairs", {"path": write("x.txt", text)} | DECOY)


def test_a_label_s_column_by_number_and_a_test_file():
    files = {"path": write("x", f"{ONE} 1 0\n{TWO} 0 1\n"), "test": write("y", f"{TWO} 1 0\n")}
    dataset, _ = load("pairs", files | DECOY | {"label": 8})
    assert ([*dataset.labels], [*dataset.is_test]) == ([0, 1, 0], [False, False, True])


def gtf(*features):
    return "#!build\n" + "".join(
        f'1\tx\t{kind}\t{start}\t{end}\t.\t{strand}\t.\tgene_id "G"; gene_name "{name}";\n'
        for kind, start, end, strand, name in features
    )


@pytest.mark.parametrize(
    "features",
    [
        [("exon", 5, 9, "+", "A"), ("gene", 101, 300, "+", "A"), ("gene", 501, 800, "-", "B")],
        [
            ("transcript", 101, 300, "+", "A"),
            ("transcript", 101, 200, "+", "A"),
            ("transcript", 501, 800, "-", "B"),
        ],
        [
            ("exon", 201, 300, "+", "A"),
            ("exon", 101, 150, "+", "A"),
            ("exon", 501, 550, "-", "B"),
            ("exon", 701, 800, "-", "B"),
        ],
    ],
)
def test_promoters_from_gtf(features):
    Path("x.gtf.gz").write_bytes(gzip.compress(gtf(*features).encode()))
    assert [(row.id, *row.places) for row in Elements("x.gtf.gz").rows.rows] == [
        ("A", Place("1", 100, 101, "+")),
        ("B", Place("1", 799, 800, "-")),
    ]


@pytest.fixture
def loops():
    """One chromosome of elements, and loops among them in bins of 2 kb, as HiCCUPS writes them."""
    rng = np.random.default_rng(0)
    sites = 10_000 * rng.permutation(1500) + 2000 * rng.integers(1, 4, 1500) + 500
    enhancers, promoters = sites[:1000], sites[1000:]
    write("e.bed", "".join(f"chr1 {s} {s + 200} e{s}\n" for s in enhancers))
    write("p.bed", "".join(f"chr1 {s} {s + 200} p{s} 0 {'+-+'[s % 3]}\n" for s in promoters))
    apart = np.abs(enhancers[:, None] - promoters)
    e, p = np.nonzero(rng.random(apart.shape) < 0.12 * np.exp(-apart / 80_000))
    bins = np.sort([enhancers[e], promoters[p]], axis=0).T - 500
    lines = "".join(f"1 {a} {a + 2000} 1 {b} {b + 2000} 0,0,255 33.0\n" for a, b in bins)
    write("loops.txt", f"#chr1 x1 x2 chr2 y1 y2 color observed\n#version\n{lines}2 5 9 1 5 9 0 1\n")
    expected = {f"e{a}|p{b}" for a, b in zip(enhancers[e], promoters[p], strict=True)}
    return {"path": "loops.txt", "enhancers": "e.bed", "promoters": "p.bed"} | DECOY, expected


def test_loops_get_unlooped_pairs_at_like_distances(loops):
    settings, expected = loops
    dataset, provenance = load("pairs", settings)
    positives, negatives = ({r.id for r in dataset[dataset.labels == k].rows} for k in (1, 0))
    assert (positives, negatives & expected, provenance.strand) == (expected, set(), "both")
    assert len(dataset) == len(positives) + len(negatives) > 1.98 * len(positives)
    offsets = np.array([row.places[1].middle - row.places[0].middle for row in dataset.rows])
    for artefact in (offsets, abs(offsets)):
        assert roc_auc_score(dataset.labels, artefact) == pytest.approx(0.5, abs=0.02)
    alone = np.bincount(Relations(dataset[dataset.labels == 1]).groups)
    assert np.bincount(Relations(dataset).groups).max() < 3 * alone.max() < 0.2 * len(dataset)

    assert load("pairs", settings, 1)[0].artifacts != dataset.artifacts
    Path("saved.bedpe").write_text(dataset.artifacts["negatives.bedpe"])
    again, _ = load("pairs", settings | {"negative": "saved.bedpe"})
    assert (again.digest(), again.describe_rows()) == (dataset.digest(), dataset.describe_rows())


def test_looped_pairs_go_where_all_near_pairs_are_looped(loops):
    starts = [[place.start for place in Elements(name).places] for name in ("e.bed", "p.bed")]
    near = [(e, p) for e, p in product(*starts) if abs(e - p) < 25_000]
    with Path("loops.txt").open("a") as file:
        file.writelines(f"1\t{e}\t{e + 9}\t1\t{p}\t{p + 9}\n" for e, p in near)
    dataset, _ = load("pairs", loops[0])
    distances = [abs(row.places[1].middle - row.places[0].middle) for row in dataset.rows]
    assert roc_auc_score(dataset.labels, distances) == pytest.approx(0.5, abs=0.025)
    Path("saved.bedpe").write_text(text := dataset.artifacts["negatives.bedpe"])
    assert text.count("#left-out") > len(near) / 2
    assert load("pairs", loops[0] | {"negative": "saved.bedpe"})[0].digest() == dataset.digest()


def test_loops_that_cannot_be_used(loops):
    for change, message in [
        ({"promoters": None}, "need both"),
        ({"promoters": write("far.bed", "chr9 5 9\n")}, "No loop of loops.txt"),
        ({"path": write("x", f"{ONE} 1\n{TWO} 0\n")}, "x, line 2.*labelled '0'"),
        ({"promoters": write("x.gtf", "1 x gene a b . + . n\n")}, "x.gtf, line 1 is neither"),
        ({"columns": ["observed"]}, "needs labelled pairs"),
    ]:
        with pytest.raises(EpiframeError, match=message):
            load("pairs", loops[0] | change)


def test_commands_take_loops_candidates_and_every_table(loops):
    settings = ["dataset=pairs", *(f"dataset.{key}={value}" for key, value in loops[0].items())]
    epiframe.run([*settings, "encoder.k=2", "model=lr", "strand=given", "output=run"])
    tested, dataset = read_tsv("run/predictions.tsv"), epiframe.load_dataset(settings)
    genome, elements = ["--genome", "decoy"], ["--enhancers", "e.bed", "--promoters", "p.bed"]
    formats = {
        "bedpe": "{0} {1} {2} {4} {5} {6} x {8} {3} {7}\n",
        "bengi": "{8} 1.0 {0} {1} {2} a|b {4} {5} {6} c|d|{7}\n",
    }
    for name, line in formats.items():
        write(name, "".join(line.format(*r.places[0], *r.places[1], r.label) for r in dataset.rows))
        np.testing.assert_allclose(scores(name, *genome).score[tested.row], tested.score, atol=1e-6)
    write("n.bedpe", dataset.artifacts["negatives.bedpe"])
    first, *others = (
        json.loads(cli("evaluate", "run", *inputs, *genome, "--json").stdout)["test"]
        for inputs in (
            ["bedpe"],
            ["bengi"],
            ["--positive", "loops.txt", "--negative", "n.bedpe", *elements],
        )
    )
    assert others == [pytest.approx(first)] * 2

    assert {*scores("loops.txt", *elements, *genome).id} == loops[1]
    found = scores(*elements, "--max-distance", 50_000, *genome).set_index("id")
    starts = [[place.start for place in Elements(name).places] for name in ("e.bed", "p.bed")]
    assert sorted(found.index) == sorted(
        f"e{e}|p{p}" for e, p in product(*starts) if abs(e - p) <= 50_000
    )
    both = tested[tested.id.isin(found.index)]
    assert len(both) > 20
    np.testing.assert_allclose(found.score[both.id], both.score, atol=1e-6)
    assert "--max-distance" in cli("predict", "run", *elements, *genome, code=2).output
    assert (
        "overwrite" in cli("predict", "run", "loops.txt", *elements, "-o", "e.bed", code=1).output
    )


SIGNAL = "sequence;Signal;label\nACGT;1,250;1\nAAGT;-2e-1;0\nAATT;1.234,5;0\n"


def test_numeric_columns():
    dataset, provenance = load("table", {"path": write("x", SIGNAL), "columns": "signal"})
    assert (provenance.columns, [*dataset.to_frame().signal]) == (("signal",), [1.25, -0.2, 1234.5])
    text = f"{HEADER} a label b\n{ONE} 1 1 2\n{TWO} 3 0 4\n"
    dataset, _ = load("pairs", {"path": write("x", text), "columns": ["b", "a"]} | DECOY)
    assert [row.columns for row in dataset.rows] == [{"b": 2, "a": 1}, {"b": 4, "a": 3}]


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        (SIGNAL, "LABEL", "is the label"),
        (SIGNAL, "signl", "no column 'signl'.*Did you mean 'Signal'"),
        (SIGNAL.replace("1,250", "low"), "signal", "line 2: the column 'signal' holds 'low'"),
        (SIGNAL.replace("1,250", "inf"), "signal", "line 2.*holds 'inf'"),
        (SIGNAL.replace(";", " "), "signal", "line 2.*holds '1,250'"),
    ],
)
def test_bad_numeric_columns(text, column, message):
    with pytest.raises(EpiframeError, match=message):
        load("table", {"path": write("x", text), "columns": [column]})


def test_a_model_asks_for_its_numeric_columns():
    frame = epiframe.load_dataset(["dataset.loci=60"]).to_frame()
    frame.assign(signal=frame.label.astype(int) + frame.row / 200).to_csv("x.csv", index=False)
    data = ["dataset=table", "dataset.path=x.csv", "dataset.columns=[signal]"]
    epiframe.run([*data, "encoder=columns", "model=lr", "split=random", "output=run"])
    tested = read_tsv("run/predictions.tsv")
    np.testing.assert_allclose(scores("x.csv").score[tested.row], tested.score, atol=1e-6)
    frame.to_csv("without.csv")
    for inputs in (["without.csv"], [write_fasta("x.fa", ["ACGT"])] * 2, [write("y", f"{ONE}\n")]):
        assert "no column 'signal'" in cli("predict", "run", *inputs, code=1).output
