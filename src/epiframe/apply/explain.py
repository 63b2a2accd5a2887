"""Which bases, and which features, give some rows their scores."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from epiframe import progress
from epiframe.apply.effects import as_frame
from epiframe.apply.importance import relied_on
from epiframe.apply.mutagenesis import Mutagenesis, mutate
from epiframe.apply.named_sites import named_sites
from epiframe.apply.predict import predict
from epiframe.core.examples import Examples
from epiframe.core.rows import Row
from epiframe.data.frames import is_frame
from epiframe.data.genome.cutter import Cutter, require_sequences
from epiframe.data.opening import File
from epiframe.data.reader import read_frame
from epiframe.data.source import Rows, gathered
from epiframe.data.tracks import Tracks
from epiframe.errors import EpiframeError
from epiframe.files import require_no_results, staged
from epiframe.model.model import Model, examples_of
from epiframe.motifs.library import TAXA, Library, open_library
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
    library: Library

    def logo(self, row: int = 0, target: str | None = None) -> "Figure":
        """Of several targets, the first by default."""
        figures = _logos(self.rows[row], self.library)
        return figures[next(iter(figures)) if target is None else target]


def explain(
    model: Model, sequences: Any, library: File | None = None, taxon: str = TAXA[0]
) -> Explanation:
    """For a data frame, or a list of strings, of (enhancer, promoter) pairs, or of `Row`s."""
    if not len(sequences):
        raise EpiframeError("There are no sequences to explain.")
    if is_frame(sequences):
        sequences = read_frame(sequences, model.request())
    elif not isinstance(next(iter(sequences)), Row):
        sequences = examples_of(sequences).rows
    rows = _checked(model, map(require_sequences, model.batches(sequences, 1024)))
    known = open_library(library, taxon)
    found = list(mutate(model, rows))
    effects, by_row = as_frame(each.columns() for each in found), map(Mutagenesis.each_row, found)
    return Explanation(
        effects, as_frame([relied_on(model, rows)]), [*chain.from_iterable(by_row)], known
    )


def write(
    model: Model,
    inputs: Rows,
    cutter: Cutter | None,
    folder: Path | None,
    formats: Sequence[str],
    logos: int,
    library: Library,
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
    require_no_results(folder, _RESULTS)
    rows = _checked(model, batches)
    with staged(folder, _RESULTS) as staging:

        def drawn() -> Iterator[TableColumns]:
            undrawn = logos
            for found in mutate(model, rows):
                for one in islice(found.each_row(), undrawn):
                    name = re.sub(r"[^A-Za-z0-9-]+", "_", one.rows.ids[0]).strip("_")[:40]
                    for title, figure in _logos(one, library).items():
                        ending = re.sub(r"[^A-Za-z0-9-]+", "_", title)
                        stem = f"logo_{one.rows.row_numbers[0]}_{name}".rstrip("_")
                        _save(figure, staging / f"{stem}_{ending}".rstrip("_"), formats)
                    undrawn -= 1
                yield found.columns()

        count = write_table(staging / "effects.tsv", drawn())
        _save_features(model, features := relied_on(model, rows), staging, formats)
    if logos < len(rows):
        progress.note(f"Drew the first {logos:,} of {len(rows):,} rows; --logos draws more.")
    if len(features["feature"]):
        progress.note(f"The leading features: {', '.join(features['feature'][:5])}.")
    progress.note(f"Wrote the effects of {count:,} changes, with their logos, to {folder}")


def _logos(row: Mutagenesis, library: Library) -> dict[str, "Figure"]:
    """One for each target."""
    from epiframe.apply import drawing

    if not (target := row.target).titles:
        return {"": drawing.logo(row, named_sites(row, library))}
    each = zip(target.titles, target.layers, *map(target.split, (row.ref, row.alt)), strict=True)
    alone = {title: replace(row, target=layer, ref=ref, alt=alt) for title, layer, ref, alt in each}
    return {
        title: drawing.logo(own, named_sites(own, library), title) for title, own in alone.items()
    }


def _write_features(
    model: Model, batches: Iterator[Examples], folder: Path | None, formats: Sequence[str]
) -> None:
    """For a model that reads no DNA, to which no base matters."""
    features = relied_on(model, gathered(batches))
    if folder is None:
        write_table(None, [features])
        return
    require_no_results(folder, _RESULTS)
    with staged(folder, ("features.tsv", *_RESULTS)) as staging:
        _save_features(model, features, staging, formats)
    progress.note(f"This model reads no DNA. Wrote the features that it relies on to {folder}")


def _save_features(
    model: Model, features: TableColumns, folder: Path, formats: Sequence[str]
) -> None:
    write_table(folder / "features.tsv", [features])
    if len(features["feature"]):
        from epiframe.apply.drawing import feature_bars

        _save(feature_bars(features, model.target.effect_unit), folder / "features", formats)


def _save(figure: "Figure", stem: Path, formats: Sequence[str]) -> None:
    from epiframe.apply import drawing

    for suffix in formats:
        drawing.save(figure, stem.with_suffix(f".{suffix}"))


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
