"""Progress in a notebook: one line, which is rewritten in place and gone at the end."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from epiframe import progress

_SECONDS_BETWEEN_UPDATES = 0.25  # Jupyter drops messages that come too fast


@contextmanager
def in_a_notebook() -> Iterator[None]:
    """Does nothing elsewhere."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        yield
        return
    from IPython.display import Pretty, display

    warnings.filterwarnings("ignore", "IProgress not found")  # tqdm's, which MLflow imports
    line, lock, shown_at = display(Pretty("Starting..."), display_id=True), Lock(), 0.0

    def show(event: progress.Event) -> None:
        nonlocal shown_at
        with lock:
            if event.done is None:
                print(event.text, file=sys.stderr)
            elif not event.finished and (
                not event.done or time.monotonic() - shown_at > _SECONDS_BETWEEN_UPDATES
            ):
                shown_at = time.monotonic()
                line.update(Pretty(f"{event.text}... {event.amount}"))

    try:
        with progress.listening(show):
            yield
    finally:
        line.update(Pretty(""))
