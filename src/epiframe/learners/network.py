"""`model=lr` and `model=mlp`: layers of weights over standardised columns."""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler

from epiframe.core.protocols import Space
from epiframe.errors import require_number
from epiframe.learners.base import Learner
from epiframe.learners.perceptron import Perceptron

# The MLP stops after its epochs by design. A filter that lasts, because `catch_warnings` is not
# safe among threads.
warnings.filterwarnings("ignore", "Stochastic Optimizer: Maximum iterations", ConvergenceWarning)
warnings.filterwarnings("ignore", "Training interrupted by user", UserWarning)


class _Network(Learner):
    weights_: list[np.ndarray]
    biases_: list[np.ndarray]

    def _standardise(self, X: np.ndarray) -> np.ndarray:
        scaler = StandardScaler().fit(X)
        self.means_, self.scales_ = scaler.mean_, scaler.scale_
        return np.asarray(scaler.transform(X))

    def freeze(self) -> Perceptron:
        return Perceptron(self.means_, self.scales_, self.weights_, self.biases_, self._regresses)


@dataclass(eq=False, repr=False)
class Logistic(_Network):
    """Logistic regression with an L2 penalty, or for a measurement ridge regression.

    By default C is 1 over the number of columns.
    """

    C: float | None = None
    max_iter: int = 1000

    _seconds: ClassVar = (0.02, 0.1)
    space: ClassVar[Space] = ({"C": [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0]},)

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        C = 1 / X.shape[1] if self.C is None else require_number("model.C", self.C, 1e-12)
        # Scaling the weights is the same as setting C, which scikit-learn 1.10 renames.
        # The logistic loss curves a quarter as much as the squared error, so C means the same.
        model = Ridge(4.0) if self._regresses else LogisticRegression(max_iter=self.max_iter)
        fitted = model.fit(self._standardise(X), y, C * weights)
        self.n_iter_ = fitted.n_iter_
        self.weights_ = [np.atleast_2d(fitted.coef_).T]
        self.biases_ = [np.atleast_1d(fitted.intercept_)]


@dataclass(eq=False, repr=False)
class MLP(_Network):
    """A perceptron with one hidden layer.

    It trains for a fixed number of epochs: scikit-learn's early stopping would part related rows.
    """

    hidden: int = 32
    alpha: float = 3.0
    epochs: int = 20
    learning_rate: float = 0.002
    random_state: int | None = 0

    _seconds: ClassVar = (0.2, 0.15)
    space: ClassVar[Space] = (
        {"alpha": [0.01, 0.3, 3.0, 10.0]},
        {"hidden": [8, 16, 32, 128]},
        {"epochs": [10, 20, 60]},
    )

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        batch = int(np.clip(len(X) // 16, 1, 200))  # small data still gets 16 steps an epoch
        fitted = (MLPRegressor if self._regresses else MLPClassifier)(
            hidden_layer_sizes=(self.hidden,),
            alpha=self.alpha * batch / 200,  # scikit-learn divides it by the batch's size
            batch_size=batch,
            learning_rate_init=self.learning_rate,
            max_iter=self.epochs,
            n_iter_no_change=self.epochs,
            random_state=self.random_state,
        ).fit(self._standardise(X), y, weights)
        if fitted.n_iter_ < self.epochs:
            raise KeyboardInterrupt  # scikit-learn swallows it and returns a half-trained network
        self.weights_, self.biases_ = list(fitted.coefs_), list(fitted.intercepts_)
