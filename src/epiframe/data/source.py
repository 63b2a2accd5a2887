"""What a reader or a data set plugin hands over."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from epiframe.core.examples import Examples
from epiframe.core.rows import Row
from epiframe.data.genome.cutter import Cutter

BED_WINDOW = (300,)
PAIR_WINDOW = (3000, 2000)  # bases of enhancer and of promoter, as in SPEID and StackEPI
BATCH_BASES = 1 << 24
_ROWS_AT_ONCE = 1 << 12

Rows = Iterable[Row | Examples]


@dataclass(frozen=True)
class Source:
    """Rows, singly or in batches, and what else is known about them.

    Plugins may also return the rows alone.
    """

    rows: Rows
    classes: tuple[str, ...] | None = None  # the labels in order; of two, the second is positive
    window: tuple[int, ...] | None = None  # each part's default length when cut from a genome
    assembly: str | None = None  # "hg19" makes a GRCh38 genome an error
    strand: str = "given"  # the default for `strand`
    simulated: bool = False
    column_names: Mapping[str, str] = field(default_factory=dict)  # for `predict` to look for
    artifacts: Mapping[str, str] = field(default_factory=dict)  # files to save with the run
    columns: tuple[str, ...] = ()  # the names of the rows' numeric columns, which `predict` reads
    cell_line: str | None = None  # which one `predict` reads from a file of several
    shuffles: bool = False  # the rows are positives, and each gets a shuffle of it as a negative
    targets: tuple[str, ...] = ()  # of several, the names; a label is then a tuple, or one for all
    # In plain words, for those who are handed the model. What is not known stays empty.
    species: str = ""
    description: str = ""
    meanings: Mapping[str, str] = field(default_factory=dict)  # by class
    # For rows that are drawn later: the whole source, given the genome's cutter and, where there
    # is a `dataset.test`, the other set's rows.
    complete: "Callable[[Cutter | None, Sequence[Examples]], Source] | None" = None


def as_examples(rows: Rows) -> Iterator[Examples]:
    """The batches as they come, and single rows gathered into batches."""
    items: Iterable[Any]
    for has_dna, items in groupby(
        rows, lambda r: bool(r.sequences) if isinstance(r, Row) else None
    ):
        if has_dna is None:
            yield from filter(len, items)
            continue
        batch: list[Any] = []
        bases = 0
        for row in items:
            batch.append(row)
            bases += sum(map(len, row.sequences))
            if len(batch) == _ROWS_AT_ONCE or bases >= BATCH_BASES:
                yield Examples.from_rows(batch)
                batch, bases = [], 0
        if batch:
            yield Examples.from_rows(batch)


def gathered(rows: Rows) -> Examples:
    return Examples.concatenate(list(as_examples(rows)))
