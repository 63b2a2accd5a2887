"""What a reader or a data set plugin hands over."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from epiframe.core.places import Place, chromosome_key

if TYPE_CHECKING:
    from epiframe.data.windows import Cutter

NEAR = 1000  # rows whose windows lie within this many bases are related
PAIR_WINDOW = (3000, 2000)  # bases of enhancer and of promoter, as in SPEID and StackEPI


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
        return f"{self.origin} ('{self.id}')" if self.origin else f"Row '{self.id}'"


@dataclass(frozen=True)
class Source:
    """Rows, and what else is known about them. Plugins may also return the rows alone."""

    rows: Iterable[Row]
    classes: tuple[str, ...] | None = None  # the labels in order; of two, the second is positive
    window: tuple[int, ...] | None = None  # each part's default length when cut from a genome
    assembly: str | None = None  # "hg19" makes a GRCh38 genome an error
    strand: str = "given"  # the default for `strand`
    simulated: bool = False
    column_names: Mapping[str, str] = field(default_factory=dict)  # for `predict` to look for
    artifacts: Mapping[str, str] = field(default_factory=dict)  # files to save with the run
    columns: tuple[str, ...] = ()  # the names of the rows' numeric columns, which `predict` reads
    cell_line: str | None = None  # which one `predict` reads from a file of several
    # For rows that are drawn from the genome: the whole source, given the cutter and, where there
    # is a `dataset.test`, the other set's rows.
    complete: "Callable[[Cutter, Sequence[Row]], Source] | None" = None


def part_names(parts: int) -> tuple[str, ...]:
    return {1: ("sequence",), 2: ("enhancer", "promoter")}.get(parts) or tuple(
        f"part{part + 1}" for part in range(parts)
    )


def part_prefixes(parts: int) -> tuple[str, ...]:
    """What precedes a part's columns in a table: nothing where there is only one part."""
    return ("",) if parts == 1 else tuple(f"{name}_" for name in part_names(parts))


def default_strand(rows: Iterable[Row]) -> str:
    """For elements from a user's BED: one without a strand must score the same on both."""
    return "both" if any(place.strand == "." for row in rows for place in row.places) else "given"
