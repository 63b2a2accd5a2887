"""How much data a run takes. `predict`, `encode`, `scan` and `variants` stream, and take any."""

from collections.abc import Iterable, Iterator

from epiframe.core.examples import Examples
from epiframe.errors import EpiframeError

MOST_ROWS = 5_000_000
LONGEST_SEQUENCE = 50_000_000
_FITS_ANYWHERE = 1 << 28  # bases


def within_limits(batches: Iterable[Examples]) -> Iterator[Examples]:
    """Refuses at the first batch that is too much, without reading on."""
    count = 0
    for rows in batches:
        if count + len(rows) > MOST_ROWS:
            raise EpiframeError(
                f"{rows.where(MOST_ROWS - count)} is past a run's limit of {MOST_ROWS:,} rows. "
                "Train on a sample, and score the rest with `epiframe predict`."
            )
        if (long := (rows.lengths() > LONGEST_SEQUENCE).any(axis=1)).any():
            raise EpiframeError(
                f"{rows.where(long.argmax())} is longer than the limit of {LONGEST_SEQUENCE:,} "
                "bases. If this is a genome, give it as dataset.genome, and the elements with "
                "dataset=bed."
            )
        count += len(rows)
        yield rows


def require_room(bases: int) -> None:
    """Finding related rows takes two more copies of the DNA."""
    if bases < _FITS_ANYWHERE:
        return
    import psutil

    if 3 * bases > (present := psutil.virtual_memory().total):
        raise EpiframeError(
            f"The windows hold {bases / 1e9:,.0f} Gb of DNA, and the limit is a third of this "
            f"machine's {present / 1e9:.0f} GB of memory. Use shorter windows, or fewer rows."
        )
