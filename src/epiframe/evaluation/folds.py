"""Deals whole groups into stratified folds."""

from collections.abc import Sequence

import numpy as np

from epiframe.errors import EpiframeError
from epiframe.jit import kernel

_MANY_ROWS, _MANY_TARGETS = 10_000, 3
_FOLDS = ((5, 3), (3, 2))  # for few targets or many, and then for few rows or many


def deal(groups: np.ndarray, labels: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """A fold number for each row, so that each fold has about its share of every class.

    scikit-learn's StratifiedGroupKFold has no unequal shares, and takes seconds on many groups.
    """
    counts, group_of_row = _class_counts(groups, labels)
    portions = counts / counts.sum(axis=0)
    rng = np.random.default_rng(seed)
    # Large groups go first, while there is room; the jitter makes the outcome depend on the seed.
    order = np.argsort(-portions.max(axis=1) * rng.uniform(0.2, 1, len(portions)), kind="stable")
    return np.asarray(_deal(portions, order, np.array(shares, float))[group_of_row])


@kernel()
def _deal(portions: np.ndarray, order: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Give each group to the fold where it adds least to the sum of squared portions."""
    fold_of_group = np.zeros(len(portions), np.int64)
    filled = np.zeros((len(shares), portions.shape[1]))
    for group in order:
        least = np.inf
        for fold in range(len(shares)):
            cost = 0.0
            for label, portion in enumerate(portions[group]):
                cost += (2 * filled[fold, label] + portion) * portion / shares[fold]
            if cost < least:
                least, fold_of_group[group] = cost, fold
        for label, portion in enumerate(portions[group]):
            filled[fold_of_group[group], label] += portion
    return fold_of_group


def _class_counts(groups: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of each class that is present in each group, and each row's group index.

    A row has a class for each target, which is -1 in a gap.
    """
    known = labels >= 0
    group_of_row, classes = (np.unique(a, return_inverse=True)[1] for a in (groups, labels[known]))
    counts = np.zeros((group_of_row.max() + 1, classes.max() + 1))
    np.add.at(counts, (group_of_row[known.nonzero()[0]], classes), 1)
    return counts, group_of_row


def groups_by_class(groups: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """How many groups hold each class."""
    return np.array(
        [len(np.unique(groups[(labels == label).nonzero()[0]])) for label in range(classes)]
    )


def inner_folds(
    groups: np.ndarray, strata: np.ndarray, seed: int, sides: np.ndarray | None = None
) -> np.ndarray:
    """Folds within training rows: 5, or 3 where rows are many, or fewer where groups are few.

    Each target multiplies the fits, so where they are many there are 3 folds, or 2.
    """
    labels = strata if sides is None else sides
    most = _FOLDS[strata.size >= _MANY_TARGETS * len(strata)][len(labels) > _MANY_ROWS]
    fewest_groups = (_class_counts(groups, labels)[0] > 0).sum(axis=0).min()
    for count in range(min(most, fewest_groups), 1, -1):
        folds = deal(groups, strata, [1] * count, seed)
        in_fold = _class_counts(folds, labels)[0] > 0
        if len(in_fold) == count and (in_fold.sum(axis=0) >= 2).all():
            return folds
    raise EpiframeError(
        "The training rows are too few to validate on: every class must be spread over at least "
        "two groups of unrelated rows. Add more rows, from other places."
    )
