"""Turns a scan's scores into BED calls or a bedGraph track."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from epiframe import progress
from epiframe.apply.model import Model
from epiframe.apply.scan import Scored
from epiframe.data.sliding import Slider
from epiframe.errors import EpiframeError, require_choice
from epiframe.training.predictors import TwoLayers

DEFAULT_FPR = 0.01


def background_class(model: Model, name: str | None) -> int:
    """The class that calls are made against."""
    if len(model.classes) == 2 or isinstance(model.predictor, TwoLayers):
        if name not in (None, model.classes[0]):
            raise EpiframeError(f"This model's background class is always '{model.classes[0]}'.")
        return 0
    if name is None:
        raise EpiframeError(
            f"Say which class is not to be called, with --background: {', '.join(model.classes)}."
        )
    require_choice("--background class", name, model.classes)
    return model.classes.index(name)


def threshold_at(model: Model, background: int, fpr: float | None = None) -> float:
    """The lowest score that no more than `fpr` of the background's validation rows reached."""
    fpr = DEFAULT_FPR if fpr is None else fpr
    scores = model.predictor.layers[0].false_alarms[background]
    allowed = int(fpr * len(scores) + 1e-9)
    if not allowed:
        progress.note(
            f"The model's {len(scores):,} validation negatives are too few to measure a "
            f"false-positive rate of {fpr:g}, so calls must score above all of them."
        )
    return float(np.nextafter(scores[-allowed - 1], 2)) if allowed < len(scores) else 0.0


class Call(NamedTuple):
    track: int
    name: str
    start: int
    end: int
    label: str
    score: float


@dataclass
class Caller:
    """A window's score is its probability of not being background. Counts what passes by."""

    model: Model
    slider: Slider
    background: int
    threshold: float
    scored: int = 0
    unknown: int = 0
    called: int = 0

    def _with_scores(self, scan: Iterable[Scored]) -> Iterator[tuple[Scored, np.ndarray]]:
        with progress.task("Scanning windows") as advance:
            for each in scan:
                scores = 1 - each.probabilities[:, self.background]
                unknown = int(np.isnan(scores).sum())
                self.scored += len(scores) - unknown
                self.unknown += unknown
                self.called += int((scores >= self.threshold).sum())
                advance(len(scores))
                yield each, scores

    def calls(self, scan: Iterable[Scored]) -> Iterator[Call]:
        for (stretch, starts, probabilities), scores in self._with_scores(scan):
            hits = scores >= self.threshold
            labels = self._classes(probabilities[hits]).tolist()
            for start, label, score in zip(
                starts[hits].tolist(), labels, scores[hits].tolist(), strict=True
            ):
                end = start + self.slider.window
                yield Call(
                    stretch.track, stretch.name, start, end, self.model.classes[label], score
                )

    def _classes(self, probabilities: np.ndarray) -> np.ndarray:
        if isinstance(self.model.predictor, TwoLayers):
            return self.model.predictor.decide_among_hits(probabilities)
        is_background = np.arange(probabilities.shape[1]) == self.background
        return np.asarray(np.where(is_background, -1, probabilities).argmax(axis=1))

    def bedgraph_lines(self, scan: Iterable[Scored]) -> Iterator[str]:
        """Intervals must not overlap, so each covers the middle step of its window."""
        width = min(self.slider.step, self.slider.window)
        margin = (self.slider.window - width) // 2
        for (stretch, starts, _), scores in self._with_scores(scan):
            known = ~np.isnan(scores)
            pairs = zip((starts[known] + margin).tolist(), scores[known].tolist(), strict=True)
            yield "".join(f"{stretch.name}\t{s}\t{s + width}\t{score:.6g}\n" for s, score in pairs)

    def summary(self) -> str:
        share = self.called / self.scored if self.scored else 0
        return (
            f"Scored {self.scored:,} windows; {self.called:,} ({share:.2%}) are called, at a score "
            f"of {self.threshold:.4g} or more. No score for {self.unknown:,} windows of mostly "
            f"unknown bases, nor for {self.slider.too_short:,} sequences shorter than "
            f"{self.slider.window:,} bases."
        )


def merged(calls: Iterable[Call]) -> Iterator[Call]:
    """Joins calls that overlap or touch, under the class and score of the best among them."""
    held: Call | None = None
    for call in calls:
        if held and held.track == call.track and call.start <= held.end:
            best = call if call.score > held.score else held
            held = best._replace(start=held.start, end=call.end)
            continue
        if held:
            yield held
        held = call
    if held:
        yield held


def bed_lines(calls: Iterable[Call]) -> Iterator[str]:
    for _, name, start, end, label, score in calls:
        yield f"{name}\t{start}\t{end}\t{'_'.join(label.split())}\t{score:.6g}\n"
