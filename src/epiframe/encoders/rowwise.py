"""Encoders of what a row holds beside its DNA: its coordinates, and the user's own numbers."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from epiframe.core.examples import Examples
from epiframe.encoders.base import Transformer
from epiframe.errors import EpiframeError, suggest

_STEPS = np.arange(3, 6.6, 0.25)  # in log10 of bases
_MOST_LEVELS = 50  # of a category; the rarer ones share a vector of zeros


class _Rowwise(Transformer):
    reads_rows: ClassVar[bool] = True
    learns: ClassVar[bool] = False
    aligned: ClassVar[bool] = False
    pools_strands: ClassVar[bool] = True  # it reads neither

    def width(self) -> int:
        return 1

    def columns_read(self) -> Sequence[str]:
        return ()

    def fit(self, rows: Examples, y: Any = None) -> Self:
        return self


@dataclass(eq=False)
class Distance(_Rowwise):
    """For pairs with coordinates: log10 of the distance between the two midpoints.

    `steps` adds soft steps from 1 kb to 3 Mb, with which a linear learner can follow any curve.
    """

    steps: bool = False

    def transform(self, rows: Examples) -> np.ndarray:
        if not (pairs := rows.is_placed & (rows.places.shape[1] == 2)).all():
            raise EpiframeError(
                f"{rows.where(pairs.argmin())} is not a pair with coordinates, which "
                "encoder=distance needs. Give BEDPE, a table with coordinates, or headers such as "
                "'>chr1:100-300'."
            )
        logs = np.log10(1 + rows.distances()[:, None])
        return np.hstack([logs, 1 / (1 + np.exp(8 * (_STEPS - logs)))]) if self.steps else logs

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(
            ["log10_distance", *(f"beyond_{10**s:.0f}" for s in _STEPS if self.steps)], object
        )


class _Scale(NamedTuple):
    """Puts one column on a footing that suits any learner."""

    unit: float  # of a skewed column, where it turns from linear to logarithmic; else 0
    mean: float
    spread: float
    has_gaps: bool

    @classmethod
    def of(cls, values: np.ndarray, is_skewed: bool = False) -> "_Scale":
        known = values[~np.isnan(values)]
        if not (known.size and np.ptp(known)):
            return cls(0, float(known[:1].sum()), 1, 0 < known.size < values.size)
        sizes, is_signed, unit = abs(known), known.min() < 0, 0.0
        skew = ((sizes - sizes.mean()) ** 3).mean() / (sizes.std() ** 3 or 1)
        if is_skewed or skew > (1.5 if is_signed else 0.5):  # a bell curve's sizes have 1
            unit = float(np.quantile(sizes[sizes > 0], 0.5 if is_signed else 0.1))
            known = np.arcsinh(known / unit)
        return cls(unit, float(known.mean()), float(known.std()) or 1, known.size < values.size)

    def columns(self, name: str, values: np.ndarray) -> dict[str, np.ndarray]:
        """A gap gets the mean, and is marked in a second column if training had any."""
        gaps, values = np.isnan(values), np.arcsinh(values / self.unit) if self.unit else values
        found = {name: np.where(gaps, 0, (values - self.mean) / self.spread)}
        return found | ({f"{name} is empty": gaps} if self.has_gaps else {})


class _Named(_Rowwise):
    learns: ClassVar[bool] = True

    @abstractmethod
    def _columns(self, rows: Examples) -> dict[str, np.ndarray]: ...

    def transform(self, rows: Examples) -> np.ndarray:
        return np.column_stack([*self._columns(rows).values()]).astype(float)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([*self._columns(Examples.of(0))], object)


@dataclass(eq=False)
class Columns(_Named):
    """Your own columns and tracks: all of `dataset.columns` and `dataset.tracks`, or only `names`.

    Numbers are standardised, and skewed ones go on a logarithmic scale first.
    """

    names: Sequence[str] | None = None

    def __post_init__(self) -> None:  # a model of format 1 has neither, and takes numbers as given
        self.scales_: dict[str, tuple[Any, ...]] = {}
        self.levels_: dict[str, list[str]] = {}

    def columns_read(self) -> Sequence[str]:
        return self.names_

    def fit(self, rows: Examples, y: Any = None) -> Self:
        present = [*rows.numbers, *rows.categories]
        self.names_ = [*map(str, np.atleast_1d(self.names))] if self.names else present
        if not self.names_:
            raise EpiframeError(
                "encoder=columns needs numeric columns or categories: name them with "
                "'dataset.columns=[a,b]', or give 'dataset.tracks=[dnase.bw]'."
            )
        self.scales_, self.levels_ = {}, {}
        for name in self.names_:
            if name in rows.categories:
                commonest = Counter(sorted(rows.categories[name])).most_common(_MOST_LEVELS)
                self.levels_[name] = [level for level, _ in commonest]
            else:
                self.scales_[name] = tuple(_Scale.of(_column(rows, rows.numbers, name)))
        return self

    def _columns(self, rows: Examples) -> dict[str, np.ndarray]:
        found: dict[str, np.ndarray] = {}
        for name in self.names_:
            if name in self.levels_:
                texts = _column(rows, rows.categories, name)
                found |= {f"{name}={level}": texts == level for level in self.levels_[name]}
            else:
                found |= self._scale(name).columns(name, _column(rows, rows.numbers, name))
        return found

    def unfamiliar(self, rows: Examples) -> list[str]:
        """The columns with a gap or a category that training never had."""
        return [
            name
            for name, levels in self.levels_.items()
            if len(levels) < _MOST_LEVELS and not set(rows.categories[name]) <= set(levels)
        ] + [
            name
            for name in self.names_
            if np.isnan(rows.numbers.get(name, 0)).any() and not self._scale(name).has_gaps
        ]

    def _scale(self, name: str) -> _Scale:
        return _Scale(*self.scales_.get(name, (0, 0, 1, False)))


def _column(rows: Examples, columns: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    if len(rows) and name not in columns:
        hint = suggest(name, columns) if columns else "Give a table that has it."
        raise EpiframeError(f"{rows.where(0)} has no column '{name}'. {hint}")
    return columns.get(name, np.empty(0))


@dataclass(eq=False)
class ABC(_Named):
    """For pairs with signal: activity, activity over distance, and the ABC score, as logarithms.

    The score is a pair's share of activity over distance among its gene's candidates (Fulco et al.
    2019).
    """

    def fit(self, rows: Examples, y: Any = None) -> Self:
        self.scales_: list[Any] = [[*_Scale.of(own, True)] for own in self._values(rows).values()]
        return self

    def _columns(self, rows: Examples) -> dict[str, np.ndarray]:
        named = zip(self._values(rows).items(), self.scales_, strict=True)
        return {name: _Scale(*scale).columns(name, own)[name] for (name, own), scale in named}

    def _values(self, rows: Examples) -> dict[str, np.ndarray]:
        if (unknown := np.isnan(rows.abc)).any():
            raise EpiframeError(
                f"{rows.where(unknown.argmax())} is not a pair with coordinates and signal, which "
                "encoder=abc needs. Give dataset.tracks, or name the signal in dataset.columns."
            )
        near = rows.activity_over_distance() if len(rows) else rows.activity
        return {"activity": rows.activity, "activity_over_distance": near, "abc_score": rows.abc}
