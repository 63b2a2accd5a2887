"""Searches the parameters of a member or an ensemble with Optuna, on out-of-fold scores."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from epiframe.errors import EpiframeError, require_integer, require_number
from epiframe.training.members import Candidate, Space, Task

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
        search = _Search(subject, task, metric, seed, bayesian=self.name == "tpe")
        if self.name == "layered":
            search.layered()
        else:
            search.tpe(self.expected_trials(subject.space, subject.key), self.seconds)
        return search.result()


class _Search:
    """One in-memory study. Optuna sees each parameter as an index into its list of values."""

    def __init__(
        self, subject: Subject, task: Task, metric: str, seed: int, bayesian: bool
    ) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        _, self._space, self._own_values, self._evaluate = subject
        self._task, self._metric = task, metric
        self._values: dict[str, list[Any]] = {}
        for name, grid in (item for group in self._space for item in group.items()):
            values = self._values.setdefault(name, [])
            values += [value for value in grid if value not in values]
        self._distributions: dict[str, Any] = {}
        for name, values in self._values.items():
            if all(isinstance(value, int | float) for value in values):
                values.sort()
                self._distributions[name] = optuna.distributions.IntDistribution(0, len(values) - 1)
            else:
                indices = range(len(values))
                self._distributions[name] = optuna.distributions.CategoricalDistribution(indices)
        sampler = optuna.samplers.TPESampler if bayesian else optuna.samplers.RandomSampler
        self._study = optuna.create_study(direction="maximize", sampler=sampler(seed=seed))
        self._trials: list[Trial] = []
        self._probabilities: list[np.ndarray] = []
        self._fold_scores: list[list[float]] = []
        self._known: dict[str, int] = {}

    def layered(self) -> None:
        """Try one group's whole grid, fix its best values, and go on to the next group."""
        for step, group in enumerate(self._space):
            fixed = self._study.best_params if self._trials else {}
            asked = []
            for values in product(*group.values()):
                indices = {n: self._values[n].index(v) for n, v in zip(group, values, strict=True)}
                self._study.enqueue_trial(point := fixed | indices)
                asked.append(self._study.ask({name: self._distributions[name] for name in point}))
            self._tell(asked, step)

    def tpe(self, trials: int | None, seconds: float | None) -> None:
        started, size = time.monotonic(), prod(map(len, self._values.values()))
        while trials is None or len(self._trials) < trials:
            self._tell([self._study.ask(self._distributions)], step=0)
            out_of_time = seconds is not None and time.monotonic() - started >= seconds
            if out_of_time or len(self._known) == size:
                break

    def _tell(self, asked: list[Any], step: int) -> None:
        candidates = [
            {name: self._values[name][index] for name, index in trial.params.items()}
            for trial in asked
        ]
        keys = [repr(self._own_values | candidate) for candidate in candidates]
        new = {key: c for key, c in zip(keys, candidates, strict=True) if key not in self._known}
        started = time.monotonic()
        for key, probabilities in zip(new, self._evaluate([*new.values()]), strict=True):
            self._known[key] = len(self._probabilities)
            self._probabilities.append(probabilities)
            self._fold_scores.append(
                [
                    self._task.target.score(
                        self._metric, self._task.rows.labels[held], probabilities[held]
                    )
                    for held in self._task.held_out
                ]
            )
        seconds = (time.monotonic() - started) / max(1, len(new))
        for trial, candidate, key in zip(asked, candidates, keys, strict=True):
            score = float(_mean(np.array(self._fold_scores[self._known[key]])))
            self._study.tell(trial, score)
            self._trials.append(Trial(step, candidate, score, seconds if key in new else 0.0))

    def result(self) -> Choice:
        # The best of many noisy scores flatters itself, so no fold chooses its own candidate.
        scores = np.array(self._fold_scores)
        probabilities = np.empty_like(self._probabilities[0])
        for fold, held in enumerate(self._task.held_out):
            chosen = _mean(np.delete(scores, fold, axis=1)).argmax()
            probabilities[held] = self._probabilities[chosen][held]
        best = self._trials[self._study.best_trial.number]
        return Choice(best.candidate, probabilities, self._trials)


def _mean(fold_scores: np.ndarray) -> np.ndarray:
    """Over the last axis. A fold that holds one class only has no score, and counts as chance."""
    return np.asarray(np.nan_to_num(fold_scores, nan=0.5).mean(axis=-1))
