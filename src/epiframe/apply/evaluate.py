"""Measures a saved model on labelled rows, keeping apart those that it may know by heart."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from epiframe.core.examples import Examples
from epiframe.data.datasets import of_class
from epiframe.data.genome.cutter import Cutter
from epiframe.data.negatives import peaks
from epiframe.data.negatives.shuffles import with_shuffles
from epiframe.data.reader import batches
from epiframe.data.source import Rows, gathered
from epiframe.data.targets import has_label, labelled
from epiframe.errors import EpiframeError
from epiframe.evaluation.related.sketch import Recogniser
from epiframe.model.breakdown import column_of, scores_by
from epiframe.model.committee import Predictions
from epiframe.model.model import Model


def beside_shuffles(model: Model, positives: Rows, cutter: Cutter | None) -> Iterator[Examples]:
    """With their DNA. The seed is training's, so a training row's shuffle is recognised too."""
    for rows in batches(of_class(positives, model.classes[1], True), model.batch_rows, cutter):
        rows = Examples.concatenate([rows])  # with no sequences but their own
        yield from with_shuffles(rows, model.classes[0], model.provenance.seed)


def beside_background(model: Model, path: Path, positives: Rows, cutter: Cutter | None) -> Rows:
    """Each peak gets a matched window of the genome, as in `dataset=bed`."""
    rows = gathered(of_class(positives, model.classes[1], True))
    if not (cutter and cutter.widths and rows.places.shape[1] == 1 and rows.is_placed.all()):
        raise EpiframeError(
            "Give --negative FILE, or --negative shuffled. Matched negatives are drawn only for "
            "peaks, with --genome and a model of one length."
        )
    drawn = peaks.background(path, rows, [], [], cutter, model.provenance.seed)
    return [rows, *of_class([drawn], model.classes[0])]


def evaluate(
    model: Model, scored: Iterable[tuple[Examples, np.ndarray]], by: str | None = None
) -> dict[str, Any]:
    """`test` is on the rows that are unrelated to training, and `all` on every row."""
    recogniser, kept = model.sketch and Recogniser(model.sketch), []
    for rows, outputs in scored:
        known = ~np.isnan(outputs[:, 0])
        if model.provenance.target:
            known &= has_label(rows.label_texts)
        if not known.all():
            rows, outputs = rows[known], outputs[known]
        related = recogniser.related(rows) if recogniser else np.zeros(len(rows), bool)
        kinds = column_of(rows, by) if by else np.zeros(len(rows), bool)
        kept.append(
            (labelled(rows, model.target).labels, outputs, rows.is_training, related, kinds)
        )
    labels, outputs, marked, related, kinds = map(np.concatenate, zip(*kept, strict=True))

    def lacking(rows: np.ndarray) -> list[str]:
        sides = model.target.sides(labels[rows])
        return [name for side, name in enumerate(model.target.side_names) if side not in sides]

    def measured(rows: np.ndarray) -> Predictions | None:
        return None if lacking(rows) else Predictions.of(model.target, labels[rows], outputs[rows])

    everything, unrelated = np.ones(len(labels), bool), ~(marked | related)
    if not (on_all := measured(everything)):
        raise EpiframeError(
            f"No row is labelled '{lacking(everything)[0]}', and the metrics need rows of every "
            "class. For scores alone, use `epiframe predict`."
        )
    on_test = measured(unrelated)
    counts = {"test": unrelated, "marked_training": marked, "related": related & ~marked}
    result: dict[str, Any] = {
        "test": on_test and on_test.metrics(),
        "all": on_all.metrics(),
        "rows": {name: int(rows.sum()) for name, rows in counts.items()},
        "trained_on": {"name": model.provenance.name, "nature": model.provenance.nature},
    }
    if by and on_test:
        result["scores_by"] = scores_by(by, kinds[unrelated], on_test)
    if on_all.layers:
        each = [
            {"test": on_test and on_test.layers[number].metrics(), "all": layer.metrics()}
            for number, layer in enumerate(on_all.layers)
        ]
        result |= (
            {"targets": dict(zip(model.targets, each, strict=True))}
            if model.targets
            else {"layers": each}
        )
    return result | {"notes": _notes(result["rows"], lacking(unrelated), recogniser is not None)}


def _notes(rows: dict[str, int], lacking: list[str], remembers: bool) -> list[str]:
    whose = f"of class '{lacking[0]}' " if lacking and rows["test"] else ""
    notes = [
        rows["marked_training"]
        and f"Left out of the test: {rows['marked_training']:,} rows that are marked as training.",
        rows["related"]
        and f"Left out of the test: {rows['related']:,} rows that are training rows of this model, "
        "are like one, or lie within 1 kb of one.",
        lacking
        and f"There is no test score, because no row {whose}is unrelated to the training rows.",
        (rows["marked_training"] or rows["related"])
        and "The scores on all rows reward the model for remembering, and are no test.",
        not remembers
        and "This model file is too old to remember its training rows, so the test may hold some. "
        "Train it again, or give these rows to a run as dataset.test.",
    ]
    return [str(note) for note in notes if note]
