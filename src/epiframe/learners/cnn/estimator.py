"""`model=cnn`: a small convolutional network, after DeepBind (Alipanahi et al. 2015)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil, sqrt
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from epiframe import threads
from epiframe.core.protocols import Asked, Space
from epiframe.core.sequences import Sequences
from epiframe.errors import EpiframeError, require_choice, require_integer, require_number
from epiframe.lanes import LANES
from epiframe.learners.cnn.filters import CELLS, text_of
from epiframe.learners.cnn.heads import Heads
from epiframe.learners.cnn.prediction import Networks, by_row
from epiframe.learners.cnn.training import BATCH, Trainer
from epiframe.learners.cnn.words import enriched_words
from epiframe.learners.over_sequences import as_parts
from epiframe.learners.sequence_learner import SequenceLearner

_MANY_ROWS = 10_000  # from here on, ten epochs are more than so small a network needs
_WHOLE = [(0, CELLS, False), (0, CELLS, True)]
REGIONS = {
    "none": _WHOLE,
    "centre": [*_WHOLE, (3, 6, False), (4, 5, False)],
    "bins": [*_WHOLE, *((cell, cell + 1, False) for cell in range(CELLS))],
}


@dataclass(eq=False, repr=False)
class CNN(SequenceLearner):
    """Small convolutional networks that learn motifs from the sequence. It takes no encoder.

    `position` is what they know of where a motif lies: `none`, `centre` or `bins`. By default the
    epochs follow the number of rows.
    """

    filters: int = 64
    hidden: int = 15
    position: str = "centre"
    nets: int = 6
    epochs: float | None = None
    learning_rate: float = 0.01
    dropout: float = 0.25
    sparsity: float = 1.0
    reverse_complement: bool | None = None
    class_weight: dict[Any, float] | str | None = None
    random_state: int | None = 0

    space: ClassVar[Space] = (
        {"position": ["none", "centre", "bins"]},
        {"reverse_complement": [None, True]},
        {"sparsity": [0.5, 1.0, 2.5]},
        {"hidden": [15, 111]},
        {"filters": [64, 128]},
    )

    def _fit_parts(
        self, parts: list[Sequences], y: np.ndarray, weights: np.ndarray, both_strands: bool
    ) -> None:
        self._train(parts, Heads([Asked(y, weights, len(self.classes_))]), both_strands)

    def fit_together(self, X: Any, asked: Sequence[Asked], both_strands: bool) -> list[Networks]:
        """The targets share the filters and the hidden units."""
        if self.class_weight is not None:
            raise EpiframeError("model.class_weight serves one target. For several, use balance.")
        parts, heads = as_parts(X), Heads(asked)
        self._train(parts, heads, bool(both_strands or self.reverse_complement))
        whole = self._networks(len(parts))
        return [
            whole.only(own, each.columns == 1)
            for own, each in zip(heads.outputs, asked, strict=True)
        ]

    def _train(self, parts: list[Sequences], heads: Heads, both_strands: bool) -> None:
        require_choice("model.position", self.position, REGIONS)
        if require_integer("model.filters", self.filters, LANES, 4096) % LANES:
            raise EpiframeError(f"model.filters must be a multiple of {LANES}, not {self.filters}.")
        targets, weights = heads.targets, heads.weights
        trainer = Trainer(
            text_of(Sequences.concatenate(parts), both_strands),
            by_row(len(parts) * len(weights), len(parts)),
            heads.slopes,
            targets.shape[1],
            enriched_words(parts, heads.deviations, weights, both_strands),
            np.array(REGIONS[self.position], np.int64),
            self.filters,
            require_integer("model.hidden", self.hidden, 1),
            require_number("model.dropout", self.dropout, 0, 0.9),
            require_number("model.learning_rate", self.learning_rate, 1e-6, 1),
            require_number("model.sparsity", self.sparsity, 0),
        )
        nets = require_integer("model.nets", self.nets, 1)
        seeds = check_random_state(self.random_state).randint(2**31, size=nets).tolist()
        rows = weights.sum() ** 2 / (weights**2).sum()  # as many equal rows would tell as much
        fit = partial(trainer.fit, partial(_batches, weights, self._steps(rows)))
        with threads.single_threaded_libraries():
            fitted = threads.thread_map(fit, seeds)
        self.layers_ = [*map(np.stack, zip(*fitted, strict=True))]
        self.regions_, self.both_strands_ = trainer.regions, both_strands

    def _steps(self, rows: float) -> int:
        if self.epochs is None:
            return max(100, ceil(10 * min(rows, sqrt(_MANY_ROWS * rows)) / BATCH))
        return ceil(require_number("model.epochs", self.epochs, 0.01) * rows / BATCH)

    def seconds_to_fit(self, rows: float, columns: float) -> float:
        connections = len(REGIONS.get(self.position, _WHOLE)) * self.hidden
        a_step = self.filters / 64 * (2e-4 + 8e-7 * columns + 3e-7 * connections)
        return self.nets * self._steps(rows) * a_step

    def freeze(self) -> Networks:
        return self._networks(self.n_parts_, self._regresses)

    def _networks(self, parts: int, regression: bool = False) -> Networks:
        filters, biases, first, first_biases, second = self.layers_
        layout = self.regions_, parts, self.both_strands_, regression
        return Networks(filters, biases, first, first_biases, second, *layout)


def _batches(weights: np.ndarray, steps: int, random: np.random.Generator) -> list[np.ndarray]:
    """A row comes up as often as its weight says, so that a rare class is in every batch."""
    needed, passes = steps * BATCH, []
    for _ in range(ceil(needed / len(weights))):
        order = random.permutation(len(weights))  # even steps would fall in with a file's pattern
        ends = np.cumsum(weights[order]) * (len(weights) / weights.sum())
        drawn = np.searchsorted(ends[:-1], np.arange(len(ends)) + random.random())
        passes.append(random.permutation(order[drawn]))
    return [*np.concatenate(passes)[:needed].reshape(steps, BATCH)]
