"""`encoder=joined`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from epiframe import plugins
from epiframe.core.examples import Examples
from epiframe.core.protocols import Aligned, NamesColumns, PoolsStrands, offers
from epiframe.core.rows import Row, part_prefixes
from epiframe.encoders.base import Transformer, one_or_more
from epiframe.encoders.batch import as_sequences, learns, reads_rows, width_of
from epiframe.encoders.features import Features
from epiframe.errors import EpiframeError, require_integer


@dataclass(eq=False)
class Joined(Transformer):
    """Several encoders side by side. `select=N` keeps the N columns with the highest F statistic.

    Each of `encoders` is a name, or a mapping such as {name: kmer, k: 3}.
    """

    encoders: Sequence[Any] = ("kmer", "cksnap")
    select: int | None = None

    def components(self) -> list[Any]:
        entries = self.encoders if isinstance(self.encoders, list | tuple) else [self.encoders]
        return [_built(entry) for entry in one_or_more("encoder.encoders", entries)]

    @property
    def learns(self) -> bool:
        return self.select is not None or any(map(learns, self.components()))

    @property
    def reads_rows(self) -> bool:
        return any(map(reads_rows, self.components()))

    @property
    def aligned(self) -> bool:
        return any(offers(each, Aligned) for each in self.components())

    @property
    def pools_strands(self) -> bool:
        return all(offers(each, PoolsStrands) for each in self.components())

    def width(self) -> int:
        if self.select is not None:
            require_integer("encoder.select", self.select, 1)
        fitted = [encoders[0] for encoders in getattr(self, "fitted_", ())]
        return sum(map(width_of, fitted or self.components()))

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None, features: Features | None = None) -> np.ndarray:
        rows = _as_rows(X, y)
        features = features or Features(rows, both_strands=False)
        found = [features.training_matrix(each, rows) for each in self.components()]
        self.fitted_ = [encoders for encoders, _ in found]
        self.widths_ = [block.shape[1] for _, block in found]
        matrix = np.hstack([block for _, block in found])
        self.kept_ = np.arange(matrix.shape[1])
        if self.select is None:
            return matrix
        if not rows.classes:
            raise EpiframeError("Selecting columns needs labels: give y, or leave select out.")
        self.kept_ = np.sort(np.argsort(-_explained(matrix, rows), kind="stable")[: self.select])
        return matrix.take(self.kept_, axis=1)

    def transform(self, X: Any, features: Features | None = None) -> np.ndarray:
        rows = _as_rows(X)
        features = features or Features(rows, both_strands=False)
        matrix = np.hstack([features.matrix(encoders, rows) for encoders in self.fitted_])
        return matrix if self.select is None else matrix.take(self.kept_, axis=1)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Such as `kmer:enhancer_ACG`."""
        titles = [(plugin.name if (plugin := plugins.owner(e[0])) else "x") for e in self.fitted_]
        names = [
            f"{title}{number if titles.count(title) > 1 else ''}:{name}"
            for number, (title, encoders, width) in enumerate(
                zip(titles, self.fitted_, self.widths_, strict=True), start=1
            )
            for name in column_names(encoders, width)
        ]
        return np.array(names, object)[self.kept_]


def column_names(encoders: Sequence[Any], width: int) -> list[str]:
    """For the matrix of `fit_encoder`'s result."""
    if not offers(encoders[0], NamesColumns):
        return [f"x{column}" for column in range(width)]
    parts = zip(part_prefixes(len(encoders)), encoders, strict=True)
    return [f"{prefix}{name}" for prefix, each in parts for name in each.get_feature_names_out()]


def _built(entry: Any) -> Any:
    if hasattr(entry, "transform"):
        return entry
    params = dict(entry) if isinstance(entry, dict) else {"name": entry}
    return plugins.find("encoder", params.pop("name", "")).build(params)


def _as_rows(X: Any, y: Any = None) -> Examples:
    if isinstance(X, Examples):
        return X
    labels = [None] * len(X) if y is None else [str(label) for label in y]
    pairs = enumerate(zip(as_sequences(X), labels, strict=True))
    rows = Examples.from_rows(Row(str(i), tuple(parts), label) for i, (parts, label) in pairs)
    return rows if y is None else rows.labelled([str(label) for label in np.unique(y)])


def _explained(matrix: np.ndarray, rows: Examples) -> np.ndarray:
    """The share of each column's variance that lies between the classes, which ranks as F does."""
    mean, variance = matrix.mean(axis=0, dtype=float), matrix.var(axis=0, dtype=float)
    masks = (rows.labels == label for label in np.unique(rows.labels))
    between = sum(own.mean() * (matrix[own].mean(axis=0, dtype=float) - mean) ** 2 for own in masks)
    return np.asarray(between / np.where(np.ptp(matrix, axis=0) > 0, variance, np.inf))
