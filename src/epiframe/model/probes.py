"""Made-up rows, and what each part of a model made of them when it was saved.

A part that answers otherwise on loading runs other code: a plugin or a library has changed.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from epiframe import threads
from epiframe.core.examples import Examples
from epiframe.core.rows import Place, Row
from epiframe.core.texts import repeated
from epiframe.encoders.features import Features, Unencoded
from epiframe.model.committee import Committee, FittedMember
from epiframe.model.foreign import RefusedError
from epiframe.model.model import Model

_ROWS = 16
_MAY_DIFFER = 2  # rows; rounding on another machine may send one down another branch of a tree


class _Question(NamedTuple):
    part: str
    ask: Callable[[], np.ndarray]
    tolerance: float

    def is_answered_by(self, expected: np.ndarray) -> bool:
        same = np.isclose(self.ask(), expected, self.tolerance, 1e-6, equal_nan=True).all(axis=1)
        return bool((~same).sum() <= _MAY_DIFFER)


@dataclass(frozen=True, eq=False)
class Probes:
    sequences: list[list[str]]  # rows x parts
    starts: np.ndarray  # likewise
    numbers: np.ndarray  # rows x the model's numeric columns
    answers: list[np.ndarray | None]  # None where a plugin takes no made-up rows, or is random

    @classmethod
    def of(cls, model: Model) -> "Probes":
        rng = np.random.default_rng(0)
        widths = model.widths if model.reads_dna else [1] * model.n_parts
        sequences = [[_dna(rng, n, row % 2) for n in widths] for row in range(_ROWS)]
        starts = np.cumsum(10 ** rng.uniform(2.5, 6.5, (_ROWS, model.n_parts)), axis=1).astype(int)
        shape = _ROWS, len(_numeric_columns(model))
        numbers = rng.choice([-1, 1, 1, 1], shape) * 10 ** rng.uniform(-2, 2, shape)
        unanswered, answers = cls(sequences, starts, numbers, []), list[np.ndarray | None]()
        with threads.single_threaded_libraries():
            for question in unanswered._questions(model):
                answers.append(None)
                with suppress(Exception):  # a finished run must not be lost over this
                    if question.is_answered_by(found := question.ask()):
                        answers[-1] = found
        return replace(unanswered, answers=answers)

    def check(self, model: Model) -> None:
        with threads.single_threaded_libraries():
            for question, expected in zip(self._questions(model), self.answers, strict=True):
                try:
                    if expected is None or question.is_answered_by(expected):
                        continue
                    fault = "gives other numbers than when it was saved"
                except Exception as error:
                    fault = f"fails ({type(error).__name__}: {str(error)[:200]})"
                versions = model.metrics.get("versions", {}).items()
                raise RefusedError(
                    f"cannot be used here: {question.part} {fault}, so a plugin's or a library's "
                    "code has changed. Train it again, or install the code that trained it "
                    f"({', '.join(f'{name} {version}' for name, version in versions)})."
                )

    def _questions(self, model: Model) -> Iterator[_Question]:
        rows = Examples.from_rows(
            Row(
                f"probe{index}",
                tuple(parts),
                places=tuple(
                    Place("chr1", s, s + len(p)) for s, p in zip(starts, parts, strict=True)
                ),
                columns=dict(zip(_numeric_columns(model), self.numbers[index], strict=True)),
            )
            for index, (parts, starts) in enumerate(
                zip(self.sequences, self.starts.tolist(), strict=True)
            )
        )
        words = dict.fromkeys(model.provenance.categories, repeated("", _ROWS))
        rows = replace(rows, categories=words, activity=_scattered(_ROWS), abc=_scattered(_ROWS))
        features = Features(rows, model.strand == "both")
        for layer in model.predictor.layers:
            for member in layer.members:
                # Scores alone could hide a change, where a learner is sure of all made-up rows.
                if not isinstance(member.encoders[0], Unencoded):
                    encode = partial(_feature_sums, member, features, rows)
                    yield _Question(f"the encoder of '{member.name}'", encode, 1e-4)
                score = partial(member.predict_proba, features, rows)
                yield _Question(f"the learner of '{member.name}'", score, 2e-3)
            yield _Question("the ensemble", partial(_combined, layer), 2e-3)


def _numeric_columns(model: Model) -> list[str]:
    return [*model.provenance.columns, *model.provenance.signals.columns(model.n_parts)]


def _dna(rng: np.random.Generator, length: int, unknown: int) -> str:
    """Of a composition of its own, so that the rows' scores differ."""
    letters = rng.choice(np.frombuffer(b"ACGT", np.uint8), length, p=rng.dirichlet([10] * 4))
    letters[rng.integers(length, size=unknown * (length >= 20))] = ord("N")
    return letters.tobytes().decode()


def _scattered(count: int) -> np.ndarray:
    """Numbers from 0 to 1 without pattern, and the same under every version of NumPy."""
    return np.asarray(np.arange(1, count + 1) ** 2 % 1009 * 389 % 1009 / 1009)


def _feature_sums(member: FittedMember, features: Features, rows: Examples) -> np.ndarray:
    """Weighted sums of the positive features, and of the negative ones, in which none cancel."""
    X = features.matrix(member.encoders, rows)
    weights = 0.1 + _scattered(X.shape[1])
    return np.column_stack([np.maximum(X, 0) @ weights, np.minimum(X, 0) @ weights])


def _combined(layer: Committee) -> np.ndarray:
    shape = len(layer.members), _ROWS, len(layer.target.names)
    scores = np.exp(4 * _scattered(int(np.prod(shape))).reshape(shape) - 4)
    outputs = dict(zip(layer.members, map(layer.target.normalised, scores), strict=True))
    return layer.predict_proba(outputs.__getitem__)
