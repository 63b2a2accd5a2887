"""Keeps drawn pairs from chaining a chromosome's rows into one group, which no split could cut."""

from collections.abc import Sequence

from scipy.cluster.hierarchy import DisjointSet

from epiframe.core.places import Place, chromosome_key
from epiframe.core.rows import NEAR
from epiframe.data.elements import Pair

_LARGEST_GROUP = 0.02  # negatives join groups up to this share of the DNA under the positives


class Groups:
    """The groups of related rows that the split will find, or slightly larger ones."""

    def __init__(
        self, places: Sequence[Sequence[Place]], widths: Sequence[int], looped: Sequence[Pair]
    ) -> None:
        self._places, self._widths, self._sets = places, widths, DisjointSet()
        self._cell = max(NEAR, max(widths) // 3)
        for pair in looped:
            self._join(self._cells(pair))
        self._largest = max(_LARGEST_GROUP * len(self._sets), 6 * len(self._cells(looped[0])))

    def _cells(self, pair: Pair) -> list[tuple[str, int]]:
        """The stretches of a grid that the pair's windows touch. Related rows share one."""
        cells = []
        for places, index, width in zip(self._places, pair, self._widths, strict=True):
            chrom, start, end, _ = places[index].centred(width + NEAR + 2)
            key = chromosome_key(chrom)
            cells += [(key, cell) for cell in range(start // self._cell, end // self._cell + 1)]
        return cells

    def _join(self, cells: list[tuple[str, int]]) -> None:
        for cell in cells:
            self._sets.add(cell)
            self._sets.merge(cells[0], cell)

    def admit(self, pair: Pair) -> bool:
        """Add the pair, unless it would join groups into one that is too large."""
        cells = self._cells(pair)
        roots = {self._sets[cell] for cell in cells if cell in self._sets}
        if len(roots) > 1 and sum(map(self._sets.subset_size, roots)) > self._largest:
            return False
        self._join(cells)
        return True
