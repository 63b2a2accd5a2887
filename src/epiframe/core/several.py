"""Several targets that share their rows, such as an element's activity in each cell type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from epiframe.core.labels import as_given
from epiframe.core.metrics import Metrics, mean_of
from epiframe.core.target import Question, Target


@dataclass(frozen=True, eq=False)
class Several(Target):
    """Labels are rows x targets, with NaN in a gap. Its scores are the targets' means.

    A target has one column of outputs, under its title, unless it has three classes or more.
    """

    questions: Mapping[str, Question]

    @classmethod
    def of(cls, titles: Sequence[str], questions: Sequence[Question]) -> "Several":
        named = dict(zip(titles, questions, strict=True))
        names = (t + end for t, own in named.items() for end in _endings(own))
        return cls(tuple(names), named)

    @property
    def titles(self) -> tuple[str, ...]:
        return tuple(self.questions)

    @property
    def layers(self) -> Sequence[Question]:
        return [*self.questions.values()]

    @property
    def layer_tags(self) -> list[dict[str, Any]]:
        return [{"target": title} for title in self.questions]

    def with_layers(self, layers: Sequence[Question]) -> "Several":
        return Several.of(self.titles, layers)

    def layer_labels(self, labels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        return [
            (~np.isnan(own), own if layer.regression else np.nan_to_num(own, nan=-1).astype(int))
            for layer, own in zip(self.layers, labels.T, strict=True)
        ]

    def join(self, by_layer: Sequence[np.ndarray]) -> np.ndarray:
        pairs = zip(self.layers, by_layer, strict=True)
        return np.hstack([outputs[:, layer.positive :] for layer, outputs in pairs])

    def split(self, outputs: np.ndarray) -> list[np.ndarray]:
        ends = [*accumulate(len(_endings(layer)) for layer in self.layers)]
        pairs = zip(self.layers, np.split(outputs, ends[:-1], axis=1), strict=True)
        return [np.hstack([1 - own, own]) if layer.positive else own for layer, own in pairs]

    def each(self, labels: np.ndarray) -> list[tuple[Target, np.ndarray, np.ndarray]]:
        pairs = zip(self.layers, self.layer_labels(labels), strict=True)
        return [(layer, own, values[own]) for layer, (own, values) in pairs]

    def each_output(self, outputs: np.ndarray) -> list[np.ndarray]:
        return self.split(outputs)

    @property
    def rankings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for layer in self.layers for name in layer.rankings))

    def strata(self, labels: np.ndarray) -> np.ndarray:
        found, first = np.full(labels.shape, -1), 0
        for column, (target, own, values) in zip(found.T, self.each(labels), strict=True):
            column[own] = first + target.strata(values)
            first = max(first, column.max(initial=-1) + 1)
        return found

    def sides(self, labels: np.ndarray) -> np.ndarray:
        found, first = np.full(labels.shape, -1), 0
        for column, (target, own, values) in zip(found.T, self.each(labels), strict=True):
            column[own] = first + target.sides(values)
            first += len(target.side_names)
        return found

    @property
    def side_names(self) -> tuple[str, ...]:
        named = self.questions.items()
        return tuple(_titled(title, own, name) for title, own in named for name in own.side_names)

    def counts(self, labels: np.ndarray) -> dict[str, int]:
        return {
            _titled(title, self.questions[title], name): count
            for title, (target, _, values) in zip(self.titles, self.each(labels), strict=True)
            for name, count in target.counts(values).items()
        }

    def score(self, metric: str, labels: np.ndarray, outputs: np.ndarray) -> float:
        pairs = zip(self.each(labels), self.split(outputs), strict=True)
        scores = [t.score(metric, y, p[own]) for (t, own, y), p in pairs if metric in t.rankings]
        return float(np.mean(scores))

    def measure(self, labels: np.ndarray, outputs: np.ndarray, predicted: np.ndarray) -> Metrics:
        each = zip(self.each(labels), self.split(outputs), predicted.T, strict=True)
        return mean_of([t.measure(y, p[own], c[own]) for (t, own, y), p, c in each if own.any()])

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        pairs = zip(self.layers, self.split(outputs), strict=True)
        return np.column_stack([layer.decide(own) for layer, own in pairs])

    def answers(self, outputs: np.ndarray, given: np.ndarray) -> np.ndarray:
        """Rows x targets."""
        pairs = zip(self.layers, self.split(outputs), strict=True)
        found = [layer.answers(own, np.array(as_given(layer.names))) for layer, own in pairs]
        are_numbers = all(each.dtype.kind in "if" for each in found)
        return np.column_stack([each if are_numbers else each.astype(object) for each in found])

    @property
    def task(self) -> str:
        tasks = {layer.task for layer in self.layers}
        return tasks.pop() if len(tasks) == 1 else "mixed"

    def description(self) -> str:
        kinds: dict[str, list[str]] = {}
        for title, own in self.questions.items():
            kind = "measurements (regression)" if own.regression else f"{len(own.names)} classes"
            kinds.setdefault(kind, []).append(title)
        return " ".join(f"Targets with {kind}: {', '.join(own)}." for kind, own in kinds.items())

    def rule(self) -> str:
        named = self.questions.items()
        rules = [f"{title}: {own.rule()}" for title, own in named if not own.regression]
        units = ["A measurement's score is its predicted value."] * (len(rules) < len(named))
        return "\n".join(units + rules)

    @property
    def effect_name(self) -> str:
        names = {layer.effect_name for layer in self.layers}
        return names.pop() if len(names) == 1 else "delta"

    @property
    def effect_unit(self) -> str:
        units = {layer.effect_unit for layer in self.layers}
        return units.pop() if len(units) == 1 else "the targets' own units"

    def on_effect_scale(self, outputs: np.ndarray) -> np.ndarray:
        pairs = zip(self.layers, self.split(outputs), strict=True)
        return self.join([layer.on_effect_scale(own) for layer, own in pairs])

    def shown(self, outputs: np.ndarray) -> int:
        return 0

    def label_columns(self, labels: np.ndarray) -> dict[str, list[Any]]:
        columns = {}
        for title, (target, own, values) in zip(self.titles, self.each(labels), strict=True):
            cells = np.full(len(own), None)
            cells[own] = target.label_columns(values)["label"]
            columns[f"label_{title}"] = cells.tolist()
        return columns

    def output_columns(self, outputs: np.ndarray, predicted: np.ndarray) -> dict[str, list[Any]]:
        each = zip(self.questions.items(), self.split(outputs), predicted.T, strict=True)
        calls = {
            title: own.output_columns(*found).get("predicted") for (title, own), *found in each
        }
        named = {f"predicted_{title}": own for title, own in calls.items() if own is not None}
        return self.columns("score", outputs) | named

    def from_columns(self, table: Mapping[str, Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        labels = [
            [
                (float if own.regression else own.names.index)(cell) if cell else np.nan
                for cell in table[f"label_{title}"]
            ]
            for title, own in self.questions.items()
        ]
        scores = [table[f"score_{name}"] for name in self.names]
        return np.array(labels, float).T, np.array(scores, float).T


def _endings(target: Question) -> list[str]:
    return [f"_{name}" for name in target.names] if len(target.names) > 2 else [""]


def _titled(title: str, target: Question, name: str) -> str:
    """A measurement's names hold its title already."""
    return name if target.regression else f"{title}: {name}"
