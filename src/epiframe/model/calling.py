"""The one rule by which a model's outputs become a score and a call."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from epiframe import progress
from epiframe.core.classes import Classes
from epiframe.core.target import Target
from epiframe.errors import EpiframeError, Remedy, require_choice

DEFAULT_FPR = 0.01
NO_SCORE = -1


@dataclass(frozen=True, eq=False)
class Calling:
    target: Target
    background: int | None  # with none, the score is that of the likeliest class
    threshold: float | None = None  # with none, the class is the one that `predict` gives

    @classmethod
    def as_predicted(cls, target: Target) -> "Calling":
        return cls(target, target.background)

    @classmethod
    def against(
        cls,
        target: Target,
        background: str | None,
        fpr: float | None = None,
        threshold: float | None = None,
        strands: int = 1,
    ) -> "Calling":
        """At a threshold, or else at a false-positive rate for the best of so many strands."""
        index = _background_class(target, background)
        if threshold is None:
            threshold = _threshold_at(target, index, DEFAULT_FPR if fpr is None else fpr, strands)
        low, high = target.score_range
        if not low <= threshold <= np.nextafter(high, np.inf):
            raise EpiframeError(
                f"This model's scores, and so a threshold, are {low:g} to {high:g}."
            )
        return cls(target, index, threshold)

    @classmethod
    def chosen(
        cls, target: Target, background: str | None, fpr: float | None, strands: int
    ) -> "Calling":
        """As `predict` calls, unless a rate or another background is asked for."""
        usual = cls.as_predicted(target)
        if fpr is None and background in (None, usual.background_name):
            return usual
        return cls.against(target, background, fpr, strands=strands)

    @property
    def background_name(self) -> str | None:
        return None if self.background is None else self.target.call_names[self.background]

    @property
    def false_positive_rate(self) -> float | None:
        """The share of the validation negatives that reached the cut."""
        if self.cut is None:
            return None
        return float((self.target.layers[0].false_alarms[self.background or 0] >= self.cut).mean())

    @property
    def cut(self) -> float | None:
        """The score from which a row is called, where its score alone decides that."""
        if self.threshold is not None:
            return self.threshold
        first, *later = self.target.layers
        return None if later and cast(Classes, first).calibration else first.threshold

    def scores(self, outputs: np.ndarray) -> np.ndarray:
        return self.target.call_scores(outputs, self.background)

    def classes(self, outputs: np.ndarray) -> np.ndarray:
        scores = self.scores(outputs)
        if self.threshold is None:
            found = self.target.decide(outputs)
        else:
            hits = self.target.decide_among_hits(outputs, self.background)
            found = np.where(scores >= self.threshold, hits, self.background or 0)
        return np.where(np.isnan(outputs).any(axis=1), NO_SCORE, found)

    def is_call(self, classes: np.ndarray) -> np.ndarray:
        return np.asarray((classes != NO_SCORE) & (classes != self.background))


def _background_class(target: Target, name: str | None) -> int:
    if target.background is not None:
        if name not in (None, own := target.call_names[target.background]):
            raise EpiframeError(f"This model's background class is always '{own}'.")
        return target.background
    if name is None:
        raise EpiframeError(
            f"One of these classes must be the background: {', '.join(target.names)}.",
            Remedy("say which", "background", "CLASS"),
        )
    require_choice("background class", name, target.names)
    return target.names.index(name)


def _threshold_at(target: Target, background: int, fpr: float, strands: int) -> float:
    """The lowest score that at most `fpr` of the background would reach, on either strand."""
    scores = target.layers[0].false_alarms[background]
    if fpr == 1:
        return target.score_range[0]
    if not (allowed := int(fpr / strands * len(scores) + 1e-9)):
        progress.note(
            f"The model's {len(scores):,} validation negatives are too few to measure a "
            f"false-positive rate of {fpr:g}, so calls must score above all of them."
        )
    return float(np.nextafter(scores[-allowed - 1], np.inf))
