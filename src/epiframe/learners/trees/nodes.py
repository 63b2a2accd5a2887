"""Grown trees as four plain arrays, and prediction from them.

`nodes` lists tree after tree, each depth first, so that a split is followed by its left side. A
split is an index into `columns` and `thresholds`. A leaf is `PURE - c` if all of it is class c,
or `MIXED`, which takes the next row of `shares`. Links are not stored, but worked out on loading.
"""

from collections.abc import Callable

import numpy as np

from epiframe import threads
from epiframe.jit import kernel

MIXED, PURE = -1, -2
_ROWS_A_TASK = 1024

Arrays = dict[str, np.ndarray]


def compact(nodes: np.ndarray, shares: np.ndarray, edges: np.ndarray) -> Arrays:
    """The arrays for splits that index `edges.flat`, with only the edges that they use."""
    splits = np.flatnonzero(nodes >= 0)
    used = np.zeros(edges.shape, bool)
    used.ravel()[nodes[splits]] = True
    nodes[splits] = (np.cumsum(used) - 1)[nodes[splits]]
    columns = np.nonzero(used)[0].astype(np.uint32)
    return {"nodes": nodes, "columns": columns, "thresholds": edges[used], "shares": shares}


def by_blocks(function: Callable[[np.ndarray], np.ndarray], X: np.ndarray) -> np.ndarray:
    blocks = [X[start : start + _ROWS_A_TASK] for start in range(0, len(X), _ROWS_A_TASK)]
    return np.vstack(threads.thread_map(function, blocks))


class Forests:
    """Forests of equally many trees, ready to predict.

    The kernels check no bounds and files are not trusted, so every index is checked here.
    """

    def __init__(self, arrays: Arrays, forests: int, width: int, classes: int) -> None:
        nodes, columns, thresholds, shares = (
            np.ascontiguousarray(arrays[name])
            for name in ("nodes", "columns", "thresholds", "shares")
        )
        _require(
            (nodes.dtype, columns.dtype) == (np.int32, np.uint32)
            and thresholds.dtype == shares.dtype == np.float32
            and nodes.ndim == columns.ndim == 1
            and thresholds.shape == columns.shape
            and 0 < len(nodes) < 2**31
            and PURE - classes < nodes.min() <= nodes.max() < len(columns)
            and (columns < width).all()
            and shares.shape == (np.count_nonzero(nodes == MIXED), classes)
            and (shares >= 0).all()
            and (np.abs(shares.sum(axis=1) - 1) < 0.5).all()
        )
        links, roots = np.empty(len(nodes), np.uint32), np.empty(len(nodes), np.uint32)
        trees = _link(nodes, classes, links, roots)
        _require(trees > 0 and forests > 0 and trees % forests == 0)
        self._roots = roots[:trees].reshape(forests, -1).copy()
        self._votes = np.vstack([np.eye(classes, dtype=np.float32), shares])
        self._splits = nodes, links, columns, thresholds
        self._width = width

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Rows x forests x classes."""
        _require(X.shape[1] >= self._width)
        sums = np.zeros((len(X), len(self._roots), self._votes.shape[1]))
        _add_votes(
            X, self._roots, *self._splits, self._votes, np.empty((2, len(X)), np.uint32), sums
        )
        return np.asarray(sums / sums.sum(axis=2, keepdims=True))


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("the forest's nodes are inconsistent")


@kernel()
def _link(nodes: np.ndarray, classes: int, links: np.ndarray, roots: np.ndarray) -> int:
    """Link each split to its right side, and each leaf to its votes.

    Returns the number of trees, or 0 if the last is unfinished. Until a split has its right side,
    its link holds the split that was waiting before it.
    """
    trees, mixed, waiting, last = 0, classes, 0, 0
    for node in range(len(nodes)):
        if node == 0 or nodes[node - 1] < 0:
            if waiting:
                earlier = links[last]
                links[last] = node
                last, waiting = earlier, waiting - 1
            else:
                roots[trees] = node
                trees += 1
        if nodes[node] >= 0:
            links[node] = last
            last, waiting = node, waiting + 1
        elif nodes[node] == MIXED:
            links[node] = mixed
            mixed += 1
        else:
            links[node] = PURE - nodes[node]
    return 0 if waiting else trees


@kernel()
def _add_votes(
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
