"""Hashes of values and of the code behind them. None rests on `repr`, which may shorten."""

import ast
import hashlib
import os
import pickle
import re
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

# Known by their release, and trusted to run no code but their own and what they are handed.
_LIBRARIES = ("numpy", "scipy", "numba", "sklearn", "lightgbm", "xgboost", "pandas", "joblib")
_RUNS_UNNAMED_CODE = re.compile(
    rb"(?<![.\w])(exec|eval)\(|\b(importlib|__import__|runpy|pkgutil|ctypes|subprocess|"
    rb"sys\.(path|modules)|(pickle|joblib)\.loads?|plugins\.find)\b"
)
_MOST_BYTES = 50_000_000  # of one package
_STARTED, _IMPORTED_EARLIER = time.time(), frozenset(sys.modules)


class _UnknownCodeError(Exception):
    pass


class _Hasher(pickle.Pickler):
    """Hashes the whole of a value, and notes the packages of the classes and functions in it."""

    def __init__(self, value: Any) -> None:
        self.digest, self.packages = hashlib.sha256(), set[str]()
        super().__init__(SimpleNamespace(write=self.digest.update), protocol=4)
        self.fast = True  # equal values hash alike, whether or not they share their parts
        self.dump(value)

    def reducer_override(self, item: Any) -> Any:
        if module := getattr(item, "__module__", None):
            self.packages.add(module.partition(".")[0])
        if isinstance(item, type | FunctionType):
            if "<" in item.__qualname__:  # a lambda or a local: no name leads to it
                self.packages.add("<unknown>")
                return int, (id(item),)
        elif callable(getattr(item, "components", None)):  # those that it builds by their names
            return tuple, ([type(item), vars(item), item.components()],)
        return NotImplemented


def content_key(value: Any) -> str:
    """Tells values apart for as long as the code stays the same."""
    return _Hasher(value).digest.hexdigest()


def lasting_key(value: Any, runs_here: bool = True) -> str | None:
    """Also changes with the code that the value could run. None if that code cannot be told."""
    try:
        hasher = _Hasher(value)
        others = _other_code(hasher.packages)
        # A notebook or a cluster may hold other code in memory than the disk does.
        if others and not (runs_here and hasattr(sys.modules["__main__"], "__file__")):
            return None
        return content_key([hasher.digest.digest(), _own_code(), others])
    except Exception:  # a value that cannot be pickled fails in its own way
        return None


@cache
def _own_code() -> list[Any]:
    files = [Path(spec.origin) for name in _LIBRARIES if (spec := find_spec(name)) and spec.origin]
    return [sys.version, _stamps([*files, *_files("epiframe")], _STARTED)]


def _other_code(packages: set[str]) -> list[Any]:
    """Every file of these packages, of those that they import anywhere, and so on."""
    found: dict[str, Any] = {}
    while packages := packages - {*found, "epiframe", *_LIBRARIES}:
        if _is_standard(package := packages.pop()):
            continue
        stamps = _stamps(_files(package), _earliest_import(package))
        if sum(size for _, size, _ in stamps) > _MOST_BYTES:
            raise _UnknownCodeError
        contents = [_read(*stamp) for stamp in stamps]
        found[package] = [digest for digest, _ in contents]
        packages.update(*(imported for _, imported in contents))
    return sorted(found.items())


def _is_standard(package: str) -> bool:
    """Of Python's own library, and not a user's file of such a name."""
    if package not in sys.stdlib_module_names:
        return False
    spec = find_spec(package)
    return not (spec and spec.has_location) or Path(str(spec.origin)).is_relative_to(
        sys.base_prefix
    )


def _files(package: str) -> Iterator[Path]:
    if package == "__main__":
        yield Path(str(sys.modules[package].__file__))
    elif (spec := find_spec(package)) is None:
        raise _UnknownCodeError
    elif spec.submodule_search_locations is None:
        yield Path(str(spec.origin))
    else:
        for home in spec.submodule_search_locations:
            if not Path(home).is_dir():  # inside an archive
                raise _UnknownCodeError
            for folder, inner, names in os.walk(home, followlinks=True):
                inner[:] = sorted(set(inner) - {"__pycache__"})
                yield from (Path(folder, name) for name in sorted(names))


def _earliest_import(package: str) -> float:
    if package not in _IMPORTED_EARLIER:
        return _STARTED
    import psutil

    return float(psutil.Process().create_time())


def _stamps(files: Iterable[Path], since: float) -> list[tuple[Path, int, tuple[int, int]]]:
    """A file that has changed since it may have been imported need not hold the code that runs."""
    stamps = []
    for file in files:
        status = file.stat()
        if since < status.st_mtime <= time.time() or since < status.st_ctime <= time.time():
            raise _UnknownCodeError
        stamps.append((file, status.st_size, (status.st_mtime_ns, status.st_ctime_ns)))
    return stamps


@cache
def _read(file: Path, *stamp: Any) -> tuple[bytes, set[str]]:
    """The hash of a file, and the packages that it imports."""
    content, imported = file.read_bytes(), set[str]()
    if file.suffix == ".py":
        tree = ast.parse(content)
        # Python keeps to its old bytecode after an edit of the same size in the same second.
        running = SourceFileLoader(file.stem, str(file)).get_code(file.stem)
        is_current = running == compile(tree, file, "exec", dont_inherit=True)
        if _RUNS_UNNAMED_CODE.search(content) or not is_current:
            raise _UnknownCodeError
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(str(node.module))
    elif file.suffix in (".so", ".pyd", ".pyc"):  # its imports cannot be read
        raise _UnknownCodeError
    return hashlib.sha256(content).digest(), {name.partition(".")[0] for name in imported}
