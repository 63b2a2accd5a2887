"""Turns a scan's scores into BED calls or a bedGraph track."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from epiframe import progress
from epiframe.apply.scan import Scanner, Scored
from epiframe.data.sliding import Slider, Track
from epiframe.errors import EpiframeError, require_choice
from epiframe.model.model import Model

DEFAULT_FPR = 0.01


def background_class(model: Model, name: str | None) -> int:
    """The class that calls are made against."""
    if model.target.background is not None:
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
    scores = model.target.layers[0].false_alarms[background]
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
class Tally:
    """Counts the windows of a scan as they pass."""

    scanner: Scanner
    scored: int = 0
    unknown: int = 0
    called: int = 0

    def scan(self, tracks: Iterable[Track]) -> Iterator[Scored]:
        with progress.task("Scanning windows") as advance:
            for each in self.scanner.scan(tracks):
                unknown = int(np.isnan(each.scores).sum())
                self.scored += len(each.scores) - unknown
                self.unknown += unknown
                self.called += int((each.calls >= 0).sum())
                advance(len(each.scores))
                yield each

    def summary(self) -> str:
        share, slider = self.called / max(1, self.scored), self.scanner.slider
        return (
            f"Scored {self.scored:,} windows; {self.called:,} ({share:.2%}) are called, at a score "
            f"of {self.scanner.threshold:.4g} or more. No score for {self.unknown:,} windows of "
            f"mostly unknown bases, nor for {slider.too_short:,} sequences shorter than "
            f"{slider.window:,} bases."
        )


def calls(scan: Iterable[Scored], scanner: Scanner) -> Iterator[Call]:
    window, classes = scanner.slider.window, scanner.model.classes
    for stretch, *columns in scan:
        hits = columns[-1] >= 0
        for start, score, label in zip(*(column[hits].tolist() for column in columns), strict=True):
            yield Call(stretch.track, stretch.name, start, start + window, classes[label], score)


def bedgraph_lines(scan: Iterable[Scored], slider: Slider) -> Iterator[str]:
    """Intervals must not overlap, so each covers the middle step of its window."""
    width = min(slider.step, slider.window)
    margin = (slider.window - width) // 2
    for stretch, starts, scores, _ in scan:
        known = ~np.isnan(scores)
        pairs = zip((starts[known] + margin).tolist(), scores[known].tolist(), strict=True)
        yield "".join(f"{stretch.name}\t{s}\t{s + width}\t{score:.6g}\n" for s, score in pairs)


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
