"""What a model remembers of its training rows, so that it can tell new rows from related ones."""

from dataclasses import dataclass

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences, bounds_of
from epiframe.evaluation.related.inserts import inserts, unpadded
from epiframe.evaluation.related.territory import Territory
from epiframe.evaluation.related.words import LONGEST_WORD, roll, word_hash
from epiframe.jit import kernel

_SHORTEST_WORD, _USUAL_WORD = 10, 12
_MOST_WORDS, _FEWEST_OF_EACH, _MOST_OF_EACH = 500_000, 3, 24
_LEAST_FOUND, _LEAST_SHARE_FOUND = 2, 0.2  # of one training insert's words
_MOST_OWNERS, _MOST_SEARCHED = 64, 10_000_000  # of a word; bases, for repeats
_NO_WORD = 0


@dataclass(frozen=True, eq=False)
class Sketch:
    """Hashes of whole sequences and of a few words along each, and the rows' places."""

    wholes: np.ndarray
    word: int  # its length
    words: np.ndarray  # inserts x words
    territory: Territory

    def __post_init__(self) -> None:
        if self.words.ndim != 2 or not _SHORTEST_WORD <= self.word <= LONGEST_WORD:
            raise ValueError("the sketch of the training rows is inconsistent")

    @classmethod
    def of(cls, rows: Examples, groups: np.ndarray) -> "Sketch":
        used, first = np.unique(rows.parts, return_index=True)
        sequences = rows.sequences[used]
        starts, stops, owners = found = inserts(sequences)
        usual = int(np.median(found.lengths)) if len(owners) else 0
        # Short words survive more mutations, but must seldom recur by chance. Two must fit a row.
        word = max(_USUAL_WORD, int(np.log2(len(sequences.codes) + 1) / 2) + 3)
        word = int(np.clip(min(word, (usual - 1) // 2), _SHORTEST_WORD, LONGEST_WORD))
        count = max(_FEWEST_OF_EACH, min(_MOST_OF_EACH, _MOST_WORDS // max(1, len(owners))))
        words = _spaced_words(sequences.codes, starts, stops, word, min(count, usual // word + 1))

        # A word that unrelated rows hold too is part of a repeat, and would relate anything.
        group_of, index = groups[first // max(1, rows.n_parts)], _Index(words, word)
        searched = np.arange(0, len(sequences), len(sequences.codes) // _MOST_SEARCHED + 1)
        holders, held = index.words_in(sequences[searched])
        is_foreign = (
            group_of[searched[holders]] != group_of[owners[index.owners[index.bounds[held]]]]
        )
        words[np.isin(words, index.hashes[held[is_foreign]])] = _NO_WORD
        return cls(np.unique(_whole_hashes(sequences)), word, words, Territory.of(rows.spans))


class Recogniser:
    """A sketch, ready for looking rows up."""

    def __init__(self, sketch: Sketch) -> None:
        self._sketch, self._index = sketch, _Index(sketch.words, sketch.word)
        kept = np.bincount(self._index.owners, minlength=len(sketch.words))
        self._needed = np.maximum(_LEAST_FOUND, np.rint(_LEAST_SHARE_FOUND * kept))

    def related(self, rows: Examples) -> np.ndarray:
        """Which rows lie near a training row, or hold a copy, a variant or a part of one."""
        sketch, index = self._sketch, self._index
        holders, held = index.words_in(rows.sequences)
        counts = np.minimum(np.diff(index.bounds)[held], _MOST_OWNERS)
        at = np.arange(counts.sum()) + np.repeat(
            index.bounds[held] - bounds_of(counts)[:-1], counts
        )
        pairs, found = np.unique(
            np.repeat(holders, counts) << 32 | index.owners[at], return_counts=True
        )
        alike = np.isin(_whole_hashes(rows.sequences), sketch.wholes)
        alike[pairs[found >= self._needed[pairs & 0xFFFFFFFF]] >> 32] = True
        near = sketch.territory.stretch_near(rows.spans) >= 0
        return np.asarray(alike[rows.parts].any(axis=1) | near.any(axis=1))


class _Index:
    """The distinct `hashes` of a sketch's words, each with its `owners` between two `bounds`."""

    def __init__(self, words: np.ndarray, word: int) -> None:
        known, self._word = words != _NO_WORD, word
        keys = np.unique(
            words[known].astype(np.uint64) << 32 | np.nonzero(known)[0].astype(np.uint64)
        )
        self.hashes, counts = np.unique((keys >> 32).astype(np.uint32), return_counts=True)
        self.owners, self.bounds = (keys & 0xFFFFFFFF).astype(np.int64), bounds_of(counts)
        self._maybe = np.zeros(1 << (16 * len(counts)).bit_length(), bool)
        self._maybe[self.hashes & np.uint32(len(self._maybe) - 1)] = True

    def words_in(self, sequences: Sequences) -> np.ndarray:
        """Two rows: each sequence, and beside it each of `hashes` that it holds."""
        found = _look_up(sequences.codes, sequences.bounds, self._word, self._maybe, self.hashes)
        return np.array(np.divmod(np.unique(found), 1 << 32))


def _whole_hashes(sequences: Sequences) -> np.ndarray:
    known = unpadded(sequences)
    strands = (sequences.windows(known.starts, known.lengths, other) for other in (False, True))
    return np.minimum(*(each.hashes() for each in strands)).astype(np.uint32)


@kernel()
def _spaced_words(
    codes: np.ndarray, starts: np.ndarray, stops: np.ndarray, word: int, most: int
) -> np.ndarray:
    """The hashes of words that do not overlap, spread evenly from end to end."""
    found = np.full((len(starts), most), _NO_WORD, np.uint32)
    for row in range(len(starts)):
        length = stops[row] - starts[row]
        count = min(most, length // word)
        for number in range(count):
            first = starts[row] + number * (length - word) // max(1, count - 1)
            forward = backward = seen = 0
            for base in codes[first : first + word]:
                forward, backward = roll(forward, backward, base, word)
                seen |= base
            found[row, number] = word_hash(forward, backward) if seen < UNKNOWN else _NO_WORD
    return found


@kernel()
def _look_up(
    codes: np.ndarray, bounds: np.ndarray, word: int, maybe: np.ndarray, hashes: np.ndarray
) -> np.ndarray:
    found = []
    for row in range(len(bounds) - 1):
        forward = backward = known = 0
        for base in codes[bounds[row] : bounds[row + 1]]:
            known = 0 if base == UNKNOWN else known + 1
            forward, backward = roll(forward, backward, base, word)
            hashed = np.uint32(word_hash(forward, backward))
            if known >= word and maybe[hashed & (len(maybe) - 1)]:
                at = np.searchsorted(hashes, hashed)
                if at < len(hashes) and hashes[at] == hashed:
                    found.append(row << 32 | at)
    return np.array(found, np.int64)
