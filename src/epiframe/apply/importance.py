"""The features that a model relies on for some rows, whatever its learners and ensemble.

Each row is paired with a stand-in. A feature's importance is how far the model's log-odds move
when the two exchange its value: permutation importance, with the score in place of a metric, so
that it needs no labels. Columns are exchanged in blocks, and only the blocks that matter most are
split further, so that the cost grows with the logarithm of their number.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from epiframe import progress, threads
from epiframe.core.examples import Examples
from epiframe.core.sequences import Sequences, bounds_of
from epiframe.encoders.batch import learns
from epiframe.encoders.features import Features, Unencoded, encoder_key
from epiframe.encoders.joined import column_names
from epiframe.model.committee import FittedMember
from epiframe.model.model import Model
from epiframe.tables import TableColumns

MOST_FEATURES = 40
_FEWEST_PAIRS, _MOST_PAIRS = 16, 128
_GC_SHARES = (0.3, 0.7)
_BATCH_CELLS = 1 << 23


@dataclass(frozen=True, eq=False)
class _Encoding:
    """One matrix, and all the members that read it."""

    members: list[FittedMember]
    matrix: np.ndarray  # rows x orientations x columns: each row, and then its stand-in


class _Block(NamedTuple):
    encoding: _Encoding
    columns: np.ndarray


def relied_on(model: Model, rows: Examples) -> TableColumns:
    """The most important features, the first first."""
    with threads.single_threaded_libraries(), progress.task("Weighing features"):
        probe = _Probe(model, _paired(rows, np.random.default_rng(0)))
        blocks, moves = probe.strongest()
    if len(rows) == 1 and not model.reads_dna_alone:
        progress.note("Coordinates and columns can be weighed only between rows: give two or more.")
    members = (member for layer in model.predictor.layers for member in layer.members)
    if unlisted := dict.fromkeys(m.name for m in members if isinstance(m.encoders[0], Unencoded)):
        progress.note(
            f"The features leave out {' and '.join(unlisted)}: a member that reads the sequence "
            "itself has no columns. The effects of the bases include it."
        )
    names = {
        each: column_names(each.members[0].encoders, each.matrix.shape[2])
        for each in {block.encoding for block in blocks}
    }
    higher = np.array([np.sign(_gaps(each.matrix[:, 0, columns[0]])) for each, columns in blocks])
    effects = (higher.reshape(*moves.shape[:2], 1) * moves).mean(axis=1)
    return {
        "feature": [names[each][columns[0]] for each, columns in blocks],
        "members": ["; ".join(dict.fromkeys(m.name for m in each.members)) for each, _ in blocks],
        "importance": _importance(moves).tolist(),
    } | model.target.columns("effect", effects)


def _paired(rows: Examples, rng: np.random.Generator) -> Examples:
    """Half of the stand-ins are random DNA, so that what all rows share can show.

    The rest are other rows, if there are any: only they differ in places and columns.
    """
    if not rows.n_parts:
        return rows[np.resize(rng.permutation(len(rows)), 2 * _MOST_PAIRS)]
    order, lengths, paired, texts = rng.permutation(len(rows)), rows.lengths(), [], []
    for own in np.resize(order, int(np.clip(len(rows), _FEWEST_PAIRS, _MOST_PAIRS))):
        is_row = len(rows) > 1 and rng.random() < 0.5
        other = (own + rng.integers(1, len(rows))) % len(rows) if is_row else own
        paired += [own, other]
        texts += [
            rows.sequences[rows.parts[own]],
            rows.sequences[rows.parts[other]] if is_row else _random_dna(lengths[own], rng),
        ]
    dna = Sequences.concatenate(texts)
    return rows[paired].with_sequences([dna[part :: rows.n_parts] for part in range(rows.n_parts)])


def _random_dna(lengths: np.ndarray, rng: np.random.Generator) -> Sequences:
    parts = []
    for length in lengths:
        gc = rng.uniform(*_GC_SHARES)
        parts.append(rng.choice([0, 3, 1, 2], length, p=np.repeat([1 - gc, gc], 2) / 2))  # ATCG
    return Sequences(np.concatenate(parts).astype(np.uint8), bounds_of(lengths))


def _exchanged(values: np.ndarray) -> np.ndarray:
    return values[np.arange(len(values)) ^ 1]


def _gaps(values: np.ndarray) -> np.ndarray:
    return np.asarray(_exchanged(values) - values)


def _importance(moves: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(moves).mean(axis=(1, 2)))


class _Probe:
    def __init__(self, model: Model, rows: Examples) -> None:
        self._predictor, self._shape = model.predictor, (len(rows), len(model.classes))
        features = Features(rows, model.strand == "both", model.encoders)
        readers: dict[Any, list[FittedMember]] = {}
        members = [member for layer in model.predictor.layers for member in layer.members]
        for member in members:
            if not isinstance(first := member.encoders[0], Unencoded):
                key = member if learns(first) else encoder_key(first)
                readers.setdefault(key, []).append(member)
        self._encodings = []
        for alike in readers.values():
            X = alike[0].inputs(features, rows)
            self._encodings.append(_Encoding(alike, X.reshape(len(rows), -1, X.shape[1])))
        self._unchanged = {member: member.predict_proba(features, rows) for member in members}
        self._scaled = model.target.on_effect_scale
        self._baseline = self._scaled(self._predictor.predict_proba(self._unchanged.__getitem__))

    def strongest(self) -> tuple[list[_Block], np.ndarray]:
        """Blocks of one column, and how each moves the log-odds: blocks x rows x classes."""
        varying = [_Block(e, np.flatnonzero(_gaps(e.matrix).any((0, 1)))) for e in self._encodings]
        size = max(1, sum(len(block.columns) for block in varying) / (2 * MOST_FEATURES))
        new = [part for b in varying for part in _split(b, int(np.ceil(len(b.columns) / size)))]
        blocks: list[_Block] = []
        moves = np.empty((0, *self._shape))
        while new:
            new.sort(key=lambda block: self._encodings.index(block.encoding))
            blocks, moves = blocks + new, np.concatenate([moves, *self._moves(new)])
            importance = _importance(moves)
            best = np.argsort(-importance, kind="stable")[:MOST_FEATURES]
            best = best[importance[best] > 1e-6]  # below that, float32 sums differ by chance
            wide = [blocks[index] for index in best if len(blocks[index].columns) > 1]
            single = [index for index in best if len(blocks[index].columns) == 1]
            new = [half for block in wide for half in _split(block, 2)]
            blocks, moves = [blocks[index] for index in single], moves[single]
        return blocks, moves

    def _moves(self, blocks: list[_Block]) -> list[np.ndarray]:
        """For blocks in the order of their encodings. A learner gets many in one call."""
        found = []
        for encoding in self._encodings:
            own = [block.columns for block in blocks if block.encoding is encoding]
            step = _BATCH_CELLS // encoding.matrix.size + 1
            found += [self._exchange(encoding, own[i : i + step]) for i in range(0, len(own), step)]
        return found

    def _exchange(self, encoding: _Encoding, blocks: list[np.ndarray]) -> np.ndarray:
        copies = np.repeat(encoding.matrix[None], len(blocks), axis=0)
        for copy, columns in zip(copies, blocks, strict=True):
            copy[..., columns] = _exchanged(copy[..., columns])

        def scorer(member: FittedMember) -> np.ndarray:
            if member in encoding.members:
                X = copies.reshape(-1, copies.shape[3])
                return member.from_inputs(X, len(blocks) * self._shape[0])
            return np.tile(self._unchanged[member], (len(blocks), 1))

        found = self._scaled(self._predictor.predict_proba(scorer))
        return np.asarray(found.reshape(len(blocks), *self._shape) - self._baseline)


def _split(block: _Block, count: int) -> list[_Block]:
    """Neighbouring columns are often alike, so they are dealt to different blocks."""
    return [_Block(block.encoding, block.columns[first::count]) for first in range(count)]
