"""Finds the places that overlap a place."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from epiframe.core.places import Place, chromosome_key


def by_chromosome(places: Sequence[Place]) -> dict[str, list[int]]:
    """The indices of each chromosome's places, by start, under its `chromosome_key`."""
    members = defaultdict(list)
    for index, place in enumerate(places):
        members[chromosome_key(place.chrom)].append(index)
    return {key: sorted(own, key=lambda i: places[i][1:]) for key, own in members.items()}


class Intervals:
    def __init__(self, places: Sequence[Place]) -> None:
        self._places = places
        self._chromosomes = {
            key: (
                own,
                [places[i].start for i in own],
                [*accumulate((places[i].end for i in own), max)],
            )
            for key, own in by_chromosome(places).items()
        }

    def overlapping(self, place: Place, slack: int = 0) -> list[int]:
        """The indices of the places that overlap this one, once it is `slack` wider each way."""
        own, starts, reach = self._chromosomes.get(chromosome_key(place.chrom), ([], [], []))
        start, end = place.start - slack, place.end + slack
        nearby = own[bisect_right(reach, start) : bisect_left(starts, end)]
        return [index for index in nearby if self._places[index].end > start]
