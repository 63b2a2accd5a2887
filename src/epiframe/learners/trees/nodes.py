"""Grown trees as four plain arrays, and prediction from them.

`nodes` lists tree after tree, each depth first, so that a split is followed by its left side. A
split is an index into `columns` and `thresholds`. A leaf is `PURE - c` if all of it is class c,
or `MIXED`, which takes the next row of `shares`. Links are not stored, but worked out on loading.
"""

from functools import cached_property

import numpy as np

from epiframe.jit import kernel
from epiframe.learners.trees.descent import step_down
from epiframe.learners.trees.sweep import Sweep

MIXED, PURE = -1, -2
_SMALL_TREE, _ENOUGH_TO_SWEEP = 2500, 64  # nodes, and rows

Arrays = dict[str, np.ndarray]


def compact(nodes: np.ndarray, shares: np.ndarray, edges: np.ndarray) -> Arrays:
    """The arrays for splits that index `edges.flat`, with only the edges that they use."""
    splits = np.flatnonzero(nodes >= 0)
    used = np.zeros(edges.shape, bool)
    used.ravel()[nodes[splits]] = True
    nodes[splits] = (np.cumsum(used) - 1)[nodes[splits]]
    columns = np.nonzero(used)[0].astype(np.uint32)
    return {"nodes": nodes, "columns": columns, "thresholds": edges[used], "shares": shares}


def rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """A float32 exceeds a threshold just when it exceeds that threshold rounded down."""
    nearest = np.clip(thresholds, -3e38, 3e38).astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)


class Walk:
    """Sets of equally many trees, ready to sum their leaves.

    The kernels check no bounds and files are not trusted, so every index is checked here.
    """

    def __init__(
        self,
        nodes: np.ndarray,
        columns: np.ndarray,
        thresholds: np.ndarray,
        leaves: np.ndarray,
        sets: int,
        width: int,
        interleaved: bool = False,
    ) -> None:
        _require(
            (nodes.dtype, columns.dtype, thresholds.dtype) == (np.int32, np.uint32, np.float32)
            and nodes.ndim == columns.ndim == leaves.ndim - 1 == 1
            and thresholds.shape == columns.shape
            and 0 < len(nodes) < 2**31
            and PURE - leaves.shape[1] < nodes.min() <= nodes.max() < len(columns)
            and (columns < width).all()
            and len(leaves) == np.count_nonzero(nodes == MIXED)
            and np.isfinite(leaves).all()
            and np.isfinite(thresholds).all()
        )
        links, roots = np.empty(len(nodes), np.uint32), np.empty(len(nodes), np.uint32)
        trees = _link(nodes, leaves.shape[1], links, roots)
        _require(trees > 0 and sets > 0 and trees % sets == 0)
        self._roots = roots[:trees].reshape(sets, -1, order="F" if interleaved else "C").copy()
        self._votes = np.vstack([np.eye(leaves.shape[1]), leaves])
        self._splits = nodes, links, columns, thresholds
        self._width = width

    def sums(self, X: np.ndarray) -> np.ndarray:
        """Rows x sets x the values of a leaf."""
        _require(X.shape[1] >= self._width)
        if len(self._splits[0]) <= _SMALL_TREE * self._roots.size and len(X) >= _ENOUGH_TO_SWEEP:
            return self._sweep.sums(X)
        sums = np.zeros((len(X), len(self._roots), self._votes.shape[1]))
        scratch = np.empty((2, len(X)), np.uint32)
        step_down(X, self._roots, *self._splits, self._votes, scratch, sums)
        return sums

    @cached_property
    def _sweep(self) -> Sweep:
        return Sweep(self._roots, *self._splits, self._votes)


class Forests(Walk):
    def __init__(self, arrays: Arrays, forests: int, width: int, classes: int) -> None:
        nodes, columns, thresholds, shares = (
            np.ascontiguousarray(arrays[name])
            for name in ("nodes", "columns", "thresholds", "shares")
        )
        super().__init__(nodes, columns, thresholds, shares, forests, width)
        are_shares = (shares >= 0).all() and (np.abs(shares.sum(axis=1) - 1) < 0.5).all()
        _require(shares.shape[1] == classes and are_shares)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Rows x forests x classes."""
        sums = self.sums(X)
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
