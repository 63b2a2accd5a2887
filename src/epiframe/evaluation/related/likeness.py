"""Which sequences are copies, variants or shifted windows of one another, on either strand."""

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.core.sequences import Sequences
from epiframe.evaluation.related.inserts import inserts
from epiframe.evaluation.related.words import (
    LONGEST_WORD,
    Occurrences,
    anchored_words,
    sampled_words,
)
from epiframe.jit import kernel

_LEAST_IDENTITY = 0.62  # of variants, which lie in register
_END, _LEAST_AT_END = 20, 14  # bases; a repeat between other flanks agrees at neither end
_SPARE_BITS = 16  # so that chance gives one sequence in 65,000 a variant
_LEAST_OVERLAP, _LEAST_OVERLAP_SHARE = 24, 0.2  # of the shorter sequence
_MOST_MISMATCHES = 0.1  # of a whole copy; a partial overlap is allowed far fewer
_LEAST_SHARED_WORDS = 0.5  # of the shorter sequence's
_COMMON_SHARE, _FEWEST_COMMON = 0.25, 16  # a word that more sequences hold is a repeat
_MOST_PRIVATE, _REPEAT_WEIGHT = 6, -3  # families that hold a word; of one that more hold
_FEWEST_PRIVATE_WORDS, _LEAST_PRIVATE_WORDS = 12, 0.1  # and their share of the shorter sequence's
_WORDS_IN_LEAST_OVERLAP = 10  # sampled, on average; it is then missed once in 20,000 times
_MOST_SAMPLED = 20_000_000
_NEIGHBOURS = 6  # each way among a word's holders, so that a common word costs no more


_Pass = tuple[
    Occurrences, np.ndarray, np.ndarray
]  # with each word's weight, and each insert's goal


class Likeness:
    """Shared words propose pairs of inserts, and three tests decide."""

    def __init__(self, sequences: Sequences) -> None:
        self._codes = codes = sequences.codes
        self._sequences = len(sequences)
        self._inserts = found = inserts(sequences)
        overlap = _LEAST_OVERLAP_SHARE * found.lengths - LONGEST_WORD + 1
        one_in = np.maximum(overlap / _WORDS_IN_LEAST_OVERLAP, 1)
        one_in *= max(1, (found.lengths / one_in).sum() / _MOST_SAMPLED)
        sampled, sizes = sampled_words(codes, found, LONGEST_WORD, one_in)

        most_holders = max(_FEWEST_COMMON, _COMMON_SHARE * self._sequences)
        rare = sampled.subset((np.bincount(sampled.words) <= most_holders)[sampled.words])
        by_holder = np.sort(rare.holders.astype(np.int64) << 32 | rare.words)
        bounds = np.searchsorted(by_holder >> 32, np.arange(len(one_in) + 1))
        self._rare = by_holder.astype(np.int32), bounds

        weights = np.ones(len(sampled.words), np.int8)
        least = np.maximum(4, _LEAST_SHARED_WORDS * sizes)
        self._passes = [(each, weights, least) for each in [*anchored_words(codes, found), sampled]]
        everything = np.ones(self._sequences, bool)
        close = self._link(self._passes, np.arange(self._sequences), everything, everything)

        # Distant relatives share words that few other families hold. Two copies of a repeat may
        # share such words too, but also those of its other copies, which count against them.
        held = np.sort(rare.words.astype(np.int64) << 32 | close[found.owners][rare.holders])
        spread = np.bincount(held[np.diff(held, prepend=-1) > 0] >> 32)  # np.unique is far slower
        families = np.count_nonzero(close == np.arange(self._sequences))
        is_private = spread <= min(_MOST_PRIVATE, _COMMON_SHARE * families)
        weights = np.where(is_private, 1, _REPEAT_WEIGHT).astype(np.int8)
        least = np.maximum(_FEWEST_PRIVATE_WORDS, _LEAST_PRIVATE_WORDS * sizes)
        self._passes.append((rare.subset(is_private[rare.words]), weights, least))
        bridges = rare.subset((is_private & (spread > 1))[rare.words])
        # For each sequence, one that stands for its connected set of alike sequences.
        self.families = self._link([(bridges, weights, least)], close, everything, everything)

    def resembling(self, is_query: np.ndarray, is_target: np.ndarray) -> np.ndarray:
        """A mask of the targets, and of the queries that are themselves like one."""
        first = is_target.argmax()
        heads = np.where(is_target, first, np.arange(self._sequences))
        heads = self._link(self._passes, heads, is_query & ~is_target, is_target)
        return np.asarray((heads == heads[first]) & is_target.any())

    def _link(
        self, passes: list[_Pass], heads: np.ndarray, is_query: np.ndarray, is_target: np.ndarray
    ) -> np.ndarray:
        least_bits = np.log2(max(1, self._sequences)) + _SPARE_BITS
        for each, *test in passes:
            owners = self._inserts.owners[each.holders]
            rows = np.flatnonzero(is_query[owners]), np.flatnonzero(is_target[owners])
            _link(self._codes, *self._inserts, *each, *rows, *self._rare, *test, least_bits, heads)
        return _flattened(heads)


def components(edges: np.ndarray, nodes: int) -> np.ndarray:
    """For each node, the number of its connected set, in the order of the sets' first nodes."""
    return np.unique(_flattened(_join(edges, np.arange(nodes))), return_inverse=True)[1]


@kernel()
def _join(edges: np.ndarray, heads: np.ndarray) -> np.ndarray:
    for edge in edges:
        head, other_head = _head(heads, edge[0]), _head(heads, edge[1])
        heads[max(head, other_head)] = min(head, other_head)
    return heads


def _flattened(heads: np.ndarray) -> np.ndarray:
    while ((above := heads[heads]) != heads).any():
        heads = above
    return heads


@kernel()
def _link(
    codes: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    owners: np.ndarray,
    words: np.ndarray,
    holders: np.ndarray,
    places: np.ndarray,
    queries: np.ndarray,
    targets: np.ndarray,
    rare_words: np.ndarray,
    rare_bounds: np.ndarray,
    weights: np.ndarray,
    least: np.ndarray,
    least_bits: float,
    heads: np.ndarray,
) -> None:
    """Try each query occurrence on the targets around it, and join the sets of alike sequences."""
    nearest = 0
    for q in queries:
        while nearest < len(targets) and targets[nearest] < q:
            nearest += 1
        # A query that is a target too meets the later ones in their turn.
        later = 0 if nearest < len(targets) and targets[nearest] == q else _NEIGHBOURS
        for t in targets[max(0, nearest - _NEIGHBOURS) : nearest + later]:
            if words[t] != words[q]:
                continue
            one, other = holders[q], holders[t]
            head, other_head = _head(heads, owners[one]), _head(heads, owners[other])
            if head == other_head:
                continue
            a, b = codes[starts[one] : stops[one]], codes[starts[other] : stops[other]]
            shift, opposite = (places[t] >> 1) - (places[q] >> 1), (places[t] ^ places[q]) & 1
            if places[q] & 1:
                shift = len(b) - len(a) - shift
            if (
                ((shift == 0 or shift == len(b) - len(a)) and _variants(a, b, opposite, least_bits))
                or _overlap(a, b, opposite, shift)
                or _share_words(
                    rare_words[rare_bounds[one] : rare_bounds[one + 1]],
                    rare_words[rare_bounds[other] : rare_bounds[other + 1]],
                    weights,
                    min(least[one], least[other]),
                )
            ):
                heads[max(head, other_head)] = min(head, other_head)


@kernel(inline="always")
def _head(heads: np.ndarray, member: int) -> int:
    while heads[member] != member:
        heads[member] = heads[heads[member]]
        member = heads[member]
    return member


@kernel(inline="always")
def _base(bases: np.ndarray, index: int, opposite: int) -> int:
    """On the other strand, an unknown base is 7."""
    return int(bases[len(bases) - 1 - index] ^ 3 if opposite else bases[index])


@kernel()
def _variants(a: np.ndarray, b: np.ndarray, opposite: int, least_bits: float) -> bool:
    """Whether they agree from end to end, with at most one gap, in many more bases than by luck."""
    shorter = min(len(a), len(b))
    known = from_start = from_end = best_lead = at_start = before_end = 0
    for i in range(shorter):
        other = _base(b, i, opposite)
        known += (a[i] | other) < UNKNOWN
        from_start += (a[i] == other) & (other < UNKNOWN)
        other = _base(b, len(b) - shorter + i, opposite)
        from_end += (a[len(a) - shorter + i] == other) & (other < UNKNOWN)
        best_lead = max(best_lead, from_start - from_end)
        at_start = from_start if i < _END else at_start
        before_end = from_end if i < shorter - _END else before_end
    if from_end + best_lead >= max(len(a), len(b)):
        return True
    if max(at_start, from_end - before_end) < min(_LEAST_AT_END, shorter - 2):
        return False
    identity = min((from_end + best_lead) / max(known, shorter / 2), 0.999)
    bits = identity * np.log2(4 * identity) + (1 - identity) * np.log2(4 * (1 - identity) / 3)
    return bool(identity >= _LEAST_IDENTITY and known * bits >= least_bits)


@kernel()
def _overlap(a: np.ndarray, b: np.ndarray, opposite: int, shift: int) -> bool:
    """Whether a[i] matches b[i + shift] from end to end. A repeat in other flanks does not."""
    first, last = max(0, -shift), min(len(a), len(b) - shift)
    shorter = min(len(a), len(b))
    allowed = _MOST_MISMATCHES * (last - first) ** 3 / shorter**2
    matches = 0
    for step in range(last - first):  # from both ends inwards, as flanks differ soonest
        i = last - 1 - step // 2 if step & 1 else first + step // 2
        other = _base(b, i + shift, opposite)
        if (a[i] | other) < UNKNOWN:
            matches += a[i] == other
            if (allowed := allowed - (a[i] != other)) < 0:
                return False
    return matches >= max(min(_LEAST_OVERLAP, max(shorter, 16)), _LEAST_OVERLAP_SHARE * shorter)


@kernel()
def _share_words(a: np.ndarray, b: np.ndarray, weights: np.ndarray, least: float) -> bool:
    """Whether the words that two sorted lists have in common weigh so much. None weighs over 1."""
    i = j = shared = 0
    while i < len(a) and j < len(b) and least <= shared + min(len(a) - i, len(b) - j):
        shared += (a[i] == b[j]) * weights[a[i]]
        i, j = i + (a[i] <= b[j]), j + (a[i] >= b[j])
    return shared >= least
