"""Matrix products in blocks of a fixed size, so that rounding never depends on the thread count."""

from collections.abc import Callable, Sequence

from epiframe.threads import Item, single_threaded_libraries, thread_map


def spans(size: int, width: int) -> list[slice]:
    return [slice(start, min(start + width, size)) for start in range(0, size, width)]


def for_each_block(function: Callable[[Item], None], blocks: Sequence[Item]) -> None:
    """Run blocks side by side within the thread budget, each on one BLAS thread."""
    with single_threaded_libraries():
        thread_map(function, blocks)
