"""One row at a time, as plugins write and read them."""

from collections.abc import Mapping
from typing import NamedTuple

from epiframe.core.places import Place, chromosome_key

NEAR = 1000  # rows whose windows lie within this many bases are related


class Row(NamedTuple):
    """One example: a sequence or a place for each of its parts (one, or two for a pair)."""

    id: str
    sequences: tuple[str, ...] = ()
    label: str | None = None
    places: tuple[Place, ...] = ()
    test: bool = False  # one of the data set's own test rows
    origin: str = ""  # file and line, for messages
    windows: tuple[Place, ...] = ()  # where the sequences were cut, if not at the places
    columns: Mapping[str, float] | None = None  # numbers for encoders that read whole rows
    number: int = 0  # the position in the input, from 0; set on loading
    summit: int | None = None  # of a peak: its window is centred there, and not on its midpoint
    group: str | None = None  # rows that share one are never split between training and test
    training: bool = False  # the file itself marks it as a training row

    @property
    def distance(self) -> float:
        """Between the midpoints of a pair; on two chromosomes, further than any along one."""
        one, other = self.places
        if chromosome_key(one.chrom) != chromosome_key(other.chrom):
            return 1e12
        return abs(one.start + one.end - other.start - other.end) / 2

    @property
    def where(self) -> str:
        name = f"{self.id[:80]}..." if len(str(self.id)) > 80 else self.id  # it may be a sequence
        return f"{self.origin} ('{name}')" if self.origin else f"Row '{name}'"


def part_names(parts: int) -> tuple[str, ...]:
    return {1: ("sequence",), 2: ("enhancer", "promoter")}.get(parts) or tuple(
        f"part{part + 1}" for part in range(parts)
    )


def part_prefixes(parts: int) -> tuple[str, ...]:
    """What precedes a part's columns in a table: nothing where there is only one part."""
    return ("",) if parts == 1 else tuple(f"{name}_" for name in part_names(parts))
