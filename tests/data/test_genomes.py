import gzip
import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from Bio import bgzf
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import cli, random_dna

from epiframe import progress
from epiframe.data.download import Download
from epiframe.data.genome import windows
from epiframe.data.genome.decoy import DecoyGenome
from epiframe.data.load import load
from epiframe.errors import EpiframeError

DNA = random_dna(np.random.default_rng(0), 200_000)
LINES = [DNA[i : i + 60].lower() for i in range(0, len(DNA), 60)]
GENOME = "\n".join([">1 a description", *LINES, ">gap", "N" * 60, ""])


def cut(rows, **more):
    Path("rows.tsv").write_text("chrom\tstart\tend\tstrand\tlabel\n" + "\n".join(rows))
    return load("table", {"path": "rows.tsv", "genome": "genome/g.fa"} | more)


def write_genome(text=GENOME, name="g.fa", opener=open):
    Path("genome").mkdir()
    with opener(f"genome/{name}", "wb") as file:
        file.write(text.encode())
    return f"genome/{name}"


@pytest.mark.parametrize(
    "saved",
    [
        {},
        {"name": "g.fa.gz", "opener": gzip.open},
        {"name": "g.fa.gz", "opener": bgzf.BgzfWriter},
        {"text": GENOME.replace("\n", "\r\n")},
        {"text": "\ufeff" + GENOME.replace(">", "> ")},
        {"text": GENOME.replace("\n", " \n")},
        {"text": GENOME.replace(LINES[3], LINES[3][:7] + "\n\n" + LINES[3][7:])},
        {"text": GENOME.replace(LINES[3], "\n" + LINES[3])},
    ],
)
def test_windows_from_a_genome_however_it_is_saved(saved):
    genome = write_genome(**saved)
    rows = ["chr1\t150000\t150010\t+\t1", "1\t0\t4\t.\t0", "Chr1\t199990\t200000\t-\t0"]
    reverse = DNA[199_985:].translate(str.maketrans("ACGT", "TGCA"))[::-1]
    for _ in range(2):  # the second time from the cached index
        dataset, _ = cut(rows, genome=genome, window=20)
        assert [*dataset.sequences] == [DNA[149_995:150_015], "N" * 8 + DNA[:12], "N" * 5 + reverse]
    assert [str(path) for path in Path("genome").iterdir()] == [str(Path(genome))]


@pytest.mark.parametrize(
    ("row", "message"),
    [("9\t5\t9", "lacks"), ("1\t199999\t200001", "past the end"), ("gap\t5\t9", "only unknown")],
)
def test_rows_that_the_genome_lacks(row, message):
    write_genome()
    rows = ["1\t5\t9\t.\t1", f"{row}\t.\t1", "1\t15\t19\t.\t0"]
    with pytest.raises(EpiframeError, match=f"rows.tsv, line 3.*{message}.*dataset.missing=skip"):
        cut(rows)
    dataset, provenance = cut(rows, missing="skip")
    assert ([row.number for row in dataset.rows], provenance.skipped) == ([0, 2], 1)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.lists(st.sampled_from(["ACG", "TTA", "GC", "C", "", " ", "GT ", "ACGT"]), max_size=5),
        min_size=1,
        max_size=2,
    ),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_uneven_lines_never_shift_coordinates(records, newline, ended):
    lines = [line for number, own in enumerate(records) for line in (f">{number}", "CAT", *own)]
    text = newline.join(lines) + newline * ended
    path = Path(hashlib.sha256(text.encode()).hexdigest())
    path.write_bytes(text.encode())
    genome = windows.open_genome(path, 0)
    for number, own in enumerate(records):
        dna = "CAT" + "".join(own).replace(" ", "")
        assert genome.length(str(number)) == len(dna)
        assert [genome.fetch(str(number), i, i + 1) for i in range(len(dna))] == [*dna]


def test_an_hg19_table_refuses_grch38(monkeypatch):
    monkeypatch.setitem(windows._GRCH38_LENGTHS, "1", len(DNA))
    with pytest.raises(EpiframeError, match="GRCh38"):
        windows.open_genome(write_genome(), 0, "hg19")


def test_decoy_depends_on_seed_and_position_alone():
    dna = DecoyGenome(0).fetch("chr1", 1000, 101_000)
    assert DecoyGenome(0).fetch("1", 1500, 1700) == dna[500:700]
    assert dna not in (
        DecoyGenome(1).fetch("1", 1000, 101_000),
        DecoyGenome(0).fetch("2", 1000, 101_000),
    )
    assert all(abs(dna.count(pair) / len(dna) - 1 / 16) < 0.004 for pair in ("AC", "CG", "TA"))


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server with one file, and an empty data folder."""
    monkeypatch.setenv("EPIFRAME_DATA", str(tmp_path / "data"))
    Path("served.txt").write_bytes(content := b"ACGT" * 5000)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as httpd:
        Thread(target=httpd.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{httpd.server_port}/served.txt"
        yield Download("set/file.txt", url, hashlib.sha256(content).hexdigest())
        httpd.shutdown()


def test_download_shows_progress_and_happens_once(server):
    events = []
    with progress.listening(events.append):
        path = server.fetch()
    assert events[-1].done >= 20_000
    Path("served.txt").unlink()
    assert server.fetch() == path
    assert path.read_bytes() == b"ACGT" * 5000


def test_fetch_command(server, monkeypatch):
    monkeypatch.setattr("epiframe.data.public.benchmarks.ienhancer.downloads", {"file": server})
    assert Path(cli("fetch", "ienhancer").stdout.strip()).stat().st_size == 20_000


def test_a_failed_download_says_what_to_put_where(server):
    for broken in (server._replace(sha256="0" * 64), server._replace(url=server.url + "x")):
        with pytest.raises(EpiframeError, match=r"(?s)served\.txt.*put it at.*set.file\.txt"):
            broken.fetch()
        assert not list(Path("data/set").iterdir())


def test_a_changed_file_is_refused_and_kept(server):
    server.fetch().write_text("mine")
    with pytest.raises(EpiframeError, match="not the published file"):
        server.fetch()
    assert Path("data/set/file.txt").read_text() == "mine"
