"""One budget of threads, divided among nested work so that it is never exceeded."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_budget: ContextVar[int | None] = ContextVar("thread_budget", default=None)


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


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """Keep BLAS from adding its threads to ours, which would also make sums depend on the cores."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, user_api="blas"):
        yield


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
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
