"""Encoders with columns for each position, for aligned sequences of one length."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from epiframe import alphabet
from epiframe.encoders.base import Encoder
from epiframe.encoders.batch import as_sequences
from epiframe.encoders.counts import Counts
from epiframe.errors import EpiframeError, SequenceError

_USUAL_LENGTH = 200  # stands in until `fit` has seen the real one
_ONE_HOT = np.eye(alphabet.UNKNOWN + 1, len(alphabet.BASES), dtype=np.float32)


class Positional(Encoder):
    """The base of position-specific encoders. Write `channels` and `encode_aligned`.

    `fit` records the sequences' length. Fitted on pairs, it keeps an encoder for each part.
    """

    aligned: ClassVar[bool] = True
    length_ = 0
    each_part_: Sequence["Positional"] = ()

    @abstractmethod
    def channels(self) -> list[str]:
        """The names of one position's columns. It also checks the parameters."""

    @abstractmethod
    def encode_aligned(self, counts: Counts) -> np.ndarray:
        """Rows x positions x channels, for a chunk of sequences of the fitted length."""

    def span(self) -> int:
        """The number of adjacent bases that one position reads."""
        return 1

    def learn(self, sequences: Sequence[str], labels: Any) -> None:
        """Optional: what a subclass with `learns = True` takes from one part's training rows."""

    def positions(self) -> int:
        return max((self.length_ or _USUAL_LENGTH) - self.span() + 1, 1)

    def width(self) -> int:
        return len(self.channels()) * self.positions()

    def names(self) -> list[str]:
        channels = self.channels()
        return [f"{name}_{place + 1}" for place in range(self.positions()) for name in channels]

    def encode(self, counts: Counts) -> np.ndarray:
        if not self.length_:
            raise EpiframeError(f"{type(self).__name__} is not fitted. Call fit or fit_transform.")
        self._require_one_length(counts.lengths, "it was fitted on")
        counts.require_length(self.span())
        counts.totals((0,))  # refuses a sequence with no known base
        return self.encode_aligned(counts).reshape(len(counts.lengths), -1)

    def fit(self, X: Any, y: Any = None) -> Self:
        self.width()
        first, *others = parts = as_sequences(X).T
        self.each_part_ = [replace(self).fit(part, y) for part in parts] if others else ()
        if not others:
            if not (lengths := list(map(len, first))):
                raise EpiframeError("There are no sequences to fit on.")
            self.length_ = Counter(lengths).most_common(1)[0][0]
            self._require_one_length(np.array(lengths), "the commonest is")
            Counts(first[:1]).require_length(self.span())
            self.learn(first, y)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        names = [
            f"part{number}_{name}"
            for number, part in enumerate(self.each_part_, start=1)
            for name in part.names()
        ]
        return np.array(names or self.names(), dtype=object)

    def _matrix(self, sequences: np.ndarray) -> np.ndarray:
        if sequences.shape[1] != (parts := len(self.each_part_) or 1):
            raise EpiframeError(
                f"{type(self).__name__} was fitted on {parts} sequence(s) a row, "
                f"and is given {sequences.shape[1]}. Give rows like those it was fitted on."
            )
        if parts == 1:
            return super()._matrix(sequences)
        return np.hstack(
            [part._matrix(sequences[:, [i]]) for i, part in enumerate(self.each_part_)]
        )

    def _require_one_length(self, lengths: np.ndarray, source: str) -> None:
        if (odd := np.flatnonzero(lengths != self.length_)).size:
            raise SequenceError(
                int(odd[0]),
                f"has {lengths[odd[0]]} bases, but {type(self).__name__} is position-specific and "
                f"needs sequences of equal length ({source} {self.length_}). Cut them or pad them "
                "with N to that length, or use an encoder for any length, such as kmer.",
            )


@dataclass(eq=False)
class OneHot(Positional):
    """Four columns for each position, with a 1 for its base; all 0 for an unknown base."""

    def channels(self) -> list[str]:
        return list(alphabet.BASES)

    def encode_aligned(self, counts: Counts) -> np.ndarray:
        return _ONE_HOT.take(counts.codes, axis=0)
