"""Searches the parameters of a member or an ensemble by out-of-fold scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from epiframe import jit
from epiframe.core.protocols import Candidate, Space
from epiframe.errors import EpiframeError, require_integer, require_number
from epiframe.fingerprint import content_key
from epiframe.training.members import Task

Evaluate = Callable[[list[Candidate]], list[np.ndarray]]

_DEFAULT_TRIALS = 30


class Trial(NamedTuple):
    step: int  # the group of parameters under `layered`; always 0 under `tpe`
    candidate: Candidate
    score: float
    seconds: float


class Subject(NamedTuple):
    """What a search is about."""

    key: str  # tells this search from the run's others
    space: Space
    values: Candidate  # those that it has already
    evaluate: Evaluate


class Choice(NamedTuple):
    candidate: Candidate
    probabilities: np.ndarray  # out-of-fold, and each fold's from the candidate that others chose
    trials: list[Trial]


@dataclass(frozen=True)
class Tuner:
    name: str = "none"
    trials: int | Mapping[str, int] | None = None  # a mapping replays searches by their keys
    seconds: float | None = None

    def __post_init__(self) -> None:
        if self.seconds is not None:
            require_number("tune.seconds", self.seconds, 0)
        if self.trials is not None and not isinstance(self.trials, Mapping):
            require_integer("tune.trials", self.trials, 1)

    def expected_trials(self, space: Space, key: str) -> int | None:
        """At most how many candidates a search tries; None if only time limits it."""
        if self.name == "none" or not space:
            return 1
        if self.name == "layered":
            return sum(prod(map(len, group.values())) for group in space)
        if isinstance(self.trials, Mapping):
            if key not in self.trials:
                raise EpiframeError(f"tune.trials has no count for '{key}'. Give one number.")
            return self.trials[key]
        return self.trials or (_DEFAULT_TRIALS if self.seconds is None else None)

    def choose(self, subject: Subject, task: Task, metric: str, seed: int) -> Choice:
        if self.name == "none" or not subject.space:
            return Choice({}, subject.evaluate([{}])[0], [])
        search = _Search(subject, task, metric)
        if self.name == "layered":
            search.layered()
        else:
            search.tpe(self.expected_trials(subject.space, subject.key), self.seconds, seed)
        return search.result()


class _Search:
    """The candidates tried so far. None is evaluated twice."""

    def __init__(self, subject: Subject, task: Task, metric: str) -> None:
        _, self._space, self._own_values, self._evaluate = subject
        self._task, self._metric = task, metric
        self._trials: list[Trial] = []
        self._probabilities: dict[str, np.ndarray] = {}
        self._fold_scores: dict[str, list[float]] = {}

    @property
    def _best(self) -> Candidate:
        return max(self._trials, key=lambda trial: trial.score).candidate if self._trials else {}

    def layered(self) -> None:
        """Try one group's whole grid, fix its best values, and go on to the next group."""
        for step, group in enumerate(self._space):
            points = (dict(zip(group, values, strict=True)) for values in product(*group.values()))
            self._try([self._best | point for point in points], step)

    def tpe(self, trials: int | None, seconds: float | None, seed: int) -> None:
        """Optuna sees each parameter as an index into its list of values."""
        import optuna

        distinct: dict[str, dict[str, Any]] = {}
        for name, grid in (item for group in self._space for item in group.items()):
            distinct.setdefault(name, {}).update({content_key(value): value for value in grid})
        values = {name: list(grid.values()) for name, grid in distinct.items()}
        ordered = {n for n, grid in values.items() if all(isinstance(v, int | float) for v in grid)}
        values |= {name: sorted(values[name]) for name in ordered}

        def suggested(trial: Any, name: str) -> Any:
            indices = range(len(values[name]))
            if name in ordered:
                return values[name][trial.suggest_int(name, 0, indices[-1])]
            return values[name][trial.suggest_categorical(name, indices)]

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(seed=seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        started, size = jit.clock(), prod(map(len, values.values()))
        while trials is None or len(self._trials) < trials:
            asked = study.ask()
            self._try([{name: suggested(asked, name) for name in values}], step=0)
            study.tell(asked, self._trials[-1].score)
            out_of_time = seconds is not None and jit.clock() - started >= seconds
            if out_of_time or len(self._probabilities) == size:
                break

    def _try(self, candidates: list[Candidate], step: int) -> None:
        keys = [content_key(self._own_values | candidate) for candidate in candidates]
        new = {k: c for k, c in zip(keys, candidates, strict=True) if k not in self._probabilities}
        started = jit.clock()
        for key, probabilities in zip(new, self._evaluate([*new.values()]), strict=True):
            self._probabilities[key] = probabilities
            self._fold_scores[key] = [
                self._task.score(self._metric, probabilities, held) for held in self._task.held_out
            ]
        seconds = (jit.clock() - started) / max(1, len(new))
        for candidate, key in zip(candidates, keys, strict=True):
            score = float(_mean(np.array(self._fold_scores[key])))
            self._trials.append(Trial(step, candidate, score, seconds if key in new else 0.0))

    def result(self) -> Choice:
        # The best of many noisy scores flatters itself, so no fold chooses its own candidate.
        scores, tried = np.array([*self._fold_scores.values()]), [*self._probabilities.values()]
        probabilities = np.empty_like(tried[0])
        for fold, held in enumerate(self._task.held_out):
            probabilities[held] = tried[_mean(np.delete(scores, fold, axis=1)).argmax()][held]
        return Choice(self._best, probabilities, self._trials)


def _mean(fold_scores: np.ndarray) -> np.ndarray:
    """Over the last axis. A fold that holds one class only has no score, and counts as chance."""
    return np.asarray(np.nan_to_num(fold_scores, nan=0.5).mean(axis=-1))
