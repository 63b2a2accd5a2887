"""What `model=cnn` freezes to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from epiframe import threads
from epiframe.core.predictor import Predictor, from_raw_scores, require_floats
from epiframe.core.sequences import Sequences
from epiframe.lanes import LANES, aligned
from epiframe.learners.cnn import changes, filters
from epiframe.learners.cnn.filters import CELLS, ONE_HOT, WIDTH, Text, margins, text_of
from epiframe.learners.over_sequences import as_parts

_ROWS_AT_ONCE, _CHANGES_AT_ONCE = 128, 1024  # so that their features stay in the cache


@dataclass(eq=False)
class Networks(Predictor):
    """Networks whose outputs are averaged. Each array of weights has one entry for each.

    Pooled scores of the filters feed hidden units, and beside them, directly, the outputs.
    """

    filters: np.ndarray  # WIDTH x 4 x filters
    filter_biases: np.ndarray
    first: np.ndarray  # (parts x regions x filters) x (hidden units + outputs)
    first_biases: np.ndarray
    second: np.ndarray  # hidden units x outputs
    regions: np.ndarray  # see `filters.pooled`
    parts: int
    both_strands: bool
    regression: bool = False

    def __post_init__(self) -> None:
        require_floats("The filters", self.filters, None, WIDTH, 4, None)
        nets, count = len(self.filters), self.filters.shape[3]
        require_floats("The filters' biases", self.filter_biases, nets, count)
        require_floats("The second layer", self.second, nets, None, None)
        self.regions, self.both_strands = np.array(self.regions, np.int64), bool(self.both_strands)
        firsts, stops, _ = self.regions.reshape(len(self.regions), 3).T
        if count % LANES or not ((firsts >= 0) & (firsts < stops) & (stops <= CELLS)).all():
            raise ValueError("The filters do not fill their lanes, or a region lies outside.")
        inputs, units = self.parts * len(firsts) * count, sum(self.second.shape[1:])
        require_floats("The first layer", self.first, nets, inputs, units)
        require_floats("The first layer's biases", self.first_biases, nets, units)
        weights, biases = (np.array(a, np.float32) for a in (self.filters, self.filter_biases))
        self._tables = [*map(filters.tables_of, weights, biases)]

    @cached_property
    def _gains(self) -> np.ndarray:
        """Networks x blocks x old base x new base x WIDTH x lanes."""
        letters = (ONE_HOT @ self.filters).reshape(len(self.filters), WIDTH, 5, -1, LANES)
        letters = letters.transpose(0, 3, 2, 1, 4)
        gains = letters[:, :, None] - letters[:, :, :, None]
        (room := aligned(1, 1, gains.size).reshape(gains.shape))[:] = gains
        return np.asarray(room)

    def only(self, outputs: slice, regression: bool) -> "Networks":
        hidden, count = self.second.shape[1:]
        units = np.append(np.arange(hidden), hidden + np.arange(count)[outputs])
        first, biases = (each.take(units, axis=-1) for each in (self.first, self.first_biases))
        second = self.second[..., outputs].copy()
        return replace(self, first=first, first_biases=biases, second=second, regression=regression)

    def predict_proba(self, X: Any) -> np.ndarray:
        parts = as_parts(X, self.parts)

        def score(first: int) -> np.ndarray:
            some = Sequences.concatenate([part[first : first + _ROWS_AT_ONCE] for part in parts])
            text, rows = text_of(some, self.both_strands), by_row(len(some), self.parts).ravel()
            return self._outputs(lambda net: self._features(net, text, rows))

        with threads.single_threaded_libraries():
            return self._joined(threads.thread_map(score, range(0, len(parts[0]), _ROWS_AT_ONCE)))

    def predict_proba_sliding(
        self, codes: np.ndarray, starts: np.ndarray, width: int
    ) -> np.ndarray:
        (whole,) = as_parts(Sequences.from_matrix(codes[None]), self.parts)
        starts = np.asarray(starts, np.int64)
        if margins(width):
            return self.predict_proba(whole.windows(starts, width))

        def score(starts: np.ndarray) -> np.ndarray:
            steps = np.diff(starts)
            is_first = np.r_[True, (steps < 0) | (steps > width)]  # of a stretch without gaps
            firsts, ends = starts[is_first], starts[np.roll(is_first, -1)] + width
            text = text_of(whole.windows(firsts, ends - firsts), self.both_strands)
            own = np.cumsum(is_first) - 1
            offsets = starts - firsts[own]
            strands = [text.bounds[own] + offsets, text.bounds[own + 1] - offsets - width]
            windows = np.column_stack(strands[: text.strands])
            return self._outputs(
                lambda net: changes.sliding_features(
                    self._tables[net], self.regions, text.words, windows, width
                )
            )

        # A block has few windows where they share few bases.
        work = np.cumsum(np.diff(starts, prepend=starts[:1]).clip(16, width))
        cuts = np.unique(work // (16 * max(_CHANGES_AT_ONCE, width)), return_index=True)[1]
        with threads.single_threaded_libraries():
            return self._joined([score(starts[a:b]) for a, b in pairwise([*cuts, len(starts)])])

    def predict_proba_mutants(
        self,
        parts: list[Sequences],
        rows: np.ndarray,
        part: np.ndarray,
        offsets: np.ndarray,
        alts: np.ndarray,
    ) -> np.ndarray:
        parts = as_parts(parts, self.parts)
        lengths = np.stack([each.lengths for each in parts])[part, rows]
        if ((offsets < 0) | (offsets >= lengths) | (alts < 0) | (alts >= len(ONE_HOT))).any():
            raise IndexError("A change lies outside its sequence, or is no base.")
        table = np.column_stack([rows, part, offsets + margins(lengths), alts]).astype(np.int64)

        def score(first: int) -> np.ndarray:
            rows, part, offsets, alts = table[first : first + _CHANGES_AT_ONCE].T
            used, rows = np.unique(rows, return_inverse=True)
            some = Sequences.concatenate([each[used] for each in parts])
            text, own = text_of(some, self.both_strands), by_row(len(some), self.parts)
            listed = np.column_stack([own[rows, part], offsets, alts])

            def features(net: int) -> np.ndarray:
                weights = self._tables[net], self._gains[net]
                changed = changes.mutant_features(*weights, self.regions, text, listed)
                if self.parts == 1:
                    return np.asarray(changed)
                found = self._features(net, text, own.ravel()).reshape(*own.shape, -1)[rows]
                found[np.arange(len(rows)), part] = changed.reshape(len(rows), -1)
                return np.asarray(found)

            return self._outputs(features)

        with threads.single_threaded_libraries():
            return self._joined(threads.thread_map(score, range(0, len(table), _CHANGES_AT_ONCE)))

    def _features(self, net: int, text: Text, rows: np.ndarray) -> np.ndarray:
        best, _ = filters.best_of_cells(self._tables[net], text, rows)
        return np.asarray(filters.pooled(best, self.regions))

    def _outputs(self, features: Callable[[int], np.ndarray]) -> np.ndarray:
        inputs, hidden = self.first.shape[1], self.second.shape[1]
        units = np.stack([features(n).reshape(-1, inputs) @ w for n, w in enumerate(self.first)])
        units += self.first_biases[:, None]
        outputs = np.maximum(units, 0)[..., :hidden] @ self.second + units[..., hidden:]
        return np.asarray(outputs.mean(axis=0, dtype=float))

    def _joined(self, outputs: list[np.ndarray]) -> np.ndarray:
        scores = np.vstack([np.empty((0, self.second.shape[2])), *outputs])
        return from_raw_scores(scores, self.regression)


def by_row(sequences: int, parts: int) -> np.ndarray:
    """Rows x parts of indices into sequences that were joined part after part."""
    return np.arange(sequences).reshape(parts, -1).T
