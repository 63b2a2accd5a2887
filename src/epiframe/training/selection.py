"""Validates and tunes a pool's members: all of them, or under a budget the promising ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from epiframe import jit, progress
from epiframe.core.protocols import LimitsMembers, SharesValidation, offers
from epiframe.errors import EpiframeError, require_choice
from epiframe.stopwatch import Stopwatch
from epiframe.training import nesting
from epiframe.training.budget import Budget
from epiframe.training.each_member import for_each_member
from epiframe.training.members import Member, OutOfTimeError, Task
from epiframe.training.outlook import Outlook
from epiframe.training.survey import Survey
from epiframe.training.tuning import Choice, Subject, Tuner
from epiframe.training.validation import Advance, CrossValidator

_EXPLORING_SHARE = 0.7  # of a pool's time; tuning then has first call on the rest
_TUNED_FIRST = 3
_NESTING_SHARE = 0.7  # of the time that validating took: half the rows, in as many fits
_WHOLE_BUDGET = (
    0.05  # in validation score: what taking all of a pool's time counts against a member
)
_CHEAP = 0.02  # of a pool's time: so much is risked even on a member that looks hopeless


class Validated(NamedTuple):
    member: Member  # with the space that was searched
    key: str
    choice: Choice
    stopwatch: Stopwatch
    validator: CrossValidator


def out_of_fold(found: Sequence[Validated]) -> np.ndarray:
    """Rows x members x classes."""
    return np.stack([each.choice.probabilities for each in found], axis=1)


@dataclass(frozen=True, eq=False)
class Validator:
    task: Task
    tuner: Tuner
    metric: str
    seed: int
    title: str

    def key(self, member: Member) -> str:
        return f"{self.title}: {member.name}"

    def trials(self, member: Member) -> int | None:
        return self.tuner.expected_trials(member.space, self.key(member))

    def one(self, member: Member, advance: Advance) -> Validated:
        evaluate, stopwatch = CrossValidator(member, self.task, advance), Stopwatch()
        subject = Subject(self.key(member), member.space, member.parameters(), evaluate)
        with stopwatch("validate"):
            choice = self.tuner.choose(subject, self.task, self.metric, self.seed)
        evaluate.release()
        if choice.trials:  # its folds may have taken candidates of other scales than the best one's
            best = evaluate([choice.candidate])[0]
            for held in self.task.held_out:
                choice.probabilities[held] = nesting.on_scale(
                    self.task, choice.probabilities[held], best[held]
                )
        return Validated(member, subject.key, choice, stopwatch, evaluate)

    def score(self, found: Validated) -> float:
        return self.task.score(self.metric, found.choice.probabilities)

    def must_nest(self, found: Sequence[Validated], is_combined: bool) -> bool:
        candidates = float(np.mean([len(each.choice.trials) or 1 for each in found]))
        return nesting.is_needed(self.task, out_of_fold(found), candidates, is_combined)

    def nested(self, found: Sequence[Validated]) -> np.ndarray:
        """Each fold's view of the members' outputs: folds x rows x members x classes."""
        of = {each.member: each for each in found}
        searches_again = self.must_nest(found, is_combined=False)
        with progress.task(f"{self.title}: validating the choices", len(found)) as advance:

            def views(member: Member) -> np.ndarray:
                _, _, choice, stopwatch, validator = of[member]
                rounds = nesting.Rounds.of(self.tuner, member.space, choice.trials)
                with stopwatch("validate"):
                    seen = validator.nested(choice, rounds if searches_again else None, self.metric)
                advance(1)
                return seen

            return np.stack(for_each_member(views, [*of]), axis=2)

    def all(self, members: Sequence[Member]) -> list[Validated]:
        text = f"{self.title}: {'validating' if self.tuner.name == 'none' else 'tuning'}"
        total = len(members) if all(map(self.trials, members)) else None
        with progress.task(text, total) as advance:

            def validate(member: Member) -> Validated:
                share = 1 / (self.trials(member) or 1)
                return self.one(member, lambda trials: advance(trials * share))

            return for_each_member(validate, members, self.task.features.cache.is_on)

    def within(self, budget: Budget, members: Sequence[Member], ensemble: Any) -> list[Validated]:
        if not isinstance(budget.limit, Mapping):
            most_used = ensemble.most_members if offers(ensemble, LimitsMembers) else len(members)
            return _Explorer(self, budget, list(members), most_used).run()
        if not (groups := budget.limit.get(self.title)):
            raise EpiframeError(f"budget has no members for '{self.title}'. Give budget=SECONDS.")
        for name in groups:
            require_choice(
                "member to replay (is its plugin installed?)", name, [m.name for m in members]
            )
        return self.all([_narrowed(m, groups[m.name]) for m in members if m.name in groups])


def _narrowed(member: Member, groups: int) -> Member:
    return replace(member, space=member.space[:groups])


class _Explorer:
    """Takes members one at a time, each with all threads, so that each result guides the next."""

    def __init__(
        self, validator: Validator, budget: Budget, members: list[Member], most_used: int
    ) -> None:
        self.most_used = most_used
        self.validator, self.budget = validator, budget
        self.task, self.started = validator.task, jit.clock()
        together = self.task.together  # the first of several targets pays for the fits they share
        weight = len(together.asked) ** 0.5 if together and not together.own else 1
        self.deadline = budget.deadline(len(self.task.rows), weight)
        self.found: dict[Member, Validated] = {}
        self.outlook = Outlook(members, self.task.features.both_strands)
        self.members, self.scores = self.outlook.members, self.outlook.scores
        self.seconds: dict[Member, float] = {}  # for one candidate
        self.searched: dict[Member, float] = {}  # for all of its candidates
        # Of the time of one candidate, and of a search, as far as the results so far tell.
        self.nesting_shares = [0.0, 0.0]

    def run(self) -> list[Validated]:
        survey = Survey(self.task)
        objections = {member: survey.objection(member) for member in self.members}
        waiting = [member for member, objection in objections.items() if objection is None]
        if not waiting:
            raise next(filter(None, objections.values()))
        span, tuned = self.deadline - self.started, set[Member]()
        with progress.task(f"{self.validator.title}: trying members") as advance:
            for share, most in ((_EXPLORING_SHARE, _TUNED_FIRST), (1, len(waiting))):
                while waiting and (not self.found or self._room() > (1 - share) * span):
                    expected = [self.budget.seconds_to_validate(m, self.task) for m in waiting]
                    costs = [_WHOLE_BUDGET * seconds / max(span, 1) for seconds in expected]
                    member = self.outlook.next_of(waiting, costs)
                    seconds = expected[waiting.index(member)]
                    if seconds < _CHEAP * span or not self.outlook.is_hopeless(member):
                        self._try(member, seconds)
                    waiting.remove(member)
                    advance(1)
                for member in sorted(self.found, key=lambda each: -self.scores[each])[:most]:
                    is_due = member not in tuned and not self.outlook.is_hopeless(member)
                    if is_due and self.validator.tuner.name != "none":
                        tuned.add(member)
                        self._tune(member)
        return [self.found[member] for member in self.members if member in self.found]

    def _refit_seconds(self, member: Member, to_validate: float) -> float:
        """An SVM's fit includes a cross-validation, for its probabilities."""
        shares = offers(member.learner, SharesValidation)
        return to_validate * (1.2 if shares else 1.7 / (len(self.task.held_out) - 1))

    def _room(self) -> float:
        """Seconds left, less those that nesting, and refitting the likely members, will take."""
        likely = sorted(self.found, key=lambda member: -self.scores[member])[: self.most_used]
        refits = sum(self._refit_seconds(member, self.seconds[member]) for member in likely)
        one, search = self.nesting_shares
        nested = max(one * sum(self.seconds.values()), search * sum(self.searched.values()))
        return self.deadline - jit.clock() - refits - nested

    def _try(self, member: Member, expected: float) -> None:
        needed = (1.2 + self.nesting_shares[0]) * expected + self._refit_seconds(member, expected)
        if not self.found or needed < self._room():
            started = jit.clock()
            self._validate(member, groups=0)
            self.seconds[member] = jit.clock() - started
            self.budget.observe(member, self.task, self.seconds[member])

    def _tune(self, member: Member) -> None:
        """Search as many groups of its space as there is time for."""
        each = self.seconds[member] * (0.5 if offers(member.learner, SharesValidation) else 1.2)
        for groups in range(len(member.space), 0, -1):
            if (1 + self.nesting_shares[1]) * each * (
                self.validator.trials(_narrowed(member, groups)) or 1
            ) < self._room():
                return self._validate(member, groups)

    def _validate(self, member: Member, groups: int) -> None:
        started = jit.clock()
        try:
            found = self.validator.one(_narrowed(member, groups), self._watchdog())
        except OutOfTimeError:
            return
        self.found[member], self.searched[member] = found, jit.clock() - started
        must_nest = partial(self.validator.must_nest, [*self.found.values()])
        self.nesting_shares = [_NESTING_SHARE * must_nest(combined) for combined in (True, False)]
        self.scores[member] = self.validator.score(found)

    def _watchdog(self) -> Callable[[float], None]:
        def check(_: float) -> None:
            if self.found and self._room() < 0:
                raise OutOfTimeError

        return check


def explain(
    validator: Validator, offered: int, found: list[Validated], used: Sequence[int]
) -> list[str]:
    """What a run under a budget saw and chose."""
    task = validator.task
    outlook = Outlook([each.member for each in found], task.features.both_strands)
    outlook.scores |= {e.member: validator.score(e) for e in found if e.member in outlook.members}
    tuned = [each.member.name for each in found if each.choice.trials]
    kept = [found[index].member.name for index in used]
    is_starved = len(found) <= min(2, offered / 10)
    return [
        Survey(task).sentence(),
        *outlook.findings(),
        f"It tried {len(found)} of {offered} members, and tuned {len(tuned)}.",
        *["That is very few. A larger budget should give a better model."] * is_starved,
        f"It chose {'one: ' if len(kept) == 1 else f'{len(kept)}: '}{'; '.join(kept)}.",
    ]
