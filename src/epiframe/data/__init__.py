"""Reads users' files and public benchmarks, and cuts their rows from genomes."""

from epiframe.core.examples import Examples as Dataset
from epiframe.core.places import Place
from epiframe.core.rows import Row
from epiframe.data.source import Source

__all__ = ["Dataset", "Place", "Row", "Source"]
