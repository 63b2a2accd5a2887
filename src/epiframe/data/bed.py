"""BED files."""

from collections.abc import Iterator

from epiframe.data.rows import Row
from epiframe.data.table import coordinates
from epiframe.data.text import File, open_text
from epiframe.errors import EpiframeError

_NOT_DATA = ("track", "browser", "chrom", "chr", "chromosome", "seqnames")


def read_bed(path: File) -> Iterator[Row]:
    """BED3 and wider, separated by tabs or spaces."""
    found = False
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            text = line.strip().lstrip("\ufeff")
            fields = [field.strip(' "') for field in text.split("\t" if "\t" in text else None)]
            if not text or text[0] == "#" or fields[0].split(" ")[0].lower() in _NOT_DATA:
                continue
            origin = f"{path}, line {number}"
            place = coordinates(*fields[:3], *fields[5:6]) if len(fields) >= 3 else None
            if place is None:
                raise EpiframeError(
                    f"{origin}: {text[:50]!r} is no BED line. Give a chromosome, a start and a "
                    "greater end, as whole numbers separated by tabs."
                )
            found = True
            yield Row(fields[3] if len(fields) > 3 else str(place), places=(place,), origin=origin)
    if not found:
        raise EpiframeError(f"{path} is empty: it holds no BED line.")
