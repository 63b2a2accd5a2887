"""Scores one submission, pausing often so that others can take turns.

Sequences are scored whole, as `predict` does, or if the model needs it in windows, as `scan` does.
"""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from epiframe import progress, threads
from epiframe.apply.scan import Scanner, strands_to_scan
from epiframe.core.examples import Examples
from epiframe.core.texts import repeated
from epiframe.data.genome.sliding import Slider, file_tracks
from epiframe.data.reader import batches, read
from epiframe.data.request import Request
from epiframe.model.calling import Calling
from epiframe.model.model import Model, mostly_unknown
from epiframe.web import schema, wording
from epiframe.web.reading import Listing, listings, unpacked_sizes
from epiframe.web.results import Writer

_QUICK_BYTES, _QUICK_WINDOWS = 1 << 16, 2048
_WINDOWS_BY_DEFAULT = 1_000_000
_WINDOWS_A_BATCH = 1024  # few enough that turns are short


class Scoring:
    def __init__(self, model: Model, files: list[Path], options: schema.Options) -> None:
        self.model, self.options, self._files = model, options, files
        self._bytes = sum(file.stat().st_size for file in files)
        self._request = Request(preferred=model.provenance.column_names, parts=1)
        self._total = 0  # windows, once the input has been read
        self.progress = 0.0
        self.summary: schema.Summary | None = None

    @property
    def is_quick(self) -> bool:
        return self._bytes <= _QUICK_BYTES and self._total <= _QUICK_WINDOWS

    def steps(self, folder: Path) -> Generator[None, None, None]:
        model, options, notes = self.model, self.options, list[str]()
        for size in unpacked_sizes(self._files):
            self._bytes = max(self._bytes, size)
            yield
        listed = yield from listings(self._files, self._request)
        lengths = listed[0].lengths
        slid = model.needs_windows(lengths) & (not options.whole)
        width, bases = model.window or 1, int(lengths[slid].sum())
        coarser = 10 ** math.ceil(math.log10(max(1, bases / _WINDOWS_BY_DEFAULT)))
        step = options.step or min(width, coarser)
        self._total = int(np.where(slid, (lengths - width) // step + 1, 1).sum())
        yield
        strands = strands_to_scan(model, forward_only=not slid.any())
        with progress.listening(lambda event: notes.append(event.text)):
            calling = Calling.chosen(model.target, options.background, options.fpr, len(strands))
        slider = Slider(width, step, min(model.batch_rows, _WINDOWS_A_BATCH))
        scanner = Scanner(model, slider, calling, strands, wave=1)
        with closing(Writer(folder)) as writer:
            for stage, rows in ((self._score_whole, ~slid), (self._scan, slid)):
                for _ in stage(scanner, writer, rows, listed) if rows.any() else ():
                    self.progress = writer.windows / self._total
                    yield
        self.summary = _summary(scanner, writer, slid, notes)

    def _score_whole(
        self, scanner: Scanner, writer: Writer, chosen: np.ndarray, listed: list[Listing]
    ) -> Iterator[None]:
        most = threads.budget() * self.model.batch_rows
        for batch in batches(read(tuple(self._files), self._request).rows, most):
            if len(batch := batch[chosen[batch.row_numbers]]):
                found, rows = self.model.score_known(batch), batch.row_numbers
                scores, labels = scanner.calling.scores(found), scanner.calling.classes(found)
                names = zip(("id", "promoter_id"), listed, strict=False)
                writer.add_sequences(
                    rows,
                    **{column: own.names[rows] for column, own in names},
                    **dict.fromkeys(("length", "width"), listed[0].lengths[rows]),
                    first=writer.windows + np.arange(len(rows)),
                    windows=1,
                    called=1 * scanner.calling.is_call(labels),
                    best_start=np.where(np.isnan(scores), np.array(None), 0),
                    score=scores,
                    label=labels,
                    strand=scanner.strands[0],
                    outputs=found.view(f"V{found[0].nbytes}")[:, 0],
                    note=_notes(self.model, batch, np.isnan(scores)),
                )
                writer.add_windows(scores, labels, scanner.strands[0])
            yield

    def _scan(
        self, scanner: Scanner, writer: Writer, chosen: np.ndarray, listed: list[Listing]
    ) -> Iterator[None]:
        numbers, slider, (names, lengths) = np.flatnonzero(chosen), scanner.slider, listed[0]
        row: dict[str, Any] = {}
        for stretch, starts, scores, labels, strands in scanner.scan(
            compress(file_tracks(self._files[0], self._request), chosen)
        ):
            if stretch.start == 0:
                length, unscored = int(lengths[number := numbers[stretch.track]]), 0
                row = {"id": names[number], "length": length, "first": writer.windows, "called": 0}
                row |= {"windows": slider.windows_in(length), "width": slider.window}
            known = ~np.isnan(scores)
            writer.add_windows(scores, labels, strands)
            row["called"] += int(scanner.calling.is_call(labels).sum())
            unscored += int((~known).sum())
            best = np.where(known, scores, -np.inf).argmax()
            if scores[best] > row.get("score", -np.inf):
                row |= {"score": scores.item(best), "best_start": starts.item(best)}
                row |= {"label": labels.item(best), "strand": strands.item(best)}
            if writer.windows == row["first"] + row["windows"]:
                note = _scan_note(slider, length, unscored)
                writer.add_sequences(np.array([number]), **row, note=note)
            yield


def _summary(
    scanner: Scanner, writer: Writer, slid: np.ndarray, notes: list[str]
) -> schema.Summary:
    model, calling, step = scanner.model, scanner.calling, scanner.slider.step
    counts = wording.counted(len(slid), "pair" if model.n_parts == 2 else "sequence")
    if slid.any():
        counts += f" in {wording.counted(writer.windows, 'window')}, at a step of {step:,}"
    scale, classes = [*model.target.score_range], [*model.target.call_names]
    if wording.measurement(model):
        scores = np.append(model.target.layers[0].false_alarms[0], writer.extremes)
        scale, classes = [np.nanmin(scores), np.nanmax(scores)], classes * (calling.cut is not None)
    if classes and calling.background is not None:
        counts += f"; {writer.called:,} called"
    if writer.noted:
        notes.append(f"See the note on {wording.counted(writer.noted, 'row')}.")
    return schema.Summary(
        sequences=len(slid),
        windowed=int(slid.sum()),
        windows=writer.windows,
        called=writer.called,
        step=step,
        both_strands=len(scanner.strands) == 2,
        background=calling.background_name,
        threshold=calling.cut,
        validation_fpr=calling.false_positive_rate,
        scale=scale,
        classes=classes,
        counts=f"{counts}.",
        rule=wording.rule(model, calling, len(scanner.strands)),
        notes=notes,
    )


def _notes(model: Model, rows: Examples, unscored: np.ndarray) -> np.ndarray:
    """What `predict` would note, for each row."""

    def listed(numbers: np.ndarray) -> str:
        return " and ".join(f"{number:,}" for number in numbers)

    lengths, unknown = rows.lengths(), rows.sequences.unknown()[rows.parts]
    notes, trained = repeated("", len(rows)), model.trained_lengths()
    for row in np.flatnonzero(model.unlike_training(lengths)):
        notes[row] = (
            f"Less reliable: it has {listed(lengths[row])} bases, and the model was trained on "
            f"{trained}."
        )
    for row in np.flatnonzero(mostly_unknown(unknown, lengths).any(axis=1) & model.reads_dna):
        notes[row] = (
            f"Less reliable: {listed(unknown[row])} of its {listed(lengths[row])} bases are "
            "unknown (N)."
        )
    notes[unscored] = "No score: its bases are unknown (N)."
    return notes


def _scan_note(slider: Slider, length: int, unscored: int) -> str:
    covered = slider.window + (slider.windows_in(length) - 1) * min(slider.step, slider.window)
    notes = [
        unscored and f"No score for {wording.counted(unscored, 'window')} of mostly unknown bases.",
        10 * (length - covered) > slider.window
        and f"At this step, {length - covered:,} of its {length:,} bases are in no window.",
    ]
    return " ".join(note for note in notes if note)
