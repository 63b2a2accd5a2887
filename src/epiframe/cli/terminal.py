"""Progress on standard error: live bars on a terminal, and an occasional line in a log."""

import multiprocessing
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

from epiframe import progress
from epiframe.progress import Event

_SECONDS_BETWEEN_LINES = 15


class _Log:
    def __init__(self) -> None:
        self._last_line = time.monotonic()

    def __call__(self, event: Event) -> None:
        if event.done is None:
            print(event.text, file=sys.stderr)
        elif not event.finished and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            print(f"{event.text}... {event.amount}".rstrip(), file=sys.stderr)


class _Bars:
    def __init__(self) -> None:
        from rich import progress as rich
        from rich.console import Console

        self.display = rich.Progress(
            rich.SpinnerColumn(),
            rich.TextColumn("{task.description}", markup=False),
            rich.BarColumn(),
            rich.TextColumn("{task.fields[amount]}"),
            rich.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._tasks: dict[str, Any] = {}
        self._lock = Lock()

    def __call__(self, event: Event) -> None:
        with self._lock:
            if event.done is None:
                self.display.console.print(event.text, markup=False, highlight=False)
            elif event.text not in self._tasks:
                self._tasks[event.text] = self.display.add_task(
                    event.text, total=event.total, amount=""
                )
            elif event.finished:
                self.display.remove_task(self._tasks.pop(event.text))
            else:
                task = self._tasks[event.text]
                self.display.update(task, completed=event.done, amount=event.amount)


@contextmanager
def showing_progress(table_on_stdout: bool = False) -> Iterator[None]:
    """Bars would garble a table that streams to the same screen, or those of parallel jobs."""
    shared = (table_on_stdout and sys.stdout.isatty()) or multiprocessing.parent_process()
    if sys.stderr.isatty() and not shared:
        bars = _Bars()
        with bars.display, progress.listening(bars):
            yield
    else:
        with progress.listening(_Log()):
            yield
