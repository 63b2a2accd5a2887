"""What the descriptors that use physicochemical properties have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from epiframe.encoders import STEP_PARAMETERS, Counts, Encoder
from epiframe.errors import EpiframeError, SequenceError, require_choice
from epiframe_descriptors import tables
from epiframe_descriptors.kernels import lagged_means

_USUAL = {2: STEP_PARAMETERS, 3: ("Dnase I", "Bendability-DNAse")}


@dataclass(eq=False, kw_only=True)
class WithProperties(Encoder):
    """A descriptor of the `properties` of words of `step` bases, from `table` or the published.

    A path given as `table` is replaced by the file's values, so that copies, caches, workers and
    model files hold the values and never need the file.
    """

    properties: str | Sequence[str] | None = None
    table: str | Path | Mapping[str, Sequence[float]] | None = None

    step: ClassVar[int] = 2

    def __post_init__(self) -> None:
        if not (self.table is None or isinstance(self.table, Mapping)):
            self.table = tables.read(self.table, self.step)

    def set_params(self, **params: Any) -> Self:
        super().set_params(**params).__post_init__()
        return self

    def property_names(self) -> list[str]:
        table = self._table()
        names = self.properties
        if names is None:
            names = _USUAL[self.step] if self.table is None else list(table)
        names = [str(name) for name in np.ravel(names)]
        for name in names:
            require_choice("property", name, table)
        if not names or len(set(names)) < len(names):
            raise EpiframeError(f"properties must name one or more, each once, not {names}.")
        return names

    def values(self) -> np.ndarray:
        """Properties x words. A user's own are standardised, as the definitions ask."""
        table = self._table()
        rows = [table[name] for name in self.property_names()]
        if self.table is None:
            return np.array(rows)
        try:
            raw = np.array(rows, float).reshape(len(rows), 4**self.step)
            with np.errstate(all="raise"):
                z = (raw - raw.mean(axis=1, keepdims=True)) / raw.std(axis=1, ddof=1, keepdims=True)
            return np.asarray_chkfinite(z)
        except (ValueError, TypeError, FloatingPointError):
            raise EpiframeError(
                f"table must give each property {4**self.step} finite numbers that are not all "
                "equal, in the alphabetical order of the words."
            ) from None

    def _table(self) -> Mapping[str, Any]:
        return self.table if isinstance(self.table, Mapping) else tables.published(self.step)

    def lagged(
        self,
        counts: Counts,
        values: np.ndarray,
        lags: int,
        pairs: Sequence[tuple[int, int]] | None = None,
        centred: bool = False,
        differences: bool = False,
    ) -> np.ndarray:
        """`lagged_means` as rows x pairs x lags from 0. By default a property pairs with itself."""
        counts.require_length(self.step + lags)
        chosen = np.array(pairs or [(each, each) for each in range(len(values))])
        words, sizes = counts.word_codes(self.step), counts.lengths - self.step + 1
        means = np.empty((len(sizes), len(chosen), lags + 1))
        starts = counts.bounds[:-1]
        row = lagged_means(words, starts, sizes, values, chosen, centred, differences, means)
        if row >= 0:
            raise SequenceError(
                row, f"has too many unknown bases to compare words up to {lags} apart. Remove it."
            )
        return means
