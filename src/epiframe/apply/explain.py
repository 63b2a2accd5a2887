"""Which bases, and which features, give some rows their scores."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from epiframe import progress
from epiframe.apply.effects import as_frame
from epiframe.apply.importance import relied_on
from epiframe.apply.mutagenesis import Mutagenesis, mutate
from epiframe.apply.named_sites import named_sites
from epiframe.apply.predict import predict
from epiframe.core.examples import Examples
from epiframe.data.genome.cutter import Cutter
from epiframe.data.opening import File
from epiframe.data.source import Rows, gathered
from epiframe.data.tracks import Tracks
from epiframe.errors import EpiframeError, remedies_spelled, require_choice, require_integer
from epiframe.files import require_no_results, staged
from epiframe.model.model import Model, as_argument, require_model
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
    """`effects` and `features` are effects.tsv and features.tsv. Each is made when first read."""

    model: Model
    examples: Examples
    found: list[Mutagenesis]
    library: Library

    def __repr__(self) -> str:
        return "<epiframe explanation: see its effects, features and logo(row)>"

    @cached_property
    def effects(self) -> "pd.DataFrame":
        return as_frame(each.columns() for each in self.found)

    @cached_property
    def features(self) -> "pd.DataFrame":
        return as_frame([relied_on(self.model, self.examples)])

    @cached_property
    def rows(self) -> list[Mutagenesis]:
        return [row for each in self.found for row in each.each_row()]

    def logo(self, row: int = 0, target: str | None = None) -> "Figure":
        """Of several targets, the first by default."""
        if not self.found:
            raise EpiframeError("This model reads no DNA, so it has no logos. See its `features`.")
        require_integer("row", row, -len(self.rows), len(self.rows) - 1)
        if target is not None:
            require_choice("target", target, self.model.targets)
        figures = _logos(self.model, self.rows[row], self.library)
        return figures[target or next(iter(figures))]


def explain(
    model: Model,
    sequences: Any,
    library: File | None = None,
    taxon: str = TAXA[0],
    genome: File | None = None,
    tracks: Tracks = None,
) -> Explanation:
    """For a file, a data frame, or a list of strings or of (enhancer, promoter) pairs."""
    require_model(model)
    with remedies_spelled(as_argument):
        cutter = model.cutter(genome) if genome else None
        batches = model.batches(model.rows_of(sequences), 1024, cutter, tracks)
        if not model.reads_dna:
            return Explanation(model, gathered(batches), [], open_library(library, taxon))
        rows = _checked(model, batches)
    return Explanation(model, rows, list(mutate(model, rows)), open_library(library, taxon))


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
                    for title, figure in _logos(model, one, library).items():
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


def _logos(model: Model, row: Mutagenesis, library: Library) -> dict[str, "Figure"]:
    """One for each target."""
    from epiframe.apply import drawing

    alone = {"": row}
    if (target := row.target).titles:
        each = zip(
            target.titles, target.layers, *map(target.split, (row.ref, row.alt)), strict=True
        )
        alone = {name: replace(row, target=own, ref=ref, alt=alt) for name, own, ref, alt in each}
    return {
        title: drawing.logo(
            replace(own, target=model.in_words(own.target)), named_sites(own, library), title
        )
        for title, own in alone.items()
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


def gathered_within(batches: Iterator[Examples], most_bases: int, remedy: str) -> Examples:
    """All the rows, so that a job past the limits is refused before any work."""
    kept, total = [], 0
    for batch in batches:
        if (lengths := batch.lengths().sum(axis=1)).max() > LONGEST_ROW:
            raise EpiframeError(
                f"{batch.where(lengths.argmax())} has {lengths.max():,} bases, past the limit of "
                f"{LONGEST_ROW:,} a row. Give its best windows, which `epiframe scan` finds."
            )
        kept.append(batch)
        if (total := total + lengths.sum()) > most_bases:
            raise EpiframeError(
                f"The first {sum(map(len, kept)):,} rows have {total:,} bases, past the limit of "
                f"{most_bases:,} in all. {remedy}"
            )
    return Examples.concatenate(kept)


def _checked(model: Model, batches: Iterator[Examples]) -> Examples:
    remedy = "Choose rows with `epiframe predict`, or split the input."
    rows = gathered_within(batches, MOST_BASES, remedy)
    model.score_rows(rows)  # for its errors: a row without a score has nothing to explain
    if not model.provenance.signals.tracks:
        list(predict(model, [rows]))  # for its note on unusual lengths
    return rows
