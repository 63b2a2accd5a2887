"""Opens text files, plain or compressed, and turns every way of failing into a clear error."""

import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from xopen import xopen

from epiframe.errors import EpiframeError

File = str | Path


def existing_file(path: File) -> Path:
    if isinstance(path, list | dict):
        raise EpiframeError(f"Expected one file, not {path}.")
    file = Path(str(path)).expanduser()
    if not file.exists():
        raise EpiframeError(f"{path}: no such file (looked in {file.absolute().parent}).")
    if file.is_dir():
        raise EpiframeError(f"{path} is a folder. Name a file in it.")
    return file


@contextmanager
def open_text(path: File) -> Iterator[IO[str]]:
    try:
        with xopen(existing_file(path), "rt", encoding="utf-8-sig", threads=0) as file:
            yield file
    except UnicodeDecodeError as error:
        before = error.object[: error.start].rsplit(b"\n", 1)[-1][-30:].decode("ascii", "ignore")
        place = f" after {before!r}" if before else ""
        raise EpiframeError(
            f"{path} is not UTF-8 text (byte {error.object[error.start]:#x}{place}). "
            "Save it with the UTF-8 encoding; in Excel, as 'CSV UTF-8' or as .xlsx."
        ) from None
    except PermissionError:
        raise EpiframeError(f"{path}: you have no permission to read this file.") from None
    except _damage_errors() as error:
        raise EpiframeError(
            f"{path} is truncated or damaged ({error}). Copy or download it again."
        ) from None


def _damage_errors() -> tuple[type[Exception], ...]:
    """xopen picks the fastest decompressor installed, and each has its own error class."""
    modules = (sys.modules.get(name) for name in ("isal.isal_zlib", "zlib_ng.zlib_ng"))
    return (EOFError, OSError, zlib.error, lzma.LZMAError, *(m.error for m in modules if m))
