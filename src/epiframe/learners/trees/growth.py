"""Random forests (Breiman 2001) and extra trees (Geurts et al. 2006), grown on binned columns."""

import math
from collections.abc import Sequence
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from epiframe import threads
from epiframe.errors import require_choice, require_integer
from epiframe.jit import kernel, mix
from epiframe.learners.trees.bags import Draw, random_below
from epiframe.learners.trees.bins import SLOTS, Binned
from epiframe.learners.trees.nodes import MIXED, PURE, Arrays, compact
from epiframe.learners.trees.splits import FIELD, find_split, locate, tally

_GRAIN = 2.0**16  # votes are multiples of 1 over this, so they add up exactly in any order


class Rules(NamedTuple):
    """Limits on a tree, with scikit-learn's meanings."""

    max_features: Any
    min_samples_leaf: Any
    max_depth: int | None

    def counts(self, columns: int, rows: int) -> tuple[int, int, int]:
        """The columns to try at a node, the least rows in a leaf, and the greatest depth."""
        named = {"sqrt": math.sqrt(columns), "log2": math.log2(columns), None: columns}
        tries, least, depth = self
        if tries is None or isinstance(tries, str):
            require_choice("max_features", "sqrt" if tries is None else tries, ["sqrt", "log2"])
            tries = max(1, int(named[tries]))
        elif isinstance(tries, float | np.floating) and 0 < tries <= 1:
            tries = max(1, int(tries * columns))
        if isinstance(least, float | np.floating) and 0 < least < 1:
            least = math.ceil(least * rows)
        return (
            require_integer("max_features, unless it is a share up to 1,", tries, 1),
            require_integer("min_samples_leaf, unless it is a share below 1,", least, 1),
            rows if depth is None else require_integer("max_depth", depth, 1),
        )


def grow_forests(
    binned: Binned,
    y: np.ndarray,
    draw: Draw,
    rules: Rules,
    extra: Sequence[bool],
    trees: int,
    random: np.random.RandomState,
) -> tuple[Arrays, np.ndarray]:
    """A forest for each of `extra`, which says whether its trees are extra trees.

    Also gives the votes of the trees that held each row out, as forests x rows x classes.
    A measurement, in floats from 0 to 1, is taken as each row's share of a second class.
    """
    columns, rows = binned.columns.shape
    bins = np.concatenate([binned.columns, binned.columns.T], axis=None)
    limits = rules.counts(columns, rows)
    seeds = random.randint(2**63, size=(len(extra) * trees, 2), dtype=np.uint64)
    y, values = (np.ones(rows, np.int64), y) if y.dtype.kind == "f" else (y, np.empty(0))
    votes, lock = np.zeros((len(extra), rows, y.max() + 1)), Lock()

    def grow(tree: int) -> tuple[np.ndarray, np.ndarray]:
        copies, held_out = draw(seeds[tree, 0])
        inside, outside = (np.flatnonzero(mask).astype(np.uint32) for mask in (copies, held_out))
        forest, size = tree // trees, len(inside)
        nodes, shares = np.empty(2 * size, np.int32), np.empty((size, votes.shape[2]), np.float32)
        own_votes = np.zeros(votes.shape[1:], np.float32)
        sample = bins, y, values, copies, inside, outside
        grown, mixed = _grow(
            *sample, limits, extra[forest], seeds[tree, 1], nodes, shares, own_votes, columns
        )
        with lock:
            votes[forest] += own_votes
        return nodes[:grown].copy(), shares[:mixed].copy()

    nodes, shares = zip(*threads.thread_map(grow, range(len(seeds))), strict=True)
    return compact(np.concatenate(nodes), np.vstack(shares), binned.edges), votes


@kernel()
def _grow(
    bins: np.ndarray,
    y: np.ndarray,
    values: np.ndarray,
    copies: np.ndarray,
    inside: np.ndarray,
    outside: np.ndarray,
    limits: tuple[int, int, int],
    extra: bool,
    seed: np.uint64,
    nodes: np.ndarray,
    shares: np.ndarray,
    votes: np.ndarray,
    columns: int,
) -> tuple[int, int]:
    """Grow one tree, depth first, and count its nodes and its mixed leaves.

    The held-out rows go down the tree beside the bag's, and get their leaf's vote.
    """
    tries, least, deepest = limits
    order, tallies, spare = np.arange(columns), np.empty_like(copies), np.empty(len(y), np.uint32)
    scratch = np.empty(len(y), np.uint8), np.zeros(SLOTS, np.int64), np.zeros(4, np.uint64)
    grown, mixed, mean = 0, 0, 0.0
    waiting = [(0, len(inside), 0, len(outside), 0)]
    while waiting:
        start, end, held_start, held_end, depth = waiting.pop()
        rows, held = inside[start:end], outside[held_start:held_end]
        seed = mix(seed + np.uint64(1))
        # A split parts one class from the rest. Of two classes, either gives the same split.
        label = y[rows[random_below(len(rows), seed, -1)]]
        pure, total = True, 0
        for index in range(len(rows)):
            row = rows[index]
            tallies[index] = tally(copies[row], copies[row] * (y[row] == label))
            pure &= y[row] == label
            total += copies[row]
        if len(values):
            pure, mean = _tally_values(values, copies, rows, total, tallies)
        column, cut = -1, 0
        if not pure and depth < deepest and len(rows) // 2 >= least:
            column, cut = find_split(
                bins, rows, tallies, order, tries, least, extra, len(values) > 0, seed, *scratch
            )
        if column >= 0:
            nodes[grown] = column * SLOTS + cut
            first, stride = locate(bins, columns, len(y), column, len(rows))
            middle = start + _partition(bins, first, stride, cut, rows, spare)
            held_middle = held_start + _partition(bins, first, stride, cut, held, spare)
            waiting.append((middle, end, held_middle, held_end, depth + 1))
            waiting.append((start, middle, held_start, held_middle, depth + 1))
        elif pure and not len(values):
            nodes[grown] = PURE - label
            for row in held:
                votes[row, label] = 1
        else:
            nodes[grown] = MIXED
            for label in range(shares.shape[1]):
                count = 0
                for row in rows:
                    count += copies[row] * (y[row] == label)
                share = abs(1 - label - mean) if len(values) else count / total
                shares[mixed, label] = int(share * _GRAIN + 0.5) / _GRAIN
                for row in held:
                    votes[row, label] = shares[mixed, label]
            mixed += 1
        grown += 1
    return grown, mixed


@kernel()
def _tally_values(
    values: np.ndarray, copies: np.ndarray, rows: np.ndarray, total: int, tallies: np.ndarray
) -> tuple[bool, float]:
    """Whether the values are all alike, and their mean. Between them they fill a tally's field."""
    low, whole = values[rows[0]], 0.0
    for row in rows:
        low, whole = min(low, values[row]), whole + copies[row] * values[row]
    above = whole - low * total
    if above > 1e-9:
        running, given = 0.0, 0  # rounding the running sum lets no error build up
        for index, row in enumerate(rows):
            running += copies[row] * (values[row] - low) * (FIELD // 2 / above)
            tallies[index], given = tally(copies[row], int(running) - given), int(running)
    return above <= 1e-9, whole / total


def as_shares(y: np.ndarray) -> tuple[np.ndarray, list[float] | None]:
    """A measurement from 0 to 1, and the values that these stand for. Classes stay as they are."""
    if y.dtype.kind != "f":
        return y, None
    return (y - y.min()) / (np.ptp(y) or 1), [float(y.min()), float(y.max())]


@kernel()
def _partition(
    bins: np.ndarray, first: int, stride: int, cut: int, rows: np.ndarray, spare: np.ndarray
) -> int:
    """Move the rows that go left to the front, keeping both sides in order, and count them."""
    left = right = np.uint64(0)
    for index in range(len(rows)):
        row = rows[index]
        rows[left] = spare[right] = row
        goes_right = np.uint64(bins[first + stride * row] > cut)
        left, right = left + np.uint64(1) - goes_right, right + goes_right
    for moved in range(right):
        rows[left + moved] = spare[moved]
    return np.int64(left)  # type: ignore[return-value]
