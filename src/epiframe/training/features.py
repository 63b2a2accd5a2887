"""Turns rows into matrices, encoding each distinct sequence once."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from epiframe.data.dataset import Dataset
from epiframe.encoders.batch import dense, encode, learns, reads_rows, require_memory, width_of
from epiframe.errors import SequenceError

_WORKING_COPIES = 4  # kept by sequence, laid out by row, cut into folds, and in the learner
_KEPT_BYTES = 1 << 29  # past this, counting again is cheaper than holding the matrices


def encoder_key(encoder: Any) -> str:
    return f"{type(encoder)}{encoder.get_params()}"


def fit_encoder(encoder: Any, rows: Dataset) -> list[Any]:
    """The encoder for each part, fitted on these rows if it learns."""
    if reads_rows(encoder):
        return [clone(encoder).fit(rows, rows.labels)]
    if not learns(encoder):
        return [encoder] * rows.n_parts
    return [clone(encoder).fit(list(rows.sequences[part]), rows.labels) for part in rows.parts.T]


class Features:
    """Matrices for any subset of one data set.

    With `both_strands`, a sequence's vector is the mean of its own and its reverse complement's.
    """

    def __init__(self, dataset: Dataset, both_strands: bool, shared: Iterable[Any] = ()) -> None:
        """`shared` encoders that learn nothing are run now, together, as far as memory allows."""
        self._dataset, self._both_strands = dataset, both_strands
        self._distinct = [np.unique(part) for part in dataset.parts.T]
        room = _KEPT_BYTES
        chosen: dict[str, Any] = {}
        for encoder in shared:
            if not (reads_rows(encoder) or learns(encoder) or encoder_key(encoder) in chosen):
                width = width_of(encoder)
                require_memory(len(dataset), width * dataset.n_parts, _WORKING_COPIES)
                if (size := 4 * width * sum(map(len, self._distinct))) <= room or not chosen:
                    chosen[encoder_key(encoder)] = encoder
                    room -= size
        self._kept = [
            dict(zip(chosen, self._encode([*chosen.values()], indices, dataset), strict=True))
            for indices in self._distinct
        ]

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

    def _encode(self, encoders: list[Any], indices: np.ndarray, rows: Dataset) -> list[np.ndarray]:
        try:
            return encode(encoders, self._dataset.sequences[indices], self._both_strands)
        except SequenceError as error:
            raise rows.locate(SequenceError(indices[error.index], error.reason)) from None
