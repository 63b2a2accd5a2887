"""The scikit-learn classifier."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from epiframe.errors import EpiframeError
from epiframe.learners.svm.batch import BatchSolver
from epiframe.learners.svm.calibration import probabilities, votes
from epiframe.learners.svm.prediction import kernel_sums
from epiframe.learners.svm.rbf import Doubles
from epiframe.learners.svm.task import Task
from epiframe.learners.svm.training import CrossValidator, jackknife, train
from epiframe.learners.svm.windows import WindowTables

_FLOATS = [np.float64, np.float32]


class SVM(ClassifierMixin, BaseEstimator):
    """A support vector machine with the RBF kernel, and probabilities from held-out rows.

    It solves LIBSVM's problem, one for each pair of classes, to LIBSVM's stopping rule.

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
    _window_tables: WindowTables | None = None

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
    ) -> Self:
        """`folds` numbers each row's fold for calibration; related rows should share one."""
        rows, labels = validate_data(self, X, y, dtype=_FLOATS, order="C")
        task = Task(rows, labels, sample_weight, folds, self.random_state)
        settings = task.settings(self.get_params())
        models = train(task, settings, BatchSolver(rows, settings.device, settings.memory_mb))
        coefficients = np.array([model.solution.coefficients for model in models])
        is_support = coefficients.any(axis=0)
        self.classes_ = task.classes
        self.gamma_ = settings.gamma
        self.support_vectors_ = rows[is_support]
        self.dual_coef_ = np.ascontiguousarray(coefficients[:, is_support])
        self.intercept_ = np.array([model.solution.intercept() for model in models])
        self.sigmoid_slope_ = np.array([model.slope for model in models])
        self.sigmoid_offset_ = np.array([model.decision_offset() for model in models])
        return self

    def decision_function(self, X: ArrayLike) -> Doubles:
        """As in `SVC`: a value a row for two classes, else a column of votes for each class."""
        decisions = self._kernel_sums(X) + self.intercept_[:, None]
        return decisions[0] if len(self.classes_) == 2 else votes(decisions, len(self.classes_))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """As in `SVC`, by the decision values: near the boundary, not always the likeliest."""
        decisions = self.decision_function(X)
        return self.classes_[1 * (decisions > 0) if decisions.ndim == 1 else decisions.argmax(1)]

    def predict_proba(self, X: ArrayLike) -> Doubles:
        return self._probabilities(self._kernel_sums(X))

    def predict_proba_windows(
        self, words: ArrayLike, length: int, step: int, scale: ArrayLike, extra: ArrayLike
    ) -> Doubles:
        """`predict_proba` of the rows `[counts * scale[r], extra[r]]`, without making them.

        Row r counts the values in `words[r * step : r * step + length]`, except negative ones.
        """
        check_is_fitted(self)
        columns = np.asarray(extra, np.float32)
        if columns.ndim != 2 or columns.shape[1] > self.n_features_in_:
            raise EpiframeError(f"extra must be a table of at most {self.n_features_in_} columns.")
        vectors, vocabulary = self.support_vectors_, self.n_features_in_ - columns.shape[1]
        tables = self._window_tables
        if tables is None or tables.source is not vectors or tables.vocabulary != vocabulary:
            tables = self._window_tables = WindowTables(vectors, self.dual_coef_, vocabulary)
        sums = tables.kernel_sums(words, length, step, scale, columns, float(self.gamma_))
        return self._probabilities(sums)

    def cross_validator(
        self, X: ArrayLike, y: ArrayLike, folds: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> CrossValidator:
        """A function from a list of parameter overrides to their out-of-fold probabilities."""
        return CrossValidator(self._task(X, y, sample_weight, folds), self.get_params())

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
        task = self._task(X, y, sample_weight, folds)
        return jackknife(task, task.settings(self.get_params()))

    def check_state(self) -> None:
        """Raise a ValueError unless the fitted attributes, as read from a file, fit together."""
        classes, features = getattr(self, "classes_", None), getattr(self, "n_features_in_", None)
        if not isinstance(classes, np.ndarray) or classes.ndim != 1 or len(classes) < 2:
            raise ValueError("The SVM's classes_ must list two or more classes.")
        if not isinstance(features, Integral) or int(features) < 1:
            raise ValueError("The SVM's n_features_in_ must be a whole number above 0.")
        gamma = getattr(self, "gamma_", None)
        if not isinstance(gamma, Real) or not 0 < float(gamma) < np.inf:
            raise ValueError("The SVM's gamma_ must be a number above 0.")
        pairs = len(classes) * (len(classes) - 1) // 2
        vectors = max([1, *np.shape(getattr(self, "support_vectors_", ()))[:1]])
        shapes = {
            "support_vectors_": (vectors, features),
            "dual_coef_": (pairs, vectors),
            "intercept_": (pairs,),
            "sigmoid_slope_": (pairs,),
            "sigmoid_offset_": (pairs,),
        }
        for name, shape in shapes.items():
            array: Any = getattr(self, name, None)
            is_floats = isinstance(array, np.ndarray) and array.dtype in _FLOATS
            if not is_floats or np.shape(array) != shape or not np.isfinite(array).all():
                raise ValueError(f"The SVM's {name} must be finite numbers of shape {shape}.")
        if (self.sigmoid_slope_ <= 0).any():
            raise ValueError("The SVM's sigmoid_slope_ must be above 0.")

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name != "_window_tables"}

    def _task(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, folds: ArrayLike | None
    ) -> Task:
        rows, labels = check_X_y(X, y, dtype=_FLOATS, order="C")
        return Task(rows, labels, sample_weight, folds, self.random_state)

    def _kernel_sums(self, X: ArrayLike) -> Doubles:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=_FLOATS, order="C", reset=False)
        return kernel_sums(rows, self.support_vectors_, self.dual_coef_, float(self.gamma_))

    def _probabilities(self, sums: Doubles) -> Doubles:
        decisions = sums + self.intercept_[:, None]
        log_odds = self.sigmoid_slope_[:, None] * decisions + self.sigmoid_offset_[:, None]
        return probabilities(log_odds, len(self.classes_))
