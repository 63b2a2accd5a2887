import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """Starts the real command. The process gains its `url`, and the `folder` of its files."""

    @contextmanager
    def started(model, port=0):
        command = [sys.executable, "-m", "epiframe", "serve", model, "--port", str(port)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        folder = tmp_path_factory.mktemp("served")
        with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(folder)}, **pipes) as server:
            try:
                server.url = next(line.strip() for line in server.stdout if line.startswith("http"))
                server.folder = folder
                yield server
            finally:
                server.kill()

    return started


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []
