"""Designed libraries: each design turns one random element into its rows."""

import numpy as np
from support import random_dna

from epiframe.core.alphabet import reverse_complement

LEFT, RIGHT, LINKER = "AGGACCGGATCAACT", "CATTGCGTGAACCGA", "GGTACCTCTAGAGTCGACCTGC"
VARIANTS = 30


def edited(rng, element, removed, added=0, at=None):
    at = rng.integers(len(element) - removed + 1) if at is None else at
    return element[:at] + random_dna(rng, added) + element[at + removed :]


def mutated(rng, element, rate):
    codes = np.searchsorted(list("ACGT"), list(element))
    codes += (rng.random(len(codes)) < rate) * rng.integers(1, 4, len(codes))
    return "".join(np.array(list("ACGT"))[codes % 4])


def variants(length, change, count=VARIANTS):
    def design(rng):
        element = random_dna(rng, length)
        return [change(rng, element) for _ in range(count)]

    return design


def tiles(step, wrap=lambda rng, tile: LEFT + tile + RIGHT, count=VARIANTS):
    def design(rng):
        element = random_dna(rng, 145 + step * (count - 1))
        return [wrap(rng, element[step * i :][:145]) for i in range(count)]

    return design


def alleles(flank, left="", right=""):
    def design(rng):
        before, after = random_dna(rng, flank), random_dna(rng, flank)
        return [left + before + base + after + right for base in "ACGT"]

    return design


def either_way(rng, sequence):
    return reverse_complement(sequence) if rng.random() < 0.5 else sequence


def in_a_pool(rng, insert):
    pool = np.random.default_rng(rng.integers(4))
    return random_dna(pool, 18) + insert + random_dna(pool, 18)


DESIGNS = {
    "20 bases scrambled": variants(200, lambda rng, e: edited(rng, e, 20, 20)),
    "5 bases deleted": variants(200, lambda rng, e: edited(rng, e, 5)),
    "5% mutated": variants(200, lambda rng, e: mutated(rng, e, 0.05)),
    "tiles between adapters": tiles(5),
    "four alleles in 31 bases": alleles(15),
    "barcodes": variants(100, lambda rng, e: LEFT + e + LINKER + random_dna(rng, 20) + RIGHT),
    "12 bases inserted": variants(150, lambda rng, e: edited(rng, e, 0, 12)),
    "both orientations": variants(200, lambda rng, e: LEFT + either_way(rng, e) + RIGHT, 8),
    "20 of 80 bases scrambled": variants(80, lambda rng, e: edited(rng, e, 20, 20)),
    "10% mutated": variants(150, lambda rng, e: mutated(rng, e, 0.1)),
    "two rows, 5% mutated": variants(100, lambda rng, e: mutated(rng, e, 0.05), 2),
    "deleted and filled up": variants(100, lambda rng, e: edited(rng, e, 5) + random_dna(rng, 5)),
    "deleted and mutated": variants(120, lambda rng, e: mutated(rng, edited(rng, e, 5), 0.05)),
    "deleted and padded": variants(90, lambda rng, e: edited(rng, e, 9).center(200, "N")),
    "bare barcodes": variants(60, lambda rng, e: random_dna(rng, 20) + e),
    "truncated": variants(200, lambda rng, e: LEFT + e[rng.integers(140) :] + RIGHT),
    "four alleles in 21 bases": alleles(10),
    "alleles in a long scaffold": alleles(15, LINKER[::-1] + LEFT, RIGHT + LINKER),
    "tiles far apart": tiles(100, count=6),
    "tiles with barcodes": tiles(
        90, lambda rng, t: LEFT + t + LINKER + random_dna(rng, 15) + RIGHT, 6
    ),
    "tiles in four pools": tiles(100, in_a_pool, 6),
    "tiles either way round": tiles(90, lambda rng, t: either_way(rng, LEFT + t + RIGHT), 6),
    "mutated tiles": tiles(5, lambda rng, t: LEFT + mutated(rng, t, 0.02) + RIGHT),
    "a base deleted in 31": variants(31, lambda rng, e: edited(rng, e, 1)),
    "three gaps": variants(
        150, lambda rng, e: edited(rng, edited(rng, edited(rng, e, 3), 0, 4), 2)
    ),
    "each fifth scrambled": lambda rng: [
        edited(rng, e, 20, 20, at) for e in [random_dna(rng, 100)] for at in range(0, 100, 20)
    ],
    "in random flanks": variants(
        140, lambda rng, e: random_dna(rng, n := rng.integers(61)) + e + random_dna(rng, 60 - n)
    ),
    "tiles with bare barcodes": tiles(80, lambda rng, t: t + random_dna(rng, 15), 5),
    "tiles with staggered adapters": tiles(
        80, lambda rng, t: random_dna(rng, rng.integers(8)) + LEFT + t + RIGHT, 5
    ),
    "tiles between restriction sites": tiles(80, lambda rng, t: f"GGTACC{t}TCTAGA", 5),
    "either half scrambled": lambda rng: [
        edited(rng, e, size, size, at)
        for e in [random_dna(rng, 100)]
        for at, size in ((0, 0), (0, 50), (50, 50))
    ],
    "a short core in six contexts": variants(
        60, lambda rng, e: random_dna(rng, 50) + e + random_dna(rng, 50), 6
    ),
}


def library(design, elements=60, seed=0):
    """The rows' sequences, and the number of each one's element."""
    rng = np.random.default_rng(seed)
    made = [DESIGNS[design](rng) for _ in range(elements)]
    owners = np.repeat(np.arange(elements), [len(rows) for rows in made])
    return [row for rows in made for row in rows], owners
