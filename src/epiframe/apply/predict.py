"""Scores rows of any number, a batch at a time."""

from collections.abc import Iterator

import numpy as np

from epiframe import progress, threads
from epiframe.core.examples import Examples
from epiframe.data.genome.cutter import Cutter
from epiframe.data.source import Rows
from epiframe.data.tracks import Tracks
from epiframe.encoders.batch import leaves
from epiframe.encoders.rowwise import Columns
from epiframe.model.model import Model, mostly_unknown
from epiframe.tables import TableColumns, with_gaps

_BATCHES_A_THREAD = 2  # between one reading and the next


def predict(
    model: Model,
    rows: Rows,
    cutter: Cutter | None = None,
    tracks: Tracks = None,
    skip_missing: bool = False,
) -> Iterator[TableColumns]:
    """The table of scores, in input order, with the signal that was added to the rows."""
    coordinates, signals = None, model.provenance.signals
    for batch, found in scored(model, rows, cutter, tracks, skip_missing):
        columns = batch.describe_rows(coordinates)
        coordinates = len(columns) > 2  # the first batch settles the header
        known = ~np.isnan(found[:, 0])
        outputs = model.target.output_columns(found[known], model.target.decide(found[known]))
        for name, values in outputs.items():
            columns[name] = values if known.all() else with_gaps(values, known)
        added = {name: batch.numbers[name] for name in signals.columns(model.n_parts)}
        added |= {"abc_score": batch.abc} if signals.activity and model.n_parts == 2 else {}
        yield batch.with_others(columns | {name: own.tolist() for name, own in added.items()})


def scored(
    model: Model,
    rows: Rows,
    cutter: Cutter | None,
    tracks: Tracks = None,
    skip_missing: bool = False,
) -> Iterator[tuple[Examples, np.ndarray]]:
    total = unlike = unscored = gappy = 0
    example = first_unscored = first_gappy = ""
    most_rows, unfamiliar = _BATCHES_A_THREAD * threads.budget() * model.batch_rows, set[str]()
    columns = [leaf for each in model.encoders for leaf in leaves(each) if type(leaf) is Columns]
    with progress.task("Scoring rows") as advance:
        for batch in model.batches(rows, most_rows, cutter, tracks, skip_missing):
            yield batch, (found := model.score_known(batch))
            unfamiliar.update(name for each in columns for name in each.unfamiliar(batch))
            lengths, unknown = batch.lengths(), np.isnan(found[:, 0])
            if (odd := model.unlike_training(lengths) & ~unknown).any() and not example:
                sizes = " and ".join(map(str, lengths[odd.argmax()]))
                example = f"{batch.where(odd.argmax())} has {sizes}"
            if unknown.any():
                unscored += int(unknown.sum())
                first_unscored = first_unscored or batch.where(unknown.argmax())
            gaps = batch.sequences.unknown()[batch.parts]
            if (doubtful := mostly_unknown(gaps, lengths).any(axis=1) & ~unknown).any():
                gappy += int(doubtful.sum())
                first_gappy = first_gappy or batch.where(doubtful.argmax())
            total, unlike = total + len(batch), unlike + int(odd.sum())
            advance(len(batch))
    if unfamiliar:
        progress.note(
            "Some scores are less reliable: there are gaps or categories that training never had "
            f"in {', '.join(sorted(unfamiliar))}."
        )
    if unscored:
        progress.note(
            f"{unscored:,} of {total:,} rows have no score, as their bases are unknown (N). "
            f"The first is {first_unscored}."
        )
    if gappy:
        progress.note(
            f"{gappy:,} of {total:,} rows are mostly unknown bases (N), so their scores are less "
            f"reliable. The first is {first_gappy}."
        )
    if unlike:
        trained = model.trained_lengths()
        progress.note(
            f"{unlike:,} of {total:,} rows have lengths unlike the {trained} bases that the model "
            f"was trained on, so their scores are less reliable: {example}."
        )
