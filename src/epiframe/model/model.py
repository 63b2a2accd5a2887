"""A trained model, with everything needed to score new DNA."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from epiframe import threads
from epiframe.core.examples import Examples
from epiframe.core.rows import part_names
from epiframe.core.sequences import Sequences, bounds_of
from epiframe.core.target import Target
from epiframe.core.texts import objects
from epiframe.data.load import Provenance
from epiframe.encoders.batch import as_sequences, reads_rows, width_of
from epiframe.encoders.features import Features
from epiframe.errors import EpiframeError, RowError
from epiframe.evaluation.related.sketch import Sketch
from epiframe.model.committee import Committees, plain_scorer

_BATCH_ROWS, _BATCH_CELLS, _BATCH_BASES = 4096, 1 << 25, 1 << 23


@dataclass(frozen=True, eq=False)
class Model:
    predictor: Committees
    classes: tuple[str, ...]  # the columns of `predict_proba`; of two, the second is positive
    strand: str
    lengths: np.ndarray  # for each part, the least, median and greatest length in training
    provenance: Provenance
    metrics: dict[str, Any]  # of the run that made it
    sketch: Sketch | None = None  # of its training rows; files of format 1 have none

    def __repr__(self) -> str:
        members = [member.name for layer in self.predictor.layers for member in layer.members]
        return f"<epiframe model of {self.classes}, from {self.provenance.name}: {members}>"

    @property
    def target(self) -> Target:
        return self.predictor.target

    @property
    def symmetric(self) -> bool:
        """Whether a sequence and its reverse complement get the same score."""
        return self.strand == "both"

    @property
    def n_parts(self) -> int:
        return len(self.lengths)

    @property
    def widths(self) -> list[int]:
        """Each part's length, wherever a window is cut for the model."""
        return [*self.lengths[:, 1].tolist()]

    @property
    def reads_dna_alone(self) -> bool:
        """Whether it can score a window that has no place and no numbers."""
        return not any(map(reads_rows, self.encoders))

    @property
    def encoders(self) -> list[Any]:
        """One for each member."""
        return [member.encoders[0] for layer in self.predictor.layers for member in layer.members]

    @property
    def batch_rows(self) -> int:
        """How many rows to score at a time, so that wide features stay small in memory."""
        widest = self.n_parts * max(map(width_of, self.encoders))
        return min(_BATCH_ROWS, _BATCH_CELLS // widest + 1)

    def batches(self, bases: np.ndarray) -> list[slice]:
        """Runs of rows with so many bases, each few enough for one thread to score at once."""
        load = np.maximum(bases, _BATCH_BASES // self.batch_rows)
        firsts = np.flatnonzero(np.diff(bounds_of(load)[:-1] // _BATCH_BASES, prepend=-1))
        return [slice(*ends) for ends in pairwise([*firsts.tolist(), len(bases)])]

    def predict_proba(self, sequences: Any) -> np.ndarray:
        """Rows x classes, for a list of strings, or of (enhancer, promoter) pairs."""
        return self.score(examples_of(sequences))

    def predict(self, sequences: Any) -> np.ndarray:
        """Class names, by the rule that `target.rule()` states."""
        return np.array(self.classes)[self.predictor.decide(self.predict_proba(sequences))]

    def score(self, rows: Examples) -> np.ndarray:
        if len(rows) and rows.n_parts != self.n_parts:
            raise EpiframeError(
                f"{rows.where(0)} has {_describe(rows.n_parts)}, but this model takes "
                f"{_describe(self.n_parts)}. Give a table with the "
                f"column{'s' * (self.n_parts > 1)} {' and '.join(part_names(self.n_parts))}, "
                f"or {'one FASTA file' if self.n_parts == 1 else 'a FASTA file for each'}."
            )

        def score_batch(batch: slice) -> np.ndarray:
            features = Features(some := rows[batch], self.symmetric, self.encoders)
            try:
                return self.predictor.predict_proba(plain_scorer(features, some))
            except RowError as error:
                raise RowError(str(error), batch.start + error.row) from None

        with threads.single_threaded_libraries():
            found = threads.thread_map(score_batch, self.batches(rows.lengths().sum(axis=1)))
        return np.vstack([np.empty((0, len(self.classes))), *found])

    def trained_lengths(self) -> str:
        """Such as `200`, or for pairs `500 to 3,000 and 2,000`."""
        return " and ".join(f"{a:,}" if a == b else f"{a:,} to {b:,}" for a, _, b in self.lengths)

    def unlike_training(self, lengths: np.ndarray) -> np.ndarray:
        """Which rows of lengths are more than a tenth outside those of the training rows."""
        outside = (lengths < 0.9 * self.lengths[:, 0]) | (lengths > 1.1 * self.lengths[:, 2])
        return np.asarray(outside.any(axis=1))


def examples_of(sequences: Any) -> Examples:
    """For a list of strings, or of tuples of them. A row's id is its index."""
    texts = as_sequences(sequences)
    ids = objects(map(str, range(len(texts))))
    rows, by_part = Examples.of(len(texts), ids=ids, row_numbers=np.arange(len(texts))), []
    for part, own in enumerate(texts.T):
        with rows.naming(part, texts.shape[1]):
            by_part.append(Sequences.of(own))
    return rows.with_sequences(by_part)


def _describe(parts: int) -> str:
    return {1: "a single sequence", 2: "a pair of sequences"}.get(parts, f"{parts} sequences")
