"""The RBF function in a form that vectorises.

The whole package works with `exp(-gamma d) - 1`. An SVM's coefficients sum to zero, so the
constant changes nothing, and without it float32 keeps its precision however small gamma is.
"""

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from epiframe.jit import kernel

Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.intp]

FUSED = {"contract"}
# Sums may be reordered, so that they vectorise. Unlike full fastmath, infinities stay meaningful.
REORDERED = {"contract", "reassoc", "nsz"}


@kernel(fastmath=FUSED, forceinline=True)
def rbf_minus_one(exponent: float) -> float32:
    """`exp(-exponent) - 1` in float32. The C library's would be called one value at a time."""
    x = float32(exponent)
    x = x if x > float32(0) else float32(0)
    x = x if x < float32(30) else float32(30)
    halvings = np.rint(x * float32(1.4426950408889634))
    # The rest is within ln(2) / 2 of zero. ln(2) comes in two parts, the first exact in float32.
    rest = halvings * float32(0.693359375) - x + halvings * float32(-2.12194440e-4)
    series = float32(1 / 720) + rest * float32(1 / 5040)
    series = float32(1 / 120) + rest * series
    series = float32(1 / 24) + rest * series
    series = float32(1 / 6) + rest * series
    series = float32(1 / 2) + rest * series
    series = rest + rest * rest * series
    power = np.int32((127 - np.int32(halvings)) << 23).view(float32)
    return power * series + (power - float32(1))


@kernel(fastmath=FUSED)
def fill_rbf(distances: Singles, gamma: float, out: Singles, out_rows: Indices, start: int) -> None:
    """Write the kernel of a block of distances to `out[out_rows, start:]`."""
    for row in range(len(distances)):
        source, target = distances[row], out[out_rows[row]][start:]
        for column in range(len(source)):
            target[column] = rbf_minus_one(float32(gamma) * source[column])


@kernel(fastmath=REORDERED, forceinline=True)
def weighted_sum(values: Singles, weights: Doubles) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index] * weights[index]
    return total
