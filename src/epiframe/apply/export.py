"""`epiframe encode`: streams feature matrices to a file in one of several formats."""

import csv
import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from epiframe import progress
from epiframe.core.examples import Examples
from epiframe.core.labels import label_key, yes_or_no
from epiframe.core.protocols import Aligned, Joins, NamesColumns, PoolsStrands, offers
from epiframe.core.rows import part_prefixes
from epiframe.data.genome.cutter import Cutter
from epiframe.data.reader import batches
from epiframe.data.source import Rows
from epiframe.encoders.batch import encode, learns, reads_rows, width_of
from epiframe.errors import EpiframeError, require_choice
from epiframe.files import atomic
from epiframe.tables import as_spreadsheet_text, is_csv, text_output

Encoded = Iterator[tuple[Examples, np.ndarray]]

_BATCH_CELLS = 1 << 21
_NEEDS_QUOTES = re.compile(r'[",\t\r\n]')


def export(
    encoder: Any, rows: Rows, path: Path | None, both_strands: bool, cutter: Cutter | None
) -> None:
    if learns(encoder) or reads_rows(encoder):
        raise EpiframeError(
            f"{type(encoder).__name__} must be fitted on training rows, so it works only in a run. "
            "Train with it as encoder=..., or choose an encoder that needs no labels."
        )
    writers = {".tsv": _text, ".txt": _text, ".csv": _text, ".svm": _svm, ".npy": _npy, ".h5": _h5}
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix if path else ""
    require_choice("output format", suffix or ".tsv", writers)
    if path and path.suffix.lower() == ".gz" and suffix in (".npy", ".h5"):
        raise EpiframeError(f"{suffix} files cannot be gzipped: remove .gz from {path}.")

    datasets = batches(rows, _BATCH_CELLS // width_of(encoder) + 1, cutter)
    first = next(datasets)
    encoders = [_for_part(encoder, first, indices) for indices in first.parts.T]
    # Only counts can be averaged. Two strands' positions hold different bases, so both are written.
    sides = ["", "reverse_"] if both_strands and not offers(encoder, PoolsStrands) else [""]
    encoded = _encoded(encoders, chain([first], datasets), both_strands, len(sides) > 1)
    batch, matrix = next(encoded)
    columns = [
        f"{prefix}{side}{name}"
        for prefix, each in zip(part_prefixes(first.n_parts), encoders, strict=True)
        for side in sides
        for name in _names(each, matrix.shape[1] // first.n_parts // len(sides))
    ]
    writers[suffix or ".tsv"](path, columns, chain([(batch, matrix)], encoded))


def _for_part(encoder: Any, rows: Examples, indices: np.ndarray) -> Any:
    """A position-specific encoder takes its length from the first rows."""
    if not any(offers(encoder, hook) for hook in (Aligned, Joins)):
        return encoder
    with rows.locating(indices):
        return deepcopy(encoder).fit(list(rows.sequences[indices]))


def _names(encoder: Any, width: int) -> Iterable[str]:
    if offers(encoder, NamesColumns):
        return list(encoder.get_feature_names_out())
    return [f"x{column}" for column in range(width)]


def _encoded(
    encoders: list[Any], datasets: Iterable[Examples], both_strands: bool, apart: bool
) -> Encoded:
    size = _BATCH_CELLS // max(map(width_of, encoders)) + 1  # only now is every width known
    pieces = (rows[i : i + size] for rows in datasets for i in range(0, len(rows), size))
    with progress.task("Encoding rows") as advance:
        for batch in pieces:
            blocks = []
            for encoder, indices in zip(encoders, batch.parts.T, strict=True):
                distinct, inverse = np.unique(indices, return_inverse=True)
                given = batch.sequences[distinct]
                order = slice(None) if np.array_equal(distinct, indices) else inverse
                with batch.locating(distinct):
                    for each in [given, given.reverse_complement()] if apart else [given]:
                        blocks.append(encode([encoder], each, both_strands and not apart)[0][order])
            yield batch, blocks[0] if len(blocks) == 1 else np.hstack(blocks)
            advance(len(batch))


def _digits(matrix: np.ndarray) -> np.ndarray:
    """The matrix as strings. Frequencies repeat, so each distinct value is formatted once."""
    values, inverse = np.unique(matrix, return_inverse=True)
    return np.array([f"{value + 0:.7g}" for value in values.tolist()], object)[inverse]


def _text(path: Path | None, columns: list[str], encoded: Encoded) -> None:
    delimiter = "," if is_csv(path) else "\t"
    with text_output(path) as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        writer.writerow(["id", *columns])
        for batch, matrix in encoded:
            for id_, values in zip(batch.ids, _digits(matrix).tolist(), strict=True):
                name = as_spreadsheet_text(id_) if is_csv(path) else id_
                if _NEEDS_QUOTES.search(name):
                    writer.writerow([name, *values])
                else:  # several times faster
                    file.write(f"{name}{delimiter}{delimiter.join(values)}\n")


def _svm(path: Path | None, columns: list[str], encoded: Encoded) -> None:
    """LIBSVM's format, which starts each line with a number for its label: 0 if there is none."""
    prefixes = np.array([f"{column + 1}:" for column in range(len(columns))], object)
    with text_output(path) as file:
        for batch, matrix in encoded:
            for row, (values, digits) in enumerate(zip(matrix, _digits(matrix), strict=True)):
                label = label_key(batch.label_texts[row] or 0)
                if not label.lstrip("-").isdigit() and (label := str(yes_or_no(label))) == "None":
                    where = batch.where(row)
                    raise EpiframeError(f"{where}: .svm needs numbers as labels. Use .tsv.")
                present = values != 0
                file.write(" ".join([label, *(prefixes[present] + digits[present])]) + "\n")


def _npy(path: Path | None, columns: list[str], encoded: Encoded) -> None:
    assert path is not None
    header = {"descr": "<f4", "fortran_order": False}
    with atomic(path) as partial, partial.open("wb") as file:
        # NumPy pads the header so that the number of rows can be rewritten in place.
        np.lib.format.write_array_header_1_0(file, header | {"shape": (0, len(columns))})
        rows = 0
        for _, matrix in encoded:
            file.write(matrix.astype("<f4", copy=False).data)
            rows += len(matrix)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (rows, len(columns))})


def _h5(path: Path | None, columns: list[str], encoded: Encoded) -> None:
    import h5py

    assert path is not None
    with atomic(path) as partial, h5py.File(partial, "w") as file:
        text, width = h5py.string_dtype(), len(columns)
        file.create_dataset("columns", data=columns, dtype=text)
        ids = file.create_dataset("ids", (0,), text, maxshape=(None,))
        features = file.create_dataset("features", (0, width), "f4", maxshape=(None, width))
        for batch, matrix in encoded:
            for table, values in ((ids, batch.ids), (features, matrix)):
                table.resize(len(table) + len(batch), axis=0)
                table[-len(batch) :] = values
