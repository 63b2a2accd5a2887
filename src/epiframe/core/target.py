"""What a model predicts. Whatever depends on the kind of label is asked of its target."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from epiframe.core.calibration import Calibration, moved
from epiframe.core.metrics import Metrics, best_threshold, measure, ranking, scored_classes

_BALANCED = 0.4  # the rarer of two classes' share, from which the cut is at one half
_MOST_KEPT_SCORES = 20_000


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """`outputs` have a row for each example and a column for each name."""

    names: tuple[str, ...]

    @property
    @abstractmethod
    def layers(self) -> Sequence["Classes"]:
        """The questions that are learned one by one, each by a pool of its own."""

    @abstractmethod
    def layer_labels(self, labels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each layer, a mask of the rows that it is asked about, and every row's label."""

    @abstractmethod
    def join(self, by_layer: Sequence[np.ndarray]) -> np.ndarray:
        """The outputs, from those of each layer."""

    @abstractmethod
    def split(self, outputs: np.ndarray) -> list[np.ndarray]:
        """Undoes `join`."""

    @property
    def positive(self) -> int | None:
        """The class whose score says it all, if there is one."""
        return None

    @property
    def background(self) -> int | None:
        """The class that a scan does not call, unless the user has to name it."""
        return 0

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """What every fold should have its share of."""
        return labels

    def score(self, metric: str, labels: np.ndarray, outputs: np.ndarray) -> float:
        """What tuning and selection maximise."""
        return ranking(metric, labels, outputs)

    def measure(self, labels: np.ndarray, outputs: np.ndarray, predicted: np.ndarray) -> Metrics:
        return measure(labels, outputs, predicted)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray(outputs.argmax(axis=1))

    def decide_among_hits(self, outputs: np.ndarray, background: int | None = 0) -> np.ndarray:
        """The class of rows that are taken not to be background."""
        is_background = np.arange(len(self.names)) == background
        return np.asarray(np.where(is_background, -1, outputs).argmax(axis=1))

    def rule(self) -> str:
        """How `decide` goes from the scores to a class."""
        return "The predicted class is the one with the highest score."

    def columns(self, name: str, values: np.ndarray) -> dict[str, list[Any]]:
        """For a table: the positive class's column alone, or else one for each class."""
        if self.positive is not None:
            return {name: values[:, self.positive].tolist()}
        return {f"{name}_{each}": values[:, n].tolist() for n, each in enumerate(self.names)}

    def output_columns(self, outputs: np.ndarray, predicted: np.ndarray) -> dict[str, list[Any]]:
        names = np.array(self.names, object)[predicted].tolist()
        return self.columns("score", outputs) | {"predicted": names}


@dataclass(frozen=True, eq=False)
class Classes(Target):
    """Two or more classes. Of two, the second is positive. `fitted` sets the other fields."""

    threshold: float | None = None  # on the positive class's score
    # For each class, its validation rows' sorted probabilities of being any other class.
    false_alarms: list[np.ndarray] = field(default_factory=list)
    calibration: Calibration | None = None  # models of format 1 have none

    @property
    def layers(self) -> Sequence["Classes"]:
        return [self]

    def layer_labels(self, labels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(np.ones(len(labels), bool), labels)]

    def join(self, by_layer: Sequence[np.ndarray]) -> np.ndarray:
        return by_layer[0]

    def split(self, outputs: np.ndarray) -> list[np.ndarray]:
        return [outputs]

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

    def normalised(self, outputs: np.ndarray) -> np.ndarray:
        """Valid outputs, from ones whose columns were changed each alone."""
        outputs = np.where(outputs.any(axis=1, keepdims=True), outputs, 1)
        return np.asarray(outputs / outputs.sum(axis=1, keepdims=True))

    def contrasts(
        self, labels: np.ndarray, outputs: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each question of yes or no that outputs answer: its truth, and their scores for it."""
        return [(labels == c, outputs[..., c]) for c in scored_classes(labels, len(self.names))]

    def fitted(self, labels: np.ndarray, outputs: np.ndarray) -> "Classes":
        """Calibrated on validation rows' outputs."""
        scored = scored_classes(labels, len(self.names))
        calibration = Calibration.fit(outputs[:, scored], labels[:, None] == scored)
        found = replace(self, calibration=calibration)
        outputs = found.calibrated(outputs)
        alarms = [_thinned(1 - outputs[labels == c, c]) for c in range(len(self.names))]
        found = replace(found, false_alarms=alarms)
        if self.positive is not None and self.shares(labels).min() >= _BALANCED:
            return replace(found, threshold=0.5)  # the best cut would differ by chance alone
        return found.with_best_threshold(labels, outputs)

    def following(self, before: np.ndarray, after: np.ndarray) -> "Classes":
        """For a refitted model, given its outputs for some rows, and those of the folds' fits."""
        scored = before[:, self.positive :], after[:, self.positive :]
        return replace(self, calibration=self.calibration and self.calibration.following(*scored))

    def with_best_threshold(self, labels: np.ndarray, outputs: np.ndarray) -> "Classes":
        if self.positive is None:
            return self
        return replace(self, threshold=best_threshold(labels == 1, outputs[:, 1]))

    def calibrated(self, outputs: np.ndarray) -> np.ndarray:
        return outputs if self.calibration is None else self._changed(outputs, self.calibration)

    def rescaled(
        self, outputs: np.ndarray, own: np.ndarray, common: np.ndarray
    ) -> tuple["Classes", np.ndarray]:
        """This target and its outputs, moved from the scale of some outputs to that of others."""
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


def joined(layers: Sequence[Classes]) -> Target:
    """The target that these layers make up."""
    if len(layers) == 1:
        return layers[0]
    return Layers((layers[0].names[0], *layers[1].names), *layers)


def _thinned(scores: np.ndarray) -> np.ndarray:
    """Evenly spaced ranks of the scores, which keep their quantiles."""
    kept = min(len(scores), _MOST_KEPT_SCORES)
    return np.sort(scores)[np.linspace(0, len(scores) - 1, kept).round().astype(int)]
