"""Fits and tunes an ensemble on members' out-of-fold outputs, and validates it."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from epiframe import threads
from epiframe.core.protocols import Candidate, ChoosesMembers, offers
from epiframe.fingerprint import content_key
from epiframe.training import nesting
from epiframe.training.members import Task, named_failures, own_part
from epiframe.training.tuning import Choice


def members_used(ensemble: Any, members: int) -> list[int]:
    return [*map(int, ensemble.members_ if offers(ensemble, ChoosesMembers) else range(members))]


def _predict(ensemble: Any, outputs: np.ndarray) -> np.ndarray:
    return np.asarray(ensemble.predict_proba(outputs[:, members_used(ensemble, outputs.shape[1])]))


@dataclass(frozen=True, eq=False)
class Combiner:
    ensemble: Any
    task: Task
    metric: str
    outputs: np.ndarray  # out-of-fold: rows x members x classes
    _crossed: dict[str, list[np.ndarray]] = field(default_factory=dict)

    def fit(self, candidate: Candidate) -> Any:
        return self._fit(candidate, self.outputs, np.ones(len(self.outputs), bool))

    def cross_fit(self, candidate: Candidate) -> np.ndarray:
        """Each fold's outputs from an ensemble that was fitted on the other folds."""
        return self._pooled(self._by_fold(candidate))

    def validation(self, choice: Choice) -> np.ndarray:
        """Outputs for ranking the rows. Each fold's ensemble may have a scale of its own."""
        if choice.trials:
            return choice.probabilities
        by_fold = self._by_fold(choice.candidate)
        if all(np.array_equal(each, by_fold[0]) for each in by_fold):
            return by_fold[0]
        return self._pooled([*map(nesting.ranks, by_fold)])

    def nested(self, rounds: nesting.Rounds, views: np.ndarray) -> np.ndarray:
        """The same, where each fold has its own view of the members' outputs."""
        halves = nesting.halves(self.task)

        def score(fold: int) -> np.ndarray:
            view, pair = views[fold], halves[fold]

            def crossed(candidate: Candidate) -> np.ndarray:
                if not all(map(self.task.is_learnable, pair)):
                    return np.ones_like(view[:, 0])
                first, second = (self._beside(candidate, view, half) for half in pair)
                return np.where(pair[0][:, None], second, first)

            chosen = rounds.choose(self.task, self.metric, pair, crossed)
            return nesting.ranks(self._beside(chosen, view, pair[0] | pair[1]))

        return self._pooled(threads.thread_map(score, range(len(halves))))

    def scale(self, fitted: Any, candidate: Candidate) -> np.ndarray:
        """Outputs that are spread as the fitted ensemble's will be on new rows.

        One that chooses members may choose others in each fold. A learner may know its own rows.
        """
        chooses = offers(fitted, ChoosesMembers)
        return _predict(fitted, self.outputs) if chooses else self.cross_fit(candidate)

    def _by_fold(self, candidate: Candidate) -> list[np.ndarray]:
        if (key := content_key(candidate)) not in self._crossed:
            beside = partial(self._beside, candidate, self.outputs)
            self._crossed[key] = threads.thread_map(beside, [~held for held in self.task.held_out])
        return self._crossed[key]

    def _pooled(self, by_fold: list[np.ndarray]) -> np.ndarray:
        found = np.empty_like(self.outputs[:, 0])
        for held, each in zip(self.task.held_out, by_fold, strict=True):
            found[held] = each[held]
        return found

    def _beside(self, candidate: Candidate, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Every row's outputs from an ensemble that was fitted on these rows."""
        return _predict(self._fit(candidate, outputs, rows), outputs)

    def _fit(self, candidate: Candidate, outputs: np.ndarray, rows: np.ndarray) -> Any:
        task = self.task[rows]
        # With the shares of all rows, or its outputs would rise where a fold has few of a class.
        gains = self.task.share_gains(rows)
        weights = gains if task.weights is None else gains * task.weights
        with named_failures("The ensemble"):
            ensemble = clone(self.ensemble).set_params(**own_part(candidate, "ensemble."))
            return task.fit(ensemble, outputs[rows], metric=self.metric, sample_weight=weights)
