"""The published tables of physicochemical properties; `tables/README.md` has their sources."""

import csv
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from epiframe.encoders.base import one_or_more
from epiframe.errors import require_choice

STEP_PARAMETERS = ("Twist", "Tilt", "Roll", "Shift", "Slide", "Rise")


def property_table(k: int) -> dict[str, np.ndarray]:
    """The standardised properties of dinucleotides (k = 2) or trinucleotides (k = 3)."""
    return dict(read_table({2: "dinucleotide_properties", 3: "trinucleotide_properties"}[k]))


@cache
def read_table(name: str) -> dict[str, np.ndarray]:
    """Each property's values, in the order of the words."""
    with (Path(__file__).parent / "tables" / f"{name}.tsv").open(encoding="utf-8") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    return {name: np.array(values, float) for name, _, *values in rows}


def select(table: str, properties: str | Sequence[str]) -> dict[str, np.ndarray]:
    values = read_table(table)
    names = one_or_more("properties", properties)
    for name in names:
        require_choice("property", name, values)
    return {name: values[name] for name in names}
