"""Classes as the target, in one layer or two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from epiframe.core.calibration import Calibration, moved
from epiframe.core.metrics import Metrics, best_threshold, scored_classes
from epiframe.core.target import Question, Target, thinned

_BALANCED = 0.4  # the rarer of two classes' share, from which the cut is at one half


@dataclass(frozen=True, eq=False)
class Classes(Question):
    """Two or more classes. Of two, the second is positive. `fitted` sets the other fields."""

    calibration: Calibration | None = None  # models of format 1 have none

    @property
    def positive(self) -> int | None:
        return 1 if len(self.names) == 2 else None

    @property
    def background(self) -> int | None:
        return None if self.positive is None else 0

    def weights(self, labels: np.ndarray) -> np.ndarray:
        """With these, every class weighs the same."""
        counts = np.bincount(labels)
        return np.asarray(counts.mean() / counts[labels])

    def shares(self, labels: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(labels, minlength=len(self.names)) / len(labels))

    def recentred(self, outputs: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.normalised(outputs * (self.shares(labels) / self.shares(labels[rows])))

    def measure_alone(self, labels: np.ndarray, outputs: np.ndarray) -> Metrics:
        predicted = self.with_best_threshold(labels, outputs).decide(outputs)
        return self.measure(labels, outputs, predicted)

    def normalised(self, outputs: np.ndarray) -> np.ndarray:
        outputs = np.where(outputs.any(axis=1, keepdims=True), outputs, 1)
        return np.asarray(outputs / outputs.sum(axis=1, keepdims=True))

    def fitted(self, labels: np.ndarray, outputs: np.ndarray) -> "Classes":
        scored = scored_classes(labels, len(self.names))
        calibration = Calibration.fit(outputs[:, scored], labels[:, None] == scored)
        found = replace(self, calibration=calibration)
        outputs = found.calibrated(outputs)
        alarms = [thinned(1 - outputs[labels == c, c]) for c in range(len(self.names))]
        found = replace(found, false_alarms=alarms)
        if self.positive is not None and self.shares(labels).min() >= _BALANCED:
            return replace(found, threshold=0.5)  # the best cut would differ by chance alone
        return found.with_best_threshold(labels, outputs)

    def following(self, before: np.ndarray, after: np.ndarray) -> "Classes":
        scored = before[:, self.positive :], after[:, self.positive :]
        return replace(self, calibration=self.calibration and self.calibration.following(*scored))

    def with_best_threshold(self, labels: np.ndarray, outputs: np.ndarray) -> "Classes":
        if self.positive is None:
            return self
        return replace(self, threshold=best_threshold(labels == 1, outputs[:, 1]))

    def calibrated(self, outputs: np.ndarray) -> np.ndarray:
        return outputs if self.calibration is None else self._changed(outputs, self.calibration)

    def cross_calibrated(
        self, labels: np.ndarray, outputs: np.ndarray, folds: Sequence[np.ndarray]
    ) -> np.ndarray:
        """Of three classes or more, the one that did best by luck would come to rank the others."""
        found = self.calibrated(outputs)
        for held in folds if self.positive is None else ():
            found[held] = self.fitted(labels[~held], outputs[~held]).calibrated(outputs[held])
        return found

    def rescaled(
        self, outputs: np.ndarray, own: np.ndarray, common: np.ndarray
    ) -> tuple["Classes", np.ndarray]:
        move = partial(moved, before=own[:, self.positive :], after=common[:, self.positive :])
        found = self._changed(outputs, move)
        if self.threshold in (None, 0.5):
            return self, found
        return replace(self, threshold=move(np.array([[self.threshold]])).item()), found

    def _changed(
        self, outputs: np.ndarray, change: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Of two classes, the first has what the second leaves."""
        found = change(outputs[:, self.positive :])
        return np.hstack([1 - found, found]) if self.positive else self.normalised(found)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        if self.threshold is None:
            return super().decide(outputs)
        return (outputs[:, 1] >= self.threshold).astype(np.int64)

    def rule(self) -> str:
        if self.threshold is None:
            return super().rule()
        return f"A score of {self.threshold:.3g} or more is predicted as '{self.names[1]}'."


@dataclass(frozen=True, eq=False)
class Layers(Target):
    """iEnhancer-EL's design: tell the first class from the rest, then the other two apart."""

    first: Classes
    second: Classes

    @property
    def layers(self) -> Sequence[Classes]:
        return [self.first, self.second]

    def with_layers(self, layers: Sequence[Classes]) -> "Layers":
        return Layers(self.names, *layers)

    def layer_labels(self, labels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(np.ones(len(labels), bool), 1 * (labels > 0)), (labels > 0, labels - 1)]

    def join(self, by_layer: Sequence[np.ndarray]) -> np.ndarray:
        hit = np.maximum(by_layer[0][:, 1:], 1e-15)  # above zero, so that `split` can undo this
        return np.hstack([1 - hit, hit * by_layer[1]])

    def split(self, outputs: np.ndarray) -> list[np.ndarray]:
        hit = 1 - outputs[:, :1]  # exactly the same for rows that the first layer ties
        second = outputs[:, 1:] / outputs[:, 1:].sum(axis=1, keepdims=True)
        return [np.hstack([outputs[:, :1], hit]), second.round(14)]

    @property
    def _by_thresholds(self) -> bool:
        """Scores that are not calibrated cannot be compared across layers."""
        return self.first.calibration is None

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        if not self._by_thresholds:
            return super().decide(outputs)
        is_hit = self.first.decide(self.split(outputs)[0])
        return np.asarray(is_hit * self.decide_among_hits(outputs))

    def decide_among_hits(self, outputs: np.ndarray, background: int | None = 0) -> np.ndarray:
        if not self._by_thresholds:
            return super().decide_among_hits(outputs)
        return 1 + self.second.decide(self.split(outputs)[1])

    def rule(self) -> str:
        return "Each layer decides at its own threshold." if self._by_thresholds else super().rule()


def target_for(names: Sequence[str], layers: int = 1) -> Target:
    """A target that is yet to be fitted."""
    if layers == 1:
        return Classes(tuple(names))
    first, *hits = names
    return Layers(tuple(names), Classes((first, " or ".join(hits))), Classes(tuple(hits)))
