import csv
import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from epiframe.tables import table_lines

CELLS = st.none() | st.integers() | st.floats() | st.text('ab",\t\r\n é', max_size=4)


@given(
    st.lists(st.tuples(CELLS, st.floats(), st.text("a\n", max_size=2)), min_size=1),
    st.sampled_from([1, 1000]),
)
def test_the_csv_module_reads_back_every_cell(rows, copies):
    rows = rows * copies
    text = table_lines([*zip(*rows, strict=True)], "\t")
    found = [*csv.reader(io.StringIO(text, newline=""), delimiter="\t")]
    for line, row in zip(found, rows, strict=True):
        for text, cell in zip(line, row, strict=True):
            read = repr(float(text)) if isinstance(cell, float) else text
            assert read == ("" if cell is None else str(cell))


def test_arrays_are_written_as_their_lists_are():
    numbers = np.array([[0.1, np.nan], [-2e-9, np.inf], [3.0, 1.5]])
    arrays = [
        *numbers.T,
        np.array([2**62 + 1, -1, 0]),
        np.array(["=a", "", "é"]),
        numbers[:, 0] > 0,
    ]
    for delimiter in ",\t":
        assert table_lines(arrays, delimiter) == table_lines(
            [a.tolist() for a in arrays], delimiter
        )
    assert table_lines([[], np.empty(0)], ",") == ""
