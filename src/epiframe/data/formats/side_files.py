"""Rows that are spread over files: one of labels, or one for each part of a pair."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.labels import is_missing
from epiframe.core.places import Places
from epiframe.core.texts import objects, repeated
from epiframe.data.cells import NoHeaderError, read_cells
from epiframe.data.delimited.values import number
from epiframe.data.opening import File, open_text
from epiframe.errors import EpiframeError

_ID_AND_LABEL = re.compile(r"(.*?)\s*[\t,;]\s*([^\t,;]+)|(\S+)\s+(.+)")


def with_labels(batches: Iterator[Examples], path: File, labels: File) -> Iterator[Examples]:
    """`labels` has one label a line, or an id and a label, or is a table with those columns.

    A row whose label is text among numbers will be named with that line too.
    """
    with open_text(labels) as file:
        stripped = [line.strip(" \t\n,;").replace('"', "") for line in file]
    if (lines := [*filter(None, stripped)]) and _is_header(lines[0], lines[1:21]):
        del lines[0]
    if pairs := _under_header(labels):
        batches = iter([rows := Examples.concatenate(list(batches))])
        lines = _labels_by_id(rows, pairs, labels)
    elif matches := [
        m for line in lines if not line.isalnum() and (m := _ID_AND_LABEL.fullmatch(line))
    ]:
        batches = iter([rows := Examples.concatenate(list(batches))])
        pairs = [((m[1] or m[3] or "").lstrip(">"), m[2] or m[4]) for m in matches]
        if len(pairs) == len(lines) and {name for name, _ in pairs} & set(rows.ids):
            lines = _labels_by_id(rows, pairs, labels)
        elif any(match[2] for match in matches):
            raise EpiframeError(
                f"{labels} starts with {lines[0]!r}, and {path} with the id '{rows.ids[0]}'. Give "
                "every line either a label alone, or the first word of a FASTA header and a label."
            )
    count, strays = 0, {label for label in set(lines) if number(label, True) is None}
    strays = strays if 2 * sum(map(strays.__contains__, lines)) < len(lines) else set()
    line_of = {
        _last_cell(text): at for at, text in reversed([*enumerate(stripped, 1)] if strays else [])
    }
    for rows in batches:
        if (count := count + len(rows)) <= len(lines):
            texts, origins = objects(lines[count - len(rows) : count]), rows.origins.copy()
            for row in (
                row for row, text in enumerate(texts) if text in strays and text in line_of
            ):
                origins[row] = f"{labels}, line {line_of[texts[row]]}, for {origins[row]}"
            yield replace(rows, label_texts=texts, origins=origins)
    if count != len(lines):
        raise EpiframeError(
            f"{path} has {count:,} sequences, but {labels} has {len(lines):,} labels. "
            "Give one label for each sequence, in the same order."
        )


def _under_header(labels: File) -> list[tuple[str, str]]:
    """Each row's id and label, if a header names those columns."""

    def columns(cells: list[str]) -> tuple[int, int] | None:
        names = [cell.strip().casefold() for cell in cells]
        ids = [names.index(name) for name in ("id", "name") if name in names]
        return (ids[0], names.index("label")) if ids and "label" in names else None

    try:
        rows = read_cells(labels, columns)
    except NoHeaderError:
        return []
    return [(cells[id_].lstrip(">"), cells[label]) for (id_, label), _, cells in rows]


def _last_cell(line: str) -> str:
    return re.split("[\t,; ]", line)[-1]


def _is_header(first: str, below: list[str]) -> bool:
    """A usual name, or any name above numbers."""
    is_name = re.match(r"[^\W\d]", name := _last_cell(first)) and not is_missing(name)
    if is_name and below and all(number(_last_cell(line), True) is not None for line in below):
        return name.casefold() not in ("inf", "infinity")
    return bool(re.fullmatch(r"(.*\W)?(labels?|class)", first, re.IGNORECASE))


def _labels_by_id(rows: Examples, pairs: list[tuple[str, str]], labels: File) -> list[str]:
    if len(pairs) != len(rows) or [name for name, _ in pairs] == rows.ids.tolist():
        return [label for _, label in pairs]
    label_of: dict[str, str] = {}
    for name, label in pairs:
        if label_of.setdefault(name, label) != label:
            raise EpiframeError(
                f"{labels} gives the id '{name}' two labels. "
                "Make the ids distinct, or list them in the order of the FASTA file."
            )
    for row, name in enumerate(rows.ids):
        if name not in label_of:
            raise EpiframeError(f"{rows.where(row)} has no line in {labels}. Add its label.")
    return [label_of[name] for name in rows.ids]


def side_by_side(paths: Sequence[File], files: Sequence[Iterator[Examples]]) -> Iterator[Examples]:
    """Rows with a part from each file. All else comes from the first."""
    waiting, seen = [Examples.of(0)] * len(files), 0
    while True:
        waiting = [own or next(file, own) for own, file in zip(waiting, files, strict=True)]
        if not (count := min(sizes := [*map(len, waiting)])):
            break
        parts = [own[:count] for own in waiting]
        for path, own in zip(paths, parts, strict=True):
            if own.n_parts != 1:
                raise EpiframeError(f"{path} needs one sequence a row, to be a part of pairs.")
        places = Places.nowhere(count, 0)
        if (placed := np.all([own.is_placed for own in parts], axis=0)).any():
            places = Places.joined([own.places for own in parts], np.hstack)
            places = places.where(placed[:, None], Places.nowhere(*places.shape))
        origin = f"{' and '.join(map(str, paths[1:]))} beside {parts[0].origins[0]}"
        rows = replace(parts[0], origins=repeated(origin, count), places=places)
        yield rows.with_sequences([own.part(0) for own in parts])
        waiting, seen = [own[count:] for own in waiting], seen + count
    if any(sizes):
        raise EpiframeError(
            f"{paths[sizes.index(0)]} ends after {seen:,} records, before the other file "
            "does. The files of a pair need one record each for every row."
        )
