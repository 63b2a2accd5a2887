"""What a model predicts. Whatever depends on the kind of label is asked of its target."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from epiframe.core.metrics import RANKING, Metrics, measure, ranking, scored_classes

_MOST_KEPT_SCORES = 20_000
# Several learners work in float32, which cannot tell a score nearer to 1 than this from 1.
SCORE_MARGIN = 1e-7


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """`outputs` have a row for each example and a column for each name.

    Its methods serve classes, unless a subclass says otherwise.
    """

    names: tuple[str, ...]

    @property
    @abstractmethod
    def layers(self) -> Sequence["Question"]:
        """The questions that are learned one by one, each by a pool of its own."""

    @abstractmethod
    def with_layers(self, layers: Sequence[Any]) -> "Target":
        """With these, which are fitted, in place of its own."""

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
    def layer_tags(self) -> list[dict[str, Any]]:
        """What tells each layer from the others, as columns of a table."""
        count = len(self.layers)
        return [{"layer": number + 1} if count > 1 else {} for number in range(count)]

    @property
    def layer_titles(self) -> list[str]:
        return [*map(layer_title, self.layer_tags)]

    @property
    def titles(self) -> tuple[str, ...]:
        """Of the targets that it is made of, if it is several."""
        return ()

    def each(self, labels: np.ndarray) -> list[tuple["Target", np.ndarray, np.ndarray]]:
        """Each of those, or else itself, with a mask of its labelled rows and their labels."""
        return [(self, np.ones(len(labels), bool), labels)]

    def each_output(self, outputs: np.ndarray) -> list[np.ndarray]:
        return [outputs]

    @property
    def positive(self) -> int | None:
        """The class whose score says it all, if there is one."""
        return None

    @property
    def background(self) -> int | None:
        """The class that a scan does not call, unless the user has to name it."""
        return 0

    @property
    def rankings(self) -> tuple[str, ...]:
        """The metrics that can choose among models, the usual one first."""
        return tuple(RANKING)

    def metric_for(self, wanted: str | None) -> str:
        """Its usual one, unless the wanted one serves it."""
        return wanted if wanted and wanted in self.rankings else self.rankings[0]

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """What every fold should have its share of."""
        return labels

    def sides(self, labels: np.ndarray) -> np.ndarray:
        """What there must be rows of, to learn and to test. They index `side_names`."""
        return labels

    @property
    def side_names(self) -> tuple[str, ...]:
        return self.names

    def counts(self, labels: np.ndarray) -> dict[str, int]:
        """The rows under each name."""
        counts = np.bincount(labels, minlength=len(self.names))
        return dict(zip(self.names, counts.tolist(), strict=True))

    def from_strata(
        self, evidence: np.ndarray, strata: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        """Outputs, from how likely rows are under each stratum of these training rows."""
        return evidence

    def score(self, metric: str, labels: np.ndarray, outputs: np.ndarray) -> float:
        return ranking(metric, labels, outputs)

    def measure(self, labels: np.ndarray, outputs: np.ndarray, predicted: np.ndarray) -> Metrics:
        return measure(labels, outputs, predicted)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray(outputs.argmax(axis=1))

    def decide_among_hits(self, outputs: np.ndarray, background: int | None = 0) -> np.ndarray:
        """The class of rows that are taken not to be background."""
        is_background = np.arange(len(self.names)) == background
        return np.asarray(np.where(is_background, -1, outputs).argmax(axis=1))

    def answers(self, outputs: np.ndarray, given: np.ndarray) -> np.ndarray:
        """What a user is told that each row is. `given` has the names as that user wrote them."""
        return np.asarray(given[self.decide(outputs)])

    @property
    def task(self) -> str:
        """As `dataset.task` names it."""
        return "classification"

    def description(self) -> str:
        """What the labels were taken for."""
        if self.positive is not None:
            return f"Positive class: {self.names[self.positive]}."
        are_numbers = all(name.lstrip("-").isdigit() for name in self.names)
        hint = " If they are measurements, set dataset.task=regression." * are_numbers
        return f"The labels are taken as {len(self.names)} classes.{hint}"

    def rule(self) -> str:
        """How `decide` goes from the scores to a class."""
        return "The predicted class is the one with the highest score."

    @property
    def call_names(self) -> tuple[str, ...]:
        """What `decide` and `background` index."""
        return self.names

    def call_scores(self, outputs: np.ndarray, background: int | None) -> np.ndarray:
        """The probability of not being background; with none, that of the likeliest class."""
        return outputs.max(axis=1) if background is None else 1 - outputs[:, background]

    @property
    def score_range(self) -> tuple[float, float]:
        return 0.0, 1.0

    def shades(self, scores: np.ndarray) -> np.ndarray:
        """`call_scores` from 0 to 1, as a genome browser needs them."""
        return scores

    @property
    def effect_name(self) -> str:
        return "delta_log_odds"

    @property
    def effect_unit(self) -> str:
        return "log-odds"

    def on_effect_scale(self, outputs: np.ndarray) -> np.ndarray:
        """The effect of a change is a difference of these. Each class against the rest."""
        inside = np.clip(outputs, SCORE_MARGIN, 1 - SCORE_MARGIN)
        return np.asarray(np.log(inside / (1 - inside)))

    def shown(self, outputs: np.ndarray) -> int:
        """The column to draw for the first row: the positive class, or else the predicted one."""
        return self.positive or int(self.decide(outputs)[0])

    def label_columns(self, labels: np.ndarray) -> dict[str, list[Any]]:
        return {"label": np.array(self.names, object)[labels].tolist()}

    def from_columns(self, table: Mapping[str, Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """Undoes `label_columns` and `output_columns`."""
        names = self.shown_columns("score")
        scores = np.array([table[name] for name in names], float).T
        labels = np.array([*map(self.names.index, table["label"])])
        return labels, np.hstack([1 - scores, scores]) if self.positive else scores

    def shown_columns(self, name: str) -> dict[str, int]:
        """Names in a table, and places among the outputs: the positive class's, or else all."""
        if self.positive is not None:
            return {name: self.positive}
        return {f"{name}_{each}": place for place, each in enumerate(self.names)}

    def columns(self, name: str, values: np.ndarray) -> dict[str, list[Any]]:
        return {title: values[:, at].tolist() for title, at in self.shown_columns(name).items()}

    def output_columns(self, outputs: np.ndarray, predicted: np.ndarray) -> dict[str, list[Any]]:
        names = np.array(self.names, object)[predicted].tolist()
        return self.columns("score", outputs) | {"predicted": names}


@dataclass(frozen=True, eq=False)
class Question(Target):
    """A target that one pool learns. Its members' outputs are on the scale of `values`."""

    threshold: float | None = None  # on the positive class's score
    # For each background, the sorted `call_scores` of its validation rows.
    false_alarms: list[np.ndarray] = field(default_factory=list)

    regression: ClassVar[bool] = False  # for learners and ensembles, to choose their loss by

    @property
    def layers(self) -> Sequence["Question"]:
        return [self]

    def with_layers(self, layers: Sequence["Question"]) -> "Question":
        return layers[0]

    def layer_labels(self, labels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(np.ones(len(labels), bool), labels)]

    def join(self, by_layer: Sequence[np.ndarray]) -> np.ndarray:
        return by_layer[0]

    def split(self, outputs: np.ndarray) -> list[np.ndarray]:
        return [outputs]

    def notes(self) -> list[str]:
        """What a user should know of how it was learned."""
        return []

    def prepared(self, labels: np.ndarray) -> "Question":
        """Ready to learn these training labels."""
        return self

    def values(self, labels: np.ndarray) -> np.ndarray:
        """What learners are fitted to."""
        return labels

    def merit(self, metric: str, labels: np.ndarray, outputs: np.ndarray) -> float:
        """What tuning and selection maximise, from members' outputs."""
        return self.score(metric, self.values(labels), outputs)

    def weights(self, labels: np.ndarray) -> np.ndarray | None:
        return None

    def normalised(self, outputs: np.ndarray) -> np.ndarray:
        """Valid outputs, from ones whose columns were changed each alone."""
        return outputs

    def following(self, before: np.ndarray, after: np.ndarray) -> "Question":
        """For a refitted model, given its outputs for some rows, and those of the folds' fits."""
        return self

    def contrasts(
        self, labels: np.ndarray, outputs: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each question of yes or no that outputs answer: its truth, and their scores for it."""
        sides = self.sides(labels)
        scored = scored_classes(sides, len(self.side_names))
        return [(sides == c, outputs[..., min(c, len(self.names) - 1)]) for c in scored]

    @abstractmethod
    def recentred(self, outputs: np.ndarray, labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The outputs of a fit on these rows, had their labels been spread like all."""

    @abstractmethod
    def fitted(self, labels: np.ndarray, outputs: np.ndarray) -> "Question":
        """Calibrated on validation rows' outputs."""

    @abstractmethod
    def calibrated(self, outputs: np.ndarray) -> np.ndarray: ...

    def cross_calibrated(
        self, labels: np.ndarray, outputs: np.ndarray, folds: Sequence[np.ndarray]
    ) -> np.ndarray:
        """For the rows that it was `fitted` on, in an order that owes nothing to their labels."""
        return self.calibrated(outputs)

    @abstractmethod
    def measure_alone(self, labels: np.ndarray, outputs: np.ndarray) -> Metrics:
        """Of a member."""

    @abstractmethod
    def rescaled(
        self, outputs: np.ndarray, own: np.ndarray, common: np.ndarray
    ) -> tuple["Question", np.ndarray]:
        """This target and its outputs, moved from the scale of some outputs to that of others."""


def layer_title(tags: Mapping[str, Any]) -> str:
    """Empty for the only layer."""
    return f"layer {tags['layer']}" if "layer" in tags else str(tags.get("target", ""))


def thinned(scores: np.ndarray) -> np.ndarray:
    """Evenly spaced ranks of the scores, which keep their quantiles."""
    kept = min(len(scores), _MOST_KEPT_SCORES)
    return np.sort(scores)[np.linspace(0, len(scores) - 1, kept).round().astype(int)]
