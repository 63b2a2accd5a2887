"""The real server, and the four steps of iEnhancer-EL's web guide in a real browser."""

import gzip
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from support import cli, random_dna

MODEL = Path(__file__).parents[1] / "files" / "format1_layers.skops"
LONG = f">long\n{random_dna(np.random.default_rng(0), 1000) * 1000}"


@pytest.fixture
def server(tmp_path):
    """It must stop at Ctrl-C, even in the middle of a job, and leave nothing behind."""
    command = [sys.executable, "-m", "epiframe", "serve", MODEL, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes) as process:
        try:
            url = next(line.strip() for line in process.stdout if line.startswith("http"))
            assert url.startswith("http://127.0.0.1:")
            yield url
            started = httpx.post(f"{url}api/predict?wait=0.5", json={"fasta": LONG}, timeout=60)
            assert started.status_code == 202
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=20)[1]
            assert (process.returncode, [*tmp_path.glob("epiframe-serve-*")]) == (0, [])
        finally:
            process.kill()


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags).new_page()


def test_the_four_steps(page, server):
    def press(name):
        page.get_by_role("button", name=name, exact=True).press("Enter")

    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    box, rows = page.get_by_role("textbox"), page.locator("#sequences tbody tr")

    page.goto(server)
    press("Read Me")
    expect(page.get_by_role("dialog")).to_contain_text("AUROC")
    press("Close")

    press("Example")
    expect(box).not_to_have_value("")
    example = box.input_value()

    press("Submit")
    expect(page.locator("#track path").first).to_be_visible()
    expect(rows).to_have_count(example.count(">"))
    page.get_by_role("button", name="Next windows").click()
    expect(page.locator("#windows td").first).to_have_text("11\N{EN DASH}42")

    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    window = pd.read_csv(download.value.path()).iloc[10]
    expect(page.locator("#windows tbody tr").first).to_contain_text(
        f"{window.score:.3f}{window.predicted}"
    )

    box.fill(">protein\nMEEP")
    press("Submit")
    expect(page.get_by_role("alert")).to_contain_text("line 1 ('protein'): the sequence has 'E'")
    expect(box).to_have_value(">protein\nMEEP")

    box.fill(LONG[:50_000])
    press("Submit")
    expect(page.get_by_role("progressbar")).to_be_visible()
    press("Cancel")
    expect(page.get_by_role("progressbar")).to_be_hidden()

    Path("my.fa.gz").write_bytes(gzip.compress(example.replace("made_up_1", "<b>x").encode()))
    page.locator("[type=file]").set_input_files("my.fa.gz")
    page.set_viewport_size({"width": 360, "height": 700})
    press("Submit")
    expect(page.get_by_role("heading", name="Windows of <b>x")).to_be_visible()
    page.reload()
    expect(rows.first).to_contain_text("<b>x")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (errors, [url for url in requests if not url.startswith(server)]) == ([], [])


def test_a_port_in_use_and_a_bad_model_are_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"127.0.0.1:{port}" in cli("serve", MODEL, "--port", port, code=1).output
    Path("bad.skops").write_text("no model")
    assert "bad.skops is damaged" in cli("serve", "bad.skops", "--port", 0, code=1).output
