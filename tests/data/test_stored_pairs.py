"""SPEID's file and EPIVAN's folders."""

import io
import json
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
from pair_files import write_epivan, write_speid
from support import cli, labelled_dna, read_tsv

import epiframe
from epiframe.data.load import load
from epiframe.errors import EpiframeError


def made_up(rows, seed):
    enhancers, labels = labelled_dna(rows, seed=seed)
    promoters = [text[:39] + "N" for text in labelled_dna(rows, seed=seed + 100)[0]]
    return list(zip(enhancers, promoters, labels.tolist(), strict=True))


K562, NHEK = made_up(150, 0), made_up(20, 1)


def triples(dataset):
    return [
        (*row.sequences, label) for row, label in zip(dataset.rows, dataset.labels, strict=True)
    ]


@pytest.mark.parametrize("options", [{}, {"compression": "gzip", "chunks": (7, 1, 9)}])
def test_speid(options):
    write_speid("all.h5", {"K562": K562, "NHEK": NHEK}, **options)
    write_speid("other.h5", {"K562": NHEK})
    for test in ("NHEK", "other.h5"):
        dataset, _ = load("speid", {"path": "all.h5", "cell_line": "K562", "test": test})
        assert (triples(dataset), dataset.is_test.sum()) == (K562 + NHEK, 20)


def test_speid_is_never_whole_in_memory():
    pairs = [("ACGT" * 100, "GGCA" * 100, 1), ("ACCT" * 100, "GGCA" * 100, 0)] * 600
    size = Path(write_speid("all.h5", {"K562": pairs})).stat().st_size
    load("speid", {"path": write_speid("small.h5", {"K562": NHEK})})  # imports are not counted
    tracemalloc.start()
    dataset, _ = load("speid", {"path": "all.h5"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(dataset), len(dataset.sequences)) == (1200, 3)
    assert peak < size / 10


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("K562labels", None, "no array 'K562labels'"),
        ("K562labels", np.zeros(3), r"'K562labels' \(3,\)"),
        ("K562_X_promoters", np.zeros((20, 5, 9)), "rows x 4 x bases"),
        ("K562_X_promoters", np.ones((20, 4, 9)), "K562 row 0 is not one-hot"),
        ("K562_X_promoters", np.full((20, 4, 9), np.nan), "K562 row 0 is not one-hot"),
        ("K562_X_enhancers", None, "not SPEID's file"),
        ("NHEK_X_enhancers", np.zeros(3), "holds K562, NHEK.*dataset.cell_line"),
    ],
)
def test_bad_speid(name, value, message):
    with h5py.File(write_speid("x.h5", {"K562": NHEK}), "a") as file:
        file.pop(name, None)
        if value is not None:
            file[name] = value
    with pytest.raises(EpiframeError, match=f"x.h5.*{message}"):
        load("speid", {"path": "x.h5"})


def test_truncated_speid():
    path = Path(write_speid("x.h5", {"K562": NHEK}))
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(EpiframeError, match=r"x\.h5.*truncated"):
        load("speid", {"path": path})


@pytest.fixture
def folder():
    write_epivan("da[t]a", "NHEK", imbltrain=NHEK[:10], test=NHEK[10:])
    return write_epivan("da[t]a", "K562", train=NHEK, imbltrain=K562[:120], test=K562[120:])


def test_epivan(folder):
    for settings in ({"path": folder, "cell_line": "K562"}, {"path": f"{folder}/K562"}):
        dataset, _ = load("epivan", settings)
        assert (triples(dataset), [*dataset.is_test]) == (K562, [False] * 120 + [True] * 30)
    assert str(dataset.rows[0].windows[0]) == "chr1:9975-10035"
    dataset, _ = load("epivan", {"path": folder, "cell_line": "K562", "test": "NHEK"})
    assert (triples(dataset), dataset.is_test.sum()) == (K562[:120] + NHEK, 20)


def test_bad_epivan(folder):
    Path(folder, "K562/test/K562_label_test.txt").write_text("1\n")
    Path(folder, "NHEK/test/NHEK_promoter_test.fasta").unlink()
    for settings, message in [
        ({"cell_line": "K526"}, "Did you mean 'K562'"),
        ({"cell_line": "K562"}, "30 sequences, but .* has 1 label"),
        ({"cell_line": "NHEK"}, "NHEK_promoter_test.fasta: no such file"),
        ({"path": f"{folder}/K562/train"}, "augmented copies"),
        ({"path": "."}, "holds no"),
    ]:
        with pytest.raises(EpiframeError, match=message):
            load("epivan", {"path": folder} | settings)


def test_commands_read_both(folder):
    write_speid("all.h5", {"K562": K562, "NHEK": NHEK})
    data = ["dataset=epivan", f"dataset.path='{folder}'", "dataset.cell_line=K562"]
    result = epiframe.run([*data, "encoder.k=2", "model=lr", "split=given", "output=run"])
    test = f"{folder}/K562/test"
    measured = json.loads(cli("evaluate", "run", test, "--json").stdout)["test"]
    assert measured == pytest.approx(result.metrics["test"])
    Path(test, "K562_label_test.txt").unlink()
    files = [f"{test}/K562_{part}_test.fasta" for part in ("enhancer", "promoter")]
    for inputs in ([folder], [test], files, ["all.h5"]):
        found = read_tsv(io.StringIO(cli("predict", "run", *inputs).stdout))
        np.testing.assert_allclose(found.score[-30:], result.predictions["score"], atol=1e-6)
    cli("encode", "all.h5", "--cell-line", "NHEK", "-p", "k=1", "-o", "x.npy")
    assert np.load("x.npy").shape == (20, 8)
    assert "overwrite" in cli("predict", "run", folder, "-o", files[0], code=1).output
