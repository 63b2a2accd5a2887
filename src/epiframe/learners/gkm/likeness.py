"""What a pair of words adds to the kernel, by its number of mismatches.

Such a function is a convolution over all words. The Walsh-Hadamard transform makes it diagonal,
with one eigenvalue for each number of non-zero bases in an index.
"""

from functools import cache
from math import comb

import numpy as np

KERNELS = ("lsgkm", "counts")
_GRID = 2.0**32  # sums of multiples of 1 / _GRID are exact, so running sums do not drift


def likeness(kernel: str, length: int, k: int, mismatches: int) -> np.ndarray:
    """For 0 to `length` mismatches, as a share of what identical words add (Ghandi et al. 2014)."""
    if kernel == "counts":  # the gapped k-mers that both words hold
        found = np.array([comb(length - m, k) for m in range(length + 1)], float)
    else:
        # Estimating all words' counts from the gapped ones projects onto the eigenvectors up to k.
        # That filter is cut at its first weight that is not positive, and applied to both words.
        weights = _krawtchouk(length) @ (np.arange(length + 1) <= k)
        weights *= np.cumprod(weights > 0)
        found = _krawtchouk(length) @ eigenvalues(weights) ** 2
    found[mismatches + 1 :] = 0
    return np.asarray(np.round(found / found[0] * _GRID) / _GRID)


def eigenvalues(by_mismatches: np.ndarray) -> np.ndarray:
    return np.asarray(_krawtchouk(len(by_mismatches) - 1) @ by_mismatches)


@cache
def _krawtchouk(length: int) -> np.ndarray:
    """K_m(j) at [j, m], for four letters. Its square is 4^length times the identity."""

    def value(j: int, m: int) -> int:
        terms = range(m + 1)
        return sum((-1) ** i * 3 ** (m - i) * comb(j, i) * comb(length - j, m - i) for i in terms)

    return np.array([[value(j, m) for m in range(length + 1)] for j in range(length + 1)], float)
