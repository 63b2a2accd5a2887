"""`model=xgb`."""

import json
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import ClassVar

import numpy as np
import xgboost

from epiframe import threads
from epiframe.errors import EpiframeError
from epiframe.learners.base import ROWS_A_BIN, Learner, Space, booster_threads, column_share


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
            "objective": "binary:logistic" if classes == 2 else "multi:softprob",
            "num_class": 0 if classes == 2 else classes,
            "colsample_bytree": column_share(self.colsample_bytree, X.shape[1]),
            # A row weighs at most a quarter, so a tiny data set could otherwise have no split.
            "min_child_weight": min(self.min_child_weight, len(X) / 40),
            "nthread": booster_threads(X),
            "verbosity": 0,
        }
        rounds = params.pop("n_estimators")
        bin_rows = partial(xgboost.QuantileDMatrix, max_bin=self.max_bin, nthread=params["nthread"])
        stride = len(X) // (ROWS_A_BIN * self.max_bin)
        binned = bin_rows(X, y, weight=weights, ref=bin_rows(X[::stride]) if stride > 1 else None)
        booster = xgboost.train(params, binned, rounds)
        self.model_bytes_ = np.frombuffer(booster.save_raw("ubj"), np.uint8)
        booster.set_param({"device": "cpu", "nthread": 0})  # threads are set for each prediction
        self._booster = booster

    @cached_property
    def _booster(self) -> xgboost.Booster:
        return xgboost.Booster(model_file=bytearray(self.model_bytes_))

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        with xgboost.config_context(nthread=threads.budget()):
            return np.asarray(self._booster.inplace_predict(X))


@cache
def _require(device: str) -> None:
    """XGBoost itself falls back to the CPU, which would pass for a slow GPU."""
    rows = xgboost.DMatrix(np.zeros((1, 1)), np.zeros(1))
    config = json.loads(xgboost.train({"device": device, "verbosity": 0}, rows, 1).save_config())
    if config["learner"]["generic_param"]["device"] == "cpu":
        raise EpiframeError(
            f"device={device}: XGBoost finds no GPU. Check `nvidia-smi`, or use device=cpu."
        )
