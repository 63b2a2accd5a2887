"""What a model's members read beside DNA, which is all that it asks of new rows."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from epiframe.core.protocols import IgnoresDna, offers
from epiframe.core.rows import part_prefixes
from epiframe.data.load import Provenance
from epiframe.encoders.batch import leaves, reads_rows
from epiframe.encoders.rowwise import ABC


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
