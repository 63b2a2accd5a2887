"""What training leaves: fitted members, how to combine them, and their fitted target."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from epiframe.core.classes import Classes, Layers
from epiframe.core.examples import Examples
from epiframe.core.metrics import Metrics
from epiframe.core.several import Several
from epiframe.core.target import Question, Target
from epiframe.encoders.features import Features


@dataclass(frozen=True, eq=False)
class FittedMember:
    name: str
    encoders: list[Any]  # one for each part
    learner: Any
    averages_strands: bool = False  # in its predictions, where `Features` would in the matrix

    def predict_proba(self, features: Features, rows: Examples) -> np.ndarray:
        return self.from_inputs(self.inputs(features, rows), len(rows))

    def inputs(self, features: Features, rows: Examples) -> Any:
        """What the learner reads: a row, or one for each orientation, for each of these rows."""
        if self.averages_strands:
            features, rows = features.oriented(rows)
        return features.matrix(self.encoders, rows)

    def from_inputs(self, X: Any, rows: int) -> np.ndarray:
        found = np.asarray(self.learner.predict_proba(X), float)
        if not self.averages_strands:
            return found
        # Sorted, so that rounding too is the same for every orientation.
        return np.asarray(np.sort(found.reshape(rows, -1, found.shape[1]), axis=1).mean(axis=1))


# A member's probabilities for the rows at hand. Predicting, scanning and the jackknife each
# have their own way to get them.
Scorer = Callable[[FittedMember], np.ndarray]


def plain_scorer(features: Features, rows: Examples) -> Scorer:
    return lambda member: member.predict_proba(features, rows)


@dataclass(frozen=True, eq=False)
class Committee:
    members: list[FittedMember]
    ensemble: Any
    target: Question

    @property
    def layers(self) -> list["Committee"]:
        return [self]

    def predict_proba(self, scorer: Scorer) -> np.ndarray:
        stacked = np.stack([scorer(member) for member in self.members], axis=1)
        return self.target.calibrated(np.asarray(self.ensemble.predict_proba(stacked), float))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return self.target.decide(probabilities)


@dataclass(frozen=True, eq=False)
class TwoLayers:
    """A committee for each layer of a target."""

    layers: list[Committee]

    @property
    def target(self) -> Target:
        first, second = (cast(Classes, layer.target) for layer in self.layers)
        return Layers((first.names[0], *second.names), first, second)

    def predict_proba(self, scorer: Scorer) -> np.ndarray:
        return self.target.join([layer.predict_proba(scorer) for layer in self.layers])

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return self.target.decide(probabilities)


@dataclass(frozen=True, eq=False)
class SideBySide(TwoLayers):
    """A committee for each of several targets."""

    titles: tuple[str, ...]

    @property
    def target(self) -> Target:
        return Several.of(self.titles, [layer.target for layer in self.layers])


Committees = Committee | TwoLayers  # one for each layer


def from_layers(layers: list[Committee], titles: tuple[str, ...] = ()) -> Committees:
    if titles:
        return SideBySide(layers, titles)
    return layers[0] if len(layers) == 1 else TwoLayers(layers)


@dataclass(frozen=True, eq=False)
class Predictions:
    target: Target
    labels: np.ndarray
    probabilities: np.ndarray
    predicted: np.ndarray
    layers: list["Predictions"]  # of several layers, each on its own rows and at its own threshold

    @classmethod
    def of(cls, target: Target, labels: np.ndarray, found: np.ndarray) -> "Predictions":
        each = zip(target.layers, target.layer_labels(labels), target.split(found), strict=True)
        layers = [cls.of(t, y[own], p[own]) for t, (own, y), p in each if t is not target]
        return cls(target, labels, found, target.decide(found), layers)

    @classmethod
    def pooled(cls, parts: list["Predictions"]) -> "Predictions":
        return cls(
            parts[0].target,
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.predicted for part in parts]),
            [cls.pooled([*each]) for each in zip(*(part.layers for part in parts), strict=True)],
        )

    def metrics(self) -> Metrics:
        return self.target.measure(self.labels, self.probabilities, self.predicted)

    def layer_metrics(self) -> list[Metrics]:
        return [layer.metrics() for layer in self.layers]
