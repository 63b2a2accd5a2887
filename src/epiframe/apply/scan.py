"""Scores sliding windows, in memory that does not grow with the input."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from epiframe import progress, threads
from epiframe.apply.model import Model
from epiframe.data.dataset import Dataset
from epiframe.data.rows import Row
from epiframe.data.sliding import Slider, Stretch, Track
from epiframe.encoders.counts import Counts
from epiframe.errors import EpiframeError
from epiframe.training.features import Features
from epiframe.training.members import FittedMember

_MOST_UNKNOWN = 0.5  # of a window's bases


class Scored(NamedTuple):
    stretch: Stretch
    starts: np.ndarray
    probabilities: np.ndarray  # NaN for windows that are mostly unknown bases


def slider_for(model: Model, window: int | None = None, step: int | None = None) -> Slider:
    """Windows of the training length, end to end, unless told otherwise."""
    if model.n_parts > 1:
        raise EpiframeError("This model scores pairs, and scan needs one of single sequences.")
    trained = int(model.lengths[0, 1])
    if window and model.unlike_training(np.array([[window]]))[0]:
        progress.note(
            f"Windows of {window:,} bases are unlike the {trained:,} that the model was trained "
            "on: scores are less reliable, and the false-positive rate does not hold."
        )
    return Slider(window or trained, step or window or trained)


def scan(model: Model, tracks: Iterable[Track], slider: Slider) -> Iterator[Scored]:
    members = [member for layer in model.predictor.layers for member in layer.members]
    if any(getattr(member.encoders[0], "reads_rows", False) for member in members):
        raise EpiframeError("This model reads columns beside the DNA, which a scan does not have.")
    scanner, batches = _Scanner(model, members, slider), _batches(slider.stretches(tracks), slider)
    with threads.single_threaded_libraries():
        while wave := list(islice(batches, 4 * threads.budget())):
            for scored in threads.thread_map(scanner.score, wave):
                yield from scored


def _batches(stretches: Iterable[Stretch], slider: Slider) -> Iterator[list[Stretch]]:
    """Short sequences go together, so that each call of a learner has enough to do."""
    batch: list[Stretch] = []
    windows = 0
    for stretch in stretches:
        batch.append(stretch)
        windows += slider.windows_in(len(stretch.text))
        if windows >= slider.batch_size:
            yield batch
            batch, windows = [], 0
    if batch:
        yield batch


class _Scanner:
    def __init__(self, model: Model, members: list[FittedMember], slider: Slider) -> None:
        self._model, self._members, self._slider = model, members, slider
        self._window, self._step = slider.window, slider.step

    def score(self, batch: list[Stretch]) -> list[Scored]:
        offsets = [self._step * np.arange(self._slider.windows_in(len(s.text))) for s in batch]
        text = "".join(stretch.text for stretch in batch)
        firsts = np.cumsum([0, *(len(stretch.text) for stretch in batch)])
        starts = np.concatenate([first + own for first, own in zip(firsts, offsets, strict=False)])
        unknown = np.cumsum(np.frombuffer(b"A" + text.encode(), np.uint8) == ord("N"))
        usable = unknown[starts + self._window] - unknown[starts] <= _MOST_UNKNOWN * self._window
        found = np.full((len(starts), len(self._model.classes)), np.nan)
        if usable.any():
            found[usable] = self._score_countable(text, starts[usable])
        blocks = np.split(found, np.cumsum([len(own) for own in offsets])[:-1])
        return [Scored(s, s.start + o, b) for s, o, b in zip(batch, offsets, blocks, strict=True)]

    def _score_countable(self, text: str, starts: np.ndarray) -> np.ndarray:
        """Scattered unknown bases can leave a window with no word to count; halving finds it."""
        try:
            return self._score_windows(text, starts)
        except EpiframeError:
            if len(starts) > 1:
                return np.vstack(
                    [self._score_countable(text, h) for h in np.array_split(starts, 2)]
                )
            if "N" not in text[starts[0] : starts[0] + self._window]:
                raise
            return np.full((1, len(self._model.classes)), np.nan)

    def _score_windows(self, text: str, starts: np.ndarray) -> np.ndarray:
        windows = [text[start : start + self._window] for start in starts.tolist()]
        found = self._incremental(text, starts, windows)
        rows = Dataset.of_sequences(windows, Row(f"of {self._window} bases", origin="A window"))
        others = [member.encoders[0] for member in self._members if member not in found]
        features = Features(rows, self._model.strand == "both", others)
        return self._model.predictor.predict_proba(
            lambda member: (
                found[member] if member in found else member.predict_proba(features, rows)
            )
        )

    def _incremental(
        self, text: str, starts: np.ndarray, windows: list[str]
    ) -> dict[FittedMember, np.ndarray]:
        """The members that can get a window's score from its neighbour's, and their scores."""
        able = [
            member
            for member in self._members
            if hasattr(member.learner, "predict_proba_windows")
            and hasattr(member.encoders[0], "factors")
        ]
        breaks = [0, *(np.flatnonzero(np.diff(starts) != self._step) + 1), len(starts)]
        if not able or self._model.strand == "both" or len(starts) < 16 * (len(breaks) - 1):
            return {}
        counts, whole, found = Counts(windows), Counts([text]), {}
        for member in able:
            if (factors := member.encoders[0].factors(counts)) is not None:
                words, length = whole.word_codes(factors.k), self._window - factors.k + 1
                found[member] = np.vstack(
                    [
                        member.learner.predict_proba_windows(
                            words[starts[first] : starts[last - 1] + length],
                            length,
                            self._step,
                            factors.scale[first:last],
                            factors.extra[first:last],
                        )
                        for first, last in pairwise(breaks)
                    ]
                )
        return found
