"""Turns a scan's scores into BED calls or a bedGraph track."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from epiframe import progress
from epiframe.apply.scan import Scanner, Scored
from epiframe.data.genome.sliding import Slider, Track


class Call(NamedTuple):
    track: int
    name: str
    start: int
    end: int
    label: str
    score: float
    strand: str
    shade: float  # the score, from 0 to 1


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
                self.called += int(self.scanner.calling.is_call(each.classes).sum())
                advance(len(each.scores))
                yield each

    def summary(self) -> str:
        share, slider = self.called / max(1, self.scored), self.scanner.slider
        strands = " on both strands" * (len(self.scanner.strands) == 2)
        title, short = self.scanner.model.provenance.target, slider.too_short
        sentences = [
            title and f"{title}:",
            f"Scored {self.scored:,} windows{strands}; {self.called:,} ({share:.2%}) are called, "
            f"at a score of {self.scanner.calling.cut:.4g} or more.",
            self.unknown and f"No score for {self.unknown:,} windows of mostly unknown bases.",
            short and f"No score for {short:,} sequences shorter than {slider.window:,} bases.",
        ]
        return " ".join(each for each in sentences if each)


def calls(scan: Iterable[Scored], scanner: Scanner) -> Iterator[Call]:
    window, target = scanner.slider.window, scanner.model.target
    named = [*target.call_names]
    if title := scanner.model.provenance.target:
        named = [f"{title} {name}" if len(named) > 2 else title for name in named]
    names = np.array(["_".join(name.split()) for name in named], object)
    for stretch, starts, scores, classes, strands in scan:
        hits = scanner.calling.is_call(classes)
        columns = starts, starts + window, names[classes], scores, strands, target.shades(scores)
        for own in zip(*(column[hits].tolist() for column in columns), strict=True):
            yield Call(stretch.track, stretch.name, *own)


def bedgraph_lines(scan: Iterable[Scored], slider: Slider) -> Iterator[str]:
    """Intervals must not overlap, so each covers the middle step of its window."""
    width = min(slider.step, slider.window)
    margin = (slider.window - width) // 2
    for stretch, starts, scores, *_ in scan:
        known = ~np.isnan(scores)
        pairs = zip((starts[known] + margin).tolist(), scores[known].tolist(), strict=True)
        yield "".join(f"{stretch.name}\t{s}\t{s + width}\t{score:.6g}\n" for s, score in pairs)


def merged(calls: Iterable[Call]) -> Iterator[Call]:
    """Joins calls that overlap or touch, under the class, score and strand of the best."""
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
    """BED6, whose score is a whole number up to 1000, and then the exact score."""
    for _, name, start, end, label, score, strand, shade in calls:
        yield f"{name}\t{start}\t{end}\t{label}\t{round(1000 * shade)}\t{strand}\t{score:.6g}\n"
