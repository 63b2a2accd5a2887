"""One budget of threads, divided among nested work so that it is never exceeded."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from threading import Lock
from typing import Any, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")

_budget: ContextVar[int | None] = ContextVar("thread_budget", default=None)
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


def thread_map(function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """Apply a function that releases the GIL to each item, sharing the budget among the calls."""
    workers = min(budget(), len(items))
    if workers <= 1:
        return [function(item) for item in items]
    with limit(budget() // workers):
        context = copy_context()
    executor = ThreadPoolExecutor(workers)
    try:
        return list(executor.map(lambda item: context.copy().run(function, item), items))
    finally:
        executor.shutdown(cancel_futures=True)
