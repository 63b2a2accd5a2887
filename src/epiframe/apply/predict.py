"""Scores rows of any number, a batch at a time."""

from collections.abc import Iterable, Iterator

import numpy as np

from epiframe import progress
from epiframe.core.examples import Examples
from epiframe.core.rows import Row
from epiframe.data.inputs import batches
from epiframe.data.text import File
from epiframe.data.windows import Cutter, open_genome
from epiframe.model.model import Model
from epiframe.tables import TableColumns


def cutter_for(model: Model, genome: File, skip_missing: bool) -> Cutter:
    """Cuts windows as in training: of the training rows' length, unless that varied."""
    widths = model.provenance.window
    if widths is None and (model.lengths[:, 0] == model.lengths[:, 2]).all():
        widths = tuple(model.lengths[:, 1].tolist())
    opened = open_genome(genome, model.provenance.seed)
    return Cutter(opened, widths, skip_missing, "--missing skip")


def predict(
    model: Model, rows: Iterable[Row], cutter: Cutter | None = None
) -> Iterator[TableColumns]:
    """The table of scores, in input order."""
    coordinates = None
    for batch, found in scored(model, rows, cutter):
        columns = batch.describe_rows(coordinates)
        coordinates = len(columns) > 2  # the first batch settles the header
        yield columns | model.target.output_columns(found, model.target.decide(found))


def scored(
    model: Model, rows: Iterable[Row], cutter: Cutter | None
) -> Iterator[tuple[Examples, np.ndarray]]:
    total = unlike = 0
    example = ""
    with progress.task("Scoring rows") as advance:
        for batch in batches(rows, model.batch_rows, cutter):
            yield batch, model.score(batch)
            lengths = batch.lengths()
            if (odd := model.unlike_training(lengths)).any() and not example:
                sizes = " and ".join(map(str, lengths[odd.argmax()]))
                example = f"{batch.where(odd.argmax())} has {sizes}"
            total, unlike = total + len(batch), unlike + int(odd.sum())
            advance(len(batch))
    if unlike:
        trained = " and ".join(
            f"{least}" if least == most else f"{least} to {most}"
            for least, _, most in model.lengths
        )
        progress.note(
            f"{unlike:,} of {total:,} rows have lengths unlike the {trained} bases that the model "
            f"was trained on, so their scores are less reliable: {example}."
        )
