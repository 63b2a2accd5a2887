"""Keeps features and fitted members on disk, under a hash of all that they depend on."""

import hashlib
import os
import pickle
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from epiframe.errors import EpiframeError
from epiframe.files import atomic, cache_folder
from epiframe.fingerprint import lasting_key
from epiframe.threads import Output

_DEFAULT_GIGABYTES = 10
_SHELVES = ("features", "members", "genomes")


class Cache:
    """A failure to read or write an entry costs only the time to compute it.

    A result is kept only if its key, which covers the code, is the same before and after the work.
    """

    def __init__(self, gigabytes: float = 0, fits_run_here: bool = True) -> None:
        self._member_key = partial(lasting_key, runs_here=fits_run_here)
        self._room = gigabytes * 1e9
        self._written: set[Path] = set()
        self._reused: set[Path] = set()
        self._untrimmed = self._room  # bytes written since the last trim; the first write trims

    @classmethod
    def configured(cls, fits_run_here: bool = True) -> "Cache":
        size = os.environ.get("EPIFRAME_CACHE_GB") or _DEFAULT_GIGABYTES
        try:
            return cls(max(0, float(size)), fits_run_here)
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
        if not self.is_on or not (key := self._member_key(given := [components, inputs()])):
            return compute()
        path = cache_folder("members") / f"{key}.pickle"
        with _alone(key):
            with suppress(Exception):  # absent or damaged
                content = memoryview(path.read_bytes())
                if hashlib.sha256(content[32:]).digest() == content[:32]:
                    value: Output = pickle.loads(content[32:])
                    path.touch()
                    self._reused.add(path)
                    return value
            value = compute()
            if self._member_key(given) == key:
                self._write(path, partial(_as_pickle, value))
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
        keys = [lasting_key([encoder, content]) for encoder in encoders]
        found = {}
        for index, path in ((i, folder / f"{key}.h5") for i, key in enumerate(keys) if key):
            with suppress(Exception), h5py.File(path, locking=False) as file:
                matrix = file["features"][()]
                if file.attrs["sha256"] == hashlib.sha256(matrix).hexdigest():
                    found[index] = matrix
                    path.touch()
        missing = [index for index in range(len(encoders)) if index not in found]
        for index, matrix in zip(missing, compute([encoders[i] for i in missing]), strict=True):
            found[index] = matrix
            if (key := keys[index]) and lasting_key([encoders[index], content]) == key:
                self._write(folder / f"{key}.h5", partial(_as_hdf5, matrix))
        return [found[index] for index in range(len(encoders))]

    def _write(self, path: Path, content: Callable[[], bytes | memoryview]) -> None:
        self._written.add(path)
        with suppress(pickle.PicklingError, AttributeError, TypeError, EpiframeError, OSError):
            with atomic(path) as new:
                new.write_bytes(content())
            self._untrimmed += path.stat().st_size
            if self._untrimmed >= self._room / 20:
                self._untrimmed = 0
                trim(self._room * 0.95)


def _as_pickle(value: Any) -> bytes:
    body = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return hashlib.sha256(body).digest() + body


def _as_hdf5(matrix: np.ndarray) -> memoryview:
    """Made in memory, since HDF5 cannot recover from a full disk."""
    import h5py

    with h5py.File(stream := BytesIO(), "w") as file:
        file["features"] = matrix
        file.attrs["sha256"] = hashlib.sha256(np.ascontiguousarray(matrix).data).hexdigest()
    return stream.getbuffer()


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
def _alone(key: str) -> Iterator[None]:
    """Whoever needs the same entry waits for it, and does not compute it too.

    Entries share a few thousand locks, so that none ever has to be deleted.
    """
    from filelock import FileLock

    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(FileLock(cache_folder("locks") / key[:3]))
        yield
