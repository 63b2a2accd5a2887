"""`ensemble=blend`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator

from epiframe.ensembles.stacking import log_probabilities
from epiframe.errors import require_number
from epiframe.evaluation.metrics import ranking

_MOST_ROWS = 30_000  # plenty for a few dozen weights
_LEAST_SHARE = 0.03  # of the weights; a member under it is not worth its time in prediction


@dataclass(eq=False, repr=False)
class Blend(BaseEstimator):
    """Sums the members' log-odds with weights of at least 0, if that clearly beats the best one.

    `penalty` pulls the weights down and together, as strongly as that many groups of rows would.
    """

    penalty: float = 10.0

    def fit(
        self,
        probabilities: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        folds: np.ndarray | None = None,
        metric: str = "auroc",
    ) -> Self:
        self.size_ = probabilities.shape[1]
        best = np.argmax([ranking(metric, y, member) for member in probabilities.swapaxes(0, 1)])
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        groups = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        folds = groups % 3 if folds is None or not np.ptp(folds) else folds
        some = np.arange(0, len(y), 1 + len(y) // _MOST_ROWS)
        logs, y, weights, groups = (
            log_probabilities(probabilities[some]),
            *(each[some] for each in (y, weights, groups)),
        )
        penalty = require_number("ensemble.penalty", self.penalty, 0) / len(np.unique(groups))

        gains = np.zeros(len(y))  # in each row's log-likelihood, over the best member's
        for held in (folds[some] == fold for fold in np.unique(folds[some])):
            for sign, used, strength in ((1, slice(None), penalty), (-1, [best], 0)):
                fitted = _fit(logs[~held][:, used], y[~held], weights[~held], strength)
                found = log_softmax(_sums(logs[held][:, used], *fitted), axis=1)
                gains[held] += sign * found[np.arange(held.sum()), y[held]]
        # By more than its standard error, where related rows count as one.
        gain = np.average(gains, weights=weights)
        error = np.linalg.norm(np.bincount(groups, weights * (gains - gain))) / weights.sum()
        shares, _ = _fit(logs, y, weights, penalty)
        self.members_ = np.flatnonzero(shares > _LEAST_SHARE * shares.sum())
        if gain > error and len(self.members_) > 1:
            self.weights_, self.biases_ = _fit(logs[:, self.members_], y, weights, penalty)
        else:
            self.members_ = np.array([best])
            self.weights_, self.biases_ = np.ones(1), np.zeros(logs.shape[2])
        return self

    def predict_proba(self, probabilities: np.ndarray) -> np.ndarray:
        if len(self.members_) == 1:
            return probabilities[:, 0]
        sums = _sums(log_probabilities(probabilities), self.weights_, self.biases_)
        return np.asarray(softmax(sums, axis=1))

    def describe_members(self) -> dict[str, np.ndarray]:
        shares = np.zeros(self.size_)
        shares[self.members_] = self.weights_ / self.weights_.sum()
        return {"weight": shares}


def _sums(logs: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("rmc,m->rc", logs, weights) + biases)


def _fit(
    logs: np.ndarray, y: np.ndarray, row_weights: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the biases of the highest penalised likelihood."""
    _, members, classes = logs.shape
    truth, shares = np.eye(classes)[y], (row_weights / row_weights.sum())[:, None]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights = values[:members]
        found = log_softmax(_sums(logs, weights, values[members:]), axis=1)
        errors = shares * (np.exp(found) - truth)
        slopes = np.einsum("rmc,rc->m", logs, errors) + penalty * weights
        value = penalty * (weights @ weights) / 2 - (shares * truth * found).sum()
        return value, np.append(slopes, errors.sum(axis=0))

    start = np.append(np.full(members, 1 / members), np.zeros(classes))
    bounds = [(0, None)] * members + [(None, None)] * classes
    values = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-7}).x
    return values[:members], values[members:]
