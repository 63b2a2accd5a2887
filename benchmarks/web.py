"""16 clients on `epiframe serve` for a minute: nothing may be lost, mixed up or answered with 5xx.

python benchmarks/web.py [MODEL] [--seconds 60]. By default it trains the published two layers.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import httpx
import numpy as np
import psutil
from measure import command, print_header, print_row

import epiframe
from epiframe.core.alphabet import reverse_complement
from epiframe.model.model import Model

CLIENTS, LARGE_CLIENTS, LARGE_BASES = 16, 2, 20_000
MOST_GROWTH = 1.1  # of the median memory, from the second quarter of the run to the last


class Case(NamedTuple):
    dna: str
    probe: int  # the start of a window, and its score by `predict`
    score: float


def cases(model: Model, bases: int, count: int) -> list[Case]:
    rng, window = np.random.default_rng(bases), model.lengths[0, 1]
    texts = ["".join(rng.choice(list("ACGT"), bases)) for _ in range(count)]
    probes = rng.integers(0, bases - window + 1, count).tolist()
    cut = [text[probe : probe + window] for text, probe in zip(texts, probes, strict=True)]
    strands = [cut, [*map(reverse_complement, cut)]] if bases > window else [cut]
    scores = np.max([1 - model.predict_proba(each)[:, 0] for each in strands], axis=0)
    return list(map(Case, texts, probes, scores))


def request(client: httpx.Client, name: str, case: Case) -> float:
    """The seconds from sending to the results. Any status but 200, or a wrong answer, raises."""
    started = time.perf_counter()
    response = client.post("api/predict?wait=600", json={"fasta": f">{name}\n{case.dna}"})
    seconds = time.perf_counter() - started
    assert response.status_code == 200, response.text
    job = response.json()
    assert [item["id"] for item in job["sequences"]["items"]] == [name]
    path = f"api/jobs/{job['id']}/sequences/0/windows?start={case.probe}&limit=1"
    (window,) = client.get(path).raise_for_status().json()["items"]
    assert abs(window["score"] - case.score) < 2e-5, (name, window, case.score)
    return seconds


def keep_asking(url: str, name: str, inputs: list[Case], seconds: float) -> list[float]:
    times, deadline = [], time.monotonic() + seconds
    with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
        while time.monotonic() < deadline:
            times.append(request(client, f"{name}_{len(times)}", inputs[len(times) % len(inputs)]))
    return times


@contextmanager
def serving(path: str) -> Iterator[tuple[str, psutil.Process]]:
    line = [sys.executable, "-m", "epiframe", "serve", path, "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = next(text.strip() for text in process.stdout if text.startswith("http"))
            yield url, psutil.Process(process.pid)
        finally:
            process.terminate()


def report(title: str, times: list[float]) -> None:
    percentiles = np.percentile(times, [50, 95, 100]) * 1000
    print_row(title, len(times), *(f"{value:,.0f}" for value in percentiles))


def main(path: str, seconds: float) -> None:
    model = epiframe.load(path)
    window = int(model.lengths[0, 1])
    small, large = cases(model, window, 20 * CLIENTS), cases(model, LARGE_BASES, CLIENTS)
    with serving(path) as (url, server), ThreadPoolExecutor(CLIENTS) as pool:
        print_header("input", "requests", "median ms", "95th percentile", "slowest")
        for inputs in (small, large):
            keep_asking(url, "warm", inputs, 0.1)
            report(f"{len(inputs[0].dna):,} bases, alone", keep_asking(url, "alone", inputs, 3))
        own = [(large if n < LARGE_CLIENTS else small)[n::CLIENTS] for n in range(CLIENTS)]
        clients = [pool.submit(keep_asking, url, f"c{n}", own[n], seconds) for n in range(CLIENTS)]
        memory, deadline = [], time.monotonic() + seconds
        while time.monotonic() < deadline:
            memory.append(server.memory_info().rss / 1e6)
            time.sleep(0.1)
        for bases, some in (
            (window, clients[LARGE_CLIENTS:]),
            (LARGE_BASES, clients[:LARGE_CLIENTS]),
        ):
            times = [each for client in some for each in client.result()]
            report(f"{bases:,} bases, {len(some)} of {CLIENTS} clients", times)
    quarters = [np.median(quarter) for quarter in np.array_split(memory, 4)]
    print("\nEvery request was answered with 200, its own name and the score that predict gives.")
    print(f"Median memory by quarter: {', '.join(f'{each:.0f}' for each in quarters)} MB.")
    if quarters[3] > MOST_GROWTH * quarters[1]:
        raise SystemExit("Memory grew.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", help="of two classes or two layers, and no pairs")
    parser.add_argument("--seconds", type=float, default=60)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.model is None:
            settings = "experiment=ienhancer_el_published dataset=ienhancer dataset.task=both"
            command(*settings.split(), "output=run", folder=folder)
        main(given.model or f"{folder}/run", given.seconds)
