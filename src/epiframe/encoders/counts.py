"""Integer count tables for a chunk of sequences, made once and shared by all encoders."""

from collections.abc import Iterable
from functools import cache
from itertools import product

import numpy as np

from epiframe.core import alphabet
from epiframe.core.sequences import Sequences
from epiframe.encoders import kernels
from epiframe.errors import SequenceError

Pattern = tuple[int, ...]

_WORTH_PROJECTING = 600  # mean length from which summing 256 counts beats reading the bases


def word_names(k: int) -> list[str]:
    """All words of length k, in the order of the tables' columns."""
    return ["".join(letters) for letters in product(alphabet.BASES, repeat=k)]


def reverse_complements(k: int) -> np.ndarray:
    """For each word of length k, the column of its reverse complement."""
    return np.arange(4**k)[::-1].reshape((4,) * k).T.ravel()


class Counts:
    """Count tables, rows x words, with words ordered A < C < G < T.

    A word that holds an unknown base is not counted. Tables are shared: do not change them.
    """

    def __init__(self, sequences: Iterable[str]) -> None:
        packed = Sequences.of(sequences)
        self.codes, self.bounds, self.lengths = packed.codes, packed.bounds, packed.lengths
        self._dirty = packed.unknown() > 0
        self._tables: dict[Pattern, np.ndarray] = {}
        self._means: dict[tuple[Pattern, bytes], np.ndarray] = {}

    def words(self, k: int) -> np.ndarray:
        """Counts of the words of k adjacent bases."""
        return self.table(tuple(range(k)))

    def table(self, pattern: Pattern) -> np.ndarray:
        """Counts of the words at the given offsets; (0, 3) is two bases with a gap of two."""
        if pattern not in self._tables:
            table = np.zeros((len(self.lengths), 4 ** len(pattern)), np.int32)
            starts, stops = self.bounds[:-1], self.bounds[1:]
            wider, shift = _wider_pattern(pattern)
            if (longer := self._tables.get((*pattern, max(pattern) + 1))) is not None:
                kernels.shorten(longer, self._dirty, table)
                starts = np.where(self._dirty, starts, np.maximum(starts, stops - max(pattern) - 1))
            elif wider and len(self.codes) > _WORTH_PROJECTING * len(table):
                # Only the positions at the very ends, where the wider pattern does not fit, are
                # left to read. An unknown base hides more of them, so those rows are read whole.
                is_whole = self._dirty | (self.lengths <= max(wider))
                columns = _projection(wider, tuple(offset + shift for offset in pattern))
                kernels.project(self.table(wider), columns, is_whole, table)
                if shift:
                    heads = np.where(is_whole, starts, starts + shift + max(pattern))
                    kernels.count(self.codes, starts, heads, self._dirty, np.array(pattern), table)
                starts = np.where(is_whole, starts, stops - max(wider) + shift)
            kernels.count(self.codes, starts, stops, self._dirty, np.array(pattern), table)
            self._tables[pattern] = table
        return self._tables[pattern]

    def word_codes(self, k: int) -> np.ndarray:
        """The k-mer at each position of the sequences joined; negative if it holds an unknown."""
        words = np.empty(len(self.codes) - k + 1, np.int32)
        kernels.read_words(self.codes, np.arange(k), True, words)
        return words

    def tail(self, pattern: Pattern, positions: int) -> np.ndarray:
        """The part of `table(pattern)` that comes from each sequence's last positions."""
        table = np.zeros((len(self.lengths), 4 ** len(pattern)), np.int32)
        stops = self.bounds[1:]
        starts = np.maximum(self.bounds[:-1], stops - max(pattern) - positions)
        kernels.count(self.codes, starts, stops, self._dirty, np.array(pattern), table)
        return table

    def within(self, pattern: Pattern, span: int) -> np.ndarray:
        """The part of `table(pattern)` that comes from positions where `span` bases fit."""
        if (beyond := span - 1 - max(pattern)) <= 0:
            return self.table(pattern)
        table = np.zeros((len(self.lengths), 4 ** len(pattern)), np.int32)
        starts, stops = self.bounds[:-1], self.bounds[1:] - beyond
        kernels.count(self.codes, starts, stops, self._dirty, np.array(pattern), table)
        return table

    def totals(self, pattern: Pattern, span: int = 0) -> np.ndarray:
        """The row sums of `within(pattern, span)`. A sequence with nothing to count is an error."""
        span = max(span, max(pattern) + 1)
        self.require_length(span)
        totals = self.lengths - span + 1
        if self._dirty.any():
            totals = self.within(pattern, span).sum(axis=1)
        if not totals.all():
            raise SequenceError(
                int(totals.argmin()),
                f"has too many unknown bases: no word that spans {span} can be counted. Remove it.",
            )
        return totals

    def frequencies(self, pattern: Pattern, span: int = 0) -> np.ndarray:
        """`table(pattern)`, or its part `within` a span, with each row divided by its sum."""
        totals = self.totals(pattern, span).astype(np.float32)
        frequencies = self.within(pattern, span).astype(np.float32)
        frequencies /= totals[:, None]
        return frequencies

    def mean(self, pattern: Pattern, weights: np.ndarray) -> np.ndarray:
        """The mean, over a sequence's words, of each row of `weights` (one value a word)."""
        if (key := (pattern, weights.tobytes())) not in self._means:
            totals = self.totals(pattern)
            self._means[key] = kernels.weigh(self.table(pattern), weights) / totals[:, None]
        return self._means[key]

    def require_length(self, least: int) -> None:
        if (short := np.flatnonzero(self.lengths < least)).size:
            raise SequenceError(
                int(short[0]),
                f"has {self.lengths[short[0]]} bases, and the encoder needs at least {least}. "
                "Remove it, or use a model that needs fewer.",
            )


def _wider_pattern(pattern: Pattern) -> tuple[Pattern | None, int]:
    """Four offsets whose table holds this one's, and how far into them this one starts.

    Two dinucleotides hold the pairs of bases at three distances, and PseKNC counts them too.
    """
    lag = max(2, (max(pattern) + 2) // 3 * 3 - 1)
    wider = (0, 1, lag, lag + 1)
    for shift in (0, 1):
        if {offset + shift for offset in pattern} < set(wider):
            return wider, shift
    return None, 0


@cache
def _projection(wider: Pattern, pattern: Pattern) -> np.ndarray:
    """For each word of the wider pattern, the word that the narrower one reads there."""
    letters = np.indices((4,) * len(wider)).reshape(len(wider), -1)
    chosen = tuple(letters[wider.index(offset)] for offset in pattern)
    return np.asarray(np.ravel_multi_index(chosen, (4,) * len(pattern)), np.uint32)
