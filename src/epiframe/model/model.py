"""A trained model, with everything needed to score new DNA."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from epiframe import progress, threads
from epiframe.core.alphabet import LETTERS
from epiframe.core.changes import Changes
from epiframe.core.examples import Examples
from epiframe.core.labels import as_given
from epiframe.core.protocols import EncodesChanges, IgnoresStrand, ScoresChanges, offers
from epiframe.core.rows import Row, part_names
from epiframe.core.sequences import Sequences, bounds_of
from epiframe.core.target import Target
from epiframe.core.texts import objects
from epiframe.data.frames import is_frame
from epiframe.data.genome.cutter import Cutter
from epiframe.data.genome.windows import open_genome
from epiframe.data.load import Provenance
from epiframe.data.opening import File
from epiframe.data.reader import batches, read, read_frame
from epiframe.data.request import Request
from epiframe.data.source import Rows
from epiframe.data.tracks import Tracks
from epiframe.encoders.batch import as_sequences, reads_dna, reads_rows, width_of
from epiframe.encoders.features import Features
from epiframe.errors import EpiframeError, Remedy, RowError, remedies_spelled, require_choice
from epiframe.evaluation.related.sketch import Sketch
from epiframe.model.committee import Committees, FittedMember
from epiframe.model.estimator import Estimator
from epiframe.model.needs import Supply

_BATCH_ROWS, _BATCH_CELLS, _BATCH_BASES = 4096, 1 << 25, 1 << 23
_CLASS_WORDS = {
    "bed": {"0": "background", "1": "peak"},
    "fasta": {"0": "negative", "1": "positive"},
}


@dataclass(frozen=True, eq=False)
class Model(Estimator):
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
    def targets(self) -> tuple[str, ...]:
        """Their names, if it has several."""
        return self.target.titles

    def only(self, target: str) -> "Model":
        """The model of one of several targets."""
        if not self.targets:
            raise EpiframeError(f"This model has one target only, so leave out '{target}'.")
        require_choice("target", target, self.targets)
        layer, old = self.predictor.layers[self.targets.index(target)], self.provenance
        meanings = {"0": old.meanings["0"], "1": old.meanings[target]} if old.meanings else {}
        names, about = {**old.column_names, "label": target}, f"Target: {target}. {old.description}"
        provenance = replace(
            old, column_names=names, meanings=meanings, description=about.strip(), target=target
        )
        facts = {key: value for key, value in self.metrics.items() if key != "targets"}
        own = self.metrics["targets"][target]
        facts |= own | {key: facts[key] | own[key] for key in ("data", "rows")}
        return replace(
            self, predictor=layer, classes=layer.target.names, provenance=provenance, metrics=facts
        )

    def single(self, purpose: str) -> "Model":
        """Itself, for what can serve only one target."""
        if len(self.targets) > 1:
            raise EpiframeError(
                f"{purpose} is for one target, and this model has {', '.join(self.targets)}.",
                Remedy("choose one", "target", "NAME"),
            )
        return self.only(*self.targets) if self.targets else self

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
    def window(self) -> int | None:
        """The width that slides along longer DNA. None where only whole rows can be scored."""
        return self.widths[0] if self.n_parts == 1 and self.reads_dna_alone else None

    def needs_windows(self, lengths: np.ndarray) -> np.ndarray:
        """Which single sequences are longer than any in training, and can be cut into windows."""
        return np.asarray((lengths > self.lengths[0, 2]) & (self.window is not None))

    @property
    def reads_dna(self) -> bool:
        """If not, it needs no genome, and its `lengths` may be those of the elements."""
        return self.provenance.has_dna and any(map(reads_dna, self.encoders))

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

    @property
    def labels(self) -> np.ndarray:
        return np.array(self.provenance.labels or as_given(self.classes))

    @property
    def class_words(self) -> dict[str, str]:
        """What pages call 0 and 1, where a row's file gave it that class and no label did."""
        return _CLASS_WORDS.get(self.provenance.name, {}) if self.provenance.meanings else {}

    def in_words(self, target: Target) -> Target:
        """Its target, or one of several, with the classes named for a page."""
        return replace(target, names=tuple(self.class_words.get(n, n) for n in target.names))

    def request(self, **given: Any) -> Request:
        """Looks for the columns and the cell line that it was trained on."""
        trained = self.provenance
        return Request(
            preferred=trained.column_names,
            numbers=trained.columns,
            categories=trained.categories,
            parts=self.n_parts,
            targets=self.targets if given.get("labelled") else (),
            usual_cell_line=trained.cell_line,
            **given,
        )

    def rows_of(self, given: Any) -> Rows:
        """From a file, a data frame, or a list of strings, of pairs of them or of `Row`s."""
        if isinstance(given, PathLike) or (isinstance(given, str) and given.upper().strip(LETTERS)):
            return read(Path(given), self.request()).rows
        if is_frame(given):
            return read_frame(given, self.request())
        given = [*given] if isinstance(given, Iterator) else given
        if not len(given):
            raise EpiframeError("There are no sequences in the list.")
        return given if isinstance(next(iter(given)), Row) else [examples_of(given)]

    def cutter(self, genome: File, skip_missing: bool = False) -> Cutter:
        """Cuts windows as in training: of the training rows' length, unless that varied."""
        widths = self.provenance.window
        if widths is None and (self.lengths[:, 0] == self.lengths[:, 2]).all():
            widths = tuple(self.widths)
        opened = open_genome(genome, self.provenance.seed)
        return Cutter(opened, widths, skip_missing, resizes=self.provenance.window is not None)

    def batches(
        self,
        rows: Rows,
        most_rows: int,
        cutter: Cutter | None = None,
        tracks: Tracks = None,
        skip_missing: bool = False,
    ) -> Iterator[Examples]:
        """Numbered rows with all that it reads: DNA, the tracks' means and the ABC score."""
        signals, needs_dna = self.provenance.signals, self.reads_dna and not cutter
        if not (files := signals.matched(tracks)) and tracks:
            progress.note("This model reads no track, so those given are not used.")
        skips = skip_missing or bool(cutter and cutter.skip_missing)
        return batches(
            rows, most_rows, cutter, Supply(signals, files, self.n_parts, needs_dna, skips)
        )

    def predict(
        self, sequences: Any, tracks: Tracks = None, genome: File | None = None
    ) -> np.ndarray:
        """Measurements, or labels as they were given, by the rule that `target.rule()` states."""
        return self.target.answers(self._outputs_for(sequences, tracks, genome), self.labels)

    def _outputs_for(self, sequences: Any, tracks: Tracks, genome: File | None) -> np.ndarray:
        if not (is_frame(sequences) or isinstance(sequences, str | PathLike)):
            return self.score_rows(examples_of(sequences))
        cutter = self.cutter(genome) if genome else None
        with remedies_spelled(as_argument):
            rows = self.batches(self.rows_of(sequences), 1 << 16, cutter, tracks)
            return np.vstack([*map(self.score_rows, rows)])

    def score_rows(self, rows: Examples) -> np.ndarray:
        if len(rows) and rows.n_parts != self.n_parts and self.reads_dna:
            raise EpiframeError(
                f"{rows.where(0)} has {_describe(rows.n_parts)}, but this model takes "
                f"{_describe(self.n_parts)}. Give a table with the "
                f"column{'s' * (self.n_parts > 1)} {' and '.join(part_names(self.n_parts))}, "
                f"or {'one FASTA file' if self.n_parts == 1 else 'a FASTA file for each'}."
            )
        return self._in_batches(
            lambda batch: self.outputs(self.predictor, lambda: rows[batch], {}), rows.lengths()
        )

    def score_known(self, rows: Examples) -> np.ndarray:
        """NaN for a row whose unknown bases leave nothing to score."""
        unknown, lengths = rows.sequences.unknown()[rows.parts], rows.lengths()
        found = np.full((len(rows), len(self.classes)), np.nan)
        known = (unknown < lengths).all(axis=1) | (not self.reads_dna)
        while True:
            try:
                found[known] = self.score_rows(rows if known.all() else rows[known])
                return found
            except RowError as error:
                row = np.flatnonzero(known)[error.row]
                if not mostly_unknown(unknown[row], lengths[row]).any():
                    raise
                known[row] = False

    def score_changes(self, rows: Examples, changes: Changes) -> np.ndarray:
        """The outputs after each change alone."""
        able = members_offering(self.predictor, ScoresChanges)
        encoding = members_encoding_changes(self.predictor) if rows.n_parts == 1 else []
        parts = [rows.part(part) for part in range(rows.n_parts)] if able or encoding else []

        def score_batch(batch: slice) -> np.ndarray:
            some = changes.subset(batch)
            facts = parts, some.rows, some.parts, some.offsets, some.alts
            known = {member: member.learner.predict_proba_mutants(*facts) for member in able}
            for member in encoding:
                X = member.encoders[0].encode_mutants(*parts, some.rows, some.offsets, some.alts)
                known[member] = member.from_inputs(X, len(X))
            return self.outputs(self.predictor, lambda: some.written_into(rows), known)

        return self._in_batches(score_batch, rows.lengths()[changes.rows])

    def outputs(
        self, predictor: Any, rows: Callable[[], Examples], known: dict[FittedMember, np.ndarray]
    ) -> np.ndarray:
        """Of the predictor or one layer. The rows are made only if some member is not `known`."""
        members = (member for layer in predictor.layers for member in layer.members)
        if others := [member for member in members if member not in known]:
            features = Features(made := rows(), self.symmetric, [m.encoders[0] for m in others])
            known = known | {member: member.predict_proba(features, made) for member in others}
        return np.asarray(predictor.predict_proba(known.__getitem__))

    def _in_batches(self, score: Callable[[slice], np.ndarray], lengths: np.ndarray) -> np.ndarray:
        """Rows with these lengths are scored on all threads, a batch on each."""

        def numbering_errors(batch: slice) -> np.ndarray:
            try:
                return score(batch)
            except RowError as error:
                raise RowError(str(error), batch.start + error.row) from None

        load = np.maximum(lengths.sum(axis=1), _BATCH_BASES // self.batch_rows)
        firsts = np.flatnonzero(np.diff(bounds_of(load)[:-1] // _BATCH_BASES, prepend=-1))
        batches = [slice(*ends) for ends in pairwise([*firsts.tolist(), len(load)])]
        with threads.single_threaded_libraries():
            found = threads.thread_map(numbering_errors, batches)
        return np.vstack([np.empty((0, len(self.classes))), *found])

    def trained_lengths(self) -> str:
        """Such as `200`, or for pairs `500 to 3,000 and 2,000`."""
        return " and ".join(f"{a:,}" if a == b else f"{a:,} to {b:,}" for a, _, b in self.lengths)

    def unlike_training(self, lengths: np.ndarray) -> np.ndarray:
        """Which rows of lengths are more than a tenth outside those of the training rows."""
        if not self.reads_dna:
            return np.zeros(len(lengths), bool)
        outside = (lengths < 0.9 * self.lengths[:, 0]) | (lengths > 1.1 * self.lengths[:, 2])
        return np.asarray(outside.any(axis=1))


def require_model(given: Any) -> None:
    if not isinstance(given, Model):
        raise EpiframeError(
            f"Expected a model, not a {type(given).__name__}. Give `result.model`, or "
            "`epiframe.load(FOLDER)`."
        )


def as_argument(key: str, value: str) -> str | None:
    """A remedy in Python, where only tracks and a genome can be given beside the rows."""
    if key == "genome":
        return f"genome={value}"
    return f"tracks={{'{value.rpartition('=')[0]}': FILE}}" if key == "tracks" else None


def mostly_unknown(unknown: np.ndarray, lengths: Any) -> np.ndarray:
    """Which windows have too few known bases for their score to mean much."""
    return np.asarray(2 * unknown > lengths)


def members_offering(predictor: Any, hook: type) -> list[FittedMember]:
    """Those whose learner has a shortcut, and reads the DNA just as it is given."""
    members = (member for layer in predictor.layers for member in layer.members)
    return [each for each in members if offers(each.learner, hook) and not each.averages_strands]


def members_encoding_changes(predictor: Any) -> list[FittedMember]:
    """Those whose encoder has the shortcuts."""
    members = (member for layer in predictor.layers for member in layer.members)
    able = (each for each in members if offers(each.encoders[0], EncodesChanges))
    return [m for m in able if offers(m.encoders[0], IgnoresStrand) and not m.averages_strands]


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
