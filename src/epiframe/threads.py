"""One budget of threads, divided among nested work so that it is never exceeded."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Event, Lock
from typing import Any, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")

_budget: ContextVar[int | None] = ContextVar("thread_budget", default=None)
_outer_maps: ContextVar[tuple[Event, ...]] = ContextVar("outer_maps", default=())
_blas_lock, _blas_limit, _blas_holders = Lock(), ExitStack(), 0


def budget() -> int:
    """Threads that the caller may use: its share, else what Numba would use."""
    from numba import config

    # Numba's count honours CPU affinity, and joblib lowers it in its worker processes.
    return _budget.get() or int(config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@contextmanager
def limit(n_jobs: int | None) -> Iterator[None]:
    """Use at most `n_jobs` threads inside. None or -1 keeps the present budget."""
    token = _budget.set(budget() if n_jobs is None or n_jobs < 1 else n_jobs)
    try:
        yield
    finally:
        _budget.reset(token)


@cache
def _blas(with_scipy: bool) -> Any:
    """The libraries loaded by now. SciPy brings one of its own, but predictions do without it."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Keep BLAS from adding its threads to ours, which would also make sums depend on the cores.

    The limit is global, so the first thread to arrive sets it and the last to leave lifts it.
    """
    global _blas_holders
    with _blas_lock:
        if _blas_holders == 0:
            _blas_limit.enter_context(_blas("scipy.linalg" in sys.modules).limit(limits=1))
        _blas_holders += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_holders -= 1
            if _blas_holders == 0:
                _blas_limit.close()


def thread_map(
    function: Callable[[Item], Output], items: Sequence[Item], most: int | None = None
) -> list[Output]:
    """Apply a function that releases the GIL to each item, sharing the budget among the calls.

    Calls that only wait for a cluster may be `most` at once. After a failure or Ctrl-C no further
    item starts, in nested maps either.
    """

    def call(item: Item) -> Output:
        if any(ended.is_set() for ended in _outer_maps.get()):
            raise _Abandoned
        return function(item)

    workers = min(most or budget(), len(items))
    if workers <= 1:
        return [call(item) for item in items]
    context, ended = copy_context(), Event()
    context.run(_budget.set, max(1, budget() // workers))
    context.run(_outer_maps.set, (*_outer_maps.get(), ended))
    executor = ThreadPoolExecutor(workers)
    try:
        futures = [executor.submit(context.copy().run, call, item) for item in items]
        wait(futures, return_when=FIRST_EXCEPTION)
        for future in filter(Future.done, futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        ended.set()
        executor.shutdown(cancel_futures=True)


class _Abandoned(BaseException):
    """Ends work whose result nobody waits for."""
