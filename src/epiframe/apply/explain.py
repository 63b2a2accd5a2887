"""Which bases, and which features, give some rows their scores."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from epiframe import progress
from epiframe.apply.effects import as_frame
from epiframe.apply.importance import relied_on
from epiframe.apply.mutagenesis import Mutagenesis, mutate
from epiframe.apply.predict import predict
from epiframe.core.examples import Examples
from epiframe.core.rows import Row
from epiframe.data.frames import is_frame
from epiframe.data.genome.cutter import Cutter, require_sequences
from epiframe.data.reader import read_frame
from epiframe.data.source import Rows, gathered
from epiframe.data.tracks import Tracks
from epiframe.errors import EpiframeError
from epiframe.files import atomic
from epiframe.model.model import Model, examples_of
from epiframe.tables import TableColumns, write_table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

LONGEST_ROW = 20_000  # bases; the work grows with their square
MOST_BASES = 2_000_000
_RESULTS = ("effects.tsv", "features.tsv", "features.svg", "features.png", "logo_*")


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    effects: "pd.DataFrame"
    features: "pd.DataFrame"
    rows: list[Mutagenesis]

    def logo(self, row: int = 0, target: str | None = None) -> "Figure":
        """Of several targets, the first by default."""
        figures = _logos(self.rows[row])
        return figures[next(iter(figures)) if target is None else target]


def explain(model: Model, sequences: Any) -> Explanation:
    """For a data frame, or a list of strings, of (enhancer, promoter) pairs, or of `Row`s."""
    if not len(sequences):
        raise EpiframeError("There are no sequences to explain.")
    if is_frame(sequences):
        sequences = read_frame(sequences, model.request())
    elif not isinstance(next(iter(sequences)), Row):
        sequences = examples_of(sequences).rows
    rows = _checked(model, map(require_sequences, model.batches(sequences, 1024)))
    found = list(mutate(model, rows))
    effects, by_row = as_frame(each.columns() for each in found), map(Mutagenesis.each_row, found)
    return Explanation(effects, as_frame([relied_on(model, rows)]), [*chain.from_iterable(by_row)])


def write(
    model: Model,
    inputs: Rows,
    cutter: Cutter | None,
    folder: Path | None,
    formats: Sequence[str],
    logos: int,
    tracks: Tracks = None,
    skip_missing: bool = False,
) -> None:
    """The files appear together, once all are whole. Without a folder, print the effects."""
    batches = model.batches(inputs, 1024, cutter, tracks, skip_missing)
    if not model.reads_dna:
        return _write_features(model, batches, folder, formats)
    if folder is None:
        write_table(None, map(Mutagenesis.columns, mutate(model, _checked(model, batches))))
        return
    _require_no_results(folder)
    rows = _checked(model, batches)
    from epiframe.apply import drawing

    with _staging(folder) as staging:

        def save(figure: "Figure", stem: str) -> None:
            for suffix in formats:
                drawing.save(figure, staging / f"{stem}.{suffix}")

        def drawn() -> Iterator[TableColumns]:
            undrawn = logos
            for found in mutate(model, rows):
                for one in islice(found.each_row(), undrawn):
                    name = re.sub(r"[^A-Za-z0-9-]+", "_", one.rows.ids[0]).strip("_")[:40]
                    for title, figure in _logos(one).items():
                        ending = re.sub(r"[^A-Za-z0-9-]+", "_", title)
                        stem = f"logo_{one.rows.row_numbers[0]}_{name}".rstrip("_")
                        save(figure, f"{stem}_{ending}".rstrip("_"))
                    undrawn -= 1
                yield found.columns()

        count = write_table(staging / "effects.tsv", drawn())
        write_table(staging / "features.tsv", [features := relied_on(model, rows)])
        if features["feature"]:
            save(drawing.feature_bars(features, model.target.effect_unit), "features")
    if logos < len(rows):
        progress.note(f"Drew the first {logos:,} of {len(rows):,} rows; --logos draws more.")
    progress.note(f"The leading features: {', '.join(features['feature'][:5]) or 'none'}.")
    progress.note(f"Wrote the effects of {count:,} changes, with logos and features, to {folder}")


def _logos(row: Mutagenesis) -> dict[str, "Figure"]:
    """One for each target."""
    from epiframe.apply import drawing

    if not (target := row.target).titles:
        return {"": drawing.logo(row)}
    each = zip(target.titles, target.layers, *map(target.split, (row.ref, row.alt)), strict=True)
    return {
        title: drawing.logo(replace(row, target=layer, ref=ref, alt=alt), title)
        for title, layer, ref, alt in each
    }


def _write_features(
    model: Model, batches: Iterator[Examples], folder: Path | None, formats: Sequence[str]
) -> None:
    """For a model that reads no DNA, to which no base matters."""
    features = relied_on(model, gathered(batches))
    if folder is None:
        write_table(None, [features])
        return
    _require_no_results(folder)
    from epiframe.apply import drawing

    with _staging(folder, "features.tsv") as staging:
        write_table(staging / "features.tsv", [features])
        for suffix in formats if features["feature"] else ():
            drawing.save(
                drawing.feature_bars(features, model.target.effect_unit),
                staging / f"features.{suffix}",
            )
    progress.note(f"This model reads no DNA. Wrote the features that it relies on to {folder}")


@contextmanager
def _staging(folder: Path, last: str = _RESULTS[0]) -> Iterator[Path]:
    """A place for files that move into `folder` only if the block succeeds."""
    with atomic(folder / last) as table:
        yield table.parent
        _require_no_results(folder)  # another run may have finished meanwhile
        for file in set(table.parent.iterdir()) - {table}:
            file.replace(folder / file.name)


def _require_no_results(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise EpiframeError(f"{folder} is a file. Give -o the name of a folder.")
    if old := next(chain.from_iterable(map(folder.glob, _RESULTS)), None):
        raise EpiframeError(f"{old} exists already. Choose another -o, or delete those results.")


def _checked(model: Model, batches: Iterator[Examples]) -> Examples:
    """All the rows, so that a job past the limits is refused before any work."""
    kept: list[Examples] = []
    total = 0
    for batch in batches:
        lengths = batch.lengths().sum(axis=1)
        if lengths.max() > LONGEST_ROW:
            raise EpiframeError(
                f"{batch.where(lengths.argmax())} has {lengths.max():,} bases, past explain's "
                f"limit of {LONGEST_ROW:,} a row. Find its best windows with `epiframe scan`, and "
                "explain those."
            )
        kept.append(batch)
        if (total := total + lengths.sum()) > MOST_BASES:
            raise EpiframeError(
                f"The first {sum(map(len, kept)):,} rows have {total:,} bases, past explain's "
                f"limit of {MOST_BASES:,} in all. Choose rows with `epiframe predict`, or split "
                "the input."
            )
    rows = Examples.concatenate(kept)
    model.score(rows)  # for its errors: a row without a score has nothing to explain
    if not model.provenance.signals.tracks:
        list(predict(model, [rows]))  # for its note on unusual lengths
    return rows
