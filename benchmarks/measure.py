"""Runs the command line as a user would, in a scratch folder."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class Measured(NamedTuple):
    seconds: float
    gigabytes: float


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def command(*arguments: str, folder: str) -> Measured:
    return process(["-m", "epiframe", *arguments], folder)


def process(arguments: list[str], folder: str) -> Measured:
    """The whole process's time and peak memory (on Linux)."""
    started, line = time.perf_counter(), [sys.executable, *arguments]
    environment = os.environ | {"EPIFRAME_CACHE": str(Path(folder, "cache").absolute())}  # empty
    with subprocess.Popen(line, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"Failed: {' '.join(arguments)}")
    return Measured(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9)


def run(*settings: str) -> tuple[dict[str, Any], Measured]:
    """A run's metrics, with a new cache and MLflow store."""
    with tempfile.TemporaryDirectory() as folder:
        measured = command(*settings, "output=run", folder=folder)
        return json.loads(Path(folder, "run/metrics.json").read_text()), measured


def print_row(*cells: object) -> None:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print("|---" * len(names) + "|")
