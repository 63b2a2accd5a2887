"""LightGBM's trees, read from its text format, for the forests' much faster walk."""

import re

import numpy as np

from epiframe.learners.trees.nodes import MIXED, Walk, rounded_down

_FIELDS = ("split_feature", "threshold", "left_child", "right_child", "leaf_value")


def read_booster(text: str, outputs: int, width: int) -> Walk:
    """Its sums are the raw scores. Only numeric splits occur, and no value is ever missing."""
    fields = [re.findall(rf"^{name}=(.*)$", text, re.MULTILINE) for name in _FIELDS]
    nodes, columns, thresholds, leaves = [], list[str](), list[str](), list[str]()
    for features, cuts, *children, values in zip(*(map(str.split, f) for f in fields), strict=True):
        left, right = (list(map(int, side)) for side in children)
        waiting, remaining = [0 if features else -1], 2 * len(features) + 1
        while waiting:
            if (remaining := remaining - 1) < 0:
                raise ValueError("a tree's nodes form a cycle")
            if (node := waiting.pop()) < 0:  # LightGBM numbers the leaves -1, -2, ...
                nodes.append(MIXED)
                leaves.append(values[~node])
            else:
                nodes.append(len(columns))
                columns.append(features[node])
                thresholds.append(cuts[node])
                waiting += right[node], left[node]
    arrays = (
        np.array(nodes, np.int32),
        np.array(columns, np.uint32),
        rounded_down(np.array(thresholds, float)),
    )
    # Each round has a tree for each output.
    return Walk(*arrays, np.array(leaves, float)[:, None], outputs, width, interleaved=True)
