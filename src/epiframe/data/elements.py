"""Enhancers and promoters, and the pairs that they form."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, product
from typing import Any

import numpy as np

from epiframe import progress
from epiframe.core.examples import Examples
from epiframe.core.places import Place, Places, chromosome_key
from epiframe.core.sequences import bounds_of
from epiframe.data.genome.intervals import Intervals, by_chromosome
from epiframe.data.opening import File
from epiframe.data.reader import read, refuse_columns
from epiframe.data.request import Request
from epiframe.data.source import PAIR_WINDOW, Rows, Source, gathered
from epiframe.errors import EpiframeError

Pair = tuple[int, int]  # the indices of an enhancer and of a promoter

_PAIRS_AT_ONCE = 1 << 16


def read_elements(path: File, request: Request) -> Examples:
    """A file of single places."""
    rows = gathered(read(path, replace(request, parts=1)).rows)
    if (bad := ~rows.is_placed | (rows.places.shape[1] != 1)).any():
        raise EpiframeError(
            f"{rows.where(bad.argmax())} is not one element with coordinates. Give BED, or a table "
            "with the columns chrom, start and end."
        )
    return rows


class Elements:
    """The distinct places of a file; of GTF, its transcription start sites."""

    def __init__(self, path: File, count_from: int | None = None) -> None:
        self.path, self._all = (
            path,
            read_elements(path, Request(count_from=count_from, unnamed=True)),
        )
        first: dict[Place, int] = {}
        self._first_of = [
            first.setdefault(place, row) for row, place in enumerate(self._all.places)
        ]
        self.places, self.rows = list(first), self._all[np.array([*first.values()])]
        self.chromosomes = by_chromosome(self.places)

    def named(self, links: Examples, names: np.ndarray) -> list[list[int]]:
        """For each name, the indices of the places that have it in some column."""
        index_of = {row: index for index, row in enumerate(dict.fromkeys(self._first_of))}
        wanted, found = set(names), defaultdict(list)
        for column in (self._all.ids, *self._all.others.values()):
            for name, first in zip(column, self._first_of, strict=True):
                if name in wanted:
                    found[name].append(index_of[first])
        for row, name in enumerate(names):
            if name not in found:
                raise EpiframeError(f"{links.origin(row)}: no line of {self.path} names '{name}'.")
        return [found[name] for name in names]


def as_pairs(
    found: Any, enhancers: Elements, promoters: Elements, label: str | None = None
) -> Examples:
    first, second = np.array(found, np.int64).reshape(-1, 2).T
    return Examples.of(
        len(first),
        ids=enhancers.rows.ids[first] + "|" + promoters.rows.ids[second],
        origins=f"{enhancers.path} and {promoters.path}",
        label_texts=label,
        places=Places.joined(
            [enhancers.rows.places[first], promoters.rows.places[second]], np.hstack
        ),
    )


def candidates(enhancers: Elements, promoters: Elements, max_distance: int) -> Iterator[Examples]:
    """All pairs whose midpoints lie within the distance, along each chromosome."""
    found, ours, theirs = False, *(own.rows.places.middle[:, 0] for own in (enhancers, promoters))
    for key, own in enhancers.chromosomes.items():
        nearby = np.array(promoters.chromosomes.get(key, []), np.int64)
        nearby = nearby[np.argsort(theirs[nearby], kind="stable")]
        firsts = np.searchsorted(theirs[nearby], ours[own] - max_distance)
        bounds = bounds_of(
            np.searchsorted(theirs[nearby], ours[own] + max_distance, "right") - firsts
        )
        for start in range(0, bounds[-1], _PAIRS_AT_ONCE):
            pairs = np.arange(start, min(start + _PAIRS_AT_ONCE, bounds[-1]))
            owner = np.searchsorted(bounds, pairs, "right") - 1
            indices = [np.array(own)[owner], nearby[firsts[owner] + pairs - bounds[owner]]]
            found = True
            yield as_pairs(np.column_stack(indices), enhancers, promoters)
    if not found:
        raise EpiframeError(
            f"No enhancer of {enhancers.path} lies within {max_distance:,} bases of a promoter of "
            f"{promoters.path}. Raise --max-distance, and check the chromosomes' names."
        )


def element_pairs(
    enhancers: File, promoters: File, request: Request, loops: Rows | None, max_distance: int
) -> Source:
    """The pairs of these elements that loops or links join, or else all within a distance."""
    refuse_columns(str(enhancers), replace(request, chosen={}))
    elements = Elements(enhancers, request.count_from), Elements(promoters, request.count_from)
    if loops is None:
        return Source(candidates(*elements, max_distance), window=PAIR_WINDOW)
    if are_links(given := gathered(loops)):
        return Source([linked(given, *elements)], window=PAIR_WINDOW)
    return Source([as_pairs(looped_pairs(given, *elements), *elements)], window=PAIR_WINDOW)


def are_links(rows: Examples) -> bool:
    """Whether the rows name their elements, as BENGI's do, in place of giving anchors."""
    return not rows.n_parts and not rows.places.shape[1]


def linked(links: Examples, enhancers: Elements, promoters: Elements) -> Examples:
    """The links with their places. Of a gene's start sites, the nearest is the promoter."""

    def distance(pair: Pair) -> int:
        return abs(enhancers.places[pair[0]].middle - promoters.places[pair[1]].middle)

    names = links.others["enhancer_id"], links.others["gene_id"]
    named = zip(enhancers.named(links, names[0]), promoters.named(links, names[1]), strict=True)
    pairs = as_pairs([min(product(*own), key=distance) for own in named], enhancers, promoters)
    return replace(links, places=pairs.places, ids=names[0] + "|" + names[1])


def joined_by(
    loops: Examples, enhancers: Elements, promoters: Elements, slack: int = 0
) -> Iterator[list[Pair]]:
    """For each loop, the (enhancer, promoter) indices under its anchors, in either order."""
    if loops.places.shape[1] != 2:
        raise EpiframeError(f"{loops.where(0)} is no loop. Give BEDPE, with two anchors a line.")
    indexes = Intervals(enhancers.places), Intervals(promoters.places)
    for one, other in zip(loops.places[:, 0], loops.places[:, 1], strict=True):
        same = chromosome_key(one.chrom) == chromosome_key(other.chrom)
        yield [
            found
            for first, second in ((one, other), (other, one)) * same
            for found in product(
                indexes[0].overlapping(first, slack), indexes[1].overlapping(second, slack)
            )
        ]


def looped_pairs(loops: Examples, enhancers: Elements, promoters: Elements) -> list[Pair]:
    """The distinct (enhancer, promoter) indices that the loops join, in their order."""
    found = list(joined_by(loops, enhancers, promoters))
    if not (looped := list(dict.fromkeys(chain.from_iterable(found)))):
        path = loops.origins[0].rpartition(", ")[0]
        raise EpiframeError(
            f"No loop of {path} has an enhancer of {enhancers.path} under one anchor and a "
            f"promoter of {promoters.path} under the other. Are all on one assembly?"
        )
    progress.note(
        f"{sum(map(bool, found)):,} of {len(found):,} loops join an enhancer to a promoter on one "
        f"chromosome, which makes {len(looped):,} pairs."
    )
    return looped
