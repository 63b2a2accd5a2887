"""Keeps features and fitted members on disk, under a hash of all that they depend on."""

import hashlib
import os
import pickle
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any
from uuid import uuid4

import joblib
import numpy as np
from filelock import FileLock

from epiframe.errors import EpiframeError
from epiframe.files import atomic, cache_folder
from epiframe.threads import Output

LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "lightgbm", "xgboost")
_DEFAULT_GIGABYTES = 10
_SHELVES = ("features", "members", "genomes")


class Cache:
    """A failure to read or write an entry costs only the time to compute it."""

    def __init__(self, gigabytes: float = 0) -> None:
        self._room = gigabytes * 1e9
        self._written: set[Path] = set()
        self._reused: set[Path] = set()
        self._untrimmed = self._room  # bytes written since the last trim; the first write trims

    @classmethod
    def configured(cls) -> "Cache":
        size = os.environ.get("EPIFRAME_CACHE_GB") or _DEFAULT_GIGABYTES
        try:
            return cls(max(0, float(size)))
        except ValueError:
            raise EpiframeError(f"EPIFRAME_CACHE_GB must be a number, not '{size}'.") from None

    @property
    def is_on(self) -> bool:
        return self._room > 0

    @property
    def reused(self) -> int:
        """How many fits and validations of members came from other runs."""
        return len(self._reused - self._written)

    def remember(
        self, components: Sequence[Any], inputs: Callable[[], Any], compute: Callable[[], Output]
    ) -> Output:
        """`compute()`, which depends on these estimators and inputs alone."""
        if not self.is_on:
            return compute()
        path = cache_folder("members") / f"{_key(components, inputs())}.pickle"
        with _alone(path):
            with suppress(Exception):  # absent or damaged
                content = memoryview(path.read_bytes())
                if hashlib.sha256(content[32:]).digest() == content[:32]:
                    value: Output = pickle.loads(content[32:])
                    path.touch()
                    self._reused.add(path)
                    return value
            value = compute()
            with self._writing(path) as stream:
                body = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
                stream.writelines([hashlib.sha256(body).digest(), body])
        return value

    def matrices(
        self,
        encoders: list[Any],
        inputs: Callable[[], Any],
        compute: Callable[[list[Any]], list[np.ndarray]],
    ) -> list[np.ndarray]:
        """A matrix for each encoder. Those that are missing are computed together."""
        if not self.is_on or not encoders:
            return compute(encoders)
        import h5py

        folder, content = cache_folder("features"), inputs()
        paths = [folder / f"{_key([encoder], content)}.h5" for encoder in encoders]
        found = {}
        for path in paths:
            with suppress(Exception), h5py.File(path, locking=False) as file:
                matrix = file["features"][()]
                if file.attrs["sha256"] == hashlib.sha256(matrix).hexdigest():
                    found[path] = matrix
                    path.touch()
        missing = {p: encoder for p, encoder in zip(paths, encoders, strict=True) if p not in found}
        for path, matrix in zip(missing, compute([*missing.values()]), strict=True):
            found[path] = matrix
            with self._writing(path) as stream, h5py.File(stream, "w") as file:
                file["features"] = matrix
                file.attrs["sha256"] = hashlib.sha256(np.ascontiguousarray(matrix).data).hexdigest()
        return [found[path] for path in paths]

    @contextmanager
    def _writing(self, path: Path) -> Iterator[BytesIO]:
        """An entry is made in memory, since HDF5 cannot recover from a full disk."""
        self._written.add(path)
        with suppress(pickle.PicklingError, EpiframeError, OSError):
            yield (stream := BytesIO())
            with atomic(path) as partial:
                partial.write_bytes(stream.getbuffer())
            self._untrimmed += path.stat().st_size
            if self._untrimmed >= self._room / 20:
                self._untrimmed = 0
                trim(self._room * 0.95)


def trim(room: float) -> None:
    """Delete the entries that were used longest ago, until the rest fit in so many bytes."""
    entries = []
    for entry in (entry for shelf in _SHELVES for entry in cache_folder(shelf).iterdir()):
        with suppress(OSError, ValueError):  # another run may be deleting too
            files = [file.stat() for file in (entry.iterdir() if entry.is_dir() else [entry])]
            entries.append((max(f.st_mtime for f in files), sum(f.st_size for f in files), entry))
    for _, size, entry in sorted(entries, reverse=True):
        if (room := room - size) < 0:
            with suppress(OSError):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    """Whoever needs the same entry waits for it, and does not compute it too."""
    lock = path.with_suffix(".lock")
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(FileLock(lock))
            stack.callback(lock.unlink, missing_ok=True)
        yield


def _key(components: Sequence[Any], inputs: Any) -> str:
    joined = [each for one in components for each in getattr(one, "components", list)()]
    components = [*components, *joined]
    nested = [each for one in components for each in (one, *one.get_params().values())]
    packages = {type(each).__module__.split(".")[0] for each in nested} - {"builtins"}
    code = [_code_version(package) for package in sorted(packages | {"epiframe"})]
    return str(joblib.hash([components, inputs, code], "sha1"))


@cache
def _code_version(package: str) -> str:
    """Changes with any of the package's files, so also when its author edits one."""
    if (home := getattr(sys.modules[package], "__file__", None)) is None:
        return uuid4().hex  # typed into an interpreter
    files = Path(home).parent.rglob("*") if Path(home).stem == "__init__" else [Path(home)]
    stamps = [
        (file.name, file.stat().st_size, file.stat().st_mtime_ns)
        for file in sorted(files)
        if "__pycache__" not in file.parts and file.is_file()
    ]
    return str(joblib.hash([stamps, [version(library) for library in LIBRARIES]]))
