"""Numba compilation, with a disk cache that also works on a read-only install."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from epiframe.files import cache_folder

Kernel = Callable[..., Any]


def kernel(**options: Any) -> Callable[[Kernel], Kernel]:
    """Decorate a function to be compiled once and to run without the GIL.

    Kernels are single-threaded; `threads.thread_map` spreads them over cores. Numba's own
    `parallel=True` is slower to compile, and unsafe under forks or calls from several threads.
    """
    compile_cached = numba.njit(cache=True, nogil=True, error_model="numpy", **options)

    def decorate(function: Kernel) -> Kernel:
        try:
            return compile_cached(function)
        except RuntimeError:  # neither the install nor the home folder can be written
            numba.config.CACHE_DIR = str(cache_folder("numba"))  # type: ignore[attr-defined]
            return compile_cached(function)

    return decorate


@kernel()
def mix(value: np.uint64) -> np.uint64:
    """SplitMix64's output function (Steele, Lea and Flood 2014): well-spread bits of any number."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
