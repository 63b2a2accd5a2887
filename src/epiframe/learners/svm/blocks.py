"""Matrix products in blocks of a fixed size, so that rounding never depends on the thread count."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from epiframe.threads import Item, thread_map

_lock = threading.Lock()
_blas_limit = ExitStack()
_holders = 0


def spans(size: int, width: int) -> list[slice]:
    return [slice(start, min(start + width, size)) for start in range(0, size, width)]


def for_each_block(function: Callable[[Item], None], blocks: Sequence[Item]) -> None:
    """Run blocks side by side within the thread budget, each on one BLAS thread."""
    with _single_threaded_blas():
        thread_map(function, blocks)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _single_threaded_blas() -> Iterator[None]:
    """The limit is global, so the first thread to arrive sets it and the last to leave lifts it."""
    global _holders
    with _lock:
        if _holders == 0:
            _blas_limit.enter_context(_blas().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _blas_limit.close()
