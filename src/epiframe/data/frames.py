"""Data frames, as Arrow tables for the reader."""

from typing import Any

from epiframe.data.opening import FRAME_NAME
from epiframe.errors import EpiframeError


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") or isinstance(value, dict)


def as_arrow(frame: Any, name: str) -> Any:
    """A pandas, Polars or Arrow table, or a dict of columns. Messages call it `name`."""
    import pandas as pd
    import pyarrow as pa

    if not is_frame(frame):
        raise EpiframeError(
            f"{name} must be a DataFrame, not a {type(frame).__name__}. "
            "For a file, use the settings dataset=table and dataset.path=FILE."
        )
    try:
        frame = pd.DataFrame(frame) if isinstance(frame, dict) else frame
    except ValueError:
        raise EpiframeError(
            f"{name} is a dict, and so must hold columns of one length, such as "
            "{'id': ['a', 'b'], 'sequence': ['ACGT', 'TTGA']}."
        ) from None
    table = _from_pandas(frame) if isinstance(frame, pd.DataFrame) else pa.table(frame)
    if not table.num_rows:
        raise EpiframeError(f"{name} has no rows.")
    names = table.column_names
    if all(each.isdecimal() for each in names if each):
        raise EpiframeError(
            f"The columns of {name} are only numbered. Name them, as in "
            "frame.columns = ['chrom', 'start', 'end'] or ['sequence', 'label']."
        )
    if twice := [each for each in names if names.count(each) > 1]:
        raise EpiframeError(f"{name} has two columns called '{twice[0]}'. Rename or drop one.")
    return table.replace_schema_metadata({FRAME_NAME: name})


def _from_pandas(frame: Any) -> Any:
    """A named index is a column, and an unnamed one of text holds the rows' ids."""
    import pyarrow as pa

    columns = [(str(name), column) for name, column in frame.items()]
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is not None and name not in frame:
            columns.append((str(name), values))
        elif name is None and not level and values.inferred_type == "string":
            columns.insert(0, ("", values))
    return pa.table([_array(column) for _, column in columns], [name for name, _ in columns])


def _array(column: Any) -> Any:
    import pyarrow as pa

    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # mixed types, or objects such as Biopython's Seq
        array = pa.array(column.astype(object).map(str, na_action="ignore"), from_pandas=True)
    return array.dictionary_decode() if isinstance(array, pa.DictionaryArray) else array
