"""Encoders with columns for each position, for aligned sequences of one length."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self
from zlib import crc32

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from epiframe.core import alphabet
from epiframe.encoders.base import Encoder
from epiframe.encoders.batch import as_sequences
from epiframe.encoders.counts import Counts
from epiframe.errors import EpiframeError, SequenceError

_USUAL_LENGTH = 200  # stands in until `fit` has seen the real one
_FOLDS = 5
_ONE_HOT = np.eye(alphabet.UNKNOWN + 1, len(alphabet.BASES), dtype=np.float32)


class Positional(Encoder):
    """The base of position-specific encoders. Write `channels` and `encode_aligned`.

    `fit` records the sequences' length. Fitted on pairs, it keeps an encoder for each part.
    """

    aligned: ClassVar[bool] = True
    leaves_own_label_out: ClassVar[bool] = False  # whether `fit_transform` cross-fits
    length_ = 0
    classes_: Sequence[Any] = (0, 1)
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

    def learn(self, counts: Counts, labels: np.ndarray) -> None:
        """With `learns = True`: replace what was learned. The labels index `classes_`."""

    def words(self, counts: Counts) -> np.ndarray:
        """The word of `span()` bases at each position, a row a sequence; -1 if it is unknown."""
        joined = counts.word_codes(self.span())
        return sliding_window_view(joined, self.positions())[:: self.length_]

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
            if self.learns:
                self._learn_classes(Counts(list(first)), y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        if not self.fit(X, y).leaves_own_label_out:
            return self.transform(X)
        parts = zip(self.each_part_ or [self], as_sequences(X).T, strict=True)
        return self._as_output(np.hstack([part._cross_fit(texts, y) for part, texts in parts]), X)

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

    def _learn_classes(self, counts: Counts, y: Any) -> None:
        counts.totals((0,))
        if np.shape(y) != counts.lengths.shape or len(classes := np.unique(y)) < 2:
            raise EpiframeError(
                f"{type(self).__name__} learns from labels. Call fit(sequences, labels), with one "
                "label for each sequence and two classes or more."
            )
        self.classes_ = classes.tolist()
        self.learn(counts, np.searchsorted(classes, y))

    def _cross_fit(self, sequences: np.ndarray, y: Any) -> np.ndarray:
        """Each fold's vectors from the other folds' labels. Copies of a sequence share a fold.

        Leaving out one row at a time is not enough: it shifts a value by a step whose direction
        is the row's label, and trees learn to read that.
        """
        labels = np.searchsorted(self.classes_, y)
        folds = np.array([crc32(alphabet.canonical(text).encode()) % _FOLDS for text in sequences])
        matrix, trained = np.zeros((len(sequences), self.width()), np.float32), copy(self)
        for held in (folds == fold for fold in np.unique(folds)):
            if not held.all():
                trained.learn(Counts(list(sequences[~held])), labels[~held])
                matrix[held] = trained._matrix(sequences[held, None])
        return matrix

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
