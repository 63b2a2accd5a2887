"""Scores sliding windows on both strands, in memory that does not grow with the input."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from epiframe import cluster, progress, threads
from epiframe.apply.windows import Windows
from epiframe.core.sequences import Sequences, bounds_of
from epiframe.data.genome.sliding import Slider, Stretch, Track
from epiframe.errors import EpiframeError
from epiframe.model.calling import Calling
from epiframe.model.model import Model, mostly_unknown


class Scored(NamedTuple):
    """Each window is given on the strand where it scores higher."""

    stretch: Stretch
    starts: np.ndarray
    scores: np.ndarray  # NaN where there is none
    classes: np.ndarray
    strands: np.ndarray  # "+" or "-", or "." if the model scores both alike


def slider_for(model: Model, window: int | None = None, step: int | None = None) -> Slider:
    """Windows of the training length, end to end, unless told otherwise."""
    if model.n_parts > 1:
        raise EpiframeError("This model scores pairs, and scan needs one of single sequences.")
    if not model.reads_dna_alone:
        raise EpiframeError("This model reads columns beside the DNA, which a scan does not have.")
    (trained,) = model.widths
    if window and model.unlike_training(np.array([[window]]))[0]:
        progress.note(
            f"Windows of {window:,} bases are unlike the {trained:,} that the model was trained "
            "on: scores are less reliable, and the false-positive rate does not hold."
        )
    return Slider(window or trained, step or window or trained, model.batch_rows)


def strands_to_scan(model: Model, forward_only: bool = False) -> str:
    return "." if model.symmetric else "+" if forward_only else "+-"


@dataclass(frozen=True)
class Scanner:
    model: Model
    slider: Slider
    calling: Calling
    strands: str
    wave: int = 8  # batches for each thread, between one result and the next

    def scan(self, tracks: Iterable[Track]) -> Iterator[Scored]:
        batches = self._batches(tracks)
        with threads.single_threaded_libraries():
            while wave := list(islice(batches, self.wave * cluster.slots())):
                for scored in cluster.each(Scanner._score_batch, (self,), wave):
                    yield from scored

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
        width, step = self.slider.window, self.slider.step
        dna = Sequences.of(stretch.text for stretch in batch)
        offsets = [step * np.arange(self.slider.windows_in(length)) for length in dna.lengths]
        starts = np.concatenate([a + own for a, own in zip(dna.bounds, offsets, strict=False)])
        windows = Windows(dna.codes, starts, width, step)
        outputs, reverse = self._outputs(windows, ~mostly_unknown(windows.unknown(), width))

        scores = np.where(np.isnan(outputs).any(axis=1), np.nan, self.calling.scores(outputs))
        columns = scores, self.calling.classes(outputs), np.array([*self.strands])[1 * reverse]
        bounds = pairwise(bounds_of([*map(len, offsets)]))
        return [
            Scored(stretch, stretch.start + own, *(column[a:b] for column in columns))
            for stretch, own, (a, b) in zip(batch, offsets, bounds, strict=True)
        ]

    def _outputs(self, windows: Windows, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The model's, and whether they are from the reverse strand."""
        first, *later = self.model.predictor.layers
        found, reverse = windows.outputs(self.model, first, wanted), np.zeros(len(wanted), bool)
        if len(self.strands) == 2:
            others = windows.outputs(self.model, first, wanted, reverse=True)
            reverse = self.calling.scores(others) > self.calling.scores(found)
            found[reverse] = others[reverse]
        # Only the few windows that may be called need a second layer.
        cut = self.calling.cut
        hits = self.calling.scores(found) >= (0.5 if cut is None else cut)
        by_layer = [found]
        for layer in later:
            by_layer.append(np.full((len(hits), len(layer.target.names)), 0.5))
            for strand in (False, True):
                own = hits & (reverse == strand)
                by_layer[-1][own] = windows.outputs(self.model, layer, own, strand)[own]
        return self.model.target.join(by_layer), reverse
