"""Turns rows into matrices, encoding each distinct sequence once."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone

from epiframe.alphabet import reverse_complement
from epiframe.data.dataset import Dataset
from epiframe.encoders.batch import dense, encode, learns, reads_rows, require_memory, width_of
from epiframe.errors import SequenceError
from epiframe.training.cache import Cache

_WORKING_COPIES = 4  # kept by sequence, laid out by row, cut into folds, and in the learner
_KEPT_BYTES = 1 << 29  # past this, counting again is cheaper than holding the matrices


def encoder_key(encoder: Any) -> str:
    return f"{type(encoder)}{encoder.get_params()}"


def needs_fit(encoder: Any) -> bool:
    """A position-specific encoder learns nothing, but has to be shown the length."""
    return reads_rows(encoder) or learns(encoder) or getattr(encoder, "aligned", False)


def fit_encoder(encoder: Any, rows: Dataset) -> list[Any]:
    """The encoder for each part, fitted on these rows if it learns."""
    if reads_rows(encoder):
        return [clone(encoder).fit(rows, rows.labels)]
    if not needs_fit(encoder):
        return [encoder] * rows.n_parts
    fitted = []
    for part in rows.parts.T:
        try:
            fitted.append(clone(encoder).fit(list(rows.sequences[part]), rows.labels))
        except SequenceError as error:
            raise rows.locate(SequenceError(part[error.index], error.reason)) from None
    return fitted


class Features:
    """Matrices for any subset of one data set.

    With `both_strands`, a sequence's vector is the mean of its own and its reverse complement's.
    """

    def __init__(
        self,
        dataset: Dataset,
        both_strands: bool,
        shared: Iterable[Any] = (),
        cache: Cache | None = None,
    ) -> None:
        """`shared` encoders that learn nothing are run now, together, as far as memory allows."""
        self._dataset, self._both_strands = dataset, both_strands
        self.cache = cache or Cache()
        self._distinct = [np.unique(part) for part in dataset.parts.T]
        room = _KEPT_BYTES
        chosen: dict[str, Any] = {}
        for encoder in shared:
            if not (needs_fit(encoder) or encoder_key(encoder) in chosen):
                width = width_of(encoder)
                require_memory(len(dataset), width * dataset.n_parts, _WORKING_COPIES)
                if (size := 4 * width * sum(map(len, self._distinct))) <= room or not chosen:
                    chosen[encoder_key(encoder)] = encoder
                    room -= size
        self._kept = []
        for indices in self._distinct:
            compute = partial(self._encode, indices=indices, rows=dataset)
            found = self.cache.matrices([*chosen.values()], partial(self._digest, indices), compute)
            self._kept.append(dict(zip(chosen, found, strict=True)))

    @cached_property
    def _hashes(self) -> np.ndarray:
        sequences = self._dataset.sequences
        return np.array([hashlib.sha256(each.encode()).digest() for each in sequences], "V32")

    def _digest(self, indices: np.ndarray) -> str:
        return f"{hashlib.sha256(self._hashes[indices].tobytes()).hexdigest()}{self._both_strands}"

    def digest(self, rows: Dataset) -> str:
        """Changes with anything that an encoder could read in these rows."""
        rest = repr([(row.places, row.columns) for row in rows.rows])
        return str(joblib.hash([self._digest(rows.parts), rest], "sha1"))

    def matrix(self, encoders: Sequence[Any], rows: Dataset) -> np.ndarray:
        """The parts' vectors side by side, given `fit_encoder`'s result."""
        if reads_rows(encoders[0]):
            return dense(encoders[0].transform(rows))
        sources = []
        for part, (encoder, indices) in enumerate(zip(encoders, rows.parts.T, strict=True)):
            if (table := self._kept[part].get(encoder_key(encoder))) is not None:
                sources.append((table, np.searchsorted(self._distinct[part], indices)))
            else:
                distinct, inverse = np.unique(indices, return_inverse=True)
                sources.append((self._encode([encoder], distinct, rows)[0], inverse))
        require_memory(len(rows), sum(table.shape[1] for table, _ in sources))
        blocks = [table[order] for table, order in sources]
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)

    def training_matrix(self, encoder: Any, rows: Dataset) -> tuple[list[Any], np.ndarray]:
        """`fit_encoder`'s result, and the matrix for a learner to be fitted on."""
        encoders = fit_encoder(encoder, rows)
        if not getattr(encoder, "leaves_own_label_out", False):
            return encoders, self.matrix(encoders, rows)
        if reads_rows(encoder):
            return encoders, dense(encoders[0].fit_transform(rows, rows.labels))
        blocks = []
        for fitted, part in zip(encoders, rows.parts.T, strict=True):
            given = list(rows.sequences[part])
            block = dense(fitted.fit_transform(given, rows.labels))
            if self._both_strands:
                block = (block + encode([fitted], [*map(reverse_complement, given)])[0]) / 2
            blocks.append(block)
        return encoders, np.hstack(blocks)

    def _encode(self, encoders: list[Any], indices: np.ndarray, rows: Dataset) -> list[np.ndarray]:
        try:
            return encode(encoders, self._dataset.sequences[indices], self._both_strands)
        except SequenceError as error:
            raise rows.locate(SequenceError(indices[error.index], error.reason)) from None
