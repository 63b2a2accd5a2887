"""Fits one network by AdamW. It knows the targets only through a loss's slope."""

from collections.abc import Callable
from dataclasses import dataclass
from math import cos, pi, prod
from typing import NamedTuple

import numpy as np

from epiframe.jit import kernel
from epiframe.learners.cnn import filters
from epiframe.learners.cnn.filters import CELLS, WIDTH, Text

# From rows' numbers and their outputs, the slope of each row's loss at each output.
Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]

BATCH = 64
_WEIGHT_DECAY, _WARM_UP = 0.2, 0.05
_PULL_ON_FILTERS, _PULL_ON_FIRST = 0.07, 0.04  # towards 0, as a share of a step
_SEEDED_SHARE, _WORDS_A_FILTER, _WORD_WEIGHT = 7 / 8, 3, 0.35
# Inputs are scaled so that a motif is learned anywhere before it is learned in one place.
_GAIN_OF_SUMS, _GAIN_OF_PLACES = 3 / CELLS, 0.6


class Weights(NamedTuple):
    """As in `Networks`."""

    filters: np.ndarray
    filter_biases: np.ndarray
    first: np.ndarray
    first_biases: np.ndarray
    second: np.ndarray


@dataclass(frozen=True, eq=False)
class Trainer:
    text: Text
    sequences: np.ndarray  # rows x parts, of indices into the text
    loss: Loss
    outputs: int
    words: np.ndarray  # that filters may start from, the best first
    regions: np.ndarray
    filters: int
    hidden: int
    dropout: float
    learning_rate: float
    sparsity: float

    def fit(self, batches: Callable[[np.random.Generator], list[np.ndarray]], seed: int) -> Weights:
        random = np.random.default_rng(seed)
        (values, weights), (slopes, gradients), (pulls, pull) = (self.blank() for _ in range(3))
        self._start(weights, random)
        pull.filters[:] = self.sparsity * _PULL_ON_FILTERS
        pull.first[:] = self.sparsity * _PULL_ON_FIRST
        moments, gains = np.zeros((2, len(values)), np.float32), self._gains()
        schedule = batches(random)
        for step, rows in enumerate(schedule, start=1):
            shape = len(rows), self.sequences.shape[1], 1, self.filters
            kept = (random.random(shape, np.float32) >= self.dropout) * gains
            self.gradients(weights, rows, kept / np.float32(1 - self.dropout), gradients)
            done = step / len(schedule)
            rate = self.learning_rate * min(1, done / _WARM_UP) * (1 + cos(pi * done)) / 2
            _adamw(values, slopes, moments, pulls, rate, step)
        last = np.concatenate(schedule[-64:])[-len(self.sequences) :]
        usual = np.mean(self._features(weights, last)[0], axis=0)  # takes the batches' means' place
        first = weights.first * np.resize(gains, len(usual))[:, None]
        return weights._replace(first=first, first_biases=weights.first_biases - usual @ first)

    def blank(self) -> tuple[np.ndarray, Weights]:
        """Zeros in one array, and the same as a network's layers."""
        inputs = self.sequences.shape[1] * len(self.regions) * self.filters
        units = self.hidden + self.outputs
        shapes = [(WIDTH, 4, self.filters), (self.filters,), (inputs, units), (units,)]
        shapes.append((self.hidden, self.outputs))
        ends = np.cumsum([*map(prod, shapes)])
        flat = np.zeros(ends[-1], np.float32)
        return flat, Weights(*map(np.reshape, np.split(flat, ends[:-1]), shapes))

    def gradients(
        self, weights: Weights, rows: np.ndarray, scales: np.ndarray, into: Weights
    ) -> None:
        """Of the rows' mean loss. Features are centred on their means, and then scaled."""
        sequences, hidden = self.sequences[rows].ravel(), self.hidden
        features, best, offsets = self._features(weights, rows)
        scales, average = scales.reshape(len(rows), -1), np.full(len(rows), 1 / len(rows), "f")
        inputs = (features - average @ features) * scales
        units = inputs @ weights.first + weights.first_biases
        active = np.maximum(units[:, :hidden], 0)
        at_outputs = self.loss(rows, active @ weights.second + units[:, hidden:]) / len(rows)
        at_outputs = at_outputs.astype(np.float32)
        at_units = np.hstack([at_outputs @ weights.second.T * (active > 0), at_outputs])
        into.second[:], into.first_biases[:] = active.T @ at_outputs, at_units.sum(axis=0)
        np.matmul(inputs.T, at_units, out=into.first)
        at_features = at_units @ weights.first.T * scales
        at_features -= average @ at_features
        at_cells = filters.unpooled(
            at_features.reshape(len(sequences), -1, self.filters), best, self.regions
        )
        found = filters.filter_gradients(at_cells, offsets, self.text, sequences)
        into.filters[:] = found.T[: 4 * WIDTH].reshape(into.filters.shape)
        into.filter_biases[:] = into.filters[0].sum(axis=0)

    def _features(self, weights: Weights, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        tables = filters.tables_of(weights.filters, weights.filter_biases)
        best, offsets = filters.best_of_cells(tables, self.text, self.sequences[rows].ravel())
        return filters.pooled(best, self.regions).reshape(len(rows), -1), best, offsets

    def _gains(self) -> np.ndarray:
        """Regions x filters."""
        first, stop, is_sum = self.regions.T
        gains = np.where(is_sum, _GAIN_OF_SUMS, np.where(stop - first < CELLS, _GAIN_OF_PLACES, 1))
        return np.tile(gains[:, None], self.filters).astype(np.float32)

    def _start(self, weights: Weights, random: np.random.Generator) -> None:
        weights.filters[:] = random.normal(0, 0.015, weights.filters.shape)
        for layer in (weights.first[:, : self.hidden], weights.second):
            layer[:] = random.normal(0, 0.6 / np.sqrt(len(layer)), layer.shape)
        words = self.words[: _WORDS_A_FILTER * self.filters]
        odds, length = 1 / (3 + np.arange(len(words))), words.shape[1]
        count = int(_SEEDED_SHARE * self.filters)
        for one, word in enumerate(random.choice(words, count, False, odds / odds.sum())):
            at = (WIDTH - length) // 2 + random.integers(-2, 3)
            weights.filters[at : at + length, :, one] += _WORD_WEIGHT * (np.eye(4)[word] - 0.25)
            weights.filter_biases[one] = -_WORD_WEIGHT * 0.75 * length / 2  # half the word's score


@kernel()
def _adamw(
    values: np.ndarray,
    slopes: np.ndarray,
    moments: np.ndarray,
    pulls: np.ndarray,
    rate: float,
    step: int,
) -> None:
    """A step of Loshchilov and Hutter's (2019), and then an L1 penalty's."""
    real = np.float32
    size, spread = real(rate / (1 - 0.9**step)), real(1 / (1 - 0.99**step))
    kept, means, squares = real(1 - rate * _WEIGHT_DECAY), moments[0], moments[1]
    for at in range(len(values)):
        slope = slopes[at] + real(1e-15)  # or an idle filter's moments become slow subnormals
        means[at] = mean = real(0.9) * means[at] + real(0.1) * slope
        squares[at] = square = real(0.99) * squares[at] + real(0.01) * slope * slope
        value = kept * values[at] - size * mean / (np.sqrt(square * spread) + real(1e-8))
        pull = real(rate) * pulls[at]
        values[at] = value - min(max(value, -pull), pull)
