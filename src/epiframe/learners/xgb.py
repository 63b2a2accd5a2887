"""`model=xgb`."""

import json
from dataclasses import dataclass
from functools import cache, partial
from typing import ClassVar

import numpy as np
import xgboost

from epiframe.core.protocols import Space
from epiframe.errors import EpiframeError
from epiframe.learners.base import ROWS_A_BIN, Learner, booster_threads, column_share
from epiframe.learners.trees.boosted import Boosted, read_xgboost

_OBJECTIVES = {1: "reg:squarederror", 2: "binary:logistic"}  # by the number of columns


@dataclass(eq=False, repr=False)
class XGBoost(Learner):
    """XGBoost's gradient-boosted trees."""

    n_estimators: int = 400
    learning_rate: float = 0.04
    max_depth: int = 7
    min_child_weight: float = 2.0
    max_bin: int = 32
    colsample_bytree: float | None = None
    subsample: float = 1.0
    reg_lambda: float = 1.0
    random_state: int | None = 0
    device: str = "cpu"  # for fitting; prediction is always on the CPU

    tree_based: ClassVar[bool] = True
    _seconds: ClassVar = (0.4, 1.2)
    space: ClassVar[Space] = (
        {"max_depth": [3, 5, 7, 10], "min_child_weight": [2, 6]},
        {"colsample_bytree": [0.05, 0.1, 0.3], "subsample": [0.8, 1.0]},
        {"learning_rate": [0.01, 0.04, 0.1], "n_estimators": [400, 800]},
    )

    def _fit(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        classes = len(self.classes_)
        if self.device != "cpu":
            _require(self.device)
        params = self.get_params() | {
            "objective": _OBJECTIVES.get(classes, "multi:softprob"),
            "num_class": classes if classes > 2 else 0,
            "colsample_bytree": column_share(self.colsample_bytree, X.shape[1]),
            # A row weighs at most a quarter, so a tiny data set could otherwise have no split.
            # Under the squared error it weighs one, and a leaf should still hold as many rows.
            "min_child_weight": min(self.min_child_weight, len(X) / 40) * 4**self._regresses,
            "nthread": booster_threads(X),
            "verbosity": 0,
        }
        rounds = params.pop("n_estimators")
        bin_rows = partial(xgboost.QuantileDMatrix, max_bin=self.max_bin, nthread=params["nthread"])
        edges, enough = None, ROWS_A_BIN * self.max_bin
        if len(X) >= 2 * enough:  # drawn at random, as every n-th row may be of one class
            rng = np.random.default_rng(self.random_state)
            edges = bin_rows(X[rng.choice(len(X), enough, p=weights / weights.sum())])
        binned = bin_rows(X, y, weight=weights, ref=edges)
        booster = xgboost.train(params, binned, rounds)
        self.model_bytes_ = np.frombuffer(booster.save_raw("ubj"), np.uint8)

    def freeze(self) -> Boosted:
        shape = self._raw_scores, self.n_features_in_
        return read_xgboost(self.model_bytes_.tobytes(), *shape, self._regresses)


@cache
def _require(device: str) -> None:
    """XGBoost itself falls back to the CPU, which would pass for a slow GPU."""
    rows = xgboost.DMatrix(np.zeros((1, 1)), np.zeros(1))
    config = json.loads(xgboost.train({"device": device, "verbosity": 0}, rows, 1).save_config())
    if config["learner"]["generic_param"]["device"] == "cpu":
        raise EpiframeError(
            f"device={device}: XGBoost finds no GPU. Check `nvidia-smi`, or use device=cpu."
        )
