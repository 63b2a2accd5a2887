"""Stretches of a genome, 0-based and half-open: one at a time, or as arrays."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from epiframe.core.texts import factorized, objects

# chr1:100-300 under any chromosome name; with underscores, only names that say "chr".
_PLACE = re.compile(
    r"(?:.*[|:])?(?P<chrom>[\w.]+):(?P<start>\d[\d,]*)-(?P<end>\d[\d,]*)(?:\((?P<strand>[-+.]?)\))?"
    r"|(?P<chrom_>chr\w+?)_(?P<start_>\d+)[-_](?P<end_>\d+)",
    re.IGNORECASE | re.ASCII,
)


class Place(NamedTuple):
    """A stretch of a genome, 0-based and half-open."""

    chrom: str
    start: int
    end: int
    strand: str = "."

    def __str__(self) -> str:
        return f"{self.chrom}:{self.start}-{self.end}"

    @property
    def middle(self) -> int:
        return (self.start + self.end) // 2

    def centred(self, width: int, centre: int | None = None) -> "Place":
        start = (self.middle if centre is None else centre) - width // 2
        return Place(self.chrom, start, start + width, self.strand)


NOWHERE = Place("", 0, 0)
CHROMOSOME_STRIDE = 1 << 42  # puts all chromosomes on one line, far apart


@dataclass(frozen=True, eq=False)
class Places:
    """Arrays of one shape, such as rows x parts. Where a row has no place, it holds `NOWHERE`."""

    chrom: np.ndarray  # of str objects
    start: np.ndarray
    end: np.ndarray
    strand: np.ndarray  # "+", "-" or "."

    @classmethod
    def of(cls, places: Iterable[Place]) -> "Places":
        chrom, start, end, strand = list(zip(*places, strict=True)) or [()] * 4
        bases = np.array([start, end], np.int64)
        return cls(objects(chrom), bases[0], bases[1], np.array(strand, "U1"))

    @classmethod
    def nowhere(cls, *shape: int) -> "Places":
        return cls.of([NOWHERE])[np.zeros(shape, int)]

    @classmethod
    def joined(cls, pieces: Sequence["Places"], join: Any = np.concatenate) -> "Places":
        """End to end, or with `np.column_stack`, as the parts of the same rows."""
        return cls(*map(join, zip(*(piece.arrays for piece in pieces), strict=True)))

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.chrom, self.start, self.end, self.strand

    @property
    def shape(self) -> tuple[int, ...]:
        return self.start.shape

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, index: Any) -> "Places":
        return Places(*(array[index] for array in self.arrays))

    def __iter__(self) -> Iterator[Place]:
        """Every place, row by row."""
        return map(Place, *(array.ravel().tolist() for array in self.arrays))

    def at(self, *index: Any) -> Place:
        return Place(*(array.item(index) for array in self.arrays))

    def reshape(self, *shape: int) -> "Places":
        return Places(*(array.reshape(shape) for array in self.arrays))

    def where(self, mask: Any, others: "Places") -> "Places":
        """These where the mask is true, and the others elsewhere."""
        pairs = zip(self.arrays, others.arrays, strict=True)
        return Places(*(np.where(mask, one, other) for one, other in pairs))

    @property
    def lengths(self) -> np.ndarray:
        return np.asarray(self.end - self.start)

    @property
    def known(self) -> np.ndarray:
        return self.end > self.start

    @property
    def middle(self) -> np.ndarray:
        return (self.start + self.end) // 2

    def centred(self, widths: Any, centres: np.ndarray | None = None) -> "Places":
        start = (self.middle if centres is None else centres) - np.asarray(widths) // 2
        return replace(self, start=start, end=start + widths)

    def numbered(self) -> np.ndarray:
        """A number for each distinct stretch, in order along each chromosome."""
        line = self.offsets() + self.start
        starts, lengths = (np.unique_inverse(each)[1] for each in (line, self.lengths))
        return np.unique_inverse(starts * starts.size + lengths)[1]

    def offsets(self, keys: Sequence[str] | None = None) -> np.ndarray:
        """Where each one's chromosome starts, on a line of these or of its own. Else below 0."""
        own, codes = self.chromosomes()
        number_of = {key: number for number, key in enumerate(own if keys is None else keys)}
        return np.array([number_of.get(key, -1) for key in own], int)[codes] * CHROMOSOME_STRIDE

    def chromosomes(self) -> tuple[list[str], np.ndarray]:
        """The distinct `chromosome_key`s, as first met, and each place's index among them."""
        names, codes = factorized(self.chrom)
        keys, key_of_name = factorized(objects(map(chromosome_key, names)))
        return keys, key_of_name[codes]


@lru_cache(1 << 10)  # elements recur from pair to pair
def parse_place(name: str) -> Place | None:
    """The place that a name spells, such as `chr1:100-300`, `Chr1_100_300` or `x|chr1:1-9|y`."""
    for part in name.split("|") if ":" in name or "_" in name else ():
        if match := _PLACE.fullmatch(part):
            chrom, start, end = (match[key] or match[f"{key}_"] for key in Place._fields[:3])
            first, last = int(start.replace(",", "")), int(end.replace(",", ""))
            if first < last < 1 << 40:
                return Place(chrom, first, last, match["strand"] or ".")
    return None


@lru_cache(1 << 10)
def chromosome_key(name: str) -> str:
    """One spelling for `chr1`, `Chr1` and `1`, and for `chrM` and `MT`."""
    key = name.lower().removeprefix("chr").removesuffix(".0")  # pandas may write 1.0
    return "m" if key == "mt" else key
