"""How much data a run takes. `predict`, `encode`, `scan` and `variants` stream, and take any."""

from collections.abc import Iterable, Iterator

import psutil

from epiframe.core.rows import Row
from epiframe.errors import EpiframeError

MOST_ROWS = 5_000_000
LONGEST_SEQUENCE = 50_000_000


def within_limits(rows: Iterable[Row]) -> Iterator[Row]:
    """Refuses at the first row that is too much, without reading on."""
    for count, row in enumerate(rows, start=1):
        if count > MOST_ROWS:
            raise EpiframeError(
                f"{row.where} is past a run's limit of {MOST_ROWS:,} rows. Train on a sample, and "
                "score the rest with `epiframe predict`."
            )
        if row.sequences and max(map(len, row.sequences)) > LONGEST_SEQUENCE:
            raise EpiframeError(
                f"{row.where} is longer than the limit of {LONGEST_SEQUENCE:,} bases. If this is a "
                "genome, give it as dataset.genome, and the elements with dataset=bed."
            )
        yield row


def require_room(bases: int) -> None:
    """Finding related rows takes two more copies of the DNA."""
    if 3 * bases > (present := psutil.virtual_memory().total):
        raise EpiframeError(
            f"The windows hold {bases / 1e9:,.0f} Gb of DNA, and the limit is a third of this "
            f"machine's {present / 1e9:.0f} GB of memory. Use shorter windows, or fewer rows."
        )
