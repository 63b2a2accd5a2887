"""`dataset.genome=decoy`: the negative control."""

import zlib

import numpy as np

from epiframe.core.places import chromosome_key
from epiframe.jit import kernel, mix


class DecoyGenome:
    """Meaningless DNA, made from the seed and the position alone, on endless chromosomes."""

    name = "decoy"

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def chromosomes(self) -> dict[str, int]:
        return {"chr1": 2**28}  # any stands for all

    def length(self, chrom: str) -> int:
        return 2**40

    def fetch(self, chrom: str, start: int, end: int) -> str:
        stream = np.uint64(self.seed << 32 | zlib.crc32(chromosome_key(chrom).encode()))
        return str(_letters(stream, start, end).tobytes().decode())


@kernel()
def _letters(stream: np.uint64, start: int, end: int) -> np.ndarray:
    acgt = np.array([65, 67, 71, 84], np.uint8)
    letters = np.empty(end - start, np.uint8)
    origin = mix(stream)
    for i in range(len(letters)):
        bits = mix(origin + np.uint64(start + i) * np.uint64(0x9E3779B97F4A7C15))
        letters[i] = acgt[bits >> np.uint64(62)]
    return letters
