"""Runs jobs on this process's threads, or on the workers of a Dask cluster."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from importlib.metadata import version
from operator import call
from threading import Lock
from typing import Any

from epiframe import progress, threads
from epiframe.errors import EpiframeError
from epiframe.threads import Item, Output

_SECONDS_TO_CONNECT, _SECONDS_FOR_A_WORKER = 10, 300

warnings.filterwarnings("ignore", "Sending large graph")  # that is the data, sent once


class _Connection:
    def __init__(self, client: Any) -> None:
        self.client = client
        self._sent: dict[tuple[int, ...], tuple[Any, Any]] = {}
        self._lock = Lock()

    def sent(self, data: tuple[Any, ...]) -> Any:
        """As a task, the data stays on the scheduler. `scatter` would lose it with the workers."""
        with self._lock:
            if (key := tuple(map(id, data))) not in self._sent:
                future = self.client.submit(_unpack, pickle.dumps(data), pure=False)
                self._sent[key] = data, future  # holding the data keeps its ids from being reused
            return self._sent[key][1]


_connection: ContextVar[_Connection | None] = ContextVar("cluster", default=None)
_spare: ContextVar[list[Callable[[], Any]] | None] = ContextVar("spare_job", default=None)


def is_active() -> bool:
    return _connection.get() is not None


def slots() -> int:
    """How many jobs can run at once."""
    connection = _connection.get()
    return max(1, sum(connection.client.nthreads().values())) if connection else threads.budget()


def require_address(address: object) -> None:
    if address not in (None, "local") and not str(address).startswith(("tcp://", "tls://")):
        raise EpiframeError(f"The cluster must be local or tcp://HOST:PORT, not '{address}'.")


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Send jobs to a scheduler, or for `local` to a new process for each thread of the budget."""
    require_address(address)
    with ExitStack() as stack:
        if address is not None:
            with progress.task("Connecting to the cluster"):
                client = _connect(address, stack)
            stack.callback(_connection.reset, _connection.set(_Connection(client)))
        yield


def _connect(address: str, stack: ExitStack) -> Any:
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise EpiframeError(
            "A cluster needs Dask: pip install '.[cluster]' in the clone."
        ) from None
    scheduler: Any = address
    if address == "local":
        local = LocalCluster(
            n_workers=threads.budget(),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",  # by default, even with no dashboard, every interface
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,  # an equal share each would kill the worker with the largest member
            silence_logs=logging.CRITICAL,
        )
        scheduler = stack.enter_context(local)
    try:
        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        stack.callback(client.close)
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        versions = client.run(version, "epiframe", on_error="return")
    except (OSError, ValueError) as error:
        raise EpiframeError(
            f"No scheduler with a worker answers at {address} ({error}). "
            "Start `dask scheduler` and `dask worker`, and check the address."
        ) from None
    for worker, found in versions.items():
        if found != (ours := version("epiframe")):
            raise EpiframeError(f"Install epiframe {ours} on the worker {worker}. It has: {found}.")
    return client


@contextmanager
def when_idle(job: Callable[[], Output] | None) -> Iterator[list[Output]]:
    """Run a job beside the block's first batch that would leave a thread idle, if there is one.

    The list that this yields then holds its result.
    """
    results: list[Output] = []
    token = _spare.set([lambda: results.append(job())] if job else [])
    try:
        yield results
    finally:
        _spare.reset(token)


def each(
    function: Callable[..., Output],
    data: tuple[Any, ...],
    items: Sequence[Item],
    advance: Callable[[], None] = lambda: None,
) -> list[Output]:
    """`function(*data, item)` for each item. However often the data is used, it travels once."""
    if (connection := _connection.get()) is None:

        def job(item: Item) -> Output:
            result = function(*data, item)
            advance()
            return result

        waiting = _spare.get() if len(items) > 1 and len(items) % threads.budget() else None
        spare = [waiting.pop()] if waiting else []
        calls: list[Callable[[], Any]] = [*spare, *(partial(job, item) for item in items)]
        # Those that would leave threads idle at the end go together, and share all the threads.
        whole = len(calls) - len(calls) % threads.budget()
        lots = calls[:whole], calls[whole:]
        return [out for lot in lots for out in threads.thread_map(call, lot)][len(spare) :]

    from distributed import KilledWorker
    from distributed.client import FutureCancelledError

    sent, results = connection.sent(data), []
    jobs = (pickle.dumps((function, item)) for item in items)
    futures = [connection.client.submit(_work, sent, job, pure=False) for job in jobs]
    try:
        for future in futures:
            results.append(future.result())
            advance()
    except KilledWorker:
        raise EpiframeError(
            "One job has ended several workers in turn. Give each worker more memory."
        ) from None
    except FutureCancelledError:
        raise EpiframeError("The cluster went away. Start it and run the command again.") from None
    return results


def _unpack(pickled: bytes) -> Any:
    try:
        return pickle.loads(pickled)
    except (ImportError, AttributeError) as error:
        raise EpiframeError(f"A worker lacks a package ({error}). Install it on each.") from None


def _work(data: tuple[Any, ...], job: bytes) -> Any:
    """Dask runs a job on each of a worker's threads, so a job may start none of its own."""
    function, item = _unpack(job)
    with threads.limit(1), threads.single_threaded_libraries():
        return function(*data, item)
