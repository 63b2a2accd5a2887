"""What training leaves: fitted members, how to combine them, and where to cut the score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from epiframe.core.examples import Examples
from epiframe.encoders.features import Features
from epiframe.evaluation.metrics import Metrics, measure


@dataclass(frozen=True, eq=False)
class FittedMember:
    name: str
    encoders: list[Any]  # one for each part
    learner: Any

    def predict_proba(self, features: Features, rows: Examples) -> np.ndarray:
        return np.asarray(self.learner.predict_proba(features.matrix(self.encoders, rows)), float)


# A member's probabilities for the rows at hand. Predicting, scanning and the jackknife each
# have their own way to get them.
Scorer = Callable[[FittedMember], np.ndarray]


def plain_scorer(features: Features, rows: Examples) -> Scorer:
    return lambda member: member.predict_proba(features, rows)


def decide(probabilities: np.ndarray, threshold: float | None) -> np.ndarray:
    if threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    return (probabilities[:, 1] >= threshold).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Committee:
    members: list[FittedMember]
    ensemble: Any
    threshold: float | None  # on the second class's probability; None for more classes
    # For each class, its validation rows' sorted probabilities of being any other class.
    false_alarms: list[np.ndarray]

    @property
    def layers(self) -> list["Committee"]:
        return [self]

    def predict_proba(self, scorer: Scorer) -> np.ndarray:
        stacked = np.stack([scorer(member) for member in self.members], axis=1)
        return np.asarray(self.ensemble.predict_proba(stacked), float)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return decide(probabilities, self.threshold)


@dataclass(frozen=True, eq=False)
class TwoLayers:
    """iEnhancer-EL's design: tell the first class from the rest, then the other two apart."""

    layers: list[Committee]

    def predict_proba(self, scorer: Scorer) -> np.ndarray:
        return join_layers(*(layer.predict_proba(scorer) for layer in self.layers))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        is_hit = self.layers[0].decide(split_layers(probabilities)[0])
        return np.asarray(is_hit * self.decide_among_hits(probabilities))

    def decide_among_hits(self, probabilities: np.ndarray) -> np.ndarray:
        """The class of rows that are taken not to be of the first one."""
        return 1 + self.layers[1].decide(split_layers(probabilities)[1])


Predictor = Committee | TwoLayers


def from_layers(layers: list[Committee]) -> Predictor:
    return layers[0] if len(layers) == 1 else TwoLayers(layers)


def join_layers(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    hit = np.maximum(first[:, 1:], 1e-15)  # above zero, so that `split_layers` can undo this
    return np.hstack([1 - hit, hit * second])


def split_layers(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hit = 1 - probabilities[:, :1]  # exactly the same for rows that the first layer ties
    second = probabilities[:, 1:] / probabilities[:, 1:].sum(axis=1, keepdims=True)
    return np.hstack([probabilities[:, :1], hit]), second.round(14)


@dataclass(frozen=True, eq=False)
class Predictions:
    labels: np.ndarray
    probabilities: np.ndarray
    predicted: np.ndarray
    second_layer: np.ndarray | None  # its verdict on every row, whatever the first layer said

    @classmethod
    def of(cls, predictor: Predictor, labels: np.ndarray, found: np.ndarray) -> "Predictions":
        second = (
            predictor.decide_among_hits(found) - 1 if isinstance(predictor, TwoLayers) else None
        )
        return cls(labels, found, predictor.decide(found), second)

    @classmethod
    def pooled(cls, parts: list["Predictions"]) -> "Predictions":
        seconds = [part.second_layer for part in parts if part.second_layer is not None]
        return cls(
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.predicted for part in parts]),
            np.concatenate(seconds) if seconds else None,
        )

    def metrics(self) -> Metrics:
        return measure(self.labels, self.probabilities, self.predicted)

    def layer_metrics(self) -> list[Metrics]:
        """Each of two layers on its own task; the second on the rows truly of its two classes."""
        if self.second_layer is None:
            return []
        first, second = split_layers(self.probabilities)
        hits = self.labels > 0
        return [
            measure(1 * hits, first, 1 * (self.predicted > 0)),
            measure(self.labels[hits] - 1, second[hits], self.second_layer[hits]),
        ]
