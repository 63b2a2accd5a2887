"""Random access to a genome's file."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from epiframe import progress
from epiframe.core.places import chromosome_key
from epiframe.data.opening import File, existing_file, open_plain, starts_with
from epiframe.errors import EpiframeError
from epiframe.files import atomic, cache_folder

_COPY_LINE = 1 << 16


class Chromosomes:
    """A file's chromosomes. It finds `1` under `chr1`, and the other way round."""

    def __init__(self, name: str, lengths: Mapping[str, int]) -> None:
        self.name, self._lengths = name, lengths
        self._names = {chromosome_key(chrom): chrom for chrom in lengths}

    def own_name(self, chrom: str) -> str:
        return chrom if chrom in self._lengths else self._names.get(chromosome_key(chrom), "")

    def chromosomes(self) -> Mapping[str, int]:
        return self._lengths

    def length(self, chrom: str) -> int | None:
        return self._lengths.get(self.own_name(chrom))


class TwoBitGenome(Chromosomes):
    """UCSC's format."""

    @staticmethod
    def recognises(path: File) -> bool:
        return starts_with(path, b"\x43\x27\x41\x1a", b"\x1a\x41\x27\x43")

    def __init__(self, path: File) -> None:
        from Bio.SeqIO.TwoBitIO import TwoBitIterator

        self.name = str(path)
        try:
            self._records = TwoBitIterator(str(existing_file(path)))
            self._dna = {name: self._records[name].seq for name in self._records.keys()}  # noqa: SIM118
        except (ValueError, AssertionError) as error:
            raise self._damaged(error) from None
        super().__init__(self.name, {name: len(dna) for name, dna in self._dna.items()})

    def fetch(self, chrom: str, start: int, end: int) -> str:
        try:
            return str(self._dna[self.own_name(chrom)][start:end])
        except (ValueError, RuntimeError) as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> EpiframeError:
        return EpiframeError(f"{self.name} is truncated or damaged ({error}). Download it again.")


class FastaGenome(Chromosomes):
    """A FASTA file, plain or compressed. Its index goes into the cache, never beside it."""

    def __init__(self, path: File) -> None:
        import pyfaidx
        from filelock import FileLock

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
        super().__init__(
            self.name, {name: int(record.rlen) for name, record in self._index.index.items()}
        )

    def _check_regular(self) -> None:
        for name, record in self._index.index.items():
            # pyfaidx counts padding as bases. In mid-record it makes lines uneven, and is caught.
            line = min(record.rlen, record.lenc)
            for end in (min(line, 1000), line, record.rlen):
                start = max(0, end - 1000)
                letters = self._index.fetch(name, start + 1, end)
                if len(letters) != end - start or not letters.isalpha():
                    raise ValueError("lines are padded")

    def fetch(self, chrom: str, start: int, end: int) -> str:
        return str(self._index.fetch(self.own_name(chrom), start + 1, end))


def _write_regular_copy(path: File, copy: Path) -> None:
    text, names, rest = open_plain(path), set(), b""
    if not text.first_line.startswith(b">"):
        raise EpiframeError(f"{path} is no genome. Give FASTA, which starts with '>', or 2bit.")
    with atomic(copy) as partial, partial.open("wb") as file:
        for block in text.blocks():
            # In turn: DNA, and a header or a comment. Most blocks are DNA alone.
            marked = any(mark in block for mark in b">;#")
            pieces = re.split(rb"(?m)^[ \t]*([>;#].*)", block) if marked else [block]
            for number, piece in enumerate(pieces):
                if number % 2 == 0:
                    dna = rest + piece.translate(None, b" \t\n")
                    whole = len(dna) - len(dna) % _COPY_LINE
                    lines = (dna[i : i + _COPY_LINE] + b"\n" for i in range(0, whole, _COPY_LINE))
                    file.writelines(lines)
                    rest = dna[whole:]
                elif piece.startswith(b">"):
                    if not (name := b"".join(piece[1:].split()[:1])) or name in names:
                        raise EpiframeError(
                            f"{path}: each chromosome of a genome needs a name of its own, unlike "
                            f"{piece[:50].decode(errors='replace')!r}."
                        )
                    names.add(name)
                    file.write(rest + b"\n" * bool(rest) + b">" + name + b"\n")
                    rest = b""
        file.write(rest + b"\n" * bool(rest))
