"""A place such as chr1:101-300 on each line."""

from dataclasses import replace

from epiframe.core.places import parse_place
from epiframe.data.delimited.header import PlaceColumns
from epiframe.data.delimited.layout import Layout
from epiframe.data.delimited.splitting import Line
from epiframe.data.formats import plain
from epiframe.data.formats.label_column import find_label
from epiframe.data.request import Request
from epiframe.errors import EpiframeError, Remedy


def layout(line: Line, request: Request) -> Layout | None:
    if line.delimiter == "," and line.cells[1:] and line.cells[1][:3].isdecimal():
        return None  # the commas stand between thousands
    places = tuple(PlaceColumns(i) for i, cell in enumerate(line.cells[:2]) if parse_place(cell))
    if not places or places[0].chrom:
        return None
    if (found := plain.layout(line, request)) and len(found.sequences) == len(places):
        return replace(found, places=places, id=0)  # as `bedtools getfasta -tab` writes them
    return Layout(
        "region",
        places=places,
        count_from=count_from(line.text.name, request),
        label=find_label(line, range(len(places), len(line.cells)), request),
        id=0,
    )


def count_from(where: str, request: Request) -> int:
    if request.count_from is None:
        raise EpiframeError(
            f"{where}: places such as chr1:100-300 are 1-based in genome browsers and samtools, "
            "and 0-based in BED and bedtools, and nothing here says which these are.",
            Remedy("read them as 1-based", "count_from", "1"),
            Remedy("read them as 0-based", "count_from", "0"),
        )
    return request.count_from
