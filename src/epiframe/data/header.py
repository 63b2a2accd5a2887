"""Which column of a table holds what."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from epiframe.core.rows import part_names, part_prefixes
from epiframe.data.text import File
from epiframe.errors import EpiframeError

USUAL_NAMES = {
    "sequence": ("sequence", "seq", "text"),
    "enhancer": ("enhancer", "enhancer_sequence", "enhancer_seq"),
    "promoter": ("promoter", "promoter_sequence", "promoter_seq"),
    "label": ("label",),
    "id": ("id", "name"),
    "group": (),
}
_PLACE_NAMES = (
    ("chrom", "chr", "chromosome", "seqnames"),
    ("start", "chromstart"),
    ("end", "chromend"),
    ("strand",),
)
# BEDPE has no standard header. These names are those of common loop callers.
_ANCHOR_NAMES = (
    ("chrom{}", "chr{}", "chromosome{}", "seqnames{}", "bin{}_chr", "bin{}_chromosome"),
    ("start{}", "s{}", "bin{}_start"),
    ("end{}", "e{}", "bin{}_end"),
    ("strand{}",),
)
_HICCUPS_NAMES = ((), ("{}1",), ("{}2",), ())


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip("#\"' ").casefold())


class Layout(NamedTuple):
    sequences: list[int]
    places: list[list[int]]  # for each part, a name that spells it, or chrom, start, end, [strand]
    label: int | None
    id: int | None
    header: "Header"


class Header:
    def __init__(self, path: File, cells: list[str], names: Mapping[str, Sequence[str]]) -> None:
        self.path, self.cells, self.names = path, cells, names
        self.keys = [_key(cell) for cell in cells]

    def column(self, *names: str) -> int | None:
        for key in map(_key, names):
            if self.keys.count(key) > 1:
                raise EpiframeError(f"{self.path} has two columns named '{key}'. Rename one.")
            if key in self.keys:
                return self.keys.index(key)
        return None

    def layout(self, parts: int) -> Layout | None:
        found = [self.column(*self.names[part]) for part in part_names(parts)]
        sequences = [] if None in found else [index for index in found if index is not None]
        places = [self._named_place(prefix) for prefix in part_prefixes(parts)]
        if parts == 2 and not all(places):
            places = [self._anchor(part) for part in range(2)]
        if not sequences and not all(places):
            return None
        label, id_ = self.column(*self.names["label"]), self.column(*self.names["id"])
        return Layout(sequences, places if all(places) else [], label, id_, self)

    def _named_place(self, prefix: str) -> list[int]:
        name = self.column(f"{prefix}name") if prefix else None
        spelled = self._place([[prefix + each for each in names] for names in _PLACE_NAMES])
        return spelled or ([] if name is None else [name])

    def _anchor(self, part: int) -> list[int]:
        suffixes = [gap + mark[part] for mark in ("12", "ab") for gap in ("", "_")]
        return self._place(
            [
                [name.format(suffix) for name in names for suffix in suffixes]
                + [name.format("xy"[part]) for name in others]
                for names, others in zip(_ANCHOR_NAMES, _HICCUPS_NAMES, strict=True)
            ]
        )

    def _place(self, names: list[list[str]]) -> list[int]:
        # On a line of data, "chr1" stands twice, and is no fault.
        if not set(names[1]) & set(self.keys):
            return []
        found = [self.column(*each) for each in names]
        return [] if None in found[:3] else [index for index in found if index is not None]
