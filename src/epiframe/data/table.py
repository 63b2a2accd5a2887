"""Tables of sequences or coordinates, and `dataset=table`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from epiframe.data.cells import NoHeaderError, read_cells
from epiframe.data.rows import Place, Row, Source, parse_place, part_names, part_prefixes
from epiframe.data.text import File
from epiframe.errors import EpiframeError, suggest

_USUAL_NAMES = {
    "sequence": ("sequence", "seq", "text"),
    "enhancer": ("enhancer", "enhancer_sequence", "enhancer_seq"),
    "promoter": ("promoter", "promoter_sequence", "promoter_seq"),
    "label": ("label",),
    "id": ("id", "name"),
}


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip("#\"' ").casefold())


@dataclass(frozen=True)
class _Layout:
    """Which column holds what."""

    sequences: list[int]
    places: list[list[int]]  # for each part, a name that spells it, or chrom, start, end, [strand]
    label: int | None
    id: int | None


class _Header:
    def __init__(self, path: File, cells: list[str], names: Mapping[str, Sequence[str]]) -> None:
        self.path, self.keys, self.names = path, [_key(cell) for cell in cells], names

    def column(self, *names: str) -> int | None:
        for key in map(_key, names):
            if self.keys.count(key) > 1:
                raise EpiframeError(f"{self.path} has two columns named '{key}'. Rename one.")
            if key in self.keys:
                return self.keys.index(key)
        return None

    def place_columns(self, prefix: str) -> list[int]:
        chrom = self.column(*(prefix + name for name in ("chrom", "chr", "chromosome")))
        start, end, strand = (self.column(prefix + name) for name in ("start", "end", "strand"))
        if chrom is not None and start is not None and end is not None:
            return [chrom, start, end] + ([] if strand is None else [strand])
        name = self.column(f"{prefix}name") if prefix else None
        return [] if name is None else [name]

    def layout(self, parts: int) -> _Layout | None:
        found = [self.column(*self.names[part]) for part in part_names(parts)]
        sequences = [] if None in found else [index for index in found if index is not None]
        places = [self.place_columns(prefix) for prefix in part_prefixes(parts)]
        if not sequences and not all(places):
            return None
        label, id_ = self.column(*self.names["label"]), self.column(*self.names["id"])
        return _Layout(sequences, places if all(places) else [], label, id_)


def read_table(
    path: File,
    labelled: bool,
    chosen: Mapping[str, str] | None = None,
    preferred: Mapping[str, str] | None = None,
) -> Iterator[Row]:
    """Stream a table's rows.

    `chosen` names columns that must be used, by role; `preferred` ones are used if present.
    """
    chosen, preferred = chosen or {}, preferred or {}
    names = {
        role: [chosen[role]] if role in chosen else [preferred.get(role, usual[0]), *usual]
        for role, usual in _USUAL_NAMES.items()
    }
    roles = {*chosen, *preferred}
    allowed = [n for n in (1, 2) if roles & set(part_names(n))] or [1, 2]

    def recognise(cells: list[str]) -> _Layout | None:
        header = _Header(path, cells, names)
        layouts = [layout for parts in allowed if (layout := header.layout(parts))]
        layouts = [layout for layout in layouts if layout.sequences] or layouts
        required = [*chosen, "label"] if labelled else chosen
        if not layouts or any(header.column(*names[role]) is None for role in required):
            return None
        if len(layouts) > 1:
            raise EpiframeError(
                f"{path} has columns both for single sequences and for pairs. "
                "Choose with dataset.sequence=COLUMN or dataset.enhancer=COLUMN."
            )
        return layouts[0]

    try:
        for number, (layout, origin, cells) in enumerate(read_cells(path, recognise)):
            yield Row(
                id=str(number) if layout.id is None else cells[layout.id],
                sequences=tuple(cells[column] for column in layout.sequences),
                label=None if layout.label is None else cells[layout.label],
                places=_places(layout, cells, origin),
                origin=origin,
            )
    except NoHeaderError as error:
        if any(error.likeliest):
            raise EpiframeError(_explain(path, error.likeliest, names, chosen, labelled)) from None
        raise


def _explain(
    path: File,
    cells: list[str],
    names: Mapping[str, Sequence[str]],
    chosen: Mapping[str, str],
    labelled: bool,
) -> str:
    shown = [cell[:30] for cell in cells if cell][:20]
    if shown[0].startswith(">"):
        return f"{path} is FASTA, not a table. Use dataset=fasta."
    header = _Header(path, cells, names)
    for role in [*chosen, "label"] if labelled else chosen:
        if header.column(*names[role]) is None:
            return (
                f"{path} has no column '{names[role][0]}'. Name the {role} column so in a header "
                f"row, or set dataset.{role}=COLUMN. {suggest(names[role][0], shown)}"
            )
    return (
        f"{path} has no column 'sequence' (or 'seq', 'text'), nor 'enhancer' and 'promoter', nor "
        f"coordinates; it has: {', '.join(shown)}. Rename a column, or set dataset.sequence=COLUMN."
    )


def _places(layout: _Layout, cells: list[str], origin: str) -> tuple[Place, ...]:
    places = []
    for columns in layout.places:
        values = [cells[column] for column in columns]
        place = parse_place(values[0]) if len(values) == 1 else coordinates(*values)
        if place is None:
            if layout.sequences and (len(values) == 1 or not any(values[:3])):
                return ()  # beside sequences, coordinates are optional
            raise EpiframeError(
                f"{origin}: '{' '.join(values)}' is no place in a genome. "
                "Give a chromosome, and a start and a greater end as plain whole numbers."
            )
        places.append(place)
    return tuple(places)


def coordinates(chrom: str, start: str, end: str, strand: str = ".") -> Place | None:
    try:
        first, last = _position(start), _position(end)
    except ValueError:
        return None
    strand = {"+": "+", "1": "+", "-": "-", "-1": "-"}.get(strand, ".")
    return Place(chrom, first, last, strand) if chrom and 0 <= first < last else None


def _position(text: str) -> int:
    """A whole number, also as spreadsheets (1,200,000), pandas (12.0) and R (1e+05) write it."""
    if text.isdecimal():
        return int(text)
    if re.fullmatch(r"\d{1,3}([,. '\u00a0\u202f]\d{3})+", text):
        return int(re.sub(r"\D", "", text))
    # A spreadsheet's 1.23E+08 has lost digits, unless it shows them all.
    if (shown := re.fullmatch(r"\d\.(\d+)E\+(\d\d)", text)) and len(shown[1]) >= int(shown[2]):
        return round(float(text))
    return int(float(text)) if re.fullmatch(r"\d+\.0+|\d(\.\d+)?e\+\d\d", text) else int(text)


def table(
    path: File,
    sequence: str | None = None,
    enhancer: str | None = None,
    promoter: str | None = None,
    label: str | None = None,
    id: str | None = None,
) -> Source:
    """Your CSV, TSV or xlsx, with `label` and `sequence`, or `enhancer` and `promoter`.

    The parameters name columns that are called something else.
    """
    names = zip(_USUAL_NAMES, (sequence, enhancer, promoter, label, id), strict=True)
    chosen = {role: str(name) for role, name in names if name is not None}
    return Source(read_table(path, labelled=True, chosen=chosen), column_names=chosen)
