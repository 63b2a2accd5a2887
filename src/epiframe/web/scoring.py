"""Scores one submission, pausing often so that others can take turns.

A sequence no longer than those of training is scored whole, as `predict` does. A longer one is
cut into windows, as `scan` does.
"""

import json
import math
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from epiframe import progress
from epiframe.apply.scan import Scanner, strands_to_scan
from epiframe.data.genome.sliding import Slider, file_tracks
from epiframe.data.reader import batches, read
from epiframe.model.calling import NO_SCORE, Calling
from epiframe.model.model import Model
from epiframe.web import schema
from epiframe.web.reading import checked_lengths, unpacked_sizes
from epiframe.web.results import Writer

_QUICK_BYTES, _QUICK_WINDOWS = 1 << 16, 2048
_WINDOWS_BY_DEFAULT = 1_000_000
_ROWS_A_BATCH = 1024  # few enough that turns are short, and Ctrl-C is prompt
_UNKNOWN = "No score: its bases are unknown (N)."


def window_of(model: Model) -> int | None:
    return model.widths[0] if model.n_parts == 1 and model.reads_dna_alone else None


class Scoring:
    def __init__(self, model: Model, files: list[Path], options: schema.Options) -> None:
        self._model, self._files, self._options = model, files, options
        self._bytes = sum(file.stat().st_size for file in files)
        self._total = 0  # windows, once the input has been read
        self._unscored = 0
        self.progress = 0.0
        self.summary: schema.Summary | None = None

    @property
    def is_quick(self) -> bool:
        return self._bytes <= _QUICK_BYTES and self._total <= _QUICK_WINDOWS

    def steps(self, folder: Path) -> Generator[None, None, None]:
        model, notes = self._model, list[str]()
        for size in unpacked_sizes(self._files):
            self._bytes = max(self._bytes, size)
            yield
        lengths = yield from checked_lengths(self._files)
        window = None if self._options.whole else window_of(model)
        slid = lengths > (model.lengths[0, 2] if window else math.inf)
        width, bases = window or 1, int(lengths[slid].sum())
        coarser = 10 ** math.ceil(math.log10(max(1, bases / _WINDOWS_BY_DEFAULT)))
        step = self._options.step or min(width, coarser)
        self._total = int(np.where(slid, (lengths - width) // step + 1, 1).sum())
        yield
        strands = strands_to_scan(model, forward_only=not slid.any())
        with progress.listening(lambda event: notes.append(event.text)):
            calling = self._calling(len(strands))
        slider = Slider(width, step, min(model.batch_rows, _ROWS_A_BATCH))
        scanner = Scanner(model, slider, calling, strands, wave=1)
        with closing(Writer(folder)) as writer:
            for stage, rows in ((self._score_whole, ~slid), (self._scan, slid)):
                for _ in stage(scanner, writer, rows, lengths) if rows.any() else ():
                    self.progress = writer.windows / self._total
                    yield
        if self._unscored:
            notes.append(f"{self._unscored:,} sequences have no score: their bases are unknown.")
        background, threshold = calling.background, calling.cut
        negatives = model.target.layers[0].false_alarms[background or 0]
        self.summary = schema.Summary(
            sequences=len(lengths),
            windows=writer.windows,
            called=writer.called,
            step=step,
            both_strands=len(strands) == 2,
            background=None if background is None else model.classes[background],
            threshold=threshold,
            validation_fpr=None if threshold is None else (negatives >= threshold).mean(),
            notes=notes,
        )

    def _calling(self, strands: int) -> Calling:
        name, fpr, target = self._options.background, self._options.fpr, self._model.target
        calling = Calling.as_predicted(target)
        is_usual = name is None or (calling.background == 0 and name == target.names[0])
        if fpr is None and is_usual:
            return calling
        return Calling.against(target, name, fpr, strands=strands)

    def _score_whole(
        self, scanner: Scanner, writer: Writer, chosen: np.ndarray, lengths: np.ndarray
    ) -> Iterator[None]:
        model, calling, strand = self._model, scanner.calling, scanner.strands[0]
        promoters = (track.name for path in self._files[1:] for track in file_tracks(path))
        for batch in batches(read(tuple(self._files)).rows, scanner.slider.most_windows):
            if not len(batch := batch[chosen[batch.row_numbers]]):
                yield
                continue
            found = model.score_known(batch)
            known = ~np.isnan(found[:, 0])
            scores, labels = calling.scores(found), np.full(len(batch), NO_SCORE)
            labels[known] = calling.classes(found[known])
            first, sizes = writer.windows, batch.lengths()
            unlike, called = model.unlike_training(sizes), calling.is_call(labels)
            self._unscored += int((~known).sum())
            writer.add_windows(scores, labels, strand)
            rows = []
            for index, number in enumerate(batch.row_numbers.tolist()):
                row = {"row": number, "id": batch.ids[index] or f"record{number + 1}"}
                row |= {"promoter_id": next(promoters, None), "first": first + index, "windows": 1}
                row |= dict.fromkeys(("length", "width"), int(sizes[index, 0]))
                row |= {"called": int(called[index]), "probabilities": "null", "note": _UNKNOWN}
                if known[index]:
                    row |= {"best_start": 0, "strand": strand, "score": float(scores[index])}
                    row["predicted"] = model.classes[labels[index]]
                    row["probabilities"] = json.dumps(found[index].tolist())
                    row["note"] = _unlike(model, sizes[index]) if unlike[index] else ""
                rows.append(row)
            writer.add_sequences(rows)
            yield

    def _scan(
        self, scanner: Scanner, writer: Writer, chosen: np.ndarray, lengths: np.ndarray
    ) -> Iterator[None]:
        numbers, slider = np.flatnonzero(chosen), scanner.slider
        row: dict[str, Any] = {}
        for stretch, starts, scores, labels, strands in scanner.scan(
            compress(file_tracks(self._files[0]), chosen)
        ):
            if stretch.start == 0:
                length = int(lengths[number := int(numbers[stretch.track])])
                row = {"row": number, "id": stretch.name, "length": length, "called": 0}
                row |= {"windows": slider.windows_in(length), "width": slider.window}
                row |= {"first": writer.windows, "probabilities": "null"}
                unknown = 0
            known = ~np.isnan(scores)
            writer.add_windows(scores, labels, strands)
            row["called"] += int(scanner.calling.is_call(labels).sum())
            unknown += int((~known).sum())
            if known.any() and scores[best := np.nanargmax(scores)] > row.get("score", -1):
                row["score"], row["best_start"] = float(scores[best]), int(starts[best])
                row["predicted"], row["strand"] = self._model.classes[labels[best]], strands[best]
            if writer.windows == row["first"] + row["windows"]:
                note = f"No score for {unknown:,} windows of mostly unknown bases."
                writer.add_sequences([row | {"note": note if unknown else ""}])
            yield


def _unlike(model: Model, lengths: np.ndarray) -> str:
    return (
        f"Less reliable: it has {' and '.join(f'{length:,}' for length in lengths)} bases, and "
        f"the model was trained on {model.trained_lengths()}."
    )
