"""Encoders of what a row holds beside its DNA: its coordinates, and the user's own numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from epiframe.encoders.base import Transformer
from epiframe.errors import EpiframeError, suggest

if TYPE_CHECKING:
    from epiframe.core.examples import Examples

_STEPS = np.arange(3, 6.6, 0.25)  # in log10 of bases


class _Rowwise(Transformer):
    reads_rows: ClassVar[bool] = True
    learns: ClassVar[bool] = False
    aligned: ClassVar[bool] = False
    pools_strands: ClassVar[bool] = True  # it reads neither

    def width(self) -> int:
        return 1

    def fit(self, rows: "Examples", y: Any = None) -> Self:
        return self


@dataclass(eq=False)
class Distance(_Rowwise):
    """For pairs with coordinates: log10 of the distance between the two midpoints.

    `steps` adds soft steps from 1 kb to 3 Mb, with which a linear learner can follow any curve.
    """

    steps: bool = False

    def transform(self, rows: "Examples") -> np.ndarray:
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


@dataclass(eq=False)
class Columns(_Rowwise):
    """Your own numbers, such as epigenomic signal: all of `dataset.columns`, or only `names`."""

    names: Sequence[str] | None = None

    def fit(self, rows: "Examples", y: Any = None) -> Self:
        wanted = np.atleast_1d(self.names).tolist() if self.names else rows.numbers
        self.names_ = [str(name) for name in wanted or ()]
        if not self.names_:
            raise EpiframeError(
                "encoder=columns needs numeric columns: name them with 'dataset.columns=[a,b]'."
            )
        return self

    def transform(self, rows: "Examples") -> np.ndarray:
        for name in self.names_:
            if (gaps := np.isnan(rows.numbers.get(name, [np.nan]))).any():
                hint = suggest(name, rows.numbers) if rows.numbers else "Give a table that has it."
                hint = "Fill it in." if name in rows.numbers else hint
                where = rows.where(gaps.argmax())
                raise EpiframeError(f"{where} has no number for '{name}'. {hint}")
        return np.column_stack([rows.numbers[name] for name in self.names_])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.names_, object)
