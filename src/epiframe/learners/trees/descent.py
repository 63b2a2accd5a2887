"""Follows rows down trees and adds up their leaves. nodes.py describes the arrays."""

import numpy as np

from epiframe.jit import kernel


@kernel()
def step_down(
    X: np.ndarray,
    roots: np.ndarray,
    nodes: np.ndarray,
    links: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    votes: np.ndarray,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    """All rows take one step down a tree at a time. With no branch to guess and no step that
    depends on the one before, the processor overlaps their waits for memory.
    """
    walking, reached = scratch[0], scratch[1]
    for forest in range(len(roots)):
        for root in roots[forest]:
            for row in range(len(X)):
                walking[row], reached[row] = row, root
            count = np.uint64(len(X) if nodes[root] >= 0 else 0)
            while count:
                kept = np.uint64(0)
                for index in range(count):
                    row = walking[index]
                    node = np.uint64(reached[row])
                    split, left = np.uint32(nodes[node]), node + np.uint64(1)
                    goes_right = np.uint64(X[row, columns[split]] > thresholds[split])
                    node = left + ((links[node] - left) & -goes_right)
                    walking[kept], reached[row] = row, node
                    kept += np.uint64(nodes[node] >= 0)
                count = kept
            for row in range(len(X)):
                for label in range(votes.shape[1]):
                    sums[row, forest, label] += votes[links[reached[row]], label]
