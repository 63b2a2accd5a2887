"""Where epiframe keeps things, and writing that never leaves half a file."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

from epiframe.errors import EpiframeError


def data_folder() -> Path:
    """The home of downloaded data sets."""
    return Path(os.environ.get("EPIFRAME_DATA") or user_data_path("epiframe")).expanduser()


def cache_folder(name: str) -> Path:
    """A writable folder for things that can be made again."""
    root = Path(os.environ.get("EPIFRAME_CACHE") or user_cache_path("epiframe")).expanduser()
    with suppress(OSError):
        (root / name).mkdir(parents=True, exist_ok=True)
    return root / name if os.access(root / name, os.W_OK) else _scratch_folder(name)


@cache
def _scratch_folder(name: str) -> Path:
    folder = tempfile.mkdtemp(prefix=f"epiframe-{name}-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a place to write, which becomes `path` only if the block succeeds."""
    if path.exists() and not path.is_file() and not path.is_dir():  # a pipe, or /dev/null
        yield path
        return
    try:
        target = path.resolve()  # write through a link, not over it
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
            yield Path(folder) / path.name
            (Path(folder) / path.name).replace(target)
    except OSError as error:
        raise EpiframeError(f"Cannot write {path}: {error.strerror or error}.") from error


def require_no_results(folder: Path, patterns: Sequence[str]) -> None:
    if folder.exists() and not folder.is_dir():
        raise EpiframeError(f"{folder} is a file. Give -o the name of a folder.")
    if old := next((file for pattern in patterns for file in folder.glob(pattern)), None):
        raise EpiframeError(f"{old} exists already. Choose another -o, or delete those results.")


@contextmanager
def staged(folder: Path, results: Sequence[str]) -> Iterator[Path]:
    """A place for files that move into `folder` only if the block succeeds; `results[0]` last."""
    with atomic(folder / results[0]) as last:
        yield last.parent
        require_no_results(folder, results)  # another run may have finished meanwhile
        for file in set(last.parent.iterdir()) - {last}:
            file.replace(folder / file.name)
