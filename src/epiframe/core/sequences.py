"""DNA as one array of base codes, so that no string is made between a file and a kernel."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, overload

import numpy as np

from epiframe.core import alphabet
from epiframe.core import sequence_kernels as kernels
from epiframe.errors import SequenceError

_CODES = np.frombuffer(alphabet.CODES, np.uint8)
_LETTERS = f"{alphabet.BASES}N".encode().ljust(256)
_STRINGS_AT_ONCE = 1 << 12


def bounds_of(lengths: Any) -> np.ndarray:
    """Where pieces of these lengths start when laid end to end, and where the last ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


@dataclass(frozen=True, eq=False, repr=False)
class Sequences:
    """Iterating, or indexing by an integer, gives strings of A, C, G, T and N."""

    codes: np.ndarray  # uint8: 0 to 3 for A, C, G and T, and 4 for an unknown base
    bounds: np.ndarray  # int64, from 0: sequence i is codes[bounds[i] : bounds[i + 1]]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Sequences":
        """From strings, which raise `SequenceError` unless they are DNA. `Sequences` pass as is."""
        if isinstance(texts, Sequences):
            return texts
        texts = list(texts)
        if (joined := "".join(texts)).isascii():
            bounds = bounds_of(np.fromiter(map(len, texts), np.int64, len(texts)))
        else:
            bounds = bounds_of([len(text.encode(errors="replace")) for text in texts])
        letters = np.frombuffer(joined.encode(errors="replace"), np.uint8)
        return cls.from_text(letters, bounds[:-1], bounds[1:])

    @classmethod
    def from_text(
        cls,
        letters: np.ndarray,
        starts: np.ndarray,
        stops: np.ndarray,
        firsts: np.ndarray | None = None,
    ) -> "Sequences":
        """From spans of UTF-8. With `firsts`, sequence i joins spans firsts[i] to firsts[i + 1]."""
        bounds, letters = bounds_of(stops - starts), letters.view()
        letters.flags.writeable = False  # or Numba would compile for either kind of array
        codes, flags = kernels.translate(letters, np.array(starts, np.int64), bounds, _CODES)
        firsts = np.arange(len(bounds)) if firsts is None else firsts
        found = cls(codes, bounds[firsts])
        if not (bad := np.flatnonzero(flags & alphabet.INVALID)).size:
            return found
        rows, tidied = np.unique(np.searchsorted(firsts, bad, "right") - 1), []
        for row in rows.tolist():
            spans = range(firsts[row], firsts[row + 1])
            text = b"\n".join(letters[starts[span] : stops[span]].data for span in spans)
            try:
                tidied.append(alphabet.canonical(text.decode(errors="replace")))
            except ValueError as error:
                raise SequenceError(row, str(error)) from None
        return found.replaced(rows, cls.of(tidied))

    @classmethod
    def from_matrix(cls, codes: np.ndarray) -> "Sequences":
        """From rows x bases."""
        flat = np.ascontiguousarray(codes, np.uint8).ravel()
        return cls(flat, np.arange(len(codes) + 1) * codes.shape[1])

    @classmethod
    def concatenate(cls, pieces: Sequence["Sequences"]) -> "Sequences":
        if len(pieces) == 1:
            return pieces[0]
        lengths = np.concatenate([piece.lengths for piece in pieces])
        return cls(np.concatenate([piece.codes for piece in pieces]), bounds_of(lengths))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __repr__(self) -> str:
        return f"<{len(self):,} sequences, with {len(self.codes):,} bases>"

    @overload
    def __getitem__(self, rows: int | np.integer) -> str: ...
    @overload
    def __getitem__(self, rows: slice | np.ndarray | list[int]) -> "Sequences": ...
    def __getitem__(self, rows: Any) -> Any:
        """The result may share its codes with these, so copy them before a change."""
        if isinstance(rows, int | np.integer):
            row = range(len(self))[rows]
            return _text(self.codes[self.bounds[row] : self.bounds[row + 1]])
        if isinstance(rows, slice) and (span := range(len(self))[rows]).step == 1:
            bounds = self.bounds[span.start : span.start + len(span) + 1]
            return Sequences(self.codes[bounds[0] : bounds[-1]], bounds - bounds[0])
        starts, stops = self.bounds[:-1][rows], self.bounds[1:][rows]
        if len(starts) and (starts[1:] == stops[:-1]).all():  # neighbours, which need no copy
            return Sequences(self.codes[starts[0] : stops[-1]], bounds_of(stops - starts))
        return self.windows(starts, stops - starts)

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), _STRINGS_AT_ONCE):
            some = self[first : first + _STRINGS_AT_ONCE]
            text = _text(some.codes)
            yield from [text[start:stop] for start, stop in pairwise(some.bounds.tolist())]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.fromiter(self, object, len(self))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    def unknown(self) -> np.ndarray:
        """How many unknown bases each has."""
        if self.codes.max(initial=0) < alphabet.UNKNOWN:  # the usual case, and far quicker to see
            return np.zeros(len(self), np.int64)
        return np.asarray(kernels.count_unknown(self.codes, self.bounds))

    def hashes(self) -> np.ndarray:
        """64 bits for each sequence, the same on every machine."""
        return np.asarray(kernels.hashes(self.codes, self.bounds))

    def windows(self, starts: np.ndarray, widths: Any, reverse: Any = False) -> "Sequences":
        """Stretches of `codes`. Widths, and whether to take the other strand, may be arrays."""
        starts = np.array(starts, np.int64)
        widths, reverse = np.full(len(starts), widths), np.full(len(starts), reverse, bool)
        if ((starts < 0) | (widths < 0) | (starts + widths > len(self.codes))).any():
            raise IndexError("A window lies outside the sequences.")
        bounds = bounds_of(widths)
        return Sequences(kernels.gather(self.codes, starts, bounds, reverse), bounds)

    def reverse_complement(self) -> "Sequences":
        return self.windows(self.bounds[:-1], self.lengths, reverse=True)

    def replaced(self, rows: np.ndarray, others: "Sequences") -> "Sequences":
        """With `others` in the place of these rows."""
        order = np.arange(len(self))
        order[rows] = len(self) + np.arange(len(others))
        return Sequences.concatenate([self, others])[order]

    def distinct(self, indices: np.ndarray | None = None) -> tuple["Sequences", np.ndarray]:
        """Each of `self[indices]` once, as first met, and where each index's sequence went."""
        indices = np.arange(len(self)) if indices is None else indices
        slots = np.full(2 << indices.size.bit_length(), -1)
        flat = np.array(indices, np.int64).ravel()
        firsts, inverse = kernels.distinct(self.codes, self.bounds, self.hashes(), flat, slots)
        return self[firsts], inverse.reshape(indices.shape)


def _text(codes: np.ndarray) -> str:
    return codes.tobytes().translate(_LETTERS).decode()
