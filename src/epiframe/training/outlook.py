"""What the members that have been validated say of those that have not."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from epiframe.core.protocols import Aligned, Joins, ReadsSequences, offers
from epiframe.fingerprint import content_key
from epiframe.training.members import Member

# All in validation score.
_A_PLACE_IN_THE_LIST = 0.0005
_A_NEW_ENCODER = 0.01  # may be this much better than the best of its kind
_FAR_BEHIND = 0.05
_REDUNDANT = 15  # a value that lost is not only worse: a twin with the better one does its job

_STRANDS, _POSITION = "model.reverse_complement", "model.position"


class Duel(NamedTuple):
    """Between two members that differ in one parameter alone."""

    parameter: str
    winner: Member
    loser: Member
    lead: float


class Outlook:
    def __init__(self, members: Sequence[Member], both_strands: bool) -> None:
        self.scores: dict[Member, float] = {}
        self._traits: dict[Member, dict[str, str]] = {}
        for member in members:
            parts = {"encoder": type(member.encoder), "model": type(member.learner)}
            values = (member.parameters() | parts).items()
            traits = {name: content_key(value) for name, value in values}
            if both_strands:  # pooling them again changes nothing
                traits.pop(_STRANDS, None)
            if traits not in self._traits.values():
                self._traits[member] = traits
        self.members = [*self._traits]

    def next_of(self, waiting: Sequence[Member], costs: Sequence[float]) -> Member:
        """The most promising one. Its cost counts against it."""
        lost: dict[tuple[str, str], float] = {}
        for parameter, winner, loser, lead in self._duels():
            for member, change in (loser, lead), (winner, -lead):
                trait = parameter, self._traits[member][parameter]
                lost[trait] = lost.get(trait, 0) + change

        def promise(member: Member) -> float:
            worse = sum(max(0, lost.get(trait, 0)) for trait in self._traits[member].items())
            place = _A_PLACE_IN_THE_LIST * self.members.index(member)
            return self._expected(member) - _REDUNDANT * worse - place

        return max(zip(waiting, costs, strict=True), key=lambda x: promise(x[0]) - x[1])[0]

    def is_hopeless(self, member: Member) -> bool:
        """Far behind the best, and twice as far from a perfect score."""
        best = max(self.scores.values(), default=0)
        return best - self._expected(member) > max(_FAR_BEHIND, 1 - best)

    def _expected(self, member: Member) -> float:
        """The best score of its nearest relatives. A kind yet to be tried might be the best."""
        best = max(self.scores.values(), default=0)
        if own := [s for m, s in self.scores.items() if _input(m) == _input(member)]:
            return max(own)
        kind = [s + _A_NEW_ENCODER for m, s in self.scores.items() if _kind(m) == _kind(member)]
        return min(best, max(kind, default=best))

    def _duels(self) -> Iterator[Duel]:
        ranked = sorted(self.scores, key=lambda member: -self.scores[member])
        for winner, loser in combinations(ranked, 2):
            differing = self._traits[winner].items() ^ self._traits[loser].items()
            if len(differing) == 2 and len(names := {name for name, _ in differing}) == 1:
                yield Duel(names.pop(), winner, loser, self.scores[winner] - self.scores[loser])

    def findings(self) -> list[str]:
        """Whether strand and position matter, by the best members that differ in that alone."""
        found = []
        for parameter, value, yes, no in (
            (_STRANDS, True, "Reading both strands alike", "keeping to the given strand"),
            (_POSITION, "bins", "Knowing where a motif lies", "knowing only how central it is"),
        ):
            for _, winner, loser, lead in (d for d in self._duels() if d.parameter == parameter):
                if value in (won := winner.parameters()[parameter], loser.parameters()[parameter]):
                    side = "higher" if won == value else "lower"
                    found.append(f"{yes} scored {lead:.3f} {side} in validation than {no}.")
                    break
        return found


def _input(member: Member) -> str:
    if offers(member.learner, ReadsSequences):
        return member.learner_name
    return content_key(member.encoder) if offers(member.encoder, Joins) else member.encoder_name


def _kind(member: Member) -> Any:
    """Words stand for each other, and so do columns for each position."""
    if offers(member.learner, ReadsSequences) or member.encoder_name == "motifs":
        return _input(member)
    return offers(member.effective_encoder, Aligned)
