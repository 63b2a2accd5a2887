"""Negatives that are shuffles of the positives, with the same count of each dinucleotide."""

from dataclasses import replace

import numpy as np

from epiframe.core.alphabet import UNKNOWN
from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences
from epiframe.core.texts import objects, repeated
from epiframe.jit import kernel, mix

SHUFFLED = "shuffled"  # stands where a file of negatives would


def with_shuffles(positives: Examples, label: str, seed: int) -> tuple[Examples, Examples]:
    """The positives and a shuffle of each, which shares its group and keeps its place."""
    hashes = positives.sequences.hashes()[positives.parts[:, 0]].tolist()
    named = zip(positives.group_texts, hashes, strict=True)
    positives = replace(positives, group_texts=objects(own or f"{key:x}" for own, key in named))
    return positives, replace(
        positives,
        sequences=shuffled(positives.sequences, seed),
        ids=objects(f"{own}_{SHUFFLED}" for own in positives.ids),
        label_texts=repeated(label, len(positives)),
    )


def as_fasta(rows: Examples) -> str:
    return "".join(f">{name}\n{dna}\n" for name, dna in zip(rows.ids, rows.part(0), strict=True))


def shuffled(sequences: Sequences, seed: int) -> Sequences:
    """Each depends on its original and the seed alone. Unknown bases stay in place."""
    codes, seeds = sequences.codes.copy(), sequences.hashes() ^ np.uint64(mix(np.uint64(seed)))
    _shuffle_rows(codes, sequences.bounds, seeds)
    return Sequences(codes, sequences.bounds)


@kernel()
def _shuffle_rows(codes: np.ndarray, bounds: np.ndarray, seeds: np.ndarray) -> None:
    for row in range(len(seeds)):
        start, stop, state = bounds[row], bounds[row + 1], seeds[row : row + 1]
        for end in range(start, stop + 1):
            if end == stop or codes[end] == UNKNOWN:
                if end - start > 3:
                    _shuffle(codes[start:end], state)
                start = end + 1


@kernel(inline="always")
def _below(count: int, state: np.ndarray) -> np.int64:
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return np.int64(mix(state[0]) % np.uint64(count))


@kernel()
def _shuffle(codes: np.ndarray, state: np.ndarray) -> None:
    """A uniform Euler path through the dinucleotides (Altschul and Erickson 1985).

    The last steps out of the bases must form a tree towards the final base. Random walks with
    their loops erased draw such a tree uniformly (Wilson 1996), and the other steps are free.
    """
    followers, counts = np.empty((4, len(codes)), np.uint8), np.zeros(4, np.int64)
    for i in range(len(codes) - 1):
        followers[codes[i], counts[codes[i]]] = codes[i + 1]
        counts[codes[i]] += 1
    in_tree = counts == 0
    in_tree[codes[-1]] = True
    for first in range(4):
        base = first
        while not in_tree[base]:  # a base's last step is kept at index 0
            own, chosen = followers[base], _below(counts[base], state)
            own[0], own[chosen] = own[chosen], own[0]
            base = own[0]
        base = first
        while not in_tree[base]:
            in_tree[base] = True
            base = followers[base, 0]
    final = codes[-1]
    for i in range(len(codes) - 1):
        base = codes[i]
        left, reserved = counts[base] - 1, int(base != final)
        chosen = reserved + _below(left + 1 - reserved, state) if left else 0
        codes[i + 1], followers[base, chosen] = followers[base, chosen], followers[base, left]
        counts[base] = left
