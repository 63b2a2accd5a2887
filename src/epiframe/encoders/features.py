"""Turns rows into matrices, encoding each distinct sequence once."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from epiframe.cache import Cache
from epiframe.core.alphabet import reverse_complement
from epiframe.core.examples import Examples
from epiframe.encoders.batch import (
    aligned,
    dense,
    encode,
    joins,
    learns,
    reads_rows,
    require_memory,
    width_of,
)
from epiframe.fingerprint import content_key

_WORKING_COPIES = 4  # kept by sequence, laid out by row, cut into folds, and in the learner
_KEPT_BYTES = 1 << 29  # past this, counting again is cheaper than holding the matrices


def encoder_key(encoder: Any) -> str:
    return content_key([type(encoder), encoder.get_params()])


def clone(encoder: Any) -> Any:
    import sklearn.base  # only fitting needs it

    return sklearn.base.clone(encoder)


def _needs_fit(encoder: Any) -> bool:
    return joins(encoder) or reads_rows(encoder) or learns(encoder) or aligned(encoder)


def fit_encoder(encoder: Any, rows: Examples) -> list[Any]:
    """The encoder for each part, or one for the whole row; fitted on these rows if it must be."""
    if reads_rows(encoder) or joins(encoder):
        return [clone(encoder).fit(rows, rows.labels)]
    if not _needs_fit(encoder):
        return [encoder] * rows.n_parts
    fitted = []
    for part in rows.parts.T:
        with rows.locating(part):
            fitted.append(clone(encoder).fit(list(rows.sequences[part]), rows.labels))
    return fitted


class Features:
    """Matrices for any subset of one data set.

    With `both_strands`, a sequence's vector is the mean of its own and its reverse complement's.
    """

    def __init__(
        self,
        dataset: Examples,
        both_strands: bool,
        shared: Iterable[Any] = (),
        cache: Cache | None = None,
    ) -> None:
        """The `shared` encoders are run now, together. Others are run when first needed."""
        self.dataset, self.both_strands, self.cache = dataset, both_strands, cache or Cache()
        self._distinct = [np.unique(part) for part in dataset.parts.T]
        self._kept: dict[str, Sequence[np.ndarray]] = {}  # for each encoder, a table for each part
        self._room = _KEPT_BYTES
        self._keep(shared)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": Cache()}  # a cluster's workers write none

    def _keep(self, encoders: Iterable[Any]) -> None:
        """Encode all sequences with those encoders that need no fit, as far as memory allows."""
        chosen: dict[str, Any] = {}
        for encoder in encoders:
            if not (
                _needs_fit(encoder) or (key := encoder_key(encoder)) in chosen or key in self._kept
            ):
                width = width_of(encoder)
                require_memory(len(self.dataset), width * self.dataset.n_parts, _WORKING_COPIES)
                size = 4 * width * sum(map(len, self._distinct))
                if size <= self._room or not (chosen or self._kept):
                    chosen[key] = encoder
                    self._room -= size
        by_part = [
            self.cache.matrices(
                [*chosen.values()],
                partial(self._digest, indices),
                partial(self._encode, indices=indices, rows=self.dataset),
            )
            for indices in self._distinct
        ]
        self._kept.update(zip(chosen, zip(*by_part, strict=True), strict=True))

    def matrix(self, encoders: Sequence[Any], rows: Examples) -> np.ndarray:
        """The parts' vectors side by side, given `fit_encoder`'s result."""
        if joins(encoders[0]):
            return np.asarray(encoders[0].transform(rows, self))
        if reads_rows(encoders[0]):
            return dense(encoders[0].transform(rows))
        self._keep(encoders[:1])
        tables = None if _needs_fit(encoders[0]) else self._kept.get(encoder_key(encoders[0]))
        sources = []
        for part, (encoder, indices) in enumerate(zip(encoders, rows.parts.T, strict=True)):
            if tables:
                sources.append((tables[part], np.searchsorted(self._distinct[part], indices)))
            else:
                distinct, inverse = np.unique(indices, return_inverse=True)
                sources.append((self._encode([encoder], distinct, rows)[0], inverse))
        require_memory(len(rows), sum(table.shape[1] for table, _ in sources))
        blocks = [table[order] for table, order in sources]
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)

    def training_matrix(self, encoder: Any, rows: Examples) -> tuple[list[Any], np.ndarray]:
        """`fit_encoder`'s result, and the matrix for a learner to be fitted on."""
        if joins(encoder):
            return [fitted := clone(encoder)], fitted.fit_transform(rows, rows.labels, self)
        encoders = fit_encoder(encoder, rows)
        if not getattr(encoder, "leaves_own_label_out", False):
            return encoders, self.matrix(encoders, rows)
        if reads_rows(encoder):
            return encoders, dense(encoders[0].fit_transform(rows, rows.labels))
        blocks = []
        for fitted, part in zip(encoders, rows.parts.T, strict=True):
            given = list(rows.sequences[part])
            with rows.locating(part):
                block = dense(fitted.fit_transform(given, rows.labels))
                if self.both_strands:
                    block = (block + encode([fitted], [*map(reverse_complement, given)])[0]) / 2
            blocks.append(block)
        return encoders, np.hstack(blocks)

    def digest(self, rows: Examples) -> str:
        """Changes with anything that an encoder could read in these rows."""
        import joblib

        rest = [rows.places.arrays, rows.numbers]
        return str(joblib.hash([self._digest(rows.parts), rest], "sha1"))

    def _digest(self, indices: np.ndarray) -> str:
        return f"{hashlib.sha256(self._hashes[indices].tobytes()).hexdigest()}{self.both_strands}"

    @cached_property
    def _hashes(self) -> np.ndarray:
        return self.dataset.sequences.hashes()

    def _encode(self, encoders: list[Any], indices: np.ndarray, rows: Examples) -> list[np.ndarray]:
        if not encoders:
            return []
        with rows.locating(indices):
            return encode(encoders, self.dataset.sequences[indices], self.both_strands)
