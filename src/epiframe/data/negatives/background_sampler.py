"""Finds windows of a wanted make-up on one chromosome."""

import numpy as np

from epiframe.core.rows import NEAR
from epiframe.data.genome.decoy import DecoyGenome
from epiframe.data.genome.windows import Genome
from epiframe.data.negatives import background_kernels as kernels

_BLOCK = 1 << 14  # a chromosome is sampled in stretches of this many bases
_ENOUGH_MATCHED = 0.98  # sampling stops once this share has a close match,
_MOST_CANDIDATES = 5000  # or at this many candidates for each positive
_WALL_EVERY = 8  # one in so many gaps between positives stays open, so that groups stay apart

# Steps from a (GC, repeat) bin to every other, nearest first. GC counts for more.
_STEPS = (
    np.mgrid[1 - kernels.GC_BINS : kernels.GC_BINS, 1 - kernels.REPEAT_BINS : kernels.REPEAT_BINS]
    .reshape(2, -1)
    .T
)
_STEPS = _STEPS[np.argsort(_STEPS**2 @ [2, 1], kind="stable")]
_CLOSE_STEPS = _STEPS[:9]  # within one bin of each


def raw_letters(genome: Genome, chrom: str, start: int, end: int) -> np.ndarray:
    text = genome.fetch(chrom, max(start, 0), min(end, genome.length(chrom) or 0))
    return np.frombuffer(text.encode("ascii", "replace"), np.uint8)


def _clear_of(spans: np.ndarray, starts: np.ndarray, width: int, margin: int = 0) -> np.ndarray:
    """Which windows lie at least `margin` from all spans, which are sorted by start."""
    reach = np.maximum.accumulate(np.append(-2 * margin - 1, spans[:, 1]))
    return reach[np.searchsorted(spans[:, 0], starts + width + margin)] <= starts - margin


class Sampler:
    """Reads ever more of one chromosome, in random blocks, until the positives are matched."""

    def __init__(
        self,
        genome: Genome,
        chrom: str,
        width: int,
        used: np.ndarray,
        excluded: np.ndarray | None,
        rng: np.random.Generator,
    ) -> None:
        self.genome, self.chrom, self.width, self.used, self.rng = genome, chrom, width, used, rng
        self.stride, self.block = max(width // 4, 50), max(_BLOCK, 8 * width)
        self.length = genome.length(chrom) or 0
        if isinstance(genome, DecoyGenome):  # endless, so stay where the positives are
            self.length = max(int(used.max()), 5 * len(used) * (width + NEAR), 64 * self.block)
        reach = np.maximum.accumulate(used[:, 1])[:-1]
        walls = reach[used[1:, 0] - reach > NEAR][_WALL_EVERY - 1 :: _WALL_EVERY]
        self.barred = [used, np.column_stack([walls, walls + NEAR + 1])]
        self.barred += [] if excluded is None else [excluded]

    def match(self, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each wanted bin, a start (or -1) and its bin."""
        blocks = self.rng.permutation(np.arange(0, self.length, self.block))
        pool, done = np.empty((0, 3), np.int64), 0
        while True:
            more = blocks[done : max(2 * done, len(wanted) // 2, 64)]
            pool, done = np.vstack([pool, self._candidates(np.sort(more))]), done + len(more)
            taken = np.zeros(self.length // self.stride + 1, bool)
            # A close match that is related to no other row, wherever there is one.
            apart = pool[_clear_of(self.used, pool[:, 0], self.width, NEAR + 1)]
            found = self._assign(wanted, _CLOSE_STEPS, apart, taken, NEAR + 1)
            left = found[:, 0] < 0
            plenty = len(pool) >= _MOST_CANDIDATES * len(wanted)
            if left.mean() <= 1 - _ENOUGH_MATCHED or plenty or done == len(blocks):
                break
        if left.any():
            found[left] = self._assign(wanted[left], _STEPS, pool, taken, 0)
        return found[:, 0], found[:, 1:]

    def _candidates(self, blocks: np.ndarray) -> np.ndarray:
        """Rows of (start, GC bin, repeat bin)."""
        firsts = blocks + self.rng.integers(self.stride, size=len(blocks))  # on no common grid
        firsts = firsts[firsts < self.length]
        pieces = [np.empty((0, 3), np.int32)] + [
            kernels.make_up(
                raw_letters(
                    self.genome,
                    self.chrom,
                    first,
                    min(first + self.block + self.width - 1, self.length),
                ),
                self.width,
                self.stride,
            )
            for first in firsts.tolist()
        ]
        counts, found = [len(piece) for piece in pieces], np.vstack(pieces)
        before = np.cumsum(counts)[:-1]
        starts = (
            np.repeat(firsts - before * self.stride, counts[1:])
            + np.arange(len(found)) * self.stride
        )
        usable = found[:, 2] == 0
        for spans in self.barred:
            usable &= _clear_of(spans, starts, self.width)
        return np.column_stack([starts[usable], found[usable, :2]])

    def _assign(
        self, wanted: np.ndarray, steps: np.ndarray, pool: np.ndarray, taken: np.ndarray, gap: int
    ) -> np.ndarray:
        keys = (pool[:, 1] * kernels.REPEAT_BINS + pool[:, 2]).astype(np.int16)
        order = self.rng.permutation(len(pool))
        order = order[np.argsort(keys[order], kind="stable")]
        bounds = np.cumsum(
            np.bincount(keys + 1, minlength=kernels.GC_BINS * kernels.REPEAT_BINS + 1)
        )
        reach = -(-(self.width + gap) // self.stride)
        chosen = kernels.assign(wanted, steps, pool[order, 0] // self.stride, bounds, taken, reach)
        found = np.full((len(wanted), 3), -1)
        found[chosen >= 0] = pool[order[chosen[chosen >= 0]]]
        return found
