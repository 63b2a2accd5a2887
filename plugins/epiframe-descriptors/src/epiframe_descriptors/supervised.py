"""Descriptors that learn from the training rows' labels."""

from typing import ClassVar

import numpy as np

from epiframe.encoders import Counts, OneHot, Positional
from epiframe_descriptors.kernels import nearest_shares, tally

_PERCENTS = np.arange(1, 31)


class PSTNPss(Positional):
    """Position-specific trinucleotide propensity: its frequency in positives less negatives.

    With more than two classes, each class is set against the rest.
    """

    learns = leaves_own_label_out = True
    letters: ClassVar = np.arange(4, dtype=np.int32)  # what A, C, G and T count as

    def span(self) -> int:
        return 3

    def channels(self) -> list[str]:
        name = type(self).__name__
        return [name] if len(self.classes_) == 2 else [f"{name}_{each}" for each in self.classes_]

    def learn(self, counts: Counts, labels: np.ndarray) -> None:
        table = np.zeros((len(self.classes_), self.positions(), 64), np.int32)
        tally(counts.word_codes(3), counts.bounds[:-1], counts.lengths - 2, labels, table)
        first, second, third = np.ix_(*[self.letters] * 3)
        merged = (16 * first + 4 * second + third).ravel()
        inside = table @ (merged[:, None] == merged).astype(np.float32)
        known = table.sum(axis=2, keepdims=True)
        outside, known_outside = inside.sum(axis=0) - inside, known.sum(axis=0) - known
        propensities = inside / np.maximum(known, 1) - outside / np.maximum(known_outside, 1)
        # positions x words x channels. An unknown word takes the column of zeros at the end.
        by_position = propensities[-len(self.channels()) :].transpose(1, 2, 0)
        self.propensities_ = np.pad(by_position.astype(np.float32), ((0, 0), (0, 1), (0, 0)))

    def encode_aligned(self, counts: Counts) -> np.ndarray:
        return self.propensities_[np.arange(self.positions()), self.words(counts)]


class PSTNPds(PSTNPss):
    """PSTNPss for both strands at once: T counts as A, and G as C."""

    letters: ClassVar = np.array([0, 1, 1, 0], np.int32)


class KNN(OneHot):
    """The classes' shares among the nearest 1%, 2%, ... 30% of the training sequences."""

    learns = leaves_own_label_out = True

    def width(self) -> int:
        return len(_PERCENTS) * len(self.classes_)

    def names(self) -> list[str]:
        return [f"nearest{percent}%_{each}" for percent in _PERCENTS for each in self.classes_]

    def learn(self, counts: Counts, labels: np.ndarray) -> None:
        self.references_, self.labels_ = self._bits(counts), labels

    def check_state(self) -> None:
        """The kernel trusts these arrays' sizes, so a damaged model file must stop here."""
        if self.length_:  # it is fitted
            bits, labels = self.references_, self.labels_
            fits = len(labels) and bits.shape == (len(labels), -(-self.length_ // 16))
            if not (fits and np.isin(labels, range(len(self.classes_))).all()):
                raise ValueError("KNN's sequences and labels do not fit each other")

    def encode_aligned(self, counts: Counts) -> np.ndarray:
        wanted = -(-len(self.labels_) * _PERCENTS // 100)  # rounded up
        shares = np.empty((len(counts.lengths), len(wanted), len(self.classes_)), np.float32)
        queries = self._bits(counts)
        nearest_shares(queries, self.references_, self.labels_, self.length_, wanted, shares)
        return shares

    def _bits(self, counts: Counts) -> np.ndarray:
        """Four one-hot bits a base, 16 bases a number. An unknown base matches nothing."""
        bases = np.zeros((len(counts.lengths), -(-self.length_ // 16) * 16), np.uint8)
        bases[:, : self.length_] = (1 << counts.codes.reshape(-1, self.length_)) & 15
        return (bases[:, ::2] | bases[:, 1::2] << 4).view(np.uint64)
