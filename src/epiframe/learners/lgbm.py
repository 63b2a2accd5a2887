"""`model=lgbm`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from epiframe.core.protocols import Space
from epiframe.learners.base import ROWS_A_BIN, Learner, booster_threads, column_share
from epiframe.learners.trees.boosted import Boosted, read_lightgbm

_MOST_DENSE_COLUMNS = 1024  # up to here, sparse storage costs a fifth of a fit and saves nothing


@dataclass(eq=False, repr=False)
class LightGBM(Learner):
    """LightGBM's gradient-boosted trees."""

    n_estimators: int = 400
    learning_rate: float = 0.03
    num_leaves: int = 63
    min_child_samples: int = 20
    max_bin: int = 31
    colsample_bytree: float | None = None
    subsample: float = 1.0
    reg_lambda: float = 1.0
    random_state: int | None = 0

    tree_based: ClassVar[bool] = True
    _seconds: ClassVar = (0.5, 0.5)
    space: ClassVar[Space] = (
        {"num_leaves": [7, 31, 63, 255], "min_child_samples": [20, 80]},
        {"max_bin": [7, 31, 127]},
        {"colsample_bytree": [0.05, 0.1, 0.3]},
        {"learning_rate": [0.01, 0.03, 0.1], "n_estimators": [200, 400]},
    )

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        import lightgbm  # prediction does without it

        params = self.get_params() | {
            "objective": {1: "regression", 2: "binary"}.get(len(self.classes_), "multiclass"),
            "num_class": self._raw_scores,
            "colsample_bytree": column_share(self.colsample_bytree, X.shape[1]),
            "subsample_freq": 1,
            # LightGBM's floor of rows in a leaf would leave a tiny data set with no split.
            "min_child_samples": min(self.min_child_samples, max(1, len(X) // 10)),
            "bin_construct_sample_cnt": ROWS_A_BIN * self.max_bin,
            "num_threads": booster_threads(X),
            "deterministic": True,
            "force_col_wise": True,
            "is_enable_sparse": X.shape[1] > _MOST_DENSE_COLUMNS,
            "verbose": -1,
        }
        rounds = params.pop("n_estimators")
        rows = lightgbm.Dataset(X, y, weight=weights)
        # Unless it is kept, LightGBM writes the booster out and reads it back.
        booster = lightgbm.train(params, rows, rounds, keep_training_booster=True)
        self.model_text_ = booster.model_to_string()

    def freeze(self) -> Boosted:
        shape = self._raw_scores, self.n_features_in_
        return read_lightgbm(self.model_text_, *shape, self._regresses)
