"""BENGI's tables, as Chen et al. (2022) prepared them."""

from collections.abc import Iterator

from epiframe.core.rows import Row
from epiframe.data.lines import read_fields
from epiframe.data.positions import coordinates
from epiframe.data.text import File
from epiframe.errors import EpiframeError


def read_bengi(path: File) -> Iterator[Row]:
    """One row for each enhancer and transcript, so the same pair of places may repeat."""
    for origin, fields in read_fields(path, "BENGI"):
        if (row := bengi_row(fields, origin)) is None:
            raise EpiframeError(
                f"{origin} is no BENGI line. Give a label, a distance, then the chromosome, "
                "start, end and name of the enhancer and of the promoter, whose name ends in "
                "|+ or |-."
            )
        yield row


def bengi_row(fields: list[str], origin: str) -> Row | None:
    """The last eight fields are the pair. A label and a distance may precede them."""
    if not 8 <= len(fields) <= 10 or not fields[-1].endswith(("|+", "|-")):
        return None
    enhancer = coordinates(*fields[-8:-5])
    promoter = coordinates(fields[-4], fields[-3], fields[-2], fields[-1][-1])
    if enhancer is None or promoter is None:
        return None
    name = f"{fields[-5].rpartition('|')[2]}|{fields[-1].split('|')[-2]}"
    return Row(
        name, (), fields[0] if len(fields) == 10 else None, (enhancer, promoter), False, origin
    )
