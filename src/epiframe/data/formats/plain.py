"""A sequence on each line, perhaps beside a name and a label, without a header."""

import re

from epiframe import progress
from epiframe.core.alphabet import LETTERS
from epiframe.core.labels import is_missing, yes_or_no
from epiframe.data.delimited.layout import Layout
from epiframe.data.delimited.splitting import Line
from epiframe.data.delimited.values import number
from epiframe.data.formats.label_column import find_label
from epiframe.data.request import Request

_DNA = re.compile(f"[-{LETTERS} ]+", re.IGNORECASE)
_LEAST_BASES = 8  # beside other cells; a shorter word, such as "cat", may be a name


def is_dna(cell: str, least: int = 1) -> bool:
    """Mostly plain bases, which tells it from words such as "DNA"."""
    start = cell[:1000].upper()
    # In a long one, a stray letter is left for the check of letters, which names it.
    is_spelled = _DNA.fullmatch(start) or (len(start) >= 20 and start.isalpha())
    is_plain = 5 * sum(map(start.count, "ACGTUN- ")) >= 4 * len(start)
    return bool(is_spelled) and is_plain and len(cell) >= least


def layout(line: Line, request: Request) -> Layout | None:
    cells = line.cells
    dna = [
        i
        for i, cell in enumerate(cells)
        if is_dna(cell) and cell.strip("-") and not is_missing(cell)
    ]
    if len(dna) > 1 or len(cells) > 3:
        dna = [i for i in dna if len(cells[i]) >= _LEAST_BASES]
    if not 1 <= len(dna) <= 2 or (line.delimiter == " " and len(cells) > 4):
        return None
    rest = [column for column in range(len(cells)) if column not in dna]
    first = next(line.grids(len(cells), loose=True))
    if not rest and len(first) > 1 and {*(first.stops - first.starts).flat} in ({60}, {70}, {80}):
        progress.note(
            f"{line.text.name}: reading each line as a sequence of its own. If they are one "
            "sequence, put a line such as '>name' above them."
        )
    names = [column for column in rest if _are_names(first.texts(column).tolist())]
    id_ = names[0] if names and (len(rest) > 1 or not request.labelled) else None
    rest = [column for column in rest if column != id_]
    label = rest[0] if len(rest) == 1 else find_label(line, rest, request)
    return Layout("DNA", tuple(dna), label=label, id=id_)


def _are_names(texts: list[str]) -> bool:
    is_word = yes_or_no(texts[0]) is None and number(texts[0], True) is None
    return is_word and len(set(texts)) == len(texts)
