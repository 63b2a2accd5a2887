"""Boosted trees, read from LightGBM's and XGBoost's own formats for our much faster walk.

So a model needs neither library to predict, and no version of them can change its scores. Only
numeric splits occur, and no value is ever missing.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from epiframe.core.predictor import Predictor, as_matrix, from_raw_scores, require_floats
from epiframe.learners.trees.nodes import MIXED, Walk, by_blocks, rounded_down


@dataclass(eq=False)
class Boosted(Predictor):
    """The arrays of nodes.py. Each round has a tree for each of the intercepts."""

    nodes: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray
    intercepts: np.ndarray
    width: int

    def __post_init__(self) -> None:
        require_floats("The intercepts", self.intercepts, None)
        arrays = self.nodes, self.columns, self.thresholds, self.leaves[:, None]
        self._walk = Walk(*arrays, len(self.intercepts), self.width, interleaved=True)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        def score(block: np.ndarray) -> np.ndarray:
            sums = self._walk.sums(as_matrix(block, self.width))
            return from_raw_scores(sums[:, :, 0] + self.intercepts)

        return by_blocks(score, X)


def read_lightgbm(text: str, outputs: int, width: int) -> Boosted:
    def field(name: str, dtype: type) -> list[np.ndarray]:
        return [np.array(line.split(), dtype) for line in re.findall(f"\n{name}=(.*)", text)]

    trees = zip(
        *(field(name, int) for name in ("left_child", "right_child", "split_feature")),
        *(field(name, float) for name in ("threshold", "leaf_value")),
        strict=True,
    )
    # LightGBM numbers the leaves -1, -2, ..., so here they follow the splits, backwards.
    linked = (
        (left, right, np.append(columns, np.full(len(leaves), -1)), np.append(cuts, leaves[::-1]))
        for left, right, columns, cuts, leaves in trees
    )
    nodes, columns, cuts, leaves = _depth_first(linked)
    return Boosted(nodes, columns, rounded_down(cuts), leaves, np.zeros(outputs), width)


def read_xgboost(ubjson: bytes, outputs: int, width: int) -> Boosted:
    def field(header: bytes, dtype: str) -> list[np.ndarray]:
        """Each is a key and a type, then its length in eight bytes, then the values."""
        found = re.finditer(re.escape(header) + b"L(.{8})", ubjson, re.DOTALL)
        return [np.frombuffer(ubjson, dtype, int.from_bytes(m[1]), m.end()) for m in found]

    trees = zip(
        *(field(key + b"[$l#", ">i4") for key in (b"left_children", b"right_children")),
        field(b"split_indices[$l#", ">i4"),
        field(b"split_conditions[$d#", ">f4"),
        strict=True,
    )
    nodes, columns, cuts, leaves = _depth_first(
        (left, right, np.where(left < 0, -1, columns), values)
        for left, right, columns, values in trees
    )
    # One number before XGBoost 3.1, and a list since. For two classes it is a probability.
    base = np.full(outputs, json.loads(field(b"base_scoreS", "u1")[0].tobytes()), float)
    intercepts = np.log(base / (1 - base)) if outputs == 1 else base
    below = np.nextafter(cuts.astype(np.float32), -np.inf)  # a value on the cut goes right
    return Boosted(nodes, columns, below, leaves, intercepts, width)


def _depth_first(trees: Iterable[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, ...]:
    """From each tree's links, its columns (-1 at a leaf), and its cuts or leaf values."""
    all_columns, all_values = [], []
    for *links, columns, values in trees:
        left, right, splits = (each.tolist() for each in (*links, columns >= 0))
        order, waiting = [], [0]
        for _ in splits:  # which also ends a cycle
            order.append(node := waiting.pop())
            if splits[node]:
                waiting += right[node], left[node]
            elif not waiting:
                break
        else:
            raise ValueError("a tree's nodes are inconsistent")
        all_columns.append(columns[order])
        all_values.append(values[order])
    columns, values = np.concatenate(all_columns), np.concatenate(all_values, dtype=float)
    is_split = columns >= 0
    nodes = np.where(is_split, np.cumsum(is_split) - 1, MIXED).astype(np.int32)
    return nodes, columns[is_split].astype(np.uint32), values[is_split], values[~is_split]
