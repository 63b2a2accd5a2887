"""Rows of DNA: their types, the readers of users' files, and public benchmarks."""

from epiframe.data.dataset import Dataset
from epiframe.data.rows import Place, Row, Source

__all__ = ["Dataset", "Place", "Row", "Source"]
