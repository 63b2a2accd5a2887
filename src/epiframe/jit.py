"""Numba compilation, with a disk cache that follows every change, on a read-only install too."""

import hashlib
import inspect
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import entrypoints, event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from epiframe.files import cache_folder

Kernel = Callable[..., Any]

_BUILT_INTO_NUMBA = {*sys.stdlib_module_names, "numba", "numpy"}

_compiling = event.TimingListener()
event.register("numba:compile", _compiling)


def clock() -> float:
    """Seconds that stand still during compiling, so that a first run gets as far as a later one."""
    return time.monotonic() - (_compiling.duration if _compiling.done else 0)


def kernel(**options: Any) -> Callable[[Kernel], Kernel]:
    """Decorate a function to be compiled once and to run without the GIL.

    Kernels are single-threaded; `threads.thread_map` spreads them over cores. Numba's own
    `parallel=True` is slower to compile, and unsafe under forks or calls from several threads.
    """

    def decorate(function: Kernel) -> Kernel:
        compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
        try:
            compiled._cache = _DiskCache(compiled)
        except RuntimeError:  # neither the install nor the home folder can be written
            numba.config.CACHE_DIR = str(cache_folder("numba"))  # type: ignore[attr-defined]
            compiled._cache = _DiskCache(compiled)
        return compiled

    return decorate


class _DiskCache(FunctionCache):
    """Numba's own watches the kernel's file alone, though it compiles in what that file imports."""

    def __init__(self, compiled: Any) -> None:
        super().__init__(inspect.unwrap(compiled))
        self.compiled = compiled

    @cached_property
    def fingerprint(self) -> str:
        text = repr([*_ingredients(self.compiled, (), set())])
        return hashlib.sha256(re.sub(r" at 0x\w+", "", text).encode()).hexdigest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first set up its whole compiler, and SciPy, which doubles the time of a small
        # prediction. Compiled code needs only its memory manager and its extensions.
        rtsys.initialize(target_context)
        entrypoints.init_all()
        with self._guard_against_spurious_io_errors():
            return self._load_overload((sig, self.fingerprint), target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        super().save_overload((sig, self.fingerprint), data)


def _ingredients(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[object]:
    """All that compiling takes from a value, in code that uses these names."""
    if (id(value), names) in seen:
        return
    inner: list[Any] = []
    if isinstance(value, ModuleType):
        seen.add((id(value), names))
        if value.__name__.partition(".")[0] not in _BUILT_INTO_NUMBA:
            inner = [vars(value)[name] for name in names if name in vars(value)]
    elif callable(value) and isinstance(function := inspect.unwrap(value), FunctionType):
        seen.add((id(value), names))
        yield function.__module__, function.__qualname__
        if function.__module__.partition(".")[0] not in _BUILT_INTO_NUMBA:
            names = tuple(_names(function.__code__))
            inner = [getattr(value, "targetoptions", None), function.__code__]
            inner += [function.__defaults__, [c.cell_contents for c in function.__closure__ or ()]]
            inner += [function.__globals__[name] for name in names if name in function.__globals__]
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        inner = [*value.co_consts]
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, tuple | list | dict | set | frozenset):
        yield getattr(value, "_fields", len(value))
        inner = [*(value.items() if isinstance(value, dict) else value)]
        inner = sorted(inner, key=repr) if isinstance(value, set | frozenset) else inner
    else:  # a number, text or a type, which may be a named tuple or an enumeration
        yield value, getattr(value, "_fields", None), getattr(value, "__members__", None)
    for each in inner:
        yield from _ingredients(each, names, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@kernel()
def mix(value: np.uint64) -> np.uint64:
    """SplitMix64's output function (Steele, Lea and Flood 2014): well-spread bits of any number."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
