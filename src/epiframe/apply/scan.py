"""Scores sliding windows, in memory that does not grow with the input."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from epiframe import cluster, progress, threads
from epiframe.core.examples import Examples
from epiframe.core.rows import Row
from epiframe.data.sliding import Slider, Stretch, Track
from epiframe.encoders.batch import reads_rows
from epiframe.encoders.counts import Counts
from epiframe.encoders.features import Features
from epiframe.errors import EpiframeError
from epiframe.model.committee import Committee, FittedMember
from epiframe.model.model import Model

_MOST_UNKNOWN = 0.5  # of a window's bases
_SHORTEST_RUN = 16  # neighbouring windows, on average, from which sharing their work pays
_COLUMNS_A_WORD = 3  # a word that enters or leaves costs about this many columns of a product


class Scored(NamedTuple):
    stretch: Stretch
    starts: np.ndarray
    scores: np.ndarray  # the probability of not being background; NaN where there is none
    calls: np.ndarray  # the class of each window that reaches the threshold; else -1


def slider_for(model: Model, window: int | None = None, step: int | None = None) -> Slider:
    """Windows of the training length, end to end, unless told otherwise."""
    if model.n_parts > 1:
        raise EpiframeError("This model scores pairs, and scan needs one of single sequences.")
    if any(map(reads_rows, model.encoders)):
        raise EpiframeError("This model reads columns beside the DNA, which a scan does not have.")
    trained = int(model.lengths[0, 1])
    if window and model.unlike_training(np.array([[window]]))[0]:
        progress.note(
            f"Windows of {window:,} bases are unlike the {trained:,} that the model was trained "
            "on: scores are less reliable, and the false-positive rate does not hold."
        )
    return Slider(window or trained, step or window or trained, model.batch_rows)


@dataclass(frozen=True)
class Scanner:
    model: Model
    slider: Slider
    threshold: float
    background: int | None = 0  # with none, a window's score is that of its likeliest class
    wave: int = 8  # batches for each thread, between one result and the next

    def scan(self, tracks: Iterable[Track]) -> Iterator[Scored]:
        batches = self._batches(tracks)
        with threads.single_threaded_libraries():
            while wave := list(islice(batches, self.wave * cluster.slots())):
                for scored in cluster.each(Scanner._score_batch, (self,), wave):
                    yield from scored

    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        if self.background is None:
            return np.asarray(probabilities.max(axis=1))
        return 1 - probabilities[:, self.background]

    def _batches(self, tracks: Iterable[Track]) -> Iterator[list[Stretch]]:
        """Short sequences go together, so that each call of a learner has enough to do."""
        batch: list[Stretch] = []
        windows = 0
        for stretch in self.slider.stretches(tracks):
            batch.append(stretch)
            windows += self.slider.windows_in(len(stretch.text))
            if windows >= self.slider.batch_size:
                yield batch
                batch, windows = [], 0
        if batch:
            yield batch

    def _score_batch(self, batch: list[Stretch]) -> list[Scored]:
        window, step = self.slider.window, self.slider.step
        offsets = [step * np.arange(self.slider.windows_in(len(each.text))) for each in batch]
        text = "".join(stretch.text for stretch in batch)
        firsts = np.cumsum([0, *(len(stretch.text) for stretch in batch[:-1])])
        starts = np.concatenate([first + own for first, own in zip(firsts, offsets, strict=True)])
        unknown = np.flatnonzero(np.frombuffer(text.encode(), np.uint8) == ord("N"))
        unknowns = np.searchsorted(unknown, starts + window) - np.searchsorted(unknown, starts)

        first, *second = self.model.predictor.layers
        found = self._probabilities(first, text, starts, unknowns <= _MOST_UNKNOWN * window)
        scores = self.scores(found)
        hits = scores >= self.threshold
        if second:  # only the few windows that are called need the second layer
            found = self._probabilities(second[0], text, starts, hits)
            scores[hits & np.isnan(found[:, 0])] = np.nan
            target = self.model.target
            classes = target.decide_among_hits(target.join([np.full_like(found, 0.5), found]))
        else:
            classes = first.target.decide_among_hits(found, self.background)
        calls = np.where(scores >= self.threshold, classes, -1)

        bounds = pairwise(np.cumsum([0, *map(len, offsets)]))
        return [
            Scored(stretch, stretch.start + own, scores[a:b], calls[a:b])
            for stretch, own, (a, b) in zip(batch, offsets, bounds, strict=True)
        ]

    def _probabilities(
        self, layer: Committee, text: str, starts: np.ndarray, wanted: np.ndarray
    ) -> np.ndarray:
        """NaN for unwanted windows, and those where unknown bases leave no word to count."""
        found = np.full((len(starts), len(layer.target.names)), np.nan)
        pending = [np.flatnonzero(wanted)] if wanted.any() else []
        while pending:
            rows = pending.pop()
            try:
                found[rows] = self._score_windows(layer, text, starts[rows])
            except EpiframeError:
                if len(rows) > 1:
                    pending += np.array_split(rows, 2)
                elif "N" not in text[starts[rows[0]] :][: self.slider.window]:
                    raise
        return found

    def _score_windows(self, layer: Committee, text: str, starts: np.ndarray) -> np.ndarray:
        window = self.slider.window
        windows = [text[start : start + window] for start in starts.tolist()]
        found = self._incremental(layer, text, starts, windows)
        rows = Examples.of_sequences(windows, Row(f"{window} bases", origin="A window"))
        others = [member.encoders[0] for member in layer.members if member not in found]
        features = Features(rows, self.model.strand == "both", others)
        return layer.predict_proba(
            lambda member: (
                found[member] if member in found else member.predict_proba(features, rows)
            )
        )

    def _incremental(
        self, layer: Committee, text: str, starts: np.ndarray, windows: list[str]
    ) -> dict[FittedMember, np.ndarray]:
        """The members that can get a window's score from its neighbour's, and their scores."""
        able = [
            member
            for member in layer.members
            if hasattr(member.learner, "predict_proba_windows")
            and hasattr(member.encoders[0], "factors")
        ]
        step = self.slider.step
        runs = list(pairwise([0, *(np.flatnonzero(np.diff(starts) != step) + 1), len(starts)]))
        if not able or self.model.strand == "both" or len(starts) < _SHORTEST_RUN * len(runs):
            return {}
        counts, whole, found = Counts(windows), Counts([text]), {}
        for member in able:
            if (factors := member.encoders[0].factors(counts)) is None:
                continue
            length = self.slider.window - factors.k + 1
            if _COLUMNS_A_WORD * min(2 * step, length) <= max(4**factors.k, 16):
                words = whole.word_codes(factors.k)
                found[member] = np.vstack(
                    [
                        member.learner.predict_proba_windows(
                            words[starts[a] : starts[b - 1] + length],
                            length,
                            step,
                            factors.scale[a:b],
                            factors.extra[a:b],
                        )
                        for a, b in runs
                    ]
                )
        return found
