import csv
import gzip
import io
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from support import cli, labelled_dna, random_dna, read_tsv, write_fasta, write_table

import epiframe
from epiframe.core.alphabet import reverse_complement
from epiframe.errors import EpiframeError
from epiframe.web import guard, jobs, reading, schema
from epiframe.web.app import create_app

FILES = Path(__file__).parents[1] / "files"
RNG = np.random.default_rng(0)
DNA = random_dna(RNG, 150) + "N" * 50 + "GATC" * 9 + random_dna(RNG, 40) + "TTAA" * 12
LONG = f">long\n{random_dna(RNG, 1000) * 500}"


@cache
def saved(name):
    return epiframe.load(FILES / f"format1_{name}.skops")


def serving(model, **options):
    return TestClient(create_app(model, **options), base_url="http://localhost")


@pytest.fixture(scope="module")
def client():
    with serving(saved("layers")) as client:
        yield client


def fasta(sequences, names=None):
    names = names or [f"s{number}" for number in range(len(sequences))]
    return "".join(f">{name}\n{text}\n" for name, text in zip(names, sequences, strict=True))


def submit(client, text, code=200, wait=60, **body):
    response = client.post(f"/api/predict?wait={wait}", json={"fasta": text, **body})
    assert response.status_code == code, response.text
    return response.json()


def get(client, job, path, **query):
    return client.get(f"/api/jobs/{job['id']}/{path}", params=query).raise_for_status().json()


def download(client, job, table):
    response = client.get(f"/api/jobs/{job['id']}/download?table={table}").raise_for_status()
    return pd.read_csv(io.BytesIO(response.content))


@pytest.fixture(scope="module")
def scanned(client):
    job = submit(client, fasta([DNA[:32], DNA]), step=3)
    return job, download(client, job, "windows").query("row == 1")


def test_whole_sequences_and_windows_equal_predict_in_input_order(client):
    model, short = saved("layers"), list(read_tsv(FILES / "format1_layers.tsv").sequence)
    job = submit(client, fasta([DNA, *short, DNA[200:]]))
    items = job["sequences"]["items"]
    assert [item["id"] for item in items] == [f"s{n}" for n in range(len(short) + 2)]
    np.testing.assert_allclose(
        [item["probabilities"] for item in items[1:-1]], model.predict_proba(short), atol=1e-6
    )
    assert [item["predicted"] for item in items[1:-1]] == [*model.predict(short)]
    windows = download(client, job, "windows").query("row == 0")
    assert [*windows.start] == [*range(len(DNA) - 31)]
    known = windows.dropna()
    cut = [DNA[start:end] for start, end in zip(known.start, known.end, strict=True)]
    mirrored = [*map(reverse_complement, cut)]
    best = 1 - np.minimum(*(model.predict_proba(each)[:, 0] for each in (cut, mirrored)))
    np.testing.assert_allclose(known.score, best, atol=2e-5)
    assert set(known.strand) == {"forward", "reverse"}
    cut = np.where(known.strand == "reverse", mirrored, cut)
    assert [*known.predicted] == [*model.predict(cut)]
    assert f"No score for {len(windows) - len(known)} windows" in items[0]["note"]
    assert items[0]["called"] == (known.predicted != model.classes[0]).sum() > 0
    assert items[0]["score"] == pytest.approx(known.score.max(), abs=1e-6)
    ranked = [item["score"] for item in get(client, job, "sequences", order="score")["items"]]
    assert ranked == sorted((item["score"] for item in items), reverse=True)


def test_calls_at_a_false_positive_rate_equal_scan(client, monkeypatch):
    monkeypatch.setattr("epiframe.model.model_file.load", lambda *_: saved("layers"))
    sequences = [DNA, DNA[200:234], DNA[:34]]
    bed = cli("scan", "model", write_fasta("x.fa", sequences), "--step", 2, "--fpr", 0.1).stdout
    expected = pd.read_csv(io.StringIO(bed), sep="\t", header=None)
    found = download(client, submit(client, fasta(sequences), step=2, fpr=0.1), "calls")
    assert found[["id", "start", "end", "predicted"]].values.tolist() == [
        line[:4] for line in expected.values.tolist()
    ]
    np.testing.assert_allclose(found.score, expected[6], atol=2e-5)
    assert [*found.strand] == [*expected[5].map({"+": "forward", "-": "reverse"})]


@given(st.integers(0, 350), st.integers(0, 350), st.integers(0, 40), st.booleans())
def test_pages_and_tracks_are_cut_from_the_download(client, scanned, start, end, offset, called):
    job, windows = scanned
    span = windows[(start <= windows.start) & (windows.start < end)]
    kept = span[span.predicted.isin(["weak", "strong"])] if called else span
    query = {"start": start, "end": end}
    page = get(client, job, "sequences/1/windows", **query, called=called, offset=offset, limit=7)
    assert page["total"] == len(kept)
    assert [item["start"] for item in page["items"]] == [*kept.start][offset : offset + 7]
    query |= {"called": called, "offset": offset, "limit": 7, "order": "score"}
    ranked = [item["score"] for item in get(client, job, "sequences/1/windows", **query)["items"]]
    expected = kept.score.sort_values(ascending=False)[offset : offset + 7]
    np.testing.assert_allclose(np.array(ranked, float), expected, atol=1e-5)
    bins = get(client, job, "sequences/1/track", **query, bins=1 + offset % 4)
    assert bool(bins) == bool(len(span))
    for each in bins:
        inside = span[(each["start"] <= span.start) & (span.end <= each["end"])].score
        found = np.array([each["score"], each["mean"]], float)
        np.testing.assert_allclose(found, [inside.max(), inside.mean()], atol=1e-5)
        assert {*span[span.start == each["best_start"]].score} <= {inside.max()}


def test_pairs():
    expected = read_tsv(FILES / "format1_pairs.tsv")
    enhancers, promoters = fasta([*expected.enhancer]), fasta([*expected.promoter])
    with serving(saved("pairs")) as client:
        found = download(client, submit(client, enhancers, promoters=promoters), "sequences")
        np.testing.assert_allclose(found.score, expected.score, atol=1e-5)
        assert [*found.predicted] == [*expected.predicted]
        assert client.post("/api/predict", json=client.get("/api/example").json()).is_success
        assert "scores pairs" in submit(client, enhancers, 422)["detail"]
        assert "one promoter for each" in submit(client, enhancers, 422, promoters=DNA)["detail"]


def test_more_classes_take_the_likeliest_or_a_background():
    settings = write_table(classes=("rest", "a", "b"), rows=300)
    model = epiframe.run([*settings, "model=lr", "strand=both", "output=run"]).model
    sequences = labelled_dna(6, classes=3, seed=1)[0]
    text, expected = fasta(["".join(sequences), *sequences]), model.predict_proba(sequences)
    with serving(model) as client:
        found = download(client, submit(client, text, step=60), "windows")
        np.testing.assert_allclose(found.score, [*expected.max(axis=1)] * 2, atol=1e-5)
        assert [*found.predicted] == [*model.predict(sequences)] * 2
        found = download(client, submit(client, text, step=60, background="rest"), "windows")
        rest = expected[:, model.classes.index("rest")]
        np.testing.assert_allclose(found.score, [*(1 - rest)] * 2, atol=1e-5)
        assert [*found.predicted[:6]] == [*found.predicted[6:]]
        assert "background" in submit(client, text, 422, fpr=0.1)["detail"]


def test_models_that_read_rows_need_what_headers_can_give():
    model = epiframe.run(["dataset.loci=40", "encoder=distance", "model=lr", "output=run"]).model
    with serving(model) as client:
        assert client.post("/api/predict", json=client.get("/api/example").json()).is_success
        assert "'>chr1:100-300'" in submit(client, DNA, 422, promoters=DNA)["detail"]
    encoders = model.predictor.layers[0].members[0].encoders
    encoders[0] = epiframe.plugins.find("encoder", "columns").load()()
    encoders[0].names_ = ["signal"]
    with pytest.raises(EpiframeError, match=r"cannot be served.*signal"):
        create_app(model)


def test_models_that_need_tracks_or_had_no_dna_are_refused():
    sequences, labels = labelled_dna(100)
    starts = 10**5 * np.arange(100)
    frame = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 60})
    frame.assign(signal=labels + RNG.random(100)).to_csv(
        "dnase.bedGraph", sep="\t", header=False, index=False
    )
    settings = [
        "dataset=table",
        "dataset.path=t.csv",
        "dataset.tracks=[dnase.bedGraph]",
        "encoder=columns",
        "model=lr",
    ]
    for output, dna, reason in (
        ("with", {"sequence": sequences}, "also needs the track 'dnase'"),
        ("without", {}, "coordinates and numbers alone"),
    ):
        frame.assign(label=labels, **dna).to_csv("t.csv", index=False)
        epiframe.run([*settings, f"output={output}"])
        assert reason in cli("serve", output, "--port", 0, code=1).output


def test_uploads_as_users_save_them(client):
    clean = submit(client, fasta([DNA]))["sequences"]
    saved_as = f"\ufeff> s0 a gene\r\n{DNA[:70].lower()}\r\n\r\n{DNA[70:]}".encode()
    for content in (saved_as, gzip.compress(saved_as)):
        assert client.post("/api/upload", files={"fasta": content}).json()["sequences"] == clean
    alike = submit(client, fasta([DNA[:32]] * 3, ["a 1 ", " a 2", "b 1"]))["sequences"]["items"]
    assert [item["id"] for item in alike] == ["a 1", "a 2", "b"]
    assert submit(client, DNA)["sequences"]["items"][0]["score"] == clean["items"][0]["score"]
    assert "trained on 32" in submit(client, DNA[:25])["sequences"]["items"][0]["note"]
    assert submit(client, DNA[:99], whole=True)["summary"]["windows"] == 1


BAD = {
    "protein": (b">ok\nACGT\n>p\nMEEP", "my.fa, line 3 ('p'): the sequence has 'E' at position 2"),
    "empty": (b"", "my.fa is empty"),
    "no sequence": (b">a\n", "my.fa, line 1 ('a'): the sequence is empty"),
    "table": (b"id,dna\na,ACGT", "my.fa has no column 'sequence'"),
    "short": (b">a\nA", "my.fa, line 1 ('a'): the sequence has 1 bases"),
    "places": (b"chr1\t5\t9", "has coordinates but no sequence. This server needs the DNA"),
    "regions": (b"chr1:5-90", "has coordinates but no sequence. This server needs the DNA"),
    "truncated": (gzip.compress(LONG[:900].encode())[:-20], "my.fa is truncated"),
    "binary": (b"\x89PNG\x00", "my.fa is not UTF-8"),
    "one line": (b">" + b"A" * 2000, f"my.fa, line 1 ('{'A' * 80}...'): the sequence is empty"),
    "long name": (b">" + b"A" * 2000 + b"\nACGT", "my.fa, record 1: the name"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_is_named(client, name):
    content, message = BAD[name]
    response = client.post("/api/upload", files={"fasta": ("my.fa", content)})
    assert response.status_code == 422
    assert message in response.json()["detail"]


def test_bad_requests_get_a_sentence(client, scanned):
    assert "step" in submit(client, DNA, 422, step=0)["detail"]
    assert "single sequences" in submit(client, DNA, 422, promoters=DNA)["detail"]
    for body in (b"{", b'{"fasta": ">a\\n\\ud800"}', b'{"fasta": "A", "fpr": NaN}', b"[]"):
        sent = {"content": body, "headers": {"content-type": "application/json"}}
        assert client.post("/api/predict", **sent).status_code == 422
    assert client.get("/api/jobs/none").status_code == 404
    assert client.get(f"/api/jobs/{scanned[0]['id']}/sequences/2/track").status_code == 404


def test_names_stay_text(client):
    names = ["=1+1", "<b>x", '@a,"b"', "é"]
    job = submit(client, fasta([DNA[:32]] * 4, names))
    assert [item["id"] for item in job["sequences"]["items"]] == names
    for table in ("windows", "sequences"):
        text = client.get(f"/api/jobs/{job['id']}/download?table={table}").text
        found = [row["id"] for row in csv.DictReader(io.StringIO(text))]
        assert found == ["'=1+1", "<b>x", '\'@a,"b"', "é"]


def test_read_me_and_docs(client):
    model = saved("pairs")
    provenance = replace(model.provenance, name="<b>x", nature="decoy")
    metrics = model.metrics | {"verdict": "It beats <i>GC."}
    with serving(replace(model, provenance=provenance, metrics=metrics)) as other:
        page = other.get("/").text
    for text in ("&lt;b&gt;x", "It beats &lt;i&gt;GC.", "decoy DNA"):
        assert text in page
    assert f"{saved('layers').metrics['layers'][1]['test']['auroc']:.3f}" in client.get("/").text
    docs = client.get("/docs").text
    assert all(path in docs for path in client.get("/openapi.json").json()["paths"])
    assert "//" not in (page + docs).replace("http://localhost/", "")


def test_read_me_tells_the_data_and_the_rows_really_trained_on():
    sequences, labels = labelled_dna(200)
    files = [
        write_fasta(f"{name}.fa", sequences[label::2])
        for label, name in enumerate(("quiet", "bound"))
    ]
    settings = ["dataset=fasta", f"dataset.negative={files[0]}", f"dataset.positive={files[1]}"]
    words = ["dataset.species=Mus musculus", "dataset.description=Liver, day 3 (<our> lab)"]
    result = epiframe.run([*settings, *words, "model=lr", "output=run"])
    with serving(epiframe.load("run")) as client:
        page = " ".join(client.get("/").text.split())
    tested = result.predictions["label"].count("1")
    for text in (
        "<dd>Mus musculus",
        "<dd>Liver, day 3 (&lt;our&gt; lab)",
        "tell apart <b>negative</b> and <b>positive</b>",
        "<b>1</b> (positive)</dt><dd>Like the sequences of bound.fa.",
        "<b>0</b> (negative)</dt><dd>Like the sequences of quiet.fa.",
        f"{sum(labels) - tested} of class <b>1</b>",
    ):
        assert text in page
    assert "Liver" not in result.name
    with serving(saved("layers")) as client:
        assert client.get("/api/model").json()["species"] == ""


def test_the_example_of_a_pair_model_interacts_though_random_pairs_do_not():
    model = epiframe.run(["dataset.loci=100", "model=lr", "output=run"]).model
    drawn = [(random_dna(RNG, 600), random_dna(RNG, 400)) for _ in range(256)]
    assert set(model.predict(drawn)) == {0}
    with serving(model) as client:
        job = client.post("/api/predict", json=client.get("/api/example").json()).json()
    assert [item["predicted"] for item in job["sequences"]["items"]] == ["1", "0"]


def test_size_limits(client, monkeypatch):
    def never_read():
        pytest.fail("The body was read")
        yield b""

    declared = {"content-length": str(2 * schema.MOST_BYTES)}
    assert "100 MB" in client.post("/api/upload", content=never_read(), headers=declared).text
    monkeypatch.setattr(guard, "MOST_BYTES", 1000)
    monkeypatch.setattr(reading, "MOST_BYTES", 1000)
    undeclared = {"content": iter([LONG.encode()]), "headers": {"content-type": "application/json"}}
    assert client.post("/api/predict", **undeclared).status_code == 413
    packed = gzip.compress(b">a\n" + b"A" * 2000)
    assert client.post("/api/upload", files={"fasta": packed}).status_code == 413
    monkeypatch.setattr(reading, "MOST_SEQUENCES", 2)
    assert "limit of 2 sequences" in submit(client, fasta(["A"] * 3), 422)["detail"]


def test_other_sites_cannot_drive_it(client):
    def code(**headers):
        return client.post("/api/predict", json={"fasta": DNA[:32]}, headers=headers).status_code

    assert code(origin="http://localhost") == code(host="[::1]:80") == 200
    for origin in ("http://other.test", "http://localhost:81", "null"):
        assert code(origin=origin) == 403
    assert code(host="other.test", origin="http://other.test") == 403
    with serving(saved("pairs"), hosts=["Lab.test"]) as named:
        assert named.get("/", headers={"host": "lab.test:8000"}).status_code == 200


def test_long_jobs_are_bounded_and_block_nothing(client, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_LONG", 2)
    with ExitStack() as stack:
        started = []
        for _ in range(2):
            started.append(f"/api/jobs/{submit(client, LONG, 202, wait=0, step=1)['id']}")
            stack.callback(client.delete, started[-1])
        assert "busy" in submit(client, LONG, 429)["detail"]
        assert submit(client, DNA[:32])["state"] == "done"
        while not all(client.get(path).json()["progress"] for path in started):
            time.sleep(0.05)
        assert [client.get(path).json()["state"] for path in started] == ["running"] * 2
        assert client.get(f"{started[0]}/download").status_code == 409
    assert all("stopped" in client.get(f"{path}?wait=60").json()["error"] for path in started)


def test_clients_at_once_get_their_own_scores_and_old_results_go(monkeypatch):
    monkeypatch.setattr(jobs, "MOST_KEPT", 20)
    sequences = [random_dna(RNG, 32) for _ in range(32)]
    expected = saved("layers").predict_proba(sequences)
    with serving(saved("layers")) as client, ThreadPoolExecutor(16) as pool:
        done = list(pool.map(lambda text: submit(client, f">{text}\n{text}"), sequences))
        items = [job["sequences"]["items"][0] for job in done]
        assert [item["id"] for item in items] == sequences
        np.testing.assert_allclose([item["probabilities"] for item in items], expected, atol=1e-5)
        kept = [job["id"] for job in done if client.get(f"/api/jobs/{job['id']}").is_success]
        root = client.app.state.jobs.find(kept[0]).folder.parent
        assert len(kept) == len([*root.iterdir()]) == 20
    assert not root.exists()


def test_what_people_paste_and_unknown_bases(client):
    def score(text):
        return submit(client, text)["sequences"]["items"][0]["score"]

    dna = DNA[:130]
    blocks = " ".join(dna[start : start + 10] for start in range(0, 60, 10))
    numbered = f"  1 {blocks}\n 61 {dna[60:120]}\n121 {dna[120:]}"
    wrapped = f"{dna[:60]}\n{dna[60:120]}\n{dna[120:]}"
    assert score(numbered) == score(wrapped) == score(f"id,seq\na,{dna}") == score(fasta([dna]))
    found = submit(client, fasta(["N" * 32, DNA[:32]]))
    assert [item["score"] is None for item in found["sequences"]["items"]] == [True, False]
    assert "the note on 1 row" in found["summary"]["notes"][-1]
    for table in ("sequences", "windows"):
        lines = download(client, found, table)
        assert lines[["score", "predicted", "strand"]].isna().values.tolist() == [
            [True] * 3,
            [False] * 3,
        ]
    said = cli(
        "predict", FILES / "format1_layers.skops", write_fasta("n.fa", ["N" * 22 + DNA[:10]])
    )
    assert "1 of 1 rows are mostly unknown" in said.stderr
    assert client.get(f"/api/jobs/{found['id']}/sequences/0/track").status_code == 200
