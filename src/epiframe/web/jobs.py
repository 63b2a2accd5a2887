"""Runs submissions by turns, and bounds how many are in progress and how many are kept.

Quick jobs have threads of their own. The others share one lane, a short turn each.
"""

import logging
import secrets
import shutil
import tempfile
import time
from collections import OrderedDict
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import IO, NamedTuple

from fastapi import HTTPException

from epiframe import threads
from epiframe.errors import EpiframeError, Remedy
from epiframe.model.model import Model
from epiframe.web import schema
from epiframe.web.guard import busy
from epiframe.web.results import Results
from epiframe.web.scoring import Scoring

MOST_RUNNING, MOST_LONG = 64, 16
MOST_KEPT, MOST_KEPT_BYTES = 2000, 2 * 10**9
_TURN_SECONDS = 0.1


class Input(NamedTuple):
    name: str  # for messages
    content: IO[bytes]


def _worded(error: EpiframeError) -> str:
    """The form has few of the settings that a remedy may name."""
    if any(isinstance(own, Remedy) and own.key in ("genome", "count_from") for own in error.args):
        return "The input has coordinates but no sequence. This server needs the DNA, as FASTA."
    fields = schema.Options.model_fields
    return error.worded(lambda key, _: f"the option '{key}'" if key in fields else None)


class Job:
    def __init__(
        self, model: Model, root: Path, inputs: list[Input], options: schema.Options
    ) -> None:
        self.id = secrets.token_urlsafe(12)
        self.folder = root / self.id
        self.folder.mkdir()
        self.inputs = [each.name for each in inputs]
        self._names = {self.folder / f"input{n}": each.name for n, each in enumerate(inputs)}
        for path, (_, content) in zip(self._names, inputs, strict=True):
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
        self.scoring = Scoring(model, list(self._names), options)
        self._steps = self.scoring.steps(self.folder)
        self.error: str | None = None
        self.stopping, self.bytes = False, 0
        self.ended: Future[None] = Future()
        self.ended.set_running_or_notify_cancel()  # so that a waiter who gives up cannot cancel it

    def take_turn(self) -> bool:
        """Work for a moment, and say whether there is more to do."""
        deadline, was_quick = time.monotonic() + _TURN_SECONDS, self.scoring.is_quick
        try:
            for _ in () if self.stopping else self._steps:
                if time.monotonic() > deadline or self.scoring.is_quick != was_quick:
                    return True
            if self.scoring.summary is None:
                self.error = "The job was stopped."
            self._steps.close()
        except EpiframeError as error:
            self.error = _worded(error)
            for old, new in self._names.items():
                self.error = self.error.replace(str(old), new)
        except Exception as error:  # a full disk, or a plugin's fault: other jobs must go on
            logging.getLogger("epiframe").exception("A job failed")
            self.error = f"The job failed ({type(error).__name__}). The server's log says why."
        with suppress(OSError):
            for path in self._names:
                path.unlink()
            self.bytes = sum(path.stat().st_size for path in self.folder.iterdir())
        return False


class Jobs:
    def __init__(self, model: Model) -> None:
        self._model, self._threads = model, threads.budget()
        self._root = tempfile.TemporaryDirectory(
            prefix="epiframe-serve-", ignore_cleanup_errors=True
        )
        self._quick, self._long = ThreadPoolExecutor(2), ThreadPoolExecutor(1)
        self._running: dict[str, Job] = {}
        self._kept: OrderedDict[str, Job] = OrderedDict()  # the least recently read first
        self._kept_bytes, self._closed = 0, False
        self._lock = Lock()

    def start(self, inputs: list[Input], options: schema.Options) -> Job:
        job = Job(self._model, Path(self._root.name), inputs, options)
        with self._lock:
            long = sum(not each.scoring.is_quick for each in (job, *self._running.values()))
            full = len(self._running) >= MOST_RUNNING or self._closed
            if full or (long > MOST_LONG and not job.scoring.is_quick):
                shutil.rmtree(job.folder)
                raise busy()
            self._running[job.id] = job
            self._queue(job)
        return job

    def find(self, id: str) -> Job:
        with self._lock:
            return self._find(id)

    def results(self, id: str) -> Results:
        with self._lock:
            job = self._find(id)
            if id in self._running or job.error or job.scoring.summary is None:
                raise HTTPException(409, job.error or "The job is still running. Wait for it.")
            return Results(job.folder, job.scoring.model.target, job.scoring.summary)

    def stop(self, id: str) -> None:
        """End a running job, or forget one that has ended."""
        with self._lock:
            self._find(id).stopping = True
            if id in self._kept:
                self._forget(id)

    def close(self) -> None:
        """Stops the jobs and deletes all results. It does not wait for a turn to end."""
        with self._lock:
            self._closed = True
            for job in self._running.values():
                job.stopping = True
            self._root.cleanup()

    def _find(self, id: str) -> Job:
        if id in self._kept:
            self._kept.move_to_end(id)
        if job := self._running.get(id) or self._kept.get(id):
            return job
        raise HTTPException(404, "This job is unknown, or no longer kept. Submit it again.")

    def _queue(self, job: Job) -> None:
        lane, share = (self._quick, 1) if job.scoring.is_quick else (self._long, self._threads)
        lane.submit(self._turn, job, share)

    def _turn(self, job: Job, share: int) -> None:
        with threads.limit(share):
            if job.take_turn():
                return self._queue(job)
        with self._lock:
            self._kept[job.id] = self._running.pop(job.id)
            self._kept_bytes += job.bytes
            while len(self._kept) > MOST_KEPT or self._kept_bytes > MOST_KEPT_BYTES:
                self._forget(next(iter(self._kept)))
            job.ended.set_result(None)

    def _forget(self, id: str) -> None:
        job = self._kept.pop(id)
        self._kept_bytes -= job.bytes
        shutil.rmtree(job.folder, ignore_errors=True)
