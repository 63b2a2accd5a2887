"""Scores many motifs at every position of both strands, in bits against uniform bases.

A motif's score is one look-up for each three of its bases, and `LANES` motifs share a look-up.
A site that holds an unknown base matches nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.core.sequences import Sequences
from epiframe.lanes import LANES, aligned
from epiframe.motifs import kernels

SITE_BITS = 9.0  # from which a match is a site; by chance, under one in 512 positions has as many
_PSEUDOCOUNT = 0.01  # a share, so that counts and probabilities give the same scores
_NEVER = -1e4
_POSITIONS_AT_ONCE = 1 << 14


class Sites(NamedTuple):
    """A column for each fact."""

    motifs: np.ndarray
    sequences: np.ndarray
    starts: np.ndarray  # from 0, on the given strand
    reverse: np.ndarray
    bits: np.ndarray

    def subset(self, chosen: Any) -> "Sites":
        return Sites(*(column[chosen] for column in self))


def bits_of(matrix: np.ndarray) -> np.ndarray:
    """What each base adds to a site's score, from its share at that position."""
    return np.asarray(np.log2(4 * (matrix + _PSEUDOCOUNT) / (1 + 4 * _PSEUDOCOUNT)))


class Scanner:
    def __init__(self, matrices: Sequence[np.ndarray]) -> None:
        self.lengths = np.array([*map(len, matrices)])
        bits, firsts = bits_of(np.vstack(matrices)), np.cumsum(self.lengths) - self.lengths
        self.highest = np.add.reduceat(bits.max(axis=1), firsts)
        # The last row adds nothing, and fills the places past a motif's end.
        bits = np.pad(np.c_[bits, np.full(len(bits), _NEVER)], ((0, 1), (0, 0))).astype(np.float32)
        order = np.argsort(self.lengths, kind="stable")
        self._lanes = np.argsort(order)  # of each motif, among all blocks'
        self._blocks: list[tuple[np.ndarray, ...]] = []
        for motifs in np.split(order, range(LANES, len(order), LANES)):
            lanes = np.resize(motifs, LANES)
            at = np.arange(-(-self.lengths[motifs[-1]] // 3) * 3)[:, None]
            each = bits[np.where(at < self.lengths[lanes], firsts[lanes] + at, -1)].swapaxes(1, 2)
            sums = each[::3, :, None, None] + each[1::3, None, :, None] + each[2::3, None, None]
            (table := aligned(len(sums), 125, LANES))[:] = sums.reshape(-1, 125, LANES)
            self._blocks.append((motifs, self.lengths[lanes].astype(np.float32), table))

    def best(self, sequences: Sequences, margins: Any = 0) -> np.ndarray:
        """Sequences x motifs: the best score, or 0, of sites that do not lie within a margin."""
        words, firsts = self._text(sequences)
        margins = np.tile(np.broadcast_to(margins, len(sequences)), 2)
        stops = firsts + np.tile(sequences.lengths, 2) - margins

        def of_block(table: np.ndarray, lengths: np.ndarray) -> np.ndarray:
            starts = firsts + np.maximum(margins - int(lengths.max()) + 1, 0)
            return np.asarray(
                kernels.in_spans(table, lengths, words, starts, firsts + margins, stops)
            )

        return self._of_both_strands(of_block)

    def best_of_windows(self, codes: np.ndarray, starts: np.ndarray, width: int) -> np.ndarray:
        """`best` of windows, from scores that they share."""
        whole = Sequences.from_matrix(codes[None])
        if width < self.lengths.max():
            return self.best(whole.windows(starts, width))
        if ((starts < 0) | (starts + width > len(codes))).any():
            raise IndexError("A window lies outside the sequence.")
        words, (_, mirror) = self._text(whole)
        both = np.append(starts, mirror + len(codes) - width - starts)
        facts = words, both, np.argsort(both), width
        return self._of_both_strands(lambda *block: kernels.in_windows(*block, *facts))

    def best_of_mutants(
        self, sequences: Sequences, rows: np.ndarray, offsets: np.ndarray, alts: np.ndarray
    ) -> np.ndarray:
        """`best` after each single-base change alone."""
        used, rows = np.unique(rows, return_inverse=True)
        words, firsts = self._text(own := sequences[used])
        if ((offsets < 0) | (offsets >= own.lengths[rows]) | (alts < 0) | (alts > UNKNOWN)).any():
            raise IndexError("A change lies outside its sequence, or is no base.")
        sizes, turned = own.lengths[rows], np.where(alts < UNKNOWN, alts ^ 3, alts)
        forward = firsts[rows], sizes, offsets, alts
        reverse = firsts[rows + len(own)], sizes, sizes - 1 - offsets, turned
        changes = np.vstack([np.column_stack(forward), np.column_stack(reverse)])
        return self._of_both_strands(lambda *block: kernels.in_mutants(*block, words, changes))

    def _of_both_strands(self, best: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """`best` takes a block's table and lengths. It gives one strand after the other."""
        each = (best(table, lengths).reshape(2, -1, LANES) for _, lengths, table in self._blocks)
        return np.hstack([np.maximum(*strands) for strands in each]).take(self._lanes, axis=1)

    def sites(self, sequences: Sequences, least: Any) -> Sites:
        """All that score `least` or more, which is above 0 and may differ for each motif."""
        words, firsts = self._text(sequences)
        found = self._hits(words, np.broadcast_to(least, len(self.lengths)))
        motifs, at, bits = map(np.concatenate, zip(*found, strict=True))
        texts = np.searchsorted(firsts, at, "right") - 1
        (reverse, owners), offsets = np.divmod(texts, len(sequences)), at - firsts[texts]
        turned = sequences.lengths[owners] - offsets - self.lengths[motifs]
        sites = Sites(motifs, owners, np.where(reverse, turned, offsets), reverse > 0, bits)
        return sites.subset(np.lexsort((reverse, sites.starts, owners, motifs)))

    def _hits(self, words: np.ndarray, least: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        end = len(words) - self.lengths.max()
        for first in range(0, end, _POSITIONS_AT_ONCE):
            at = np.arange(first, min(first + _POSITIONS_AT_ONCE, end))
            for motifs, lengths, table in self._blocks:
                scores = kernels.in_spans(table, lengths, words, at, at, at + 1)[:, : len(motifs)]
                places, lanes = np.divmod(np.flatnonzero(scores >= least[motifs]), len(motifs))
                yield motifs[lanes], at[places], scores[places, lanes]

    def _text(self, sequences: Sequences) -> tuple[np.ndarray, np.ndarray]:
        """The three bases from each position on, in base 5, and where each strand starts.

        An unknown base ends each strand, so that no site reaches into the next.
        """
        both = Sequences.concatenate([sequences, sequences.reverse_complement()])
        codes = np.insert(both.codes, both.bounds[1:], UNKNOWN)
        codes = np.pad(codes, (0, self.lengths.max() + 3), constant_values=UNKNOWN)
        words = codes[:-2] * np.uint8(25) + codes[1:-1] * np.uint8(5) + codes[2:]
        return words, both.bounds[:-1] + np.arange(len(both))
