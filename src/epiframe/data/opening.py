"""Opens any file as text, and turns every way of failing into a clear error."""

import csv
import io
import lzma
import re
import sys
import warnings
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from epiframe.errors import EpiframeError

BLOCK = 1 << 20
_ROWS_A_BLOCK = 1 << 12
_CONTENT = re.compile(rb"(?m)^[ \t]*([^\s;#].*)")
FRAME_NAME = b"epiframe.frame"  # in the metadata of a table that came from a data frame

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
            "Save it with the UTF-8 encoding; in Excel, as 'CSV UTF-8' or as .xlsx. "
            "Convert BAM, bigBed and other binary files to FASTA, BED or a table."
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


def starts_with(path: File, *marks: bytes) -> bool:
    """Whether a file's first bytes mark it as some binary format. A pipe is taken for text."""
    if existing_file(path).is_file():
        with suppress(OSError), existing_file(path).open("rb") as file:  # `open_text` says why not
            return file.read(8).startswith(marks)
    return False


class Text:
    """UTF-8 in blocks, which end with a line unless that is longer than `BLOCK`."""

    def __init__(
        self, name: str, read: Callable[[], Iterator[bytes]], unit: str = "line", first: int = 1
    ) -> None:
        self.name, self.origin, self.first = name, f"{name}, {unit} ", first
        self.text_columns: Collection[str] = ()  # where the format has types
        self._read, self._in_head, self._is_long = read, 1, False
        self._unread: Iterator[bytes] | None = read()
        self.head = next(self._unread, b"")
        # A VCF file's remarks may fill many blocks.
        while self.head.startswith(b"##", self.head.rfind(b"\n", 0, -1) + 1):
            if not (more := next(self._unread, b"")):
                break
            self.head, self._in_head = self.head + more, self._in_head + 1

    @property
    def first_line(self) -> bytes:
        """The first that is neither blank nor a comment."""
        return match[1] if (match := _CONTENT.search(self.head)) else b""

    def blocks(self) -> Iterator[bytes]:
        """The first pass to go past the head goes on from it, so that a pipe can be read too."""
        yield self.head
        unread, self._unread = self._unread, None
        if unread is None and self._is_long:
            unread = islice(self._read(), self._in_head, None)
        for block in unread or ():
            self._is_long = True
            yield block

    def lines(self) -> Iterator[str]:
        rest = ""
        for block in self.blocks():
            *lines, rest = (rest + block.decode()).split("\n")
            yield from lines


def open_plain(path: File) -> Text:
    return Text(str(path), partial(_text_blocks, path))


def open_sheets(path: File) -> dict[str, Text]:
    """A workbook's sheets by name. Any other file is one sheet, with an empty name."""
    if starts_with(path, b"PK\x03\x04"):
        return _workbook(path)
    if starts_with(path, b"PAR1"):
        return {"": _parquet(path)}
    if starts_with(path, b"\xd0\xcf\x11\xe0"):
        raise EpiframeError(f"{path} is in Excel's old format. Save it as .xlsx or as 'CSV UTF-8'.")
    return {"": open_plain(path)}


def _text_blocks(path: File) -> Iterator[bytes]:
    ended = True
    with open_text(path) as file:
        while text := file.read(BLOCK) + file.readline(BLOCK):
            if "\0" in text:
                raise EpiframeError(
                    f"{path} is not UTF-8 text: it holds a zero byte. Save it again."
                )
            if len(text) < 2 * BLOCK and not text.endswith("\n"):
                text += "\n"
            ended = text.endswith("\n")
            yield text.replace("\ufeff", "").encode()  # files that were joined keep their marks
    if not ended:
        yield b"\n"


def _workbook(path: File) -> dict[str, Text]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            content = io.BytesIO(existing_file(path).read_bytes())
            workbook = openpyxl.load_workbook(content, read_only=True, data_only=True)
        return {
            each.title: Text(f"{path}, sheet '{each.title}'", partial(_sheet_blocks, each), "row")
            for each in workbook.worksheets
        }
    except Exception as error:  # openpyxl lets zipfile's and XML's errors through
        raise EpiframeError(
            f"{path} is no readable workbook ({error}). If it is a zip archive, unpack it. "
            "Otherwise save it again as .xlsx."
        ) from None


def _sheet_blocks(sheet: Any) -> Iterator[bytes]:
    sheet.reset_dimensions()  # some programs record a wrong size
    remaining = sheet.iter_rows(values_only=True)
    while rows := list(islice(remaining, _ROWS_A_BLOCK)):
        csv.writer(text := io.StringIO(), "unix", delimiter="\t").writerows(
            ["" if value is None else str(value).replace("\n", " ") for value in row]
            for row in rows
        )
        yield text.getvalue().encode()


def open_arrow(name: str, schema: Any, batches: Callable[[list[str]], Iterable[Any]]) -> Text:
    """`batches` gives the rows of the columns that it is told. A frame's count from 0."""
    import pyarrow as pa
    from pyarrow import csv

    def blocks() -> Iterator[bytes]:
        flat = [each.name for each in schema if not pa.types.is_nested(each.type)]
        with _reading_arrow(name):
            for number, batch in enumerate(batches(flat)):
                options = csv.WriteOptions(include_header=not number, delimiter="\t")
                csv.write_csv(batch, written := io.BytesIO(), options)
                yield written.getvalue().replace(b"\0", b"")

    if frame := (schema.metadata or {}).get(FRAME_NAME):
        text = Text(frame.decode(errors="replace"), blocks, "iloc row", first=-1)
    else:
        text = Text(name, blocks, "row", first=0)
    text.text_columns = [each.name for each in schema if "string" in str(each.type)]
    return text


def _parquet(path: File) -> Text:
    from pyarrow import parquet

    def batches(columns: list[str]) -> Iterator[Any]:
        with parquet.ParquetFile(existing_file(path)) as file:
            yield from file.iter_batches(_ROWS_A_BLOCK, columns=columns)

    with _reading_arrow(str(path)):
        schema = parquet.read_schema(existing_file(path))
    return open_arrow(str(path), schema, batches)


@contextmanager
def _reading_arrow(name: str) -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, OSError) as error:
        raise EpiframeError(f"{name} is no readable Parquet table ({error}).") from None
