"""`ensemble=blend`."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from epiframe.core.metrics import ranking
from epiframe.ensembles.base import Ensemble
from epiframe.ensembles.predictors import WeightedLogs, WeightedMean
from epiframe.ensembles.stacking import probability_floors
from epiframe.errors import require_number

_MOST_ROWS = 20_000  # plenty for a few dozen weights
_FEW_GROUPS = 100
_LEAST_SHARE = 0.04  # a member that contributes less is not worth its time in prediction


class _Rows(NamedTuple):
    logs: np.ndarray  # rows x members x classes
    truth: np.ndarray  # rows x classes; a measurement has one column, and is not logarithmic
    weights: np.ndarray

    def of(self, rows: np.ndarray | slice = slice(None), members: Any = slice(None)) -> "_Rows":
        return _Rows(self.logs[rows][:, members], self.truth[rows], self.weights[rows])


@dataclass(eq=False, repr=False)
class Blend(Ensemble):
    """Sums the members' log-odds with weights of at least 0, if that clearly beats the best one.

    For a measurement it sums their predictions. `penalty` pulls the weights of the calibrated
    members together; less so with more groups.
    """

    penalty: float = 15.0

    most_members: ClassVar[int] = 8

    def fit(
        self,
        probabilities: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        folds: np.ndarray | None = None,
        metric: str = "auroc",
        regression: bool = False,
    ) -> Self:
        self.size_ = probabilities.shape[1]
        best = int(np.argmax([ranking(metric, y, each) for each in probabilities.swapaxes(0, 1)]))
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        groups = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        folds = groups % 3 if folds is None or not np.ptp(folds) else folds
        some = np.sort(np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS])
        if regression:
            floors, rows = None, _Rows(probabilities[some], y[some, None], weights[some])
        else:
            floors = probability_floors(probabilities)
            logs = np.log(np.maximum(probabilities[some], floors))
            truth = np.eye(logs.shape[2])[y[some]]
            rows = _Rows(logs - logs.mean(axis=2, keepdims=True), truth, weights[some])
        penalty = require_number("ensemble.penalty", self.penalty, 0) / (1 + groups.max())

        # Calibrated, a member's log-odds are as large as its evidence, whatever its learner.
        slopes = np.array([_fit(rows.of(members=[m]), 0)[0][0] for m in range(self.size_)])
        rows = rows._replace(logs=rows.logs * slopes[:, None])
        sizes = rows.logs.std(axis=0).mean(axis=1)
        shares = _fit(rows, penalty)[0] * sizes
        largest = np.argsort(-shares, kind="stable")[: self.most_members]
        weighty = largest[shares[largest] > _LEAST_SHARE * shares.sum()].tolist()
        gains = partial(_clearly_gains, rows, penalty, groups[some], folds[some])
        if len(np.unique(groups)) > _FEW_GROUPS:
            members = sorted(weighty) if gains([best], list(range(self.size_))) else [best]
        else:  # weights are then so uncertain that each member has to earn its place
            members = [best]
            for member in weighty:
                if member not in members and gains(members, wider := sorted([*members, member])):
                    members = wider
        if len(members) > 1:
            fitted, self.biases_ = _fit(rows.of(members=members), penalty)
            self.members_, self.weights_ = np.array(members), fitted * slopes[members]
            self.floors_ = None if floors is None else floors[members]
            self.shares_ = fitted * sizes[members] / (fitted @ sizes[members])
        else:
            self.members_, self.shares_ = np.array([best]), np.ones(1)
        return self

    def freeze(self) -> WeightedLogs | WeightedMean:
        if len(self.members_) == 1:
            return WeightedMean(np.ones(1))
        if self.floors_ is None:
            return WeightedMean(self.weights_)
        return WeightedLogs(self.weights_, self.biases_, self.floors_)

    def describe_members(self) -> dict[str, np.ndarray]:
        shares = np.zeros(self.size_)
        shares[self.members_] = self.shares_
        return {"weight": shares}


def _clearly_gains(
    rows: _Rows,
    penalty: float,
    groups: np.ndarray,
    folds: np.ndarray,
    before: list[int],
    after: list[int],
) -> bool:
    """Whether the held-out likelihood rises: the fewer the groups, the more surely."""
    gains = np.zeros(len(rows.truth))
    for held in (folds == fold for fold in np.unique(folds)):
        for sign, members in ((1, after), (-1, before)):
            weights, biases = _fit(rows.of(~held, members), penalty)
            unseen = rows.of(held, members)
            found = np.tensordot(unseen.logs, weights, (1, 0)) + biases
            gains[held] -= sign * _losses(found.T, unseen.truth.T)[0]
    gain = np.average(gains, weights=rows.weights)
    error = np.linalg.norm(np.bincount(groups, rows.weights * (gains - gain))) / rows.weights.sum()
    return bool(gain > error * min(2, _FEW_GROUPS / len(np.unique(groups))))


def _losses(sums: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's negative log-likelihood, and its slopes. The arguments are classes x rows."""
    if len(truth) == 1:
        return np.square(sums - truth)[0] / 2, sums - truth
    logs = log_softmax(sums, axis=0)
    return -(truth * logs).sum(axis=0), np.exp(logs) - truth


def _fit(rows: _Rows, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the biases of the highest penalised likelihood."""
    _, members, classes = rows.logs.shape
    # A class to a row of the matrices, which NumPy sums over far faster.
    logs = np.ascontiguousarray(rows.logs.transpose(1, 2, 0)).reshape(members, -1)
    truth, shares = np.ascontiguousarray(rows.truth.T), rows.weights / rows.weights.sum()

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, biases = values[:members], values[members:, None]
        losses, slopes = _losses((weights @ logs).reshape(classes, -1) + biases, truth)
        errors, uneven = shares * slopes, weights - weights.mean()
        value = penalty * (uneven @ uneven) / 2 + (shares * losses).sum()
        return value, np.append(logs @ errors.ravel() + penalty * uneven, errors.sum(axis=1))

    start = np.append(np.full(members, 1 / members), np.zeros(classes))
    bounds = [(0, None)] * members + [(None, None)] * classes
    values = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6}).x
    return values[:members], values[members:]
