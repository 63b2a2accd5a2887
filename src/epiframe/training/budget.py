"""`budget=SECONDS`: a run's time, shared among its pools, and what a member will cost of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import ceil, inf
from statistics import median

from epiframe import cluster, jit
from epiframe.core.protocols import ReadsSequences, StatesCost, offers
from epiframe.encoders.batch import width_of
from epiframe.errors import require_number
from epiframe.fingerprint import content_key
from epiframe.training.members import Member, Task

_OVERHEAD = 5.0  # seconds, for starting the program and for MLflow
_FASTEST = 0.5  # a member from the cache says nothing of the machine
_SCORING_SHARE = 0.05  # of a validation's time


@dataclass(eq=False)
class Budget:
    # Seconds; or to replay a run, for each pool how many groups of each member's space it searched.
    limit: float | Mapping[str, Mapping[str, int]]
    share: float = 1  # of the time, where other work follows
    started: float = field(default_factory=lambda: jit.clock())
    rows_to_come: int = 0
    _slowness: dict[str, list[float]] = field(default_factory=dict)  # seconds over the guess

    def __post_init__(self) -> None:
        if not isinstance(self.limit, Mapping):
            require_number("budget", self.limit, 1)

    def deadline(self, rows: int, weight: float = 1) -> float:
        """For a pool on so many rows. What one leaves unused goes to those after it."""
        assert not isinstance(self.limit, Mapping)
        reserve = min(self.limit / 2, _OVERHEAD + self.limit / 30)  # and the controls and files
        left = self.started + self.share * (self.limit - reserve) - jit.clock()
        share, self.rows_to_come = rows / max(rows, self.rows_to_come), self.rows_to_come - rows
        return jit.clock() + left * share * weight / (1 + share * (weight - 1))

    def seconds_left(self) -> float:
        """Once the run's files are saved."""
        if isinstance(self.limit, Mapping):
            return inf
        return self.started + self.limit - _OVERHEAD - jit.clock()

    def seconds_to_validate(self, member: Member, task: Task) -> float:
        if _is_paid_for(member, task):
            return _SCORING_SHARE * stated_seconds(member, task)
        seen = self._slowness.get(member.learner_name) or [
            each for own in self._slowness.values() for each in own
        ]
        return stated_seconds(member, task) * max(_FASTEST, median(seen or [1]))

    def observe(self, member: Member, task: Task, seconds: float) -> None:
        if not _is_paid_for(member, task):
            slowness = seconds / stated_seconds(member, task)
            self._slowness.setdefault(member.learner_name, []).append(slowness)


def _is_paid_for(member: Member, task: Task) -> bool:
    """Whether an earlier target has made the fits that all of them share."""
    is_later = task.together is not None and task.together.own > 0
    return is_later and content_key(member.learner) in task.features.shared_fits


def stated_seconds(member: Member, task: Task) -> float:
    """To validate one candidate, by what its learner says of itself."""
    folds = len(task.held_out)
    rows = len(task.as_fitted(member).rows) * (folds - 1) / folds
    width = float(task.rows.lengths().sum(axis=1).mean())
    if not offers(member.learner, ReadsSequences):
        width = max(1, task.rows.n_parts) * width_of(member.effective_encoder)
    seconds = 1 + 2e-6 * rows * width
    if offers(member.learner, StatesCost):
        seconds = member.learner.seconds_to_fit(rows, width)
    encoding = 2e-8 * task.rows.lengths().sum() / cluster.slots()
    return float(encoding + seconds * ceil(folds / cluster.slots()))
