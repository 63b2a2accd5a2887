"""Rows of DNA: their types, the readers of users' files, and public benchmarks."""

from epiframe.core.examples import Examples as Dataset
from epiframe.core.rows import Place, Row, Source

__all__ = ["Dataset", "Place", "Row", "Source"]
