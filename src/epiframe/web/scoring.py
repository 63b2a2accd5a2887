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
from epiframe.data.fasta import read_fasta, read_records, read_side_by_side
from epiframe.data.inputs import batches
from epiframe.data.sliding import Slider, fasta_tracks
from epiframe.model.calling import Calling
from epiframe.model.model import Model
from epiframe.web import schema
from epiframe.web.reading import checked_lengths, unpacked_sizes
from epiframe.web.results import Writer

_QUICK_BYTES, _QUICK_WINDOWS = 1 << 16, 2048
_WINDOWS_BY_DEFAULT = 1_000_000
_ROWS_A_BATCH = 1024  # few enough that turns are short, and Ctrl-C is prompt


def window_of(model: Model) -> int | None:
    return model.widths[0] if model.n_parts == 1 and model.reads_dna_alone else None


class Scoring:
    def __init__(self, model: Model, files: list[Path], options: schema.Options) -> None:
        self._model, self._files, self._options = model, files, options
        self._bytes = sum(file.stat().st_size for file in files)
        self._total = 0  # windows, once the input has been read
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
        model, numbers = self._model, iter(np.flatnonzero(chosen))
        rows = compress(read_side_by_side(self._files, read_fasta(self._files[0])), chosen)
        promoters = (header.id for path in self._files[1:] for header, _ in read_records(path))
        for batch in batches(rows, scanner.slider.most_windows):
            found = model.score(batch)
            scores, labels = scanner.calling.scores(found), scanner.calling.classes(found)
            first, sizes = writer.windows, batch.lengths()
            unlike = model.unlike_training(sizes)
            called, strand = scanner.calling.is_call(labels), scanner.strands[0]
            writer.add_windows(scores, labels, strand)
            writer.add_sequences(
                [
                    {
                        "row": (number := int(next(numbers))),
                        "id": row.id or f"record{number + 1}",
                        "promoter_id": next(promoters, None),
                        "length": len(row.sequences[0]),
                        "windows": 1,
                        "width": len(row.sequences[0]),
                        "called": int(called[index]),
                        "best_start": 0,
                        "strand": strand,
                        "score": float(scores[index]),
                        "predicted": model.classes[label],
                        "probabilities": json.dumps(found[index].tolist()),
                        "note": _unlike(model, sizes[index]) if unlike[index] else "",
                        "first": first + index,
                    }
                    for index, (row, label) in enumerate(zip(batch.rows, labels, strict=True))
                ]
            )
            yield

    def _scan(
        self, scanner: Scanner, writer: Writer, chosen: np.ndarray, lengths: np.ndarray
    ) -> Iterator[None]:
        numbers, slider = np.flatnonzero(chosen), scanner.slider
        row: dict[str, Any] = {}
        for stretch, starts, scores, labels, strands in scanner.scan(
            compress(fasta_tracks(self._files[0]), chosen)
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
