"""Turns rows into matrices, encoding each distinct sequence once."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any, ClassVar

import numpy as np

from epiframe.cache import Cache
from epiframe.core.examples import Examples
from epiframe.core.protocols import (
    Aligned,
    EncodesCounts,
    Joins,
    LeavesOwnLabelOut,
    PoolsStrands,
    ReadsRows,
    offers,
)
from epiframe.core.sequences import Sequences
from epiframe.encoders.base import Transformer
from epiframe.encoders.batch import (
    dense,
    encode,
    learns,
    reads_rows,
    require_memory,
    width_of,
)
from epiframe.fingerprint import content_key

_FOLDS = 5
_WORKING_COPIES = 4  # kept by sequence, laid out by row, cut into folds, and in the learner
_KEPT_BYTES = 1 << 29  # past this, counting again is cheaper than holding the matrices


@dataclass(eq=False)
class Unencoded(Transformer):
    """Stands where the encoder would, for a learner that reads the sequences themselves."""

    learns: ClassVar[bool] = False


def encoder_key(encoder: Any) -> str:
    return content_key([type(encoder), encoder.get_params()])


def clone(encoder: Any) -> Any:
    import sklearn.base  # only fitting needs it

    return sklearn.base.clone(encoder)


def _needs_fit(encoder: Any) -> bool:
    return any(offers(encoder, hook) for hook in (Joins, ReadsRows, Aligned)) or learns(encoder)


def fit_encoder(encoder: Any, rows: Examples) -> list[Any]:
    """The encoder for each part, or one for the whole row; fitted on these rows if it must be."""
    if reads_rows(encoder) or offers(encoder, Joins):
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
    That suits counts of words. Members that read anything else go through `oriented`.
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
        self.shared_fits: dict[
            str, dict[bytes, Any]
        ] = {}  # of several targets: by learner and rows
        self._room = _KEPT_BYTES
        self._is_oriented = False
        self._keep(e for e in shared if not both_strands or offers(e, PoolsStrands))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": Cache()}  # a cluster's workers write none

    def oriented(self, rows: Examples) -> tuple["Features", Examples]:
        """Each row with its parts in every orientation, and features that read them as given."""
        return self._of_each_strand, self._turned(rows, self._of_each_strand.dataset.sequences)

    @cached_property
    def _of_each_strand(self) -> "Features":
        given = self.dataset.sequences
        both = Sequences.concatenate([given, given.reverse_complement()])
        features = Features(self._turned(self.dataset, both), False, cache=self.cache)
        features._is_oriented = True
        return features

    def _turned(self, rows: Examples, both: Sequences) -> Examples:
        turns = np.array([*product([0, len(both) // 2], repeat=rows.n_parts)], np.int64)
        parts = (rows.parts[:, None] + turns).reshape(len(rows) * len(turns), rows.n_parts)
        return replace(rows[np.arange(len(parts)) // len(turns)], sequences=both, parts=parts)

    def _keep(self, encoders: Iterable[Any]) -> None:
        """Encode all sequences with those encoders that need no fit, as far as memory allows."""
        chosen: dict[str, Any] = {}
        for encoder in encoders:
            if not (
                isinstance(encoder, Unencoded)
                or _needs_fit(encoder)
                or (key := encoder_key(encoder)) in chosen
                or key in self._kept
            ):
                width = width_of(encoder)
                require_memory(len(self.dataset), width * self.dataset.n_parts, _WORKING_COPIES)
                size = 4 * width * sum(map(len, self._distinct))
                is_first_slow = not (chosen or self._kept or offers(encoder, EncodesCounts))
                if size <= self._room or is_first_slow:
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

    def matrix(self, encoders: Sequence[Any], rows: Examples) -> Any:
        """The parts' vectors side by side, given `fit_encoder`'s result."""
        if isinstance(encoders[0], Unencoded):
            return [rows.part(part) for part in range(rows.n_parts)]
        if offers(encoders[0], Joins):
            return np.asarray(encoders[0].transform(rows, self))
        if reads_rows(encoders[0]):
            return dense(encoders[0].transform(rows))
        self._keep(encoders[:1])
        tables = None if _needs_fit(encoders[0]) else self._kept.get(encoder_key(encoders[0]))
        sources: list[tuple[np.ndarray, np.ndarray | slice]] = []
        for part, (encoder, indices) in enumerate(zip(encoders, rows.parts.T, strict=True)):
            if tables:
                sources.append((tables[part], np.searchsorted(self._distinct[part], indices)))
                continue
            distinct, inverse = np.unique(indices, return_inverse=True)
            if len(distinct) > 0.9 * len(indices):  # a few repeats cost less than a second matrix
                sources.append((self._encode([encoder], indices, rows)[0], slice(None)))
            else:
                sources.append((self._encode([encoder], distinct, rows)[0], inverse))
        require_memory(len(rows), sum(table.shape[1] for table, _ in sources))
        blocks = [table[order] for table, order in sources]
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)

    def training_matrix(self, encoder: Any, rows: Examples) -> tuple[list[Any], np.ndarray]:
        """`fit_encoder`'s result, and the matrix for a learner to be fitted on."""
        if offers(encoder, Joins):
            return [fitted := clone(encoder)], fitted.fit_transform(rows, rows.labels, self)
        encoders = fit_encoder(encoder, rows)
        if not offers(encoders[0], LeavesOwnLabelOut):
            return encoders, self.matrix(encoders, rows)
        if reads_rows(encoder):
            return encoders, self._without_own_label(encoders[0], rows)
        alone = (replace(rows, parts=rows.parts[:, [part]]) for part in range(rows.n_parts))
        return encoders, np.hstack([*map(self._without_own_label, encoders, alone)])

    def _without_own_label(self, fitted: Any, rows: Examples) -> np.ndarray:
        def given(some: Examples) -> Any:
            return some if reads_rows(fitted) else list(some.part(0))

        if not (self._is_oriented or self.both_strands):
            with rows.locating(rows.parts[:, :1].ravel()):
                return dense(fitted.fit_transform(given(rows), rows.labels))
        # The encoder cannot know that a sequence and its reverse complement share a label.
        strands = ((own, own.reverse_complement()) for own in map(rows.part, range(rows.n_parts)))
        keys = sum(np.minimum(a.hashes(), b.hashes()) % _FOLDS for a, b in strands)
        folds = (keys if rows.n_parts else rows.row_numbers) % _FOLDS
        found = np.zeros((len(rows), self.matrix([fitted], rows[:1]).shape[1]), np.float32)
        for held in (folds == fold for fold in np.unique(folds)):
            if set(rows.labels[~held]) == set(rows.labels):
                others = clone(fitted).fit(given(rows[~held]), rows.labels[~held])
                found[held] = self.matrix([others], rows[held])
        return found

    def digest(self, rows: Examples) -> str:
        """Changes with anything that an encoder could read in these rows."""
        import joblib

        rest = [rows.places.arrays, rows.numbers, rows.categories, rows.activity, rows.abc]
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
