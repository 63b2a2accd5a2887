"""The loops of `background.py`: the make-up of windows, and greedy matching."""

import numpy as np

from epiframe.jit import kernel

GC_BINS, REPEAT_BINS = 101, 21  # steps of 1% and of 5%

# Three counters in one integer: G or C, lower case (soft-masked repeats), and unknown.
_BITS = 21
LONGEST = (1 << _BITS) - 1
_COUNTS = np.array(
    [
        (letter in "GCgc")
        | (letter in "acgtu") << _BITS
        | (letter not in "ACGTUacgtu") << 2 * _BITS
        for letter in map(chr, range(256))
    ]
)


@kernel()
def make_up(letters: np.ndarray, width: int, stride: int) -> np.ndarray:
    """For a window at every stride: its GC bin, its repeat bin, and its unknown bases."""
    sums = np.empty(len(letters) + 1, np.int64)
    sums[0] = total = 0
    for i in range(len(letters)):
        total += _COUNTS[letters[i]]  # carries between the counters cancel in a difference
        sums[i + 1] = total
    found = np.empty((max(0, (len(letters) - width) // stride + 1), 3), np.int32)
    for window in range(len(found)):
        counts = sums[window * stride + width] - sums[window * stride]
        unknown = counts >> 2 * _BITS & LONGEST
        known = max(1, width - unknown)
        found[window, 0] = int((counts & LONGEST) * (GC_BINS - 1) / known + 0.5)
        found[window, 1] = int((counts >> _BITS & LONGEST) * (REPEAT_BINS - 1) / known + 0.5)
        found[window, 2] = unknown
    return found


@kernel()
def assign(
    wanted: np.ndarray,
    steps: np.ndarray,
    cells: np.ndarray,
    bounds: np.ndarray,
    taken: np.ndarray,
    reach: int,
) -> np.ndarray:
    """For each wanted (GC, repeat) bin, the index of a candidate, or -1.

    Candidates are sorted by bin, between `bounds`, and `steps` lead to other bins, nearest first.
    A candidate's cell is its position on a grid; none is chosen within `reach` of a `taken` one.
    """
    chosen, unused = np.empty(len(wanted), np.int64), bounds.copy()
    for row in range(len(wanted)):
        chosen[row] = -1
        for step in range(len(steps)):
            gc, repeat = wanted[row, 0] + steps[step, 0], wanted[row, 1] + steps[step, 1]
            if not (0 <= gc < GC_BINS and 0 <= repeat < REPEAT_BINS):
                continue
            key = gc * REPEAT_BINS + repeat
            while chosen[row] < 0 and unused[key] < bounds[key + 1]:
                cell, free = cells[unused[key]], True
                for near in range(max(0, cell - reach), min(len(taken), cell + reach + 1)):
                    free = free and not taken[near]
                if free:
                    chosen[row], taken[cell] = unused[key], True
                unused[key] += 1
            if chosen[row] >= 0:
                break
    return chosen
