"""How the science tells a front end what it is doing: one callback."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import NamedTuple


class Event(NamedTuple):
    """The state of a task. Without `done`, the text is a note to keep on the screen."""

    text: str
    done: float | None = None
    total: float | None = None
    finished: bool = False

    @property
    def amount(self) -> str:
        if self.total:
            return f"{(self.done or 0) / self.total:.0%}"
        return f"{self.done:,.0f}" if self.done else ""


Listener = Callable[[Event], None]


def _log_notes(event: Event) -> None:
    if event.done is None:
        logging.getLogger("epiframe").warning(event.text)


_listener: ContextVar[Listener] = ContextVar("progress_listener", default=_log_notes)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def note(text: str) -> None:
    _listener.get()(Event(text))


@contextmanager
def task(text: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Announce long work, and yield a function that any thread may call to advance it."""
    listener, lock, done = _listener.get(), Lock(), 0.0

    def advance(amount: float) -> None:
        nonlocal done
        with lock:
            done += amount
            listener(Event(text, done, total))

    advance(0)
    try:
        yield advance
    finally:
        listener(Event(text, done, total, finished=True))
