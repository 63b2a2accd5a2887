"""Related rows: their windows lie within 1 kb, their sequences are alike, or the user says so."""

from functools import cached_property

import numpy as np

from epiframe.core.examples import Examples
from epiframe.core.rows import NEAR, chromosome_key
from epiframe.evaluation.related.likeness import Likeness, components
from epiframe.evaluation.related.territory import Territory


class Relations:
    def __init__(self, dataset: Examples) -> None:
        self._dataset, self._spans = dataset, dataset.spans
        self._likeness = Likeness(dataset.sequences)

    @cached_property
    def _links(self) -> dict[str, np.ndarray]:
        """Pairs of related rows, under the words for what relates them."""
        families = self._likeness.families[self._dataset.parts]
        stretches = Territory.of(self._spans).stretch_near(self._spans)
        causes = {
            "their sequences are copies, variants or overlapping windows of one another": families,
            f"their windows lie within {NEAR:,} bases of one another": stretches,
            "dataset.group or a shared gene puts them together": self._dataset.groups[:, None],
        }
        return {words: _sharing(keys) for words, keys in causes.items()}

    @cached_property
    def groups(self) -> np.ndarray:
        """For each row, the number of its connected set of related rows."""
        return components(np.vstack([*self._links.values()]), len(self._dataset))

    def reasons(self) -> list[str]:
        """Why the largest group holds together: the fewest causes that account for most of it."""
        largest, causes = np.bincount(self.groups).max(), self._links

        def joined_by(*names: str) -> int:
            edges = np.vstack([causes[name] for name in names])
            return int(np.bincount(components(edges, len(self._dataset))).max())

        ranked = sorted(causes, key=joined_by, reverse=True)
        enough = (ranked[:count] for count in (1, 2, 3))
        return next(names for names in enough if 2 * joined_by(*names) > largest)

    def chromosome_groups(self) -> np.ndarray:
        """For each row, the number of its chromosome. A pair across two joins them."""
        chromosomes = np.where(self._spans.known, self._spans.chromosomes()[1], -1)
        return components(_sharing(chromosomes), len(self._dataset))

    def on_chromosome(self, name: str) -> np.ndarray:
        """The indices of the rows that have a part on it."""
        keys, numbers = self._spans.chromosomes()
        return np.nonzero((np.array(keys, object) == chromosome_key(name))[numbers])[0]

    def touching(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """A mask over `rows`: which are directly related to one of `others`."""
        others = others[np.isin(self.groups[others], self.groups[rows])]
        if not others.size:
            return np.zeros(len(rows), bool)
        parts, named = self._dataset.parts, self._dataset.groups
        related = (named >= 0) & np.isin(named, named[others])
        if self._dataset.n_parts:
            all_sequences = np.arange(len(self._dataset.sequences))
            ours, theirs = (np.isin(all_sequences, parts[side]) for side in (rows, others))
            related |= self._likeness.resembling(ours, theirs)[parts].any(axis=1)
        near = Territory.of(self._spans[others]).stretch_near(self._spans[rows]) >= 0
        return np.asarray(related[rows] | near.any(axis=1))


def _sharing(keys: np.ndarray) -> np.ndarray:
    """Of rows x keys, pairs that link each row to the first with one of its keys. -1 is no key."""
    rows = np.nonzero(keys >= 0)[0]
    _, first, same = np.unique(keys[keys >= 0], return_index=True, return_inverse=True)
    return np.column_stack([rows, rows[first[same]]])
