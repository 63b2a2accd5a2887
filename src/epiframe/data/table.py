"""Tables of sequences or coordinates, and `dataset=table`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from epiframe.core.places import parse_place
from epiframe.core.rows import Place, Row, Source, part_names
from epiframe.data.cells import NoHeaderError, open_cells
from epiframe.data.header import USUAL_NAMES, Header, Layout
from epiframe.data.positions import coordinates, number, summit
from epiframe.data.text import File
from epiframe.errors import EpiframeError, suggest


class UnknownHeaderError(EpiframeError):
    """No line names the columns that rows need."""


def read_table(
    path: File,
    labelled: bool,
    chosen: Mapping[str, str] | None = None,
    preferred: Mapping[str, str] | None = None,
    columns: Sequence[str] = (),
) -> Iterator[Row]:
    """Stream a table's rows.

    `chosen` names columns that must be used, by role; `preferred` ones are used if present.
    `columns` are read as numbers.
    """
    chosen, preferred = chosen or {}, preferred or {}
    names = {
        role: [chosen[role]] if role in chosen else [preferred.get(role, usual[0]), *usual]
        for role, usual in USUAL_NAMES.items()
        if usual or role in chosen
    }
    roles = {*chosen, *preferred}
    allowed = [n for n in (1, 2) if roles & set(part_names(n))] or [1, 2]

    def recognise(cells: list[str]) -> Layout | None:
        header = Header(path, cells, names)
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
        layout, delimiter, lines = open_cells(path, recognise)
    except NoHeaderError as error:
        if any(error.likeliest):
            reason = _explain(path, error.likeliest, names, chosen, labelled)
            raise UnknownHeaderError(reason) from None
        raise
    numeric = _numeric_columns(layout, columns)
    tenth = "".join(layout.header.keys[9:10])
    peaks = layout.places == [[0, 1, 2, 5]] and ("peak" in tenth or "summit" in tenth)
    group = layout.header.column(*names.get("group", ()))
    for count, (origin, cells) in enumerate(lines):
        places = _places(layout, cells, origin)
        yield Row(
            id=str(count) if layout.id is None else cells[layout.id],
            sequences=tuple([cells[column] for column in layout.sequences]),
            label=None if layout.label is None else cells[layout.label],
            places=places,
            origin=origin,
            columns=_numbers(numeric, cells, delimiter == ";", origin) if numeric else None,
            summit=summit(cells, places[0], origin) if peaks and places else None,
            group=None if group is None else cells[group],
        )


def _numeric_columns(layout: Layout, names: Sequence[str]) -> dict[str, int]:
    header, found = layout.header, {}
    for name in names:
        if (column := header.column(name)) is None:
            raise EpiframeError(
                f"{header.path} has no column '{name}', which dataset.columns names. "
                + suggest(name, filter(None, header.cells[:50]))
            )
        if column == layout.label:
            raise EpiframeError(
                f"{header.path}: '{name}' is the label, and would give the answer away. "
                "Remove it from dataset.columns."
            )
        found[name] = column
    return found


def _numbers(
    columns: Mapping[str, int], cells: list[str], decimal_comma: bool, origin: str
) -> dict[str, float]:
    values = {}
    for name, column in columns.items():
        if (value := number(cells[column], decimal_comma)) is None:
            fault = f"holds {cells[column][:30]!r}" if cells[column] else "is empty"
            raise EpiframeError(
                f"{origin}: the column '{name}' {fault}. Write a plain number, such as 1234.5, "
                "or remove the row."
            )
        values[name] = value
    return values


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
    header = Header(path, cells, names)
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


def _places(layout: Layout, cells: list[str], origin: str) -> tuple[Place, ...]:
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


def listed(value: Any) -> tuple[str, ...]:
    """A key that takes one name or a list of them."""
    values = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return tuple(dict.fromkeys(map(str, values)))


def table(
    path: File,
    sequence: str | None = None,
    enhancer: str | None = None,
    promoter: str | None = None,
    label: str | None = None,
    id: str | None = None,
    columns: Sequence[str] | None = None,
    group: str | None = None,
) -> Source:
    """Your CSV, TSV or xlsx, with `label` and `sequence`, or `enhancer` and `promoter`.

    The parameters name columns that are called something else; `columns` lists numeric ones.
    """
    names = zip(USUAL_NAMES, (sequence, enhancer, promoter, label, id, group), strict=True)
    chosen = {role: str(name) for role, name in names if name is not None}
    rows = read_table(path, labelled=True, chosen=chosen, columns=listed(columns))
    return Source(rows, column_names=chosen, columns=listed(columns))
