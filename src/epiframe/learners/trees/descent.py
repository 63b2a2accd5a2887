"""Two ways to send rows down trees and add up their leaves. nodes.py describes the arrays."""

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


@kernel()
def sweep_nodes(
    columns_of_X: np.ndarray,
    roots: np.ndarray,
    nodes: np.ndarray,
    links: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    votes: np.ndarray,
    reached: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Every split is put to all rows, and moves those that are at it. For small trees that is
    quicker than following each row, because the processor compares many at once.
    """
    for forest in range(len(roots)):
        for root in roots[forest]:
            for row in range(len(reached)):
                reached[row] = root
            node, open_ends = np.int64(root), 1
            while open_ends:
                split = nodes[node]
                if split >= 0:
                    values, threshold = columns_of_X[columns[split]], thresholds[split]
                    here, left, right = np.uint32(node), np.uint32(node + 1), links[node]
                    for row in range(len(reached)):
                        at, onward = reached[row], right if values[row] > threshold else left
                        reached[row] = onward if at == here else at
                node, open_ends = node + 1, open_ends + (1 if split >= 0 else -1)
            for label in range(votes.shape[1]):
                for row in range(len(reached)):
                    sums[row, forest, label] += votes[links[reached[row]], label]
