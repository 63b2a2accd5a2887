"""What a model's members read beside DNA, which is all that it asks of new rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from epiframe.core.examples import Examples
from epiframe.core.protocols import IgnoresDna, offers
from epiframe.core.rows import part_prefixes
from epiframe.data.genome.cutter import placed, require_sequences
from epiframe.data.load import Provenance
from epiframe.data.opening import File
from epiframe.data.signals import Signals, supplied
from epiframe.encoders.batch import leaves, reads_rows
from epiframe.encoders.rowwise import ABC
from epiframe.errors import EpiframeError


@dataclass(frozen=True)
class Supply:
    """Checks new rows, and adds the tracks' means and the ABC score if the model reads them."""

    signals: Signals
    files: Mapping[str, File]
    parts: int
    needs_dna: bool  # of the rows themselves
    skip_missing: bool

    def __call__(self, batches: Iterator[Examples]) -> Iterator[Examples]:
        batches = filter(len, map(self._checked, batches))
        if not (self.files or self.signals.activity):
            return batches
        return supplied(batches, self.signals, self.files, self.skip_missing)

    def _checked(self, rows: Examples) -> Examples:
        if (self.files or self.signals.activity) and rows.places.shape[1] not in (0, self.parts):
            raise EpiframeError(
                f"{rows.where(0)} is {'a single element' if self.parts > 1 else 'a pair'}, and "
                f"this model takes {'pairs' if self.parts > 1 else 'single elements'}."
            )
        if self.needs_dna:
            return require_sequences(rows)
        return rows if rows.n_parts else placed(rows, self.skip_missing)


def narrowed(provenance: Provenance, encoders: Iterable[Any], parts: int) -> Provenance:
    """Without the columns and tracks that these fitted encoders leave unread."""
    readers = [leaf for encoder in encoders for leaf in leaves(encoder) if reads_rows(leaf)]
    if not all(offers(leaf, IgnoresDna) for leaf in readers):
        return provenance  # a plugin may read any
    signals = provenance.signals
    if not any(isinstance(leaf, ABC) for leaf in readers):
        signals = replace(signals, activity=())
    read = {name for leaf in readers for name in leaf.columns_read()} | {*(signals.activity or ())}
    tracks = [n for n in signals.tracks if read & {prefix + n for prefix in part_prefixes(parts)}]
    return replace(
        provenance,
        columns=tuple(name for name in provenance.columns if name in read),
        categories=tuple(name for name in provenance.categories if name in read),
        signals=replace(signals, tracks=tuple(tracks)),
    )
