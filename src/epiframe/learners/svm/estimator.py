"""The scikit-learn classifier."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from epiframe.learners.base import Learner
from epiframe.learners.svm.batch import BatchSolver
from epiframe.learners.svm.calibration import votes
from epiframe.learners.svm.points import Features
from epiframe.learners.svm.prediction import SupportVectors
from epiframe.learners.svm.rbf import Doubles
from epiframe.learners.svm.ridge import Ridge
from epiframe.learners.svm.training import SharedKernel, jackknife, train
from epiframe.learners.svm.training_set import TrainingSet


class SVM(Learner):
    """A support vector machine with the RBF kernel, and probabilities from held-out rows.

    It solves LIBSVM's problem, one for each pair of classes, to LIBSVM's stopping rule. A
    measurement is fitted by least squares, which is kernel ridge regression.

    Args:
        C: The cost of a row inside the margin, which class and sample weights multiply.
        gamma: The kernel is `exp(-gamma |a - b|^2)`. "scale" is one over the sum of the
            columns' variances, and "0.5*scale" half of that.
        class_weight: None, "balanced", or a weight for each label.
        device: "cpu" or "cuda", for fitting. Prediction is always on the CPU.
        random_state: Seeds the calibration folds, where none are given.
        tol: The solver stops once no pair of rows violates optimality by this much.
        memory_mb: The budget for distances and kernel entries.
    """

    space: ClassVar = (
        {
            "gamma": ["0.03*scale", "0.1*scale", "0.3*scale", "scale", "3*scale"],
            "C": [0.25, 1.0, 4.0],
        },
        {"C": [0.0625, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 64.0]},
    )
    distance_based: ClassVar = True
    _floats = (np.float64, np.float32)

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        class_weight: dict[Any, float] | str | None = None,
        device: str = "cpu",
        random_state: int | None = 0,
        tol: float = 1e-3,
        memory_mb: float = 2048,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.class_weight = class_weight
        self.device = device
        self.random_state = random_state
        self.tol = tol
        self.memory_mb = memory_mb

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        folds: ArrayLike | None = None,
        *,
        regression: bool = False,
    ) -> Self:
        """`folds` numbers each row's fold for calibration; related rows should share one."""
        rows, labels = validate_data(self, X, y, dtype=self._floats, order="C")
        if regression:
            self._fit_ridge(rows, Ridge(rows, labels, sample_weight, self.get_params()))
        else:
            self._fit_pairs(
                rows, TrainingSet(rows, labels, sample_weight, folds, self.random_state)
            )
        self._frozen = self.freeze()
        return self

    def _fit_ridge(self, rows: Features, ridge: Ridge) -> None:
        coefficients, intercept = ridge.fit()
        self.classes_, self.gamma_ = np.zeros(1), ridge.settings({}).gamma
        self.support_vectors_, self.dual_coef_ = rows[ridge.centres], coefficients[None]
        self.intercept_ = np.array([intercept])
        self.sigmoid_slope_, self.sigmoid_offset_ = np.ones(1), np.zeros(1)

    def _fit_pairs(self, rows: Features, data: TrainingSet) -> None:
        settings = data.settings(self.get_params())
        models = train(data, settings, BatchSolver(rows, settings.device, settings.memory_mb))
        coefficients = np.array([model.solution.coefficients for model in models])
        is_support = coefficients.any(axis=0)
        self.classes_ = data.classes
        self.gamma_ = settings.gamma
        self.support_vectors_ = rows[is_support]
        self.dual_coef_ = np.ascontiguousarray(coefficients[:, is_support])
        self.intercept_ = np.array([model.solution.intercept() for model in models])
        self.sigmoid_slope_ = np.array([model.slope for model in models])
        self.sigmoid_offset_ = np.array([model.decision_offset() for model in models])

    def freeze(self) -> SupportVectors:
        return SupportVectors(
            self.support_vectors_,
            self.dual_coef_,
            self.intercept_,
            self.sigmoid_slope_,
            self.sigmoid_offset_,
            self.gamma_,
            self.n_features_in_,
            len(self.classes_),
        )

    def decision_function(self, X: ArrayLike) -> Doubles:
        """As in `SVC`: a value a row for two classes, else a column of votes for each class."""
        rows = self._checked_rows(X)
        decisions = self._frozen.decisions(rows)
        return decisions[0] if self._raw_scores == 1 else votes(decisions, len(self.classes_))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """As in `SVC`, by the decision values: near the boundary, not always the likeliest."""
        decisions = self.decision_function(X)
        if self._regresses:
            return decisions
        return self.classes_[1 * (decisions > 0) if decisions.ndim == 1 else decisions.argmax(1)]

    def predict_proba_windows(
        self, words: ArrayLike, length: int, step: int, scale: ArrayLike, extra: ArrayLike
    ) -> Doubles:
        """As in `SupportVectors`."""
        check_is_fitted(self)
        return self._frozen.predict_proba_windows(words, length, step, scale, extra)

    def seconds_to_fit(self, rows: float, columns: float) -> float:
        kernel = 1.5e-11 * rows**2 * (columns / (1 if rows > 10_000 else 4) + 300)
        return 0.05 + 2e-8 * rows * columns + kernel

    def cross_validator(
        self,
        X: ArrayLike,
        y: ArrayLike,
        folds: ArrayLike,
        sample_weight: ArrayLike | None = None,
        regression: bool = False,
    ) -> SharedKernel | Ridge:
        """A function from a list of parameter overrides to their out-of-fold probabilities."""
        if regression:
            rows, values = check_X_y(X, y, dtype=self._floats, order="C")
            return Ridge(rows, values, sample_weight, self.get_params(), np.asarray(folds))
        return SharedKernel(self._training_set(X, y, sample_weight, folds), self.get_params())

    def leave_one_out(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        folds: ArrayLike | None = None,
    ) -> Doubles:
        """Each row's probabilities when refitted without it.

        Gamma, the weights and the calibration are fixed beforehand, by a fit on all rows.
        """
        data = self._training_set(X, y, sample_weight, folds)
        return jackknife(data, data.settings(self.get_params()))

    def _training_set(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, folds: ArrayLike | None
    ) -> TrainingSet:
        rows, labels = check_X_y(X, y, dtype=self._floats, order="C")
        return TrainingSet(rows, labels, sample_weight, folds, self.random_state)
