"""Boosted trees, read from LightGBM's and XGBoost's own formats for our much faster walk.

So a model needs neither library to predict, and no version of them can change its scores. Only
numeric splits occur, and no value is ever missing.
"""

import json
import re
from dataclasses import dataclass

import numpy as np

from epiframe.core.predictor import Predictor, by_blocks, from_raw_scores, require_floats
from epiframe.jit import kernel
from epiframe.learners.trees.nodes import MIXED, Walk, rounded_down


@dataclass(eq=False)
class Boosted(Predictor):
    """The arrays of nodes.py. Each round has a tree for each of the intercepts."""

    nodes: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray
    intercepts: np.ndarray
    width: int
    regression: bool = False

    def __post_init__(self) -> None:
        require_floats("The intercepts", self.intercepts, None)
        arrays = self.nodes, self.columns, self.thresholds, self.leaves[:, None]
        self._walk = Walk(*arrays, len(self.intercepts), self.width, interleaved=True)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        sums = by_blocks(self._walk.sums, X, self.width)
        return from_raw_scores(sums[:, :, 0] + self.intercepts, self.regression)


def read_lightgbm(text: str, outputs: int, width: int, regression: bool = False) -> Boosted:
    def field(name: str, dtype: type = np.int64) -> np.ndarray:
        return np.fromstring(" ".join(re.findall(f"\n{name}=(.*)", text)).strip(), dtype, sep=" ")

    sizes = field("num_leaves")
    # Here all trees' splits come first, then their leaves, which LightGBM numbers -1, -2, ...
    first_split = np.cumsum(sizes - 1) - (sizes - 1)
    first_leaf = np.cumsum(sizes) - sizes + np.sum(sizes - 1)
    links = np.array([field("left_child"), field("right_child")])
    splits, leaves = (np.repeat(first, sizes - 1) for first in (first_split, first_leaf))
    links = np.where(links < 0, leaves + ~links, splits + links)
    nodes, columns, cuts, values = _depth_first(
        np.where(sizes > 1, first_split, first_leaf),
        np.pad(links, [(0, 0), (0, sizes.sum())], constant_values=-1),
        field("split_feature"),
        np.append(field("threshold", float), field("leaf_value", float)),
    )
    return Boosted(nodes, columns, rounded_down(cuts), values, np.zeros(outputs), width, regression)


def read_xgboost(ubjson: bytes, outputs: int, width: int, regression: bool = False) -> Boosted:
    def field(header: bytes, dtype: str) -> list[np.ndarray]:
        """Each is a key and a type, then its length in eight bytes, then the values."""
        found = re.finditer(re.escape(header) + b"L(.{8})", ubjson, re.DOTALL)
        return [np.frombuffer(ubjson, dtype, int.from_bytes(m[1]), m.end()) for m in found]

    left, right = (field(key + b"[$l#", ">i4") for key in (b"left_children", b"right_children"))
    sizes = np.array([*map(len, left)])
    roots, links = np.cumsum(sizes) - sizes, np.array([np.hstack(left), np.hstack(right)])
    nodes, columns, cuts, leaves = _depth_first(
        roots,
        np.where(links < 0, -1, links + np.repeat(roots, sizes)),
        np.hstack(field(b"split_indices[$l#", ">i4")),
        np.hstack(field(b"split_conditions[$d#", ">f4"), dtype=float),
    )
    # One number before XGBoost 3.1, and a list since. For two classes it is a probability.
    base = np.full(outputs, json.loads(field(b"base_scoreS", "u1")[0].tobytes()), float)
    intercepts = np.log(base / (1 - base)) if outputs == 1 and not regression else base
    below = np.nextafter(cuts.astype(np.float32), -np.inf)  # a value on the cut goes right
    return Boosted(nodes, columns, below, leaves, intercepts, width, regression)


def _depth_first(
    roots: np.ndarray, links: np.ndarray, columns: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, ...]:
    """From nodes' left and right links, which are -1 at a leaf, and their cuts or leaf values."""
    ends = np.append(roots, links)
    if links.shape != (2, len(values)) or not -1 <= ends.min() <= ends.max() < len(values):
        raise ValueError("a tree's nodes are inconsistent")
    order = _visited(roots, links)
    is_split = links[0, order] >= 0
    nodes = np.where(is_split, np.cumsum(is_split) - 1, MIXED).astype(np.int32)
    splits, leaves = order[is_split], order[~is_split]
    return nodes, columns[splits].astype(np.uint32), values[splits], values[leaves]


@kernel()
def _visited(roots: np.ndarray, links: np.ndarray) -> np.ndarray:
    count, most = 0, links.shape[1]
    order, waiting = np.empty(most, np.int64), np.empty(most + 1, np.int64)
    for root in roots:
        waiting[0], top = root, 0
        while top >= 0:
            if count == most:
                raise ValueError("a tree's nodes form a cycle")
            node = order[count] = waiting[top]
            count, top = count + 1, top - 1
            if links[0, node] >= 0:
                waiting[top + 1], waiting[top + 2] = links[1, node], links[0, node]
                top += 2
    return order[:count]
