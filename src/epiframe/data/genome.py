"""Random access to a genome's FASTA file."""

import hashlib
from pathlib import Path
from typing import Protocol

from filelock import FileLock

from epiframe import progress
from epiframe.core.rows import chromosome_key
from epiframe.data.fasta import read_records
from epiframe.data.text import File, existing_file
from epiframe.errors import EpiframeError
from epiframe.files import atomic, cache_folder

_COPY_LINE = 1 << 16


class Genome(Protocol):
    name: str

    def length(self, chrom: str) -> int | None:
        """None for a chromosome that the genome lacks."""

    def fetch(self, chrom: str, start: int, end: int) -> str:
        """The letters of a stretch that lies within the chromosome."""


class FastaGenome:
    """A FASTA file, plain or compressed. Its index goes into the cache, never beside it."""

    def __init__(self, path: File) -> None:
        import pyfaidx

        self.name = str(path)
        file = existing_file(path).resolve()
        status = file.stat()
        key = hashlib.sha256(repr((file, status.st_size, status.st_mtime_ns)).encode()).hexdigest()
        folder = cache_folder(f"genomes/{key[:24]}")
        copy = folder / "copy.fa"

        def index(source: Path) -> pyfaidx.Faidx:
            return pyfaidx.Faidx(
                source,
                indexname=folder / f"{source.name}.fai",
                gzi_indexname=folder / f"{source.name}.gzi",
                as_raw=True,
            )

        with FileLock(folder / "lock"), progress.task(f"Indexing {file.name}"):
            if not (folder / "complete").exists():  # an interrupted index may be cut short
                for leftover in [*folder.glob("*.fai"), *folder.glob("*.gzi")]:
                    leftover.unlink()
            try:
                self._index = index(copy if copy.exists() else file)
                self._check_regular()
            except Exception:  # pyfaidx needs even lines, and no plain gzip; it fails in many ways
                _write_regular_copy(path, copy)
                self._index = index(copy)
            (folder / "complete").touch()
        self._names = {chromosome_key(name): name for name in self._index.index}

    def _check_regular(self) -> None:
        for name, record in self._index.index.items():
            # pyfaidx counts padding as bases. In mid-record it makes lines uneven, and is caught.
            line = min(record.rlen, record.lenc)
            for end in (min(line, 1000), line, record.rlen):
                start = max(0, end - 1000)
                letters = self._index.fetch(name, start + 1, end)
                if len(letters) != end - start or not letters.isalpha():
                    raise ValueError("lines are padded")

    def _own_name(self, chrom: str) -> str | None:
        return chrom if chrom in self._index.index else self._names.get(chromosome_key(chrom))

    def length(self, chrom: str) -> int | None:
        name = self._own_name(chrom)
        return None if name is None else int(self._index.index[name].rlen)

    def fetch(self, chrom: str, start: int, end: int) -> str:
        return str(self._index.fetch(self._own_name(chrom), start + 1, end))


def _write_regular_copy(path: File, copy: Path) -> None:
    names = set()
    with atomic(copy) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        for header, pieces in read_records(path):
            if not header.id or header.id in names:
                raise EpiframeError(
                    f"{header.origin}: each chromosome of a genome needs a name of its own."
                )
            names.add(header.id)
            file.write(f">{header.id}\n")
            rest = ""
            for piece in pieces:
                text = rest + "".join(piece.split())
                whole = len(text) - len(text) % _COPY_LINE
                file.writelines(
                    f"{text[i : i + _COPY_LINE]}\n" for i in range(0, whole, _COPY_LINE)
                )
                rest = text[whole:]
            file.write(f"{rest}\n" if rest else "")
