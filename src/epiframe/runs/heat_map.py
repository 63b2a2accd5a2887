"""The papers' heat map: a score for each encoder with each learner."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from epiframe.core.target import layer_title


@dataclass(frozen=True)
class HeatMap:
    layer: str  # its title; empty where there is only one
    scores: dict[tuple[str, str], float]

    @property
    def encoders(self) -> list[str]:
        return sorted({encoder for encoder, _ in self.scores})

    @property
    def learners(self) -> list[str]:
        return sorted({learner for _, learner in self.scores})

    def rows(self) -> list[list[Any]]:
        """Each encoder's name and its scores, with None for a pair that was not tried."""
        return [[e, *(self.scores.get((e, each)) for each in self.learners)] for e in self.encoders]


def grids(members: Iterable[Mapping[str, Any]], metric: str) -> list[HeatMap]:
    """From rows of `members.tsv`: the best validation scores, for each layer with a choice."""
    layers: dict[str, dict[tuple[str, str], float]] = {}
    for member in members:
        if f"validation_{metric}" not in member:  # of a target of another kind
            continue
        scores = layers.setdefault(layer_title(member), {})
        pair = member["encoder"] or "none", member["learner"]
        score = float(member[f"validation_{metric}"])
        scores[pair] = max(score, scores.get(pair, score))
    return [HeatMap(layer, scores) for layer, scores in sorted(layers.items()) if len(scores) > 1]
