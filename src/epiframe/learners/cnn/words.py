"""Words that go with the targets. A filter that starts from one needs few rows to find a motif."""

import numpy as np

from epiframe.core.sequences import Sequences
from epiframe.jit import kernel

LENGTH = 7


def enriched_words(
    parts: list[Sequences], targets: np.ndarray, weights: np.ndarray, both_strands: bool
) -> np.ndarray:
    """Words x bases, the most enriched or depleted first. The targets' columns take turns."""
    weights = weights / weights.mean()
    residuals = weights[:, None] * (targets - np.average(targets, axis=0, weights=weights))
    values = np.column_stack([residuals, weights**2])
    sums = [_sums(part.codes, part.bounds, values, both_strands) for part in parts]
    evidence = np.max([abs(each[:, :-1]) / np.sqrt(each[:, -1:] + 2) for each in sums], axis=0)
    ranked = np.argsort(-evidence, axis=0, kind="stable").ravel()
    ranked = ranked[np.sort(np.unique(ranked, return_index=True)[1])]
    return np.column_stack(np.unravel_index(ranked, [4] * LENGTH))


@kernel()
def _sums(
    codes: np.ndarray, bounds: np.ndarray, values: np.ndarray, both_strands: bool
) -> np.ndarray:
    """For each word, the sum of the values of the rows that hold it."""
    sums, last_row = np.zeros((4**LENGTH, values.shape[1])), np.zeros(4**LENGTH, np.int64)
    for row in range(len(values)):
        forward = reverse = known = 0
        for at in range(bounds[row], bounds[row + 1]):
            base, known = int(codes[at]) & 3, known + 1 if codes[at] < 4 else 0
            forward = (forward << 2 | base) & (4**LENGTH - 1)
            reverse = reverse >> 2 | (3 - base) << 2 * (LENGTH - 1)
            word = min(forward, reverse) if both_strands else forward
            if known >= LENGTH and last_row[word] <= row:
                last_row[word] = row + 1
                for column in range(values.shape[1]):
                    sums[word, column] += values[row, column]
    return sums
