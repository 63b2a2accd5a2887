"""Runs a job for each member of a pool, side by side."""

from collections.abc import Callable, Sequence

from epiframe import cluster, progress, threads
from epiframe.encoders.batch import width_of
from epiframe.errors import EpiframeError
from epiframe.threads import Output
from epiframe.training.members import Member, MemberError


def for_each_member(
    job: Callable[[Member], Output], members: Sequence[Member], keep_going: bool = False
) -> list[Output]:
    """Each job has its share of the threads. On a cluster, these threads only wait for workers.

    With `keep_going`, a member's failure is raised only once the others are in the cache.
    """
    results: dict[Member, Output] = {}
    failures: list[MemberError] = []

    def run(member: Member) -> None:
        try:
            results[member] = job(member)
        except MemberError as failure:
            if not keep_going or len(members) == 1:
                raise
            failures.append(failure)
            progress.note(f"{member.name} failed. The run fails once the others are in the cache.")

    # Wide members are slow, and would leave threads idle if they came last.
    order = sorted(members, key=lambda member: -width_of(member.effective_encoder))
    threads.thread_map(run, order, most=cluster.slots())
    if failures:
        kept = f"The other {len(results)} members are in the cache, and will not be fitted again."
        raise EpiframeError("\n".join([*map(str, failures[:5]), kept])) from failures[0]
    return [results[member] for member in members]
