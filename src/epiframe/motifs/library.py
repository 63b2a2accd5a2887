"""Known motifs: JASPAR's, or those of a MEME, JASPAR or HOMER file."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from epiframe.core.alphabet import BASES
from epiframe.data.opening import File, open_text
from epiframe.errors import EpiframeError, require_choice
from epiframe.motifs.scanning import Scanner

TAXA = ("vertebrates", "insects", "plants", "fungi", "nematodes", "urochordates", "diatoms")
CREDIT = "JASPAR 2026 CORE (jaspar.elixir.no, CC BY 4.0)"
LONGEST = 100  # bases

_LATEST_VERSIONS = """
    SELECT matrix.id, base_id || '.' || max(version), name
    FROM matrix JOIN matrix_annotation USING (id)
    WHERE collection = 'CORE' AND tag = 'tax_group' AND val = ? GROUP BY base_id ORDER BY base_id
"""
_COUNTS = "SELECT val FROM matrix_data WHERE id = ? ORDER BY row, col"
_LETTERED = re.compile(r"\s*([ACGTU])\b[\s:|\[]*([^\]]*)\]?\s*", re.IGNORECASE).fullmatch


@dataclass(frozen=True, eq=False)
class Library:
    source: str  # for a reader
    ids: list[str]
    names: list[str]
    columns: np.ndarray  # the shares of A, C, G and T; the motifs end to end
    lengths: np.ndarray

    @classmethod
    def of(cls, source: str, motifs: Iterable[tuple[str, str, np.ndarray]]) -> "Library":
        """From ids, names and counts."""
        ids, names, counts = zip(*motifs, strict=True)
        columns = np.vstack(counts)
        columns = (columns / columns.sum(axis=1, keepdims=True)).astype(np.float32)
        return cls(source, [*ids], [*names], columns, np.array([*map(len, counts)]))

    def __post_init__(self) -> None:
        if not (
            len(self.ids) == len(self.names) == len(self.lengths)
            and self.columns.shape == (self.lengths.sum(), 4)
            and 0 < self.lengths.min() <= self.lengths.max() <= LONGEST
        ):
            raise ValueError("The motifs' names, lengths and columns do not fit together.")

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what is made on demand."""
        return type(self), (self.source, self.ids, self.names, self.columns, self.lengths)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def matrices(self) -> list[np.ndarray]:
        return np.split(self.columns, np.cumsum(self.lengths)[:-1])

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.matrices)


def open_library(path: File | None = None, taxon: str = TAXA[0]) -> Library:
    """A file's motifs, or else JASPAR's for a group of species."""
    require_choice("taxon", taxon, TAXA)
    if path is None:
        return _jaspar(taxon)
    if taxon != TAXA[0]:
        raise EpiframeError(
            "A taxon chooses among JASPAR's motifs. Give it or a library, not both."
        )
    with open_text(path) as file:
        records = [*_records(file)]
    if not records:
        raise EpiframeError(f"{path} holds no motif. Give a MEME, JASPAR or HOMER file.")
    return Library.of(str(path), [(own.id, own.name, _counts(own, path)) for own in records])


@cache
def _jaspar(taxon: str) -> Library:
    """Straight from pyjaspar's database, since its own queries take seconds."""
    with closing(sqlite3.connect(_database(), uri=True)) as database:
        motifs = [
            (id, name, np.array(database.execute(_COUNTS, [key]).fetchall()).reshape(4, -1).T)
            for key, id, name in database.execute(_LATEST_VERSIONS, [taxon])
        ]
    return Library.of(f"the {taxon} of {CREDIT}", motifs)


def _database() -> str:
    file = distribution("pyjaspar").locate_file("pyjaspar/data/JASPAR2026.sqlite")
    return f"{Path(str(file)).absolute().as_uri()}?immutable=1"


class _Record(NamedTuple):
    line: int
    id: str
    name: str
    letters: list[str]  # that the rows start with, if they do
    rows: list[list[float]]


def _records(lines: Iterable[str]) -> Iterator[_Record]:
    """MEME's rows follow a line that announces them, and those of the others follow the header."""
    header, in_matrix = None, False
    for number, line in enumerate(map(str.strip, lines), start=1):
        if line.startswith(">") or line.split()[:1] == ["MOTIF"]:
            header, in_matrix = _Record(number, *_titles(line, number), [], []), line[0] == ">"
            yield header
        elif header and line.startswith("letter-probability"):
            in_matrix = True
        elif header and in_matrix and line and not line.startswith("#"):
            lettered = _LETTERED(line)
            try:
                header.rows.append([*map(float, (lettered[2] if lettered else line).split())])
                header.letters.extend(lettered[1].upper().replace("U", "T") if lettered else "")
            except ValueError:
                in_matrix = False
                if not line.startswith(("URL", "--", "**")):  # a damaged row must not cut it short
                    header.rows.append([])


def _titles(header: str, line: int) -> tuple[str, str]:
    """The id and the name."""
    fields = header.removeprefix("MOTIF").removeprefix(">").strip().split("\t")
    if header[0] == ">" and len(fields) > 2:  # HOMER: consensus, name/origin, threshold
        return fields[1], fields[1].partition("/")[0]
    words = " ".join(fields).split() or [f"line{line}"]
    return words[0], words[:2][-1]


def _counts(record: _Record, path: File) -> np.ndarray:
    """Positions x bases. JASPAR has a row for each base, and the others one for each position."""
    is_even = len({len(row) for row in record.rows}) == 1
    counts = np.array(record.rows if is_even else [[]], float)
    if sorted(record.letters) == [*BASES] and len(counts) == 4:
        counts = counts[np.argsort(record.letters)].T
    elif len(counts) == 4 and not (counts.shape[1] == 4 and np.allclose(counts.sum(1), 1, 0, 0.02)):
        counts = counts.T
    where = f"{path}, line {record.line}: the motif '{record.id[:50]}'"
    if counts.shape[1] != 4 or len(record.letters) not in (0, 4):
        raise EpiframeError(
            f"{where} needs four numbers at each position, for A, C, G and T. Mend or remove it."
        )
    if not (np.isfinite(counts).all() and counts.min() >= 0 and counts.sum(axis=1).all()):
        raise EpiframeError(f"{where} must hold counts or probabilities, not log-odds or gaps.")
    if len(counts) > LONGEST:
        raise EpiframeError(f"{where} is longer than {LONGEST} bases. Trim or remove it.")
    return counts
