"""The base class of encoders that are a formula over count tables."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from epiframe.encoders.batch import as_sequences, encode
from epiframe.encoders.counts import Counts
from epiframe.errors import EpiframeError, require_choice, require_integer

LONGEST_WORD = 12
LONGEST_LAG = 1000


class Factors(NamedTuple):
    """Features of the form `[counts of k-mers * scale, extra]`."""

    k: int
    scale: np.ndarray
    extra: np.ndarray

    def expand(self, counts: Counts) -> np.ndarray:
        scaled = np.multiply(counts.words(self.k), self.scale[:, None], dtype=np.float32)
        return np.concatenate([scaled, self.extra], axis=1, dtype=np.float32)


@dataclass(eq=False)
class Transformer:
    """scikit-learn's protocol, for a dataclass of the parameters.

    It inherits nothing, as importing scikit-learn takes longer than a small prediction.
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            require_choice(f"{type(self).__name__} parameter", name, self.get_params())
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(string=True, one_d_array=True),
            requires_fit=any(getattr(self, name) for name in ("learns", "aligned")),
        )


@dataclass(eq=False)
class Encoder(Transformer, ABC):
    """A scikit-learn transformer. Subclass it as a dataclass of the parameters."""

    learns: ClassVar[bool] = False  # set it in a subclass whose `fit` looks at the data
    aligned: ClassVar[bool] = False  # whether `fit` must see the length, as in `Positional`
    _output = "default"

    @property
    def pools_strands(self) -> bool:
        """A formula over counts does. Set it to False in a subclass that reads positions."""
        return not (self.learns or self.aligned)

    @abstractmethod
    def width(self) -> int:
        """The number of columns. Called before any work, so it also checks the parameters."""

    @abstractmethod
    def names(self) -> list[str]:
        """The name of each column."""

    @abstractmethod
    def encode(self, counts: Counts) -> np.ndarray:
        """The matrix for a chunk of sequences."""

    def factors(self, counts: Counts) -> Factors | None:
        """Optional: the same features in a form that lets a scan reuse a neighbour's work."""
        return None

    def for_trees(self) -> "Encoder":
        """Optional: an encoder with fewer columns that offers a decision tree the same splits."""
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        self.width()
        self._parts = as_sequences(X).shape[1]
        return self

    def transform(self, X: Any) -> Any:
        """A float32 row for each string. For tuples of strings, the parts' rows side by side."""
        return self._as_output(self._matrix(as_sequences(X)), X)

    def _matrix(self, sequences: np.ndarray) -> np.ndarray:
        matrix = encode([self], sequences.ravel())[0]
        return matrix.reshape(len(sequences), sequences.shape[1] * matrix.shape[1])

    def _as_output(self, matrix: np.ndarray, X: Any) -> Any:
        if self._output == "pandas":
            import pandas as pd

            index = X.index if isinstance(X, pd.Series | pd.DataFrame) else None
            return pd.DataFrame(matrix, index, self.get_feature_names_out(), copy=False)
        return matrix

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X, y).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        parts, names = getattr(self, "_parts", 1), self.names()
        if parts > 1:
            names = [f"part{part + 1}_{name}" for part in range(parts) for name in names]
        return np.array(names, dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        if transform is not None:
            require_choice("output container", transform, ["default", "pandas"])
            self._output = transform
        return self

    def __sklearn_clone__(self) -> Self:
        fresh = type(self)(**deepcopy(self.get_params()))
        return fresh if self._output == "default" else fresh.set_output(transform=self._output)


def word_length(k: Any) -> int:
    if (length := require_integer("k", k, 1)) > LONGEST_WORD:
        raise EpiframeError(
            f"k={k} makes 4^{k} columns, a matrix that cannot fit in memory. "
            f"Use k={LONGEST_WORD} or less; 3 to 6 is usual."
        )
    return length


def one_or_more(name: str, value: Any) -> Sequence[Any]:
    values = [value] if np.ndim(value) == 0 else list(value)
    if not values:
        raise EpiframeError(f"{name} is empty: give one value or more.")
    return values
