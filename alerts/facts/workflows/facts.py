"""What is known of one attempt, and how a further report changes that."""

from datetime import datetime, timedelta
from typing import NamedTuple

from alerts.common.alert_window import is_history
from alerts.common.slow_clocks import SLOW_CLOCK
from alerts.facts.uptime.lateness import Arrival
from alerts.facts.workflows.models import ALERTING, UNDER_WAY, WAIT_FOR_RETRY, RunStatus
from alerts.facts.workflows.reports import BareRunReport

_RANK: dict[str, int] = {status: rank for rank, status in enumerate(RunStatus)}
_MAY_HAVE_NO_END = UNDER_WAY | {RunStatus.RUNNING_ERROR}
_ANY_FAILURE = sum(1 << _RANK[status] for status in ALERTING)
_SUCCESS = 1 << _RANK[RunStatus.SUCCESSFUL]
_RESENT_WITHIN = timedelta(minutes=5)  # by a client that got no answer


class RunFacts(NamedTuple):
    status: str
    statuses_seen: int
    will_retry: bool
    started_at: datetime | None
    ended_at: datetime | None
    at: datetime
    reported_at: datetime
    late_at: datetime | None
    retry_due_at: datetime | None
    token: str | None
    metadata_id: str
    url: str
    error: str
    partition: str | None
    host: str | None


def facts_of(report: BareRunReport, now: datetime, arrival: Arrival, token: str = "") -> RunFacts:
    status, ended_at = report.status, report.ended_at
    if status in UNDER_WAY:
        ended_at, at = None, report.started_at or now
    else:
        at = ended_at or now
        if status not in _MAY_HAVE_NO_END:
            ended_at = at
    late_at = arrival.late_at(at, now)
    awaits_retry = report.will_retry and status in ALERTING and not is_history(at, now, late_at)
    return RunFacts(
        status=status,
        statuses_seen=1 << _RANK[status],
        will_retry=report.will_retry,
        started_at=report.started_at,
        ended_at=ended_at,
        at=min(at, now),  # a reporter's clock may be ahead
        reported_at=now,
        late_at=late_at,
        retry_due_at=now + WAIT_FOR_RETRY if awaits_retry else None,
        token=token or None,
        metadata_id=report.metadata_id,
        url=report.url,
        error=report.error,
        partition=report.partition or None,
        host=report.host or None,
    )


def was_under_way(statuses_seen: int) -> bool:
    return bool(statuses_seen & (1 << _RANK[RunStatus.PENDING] | 1 << _RANK[RunStatus.RUNNING]))


def is_another_attempt(known: RunFacts, new: RunFacts, following: RunFacts | None) -> bool:
    """Whether the run was made again under the same id and attempt, so that merging would lose a result."""
    if new.partition and known.partition and new.partition != known.partition:
        return True
    if known.ended_at is None:
        return False
    if new.started_at and new.started_at > known.ended_at:
        return True
    if new.status in UNDER_WAY:
        return False
    failed = new.status in ALERTING
    has_new_error = failed and new.error not in ("", known.error)
    was_seen = bool(known.statuses_seen & (_ANY_FAILURE if failed else new.statuses_seen))
    if following and following.ended_at is None and new.at > following.at and (has_new_error or not was_seen):
        return True  # the end of the attempt that has started since
    if new.ended_at in (None, new.reported_at):  # it gave no time
        went_both_ways = known.statuses_seen & _ANY_FAILURE and known.statuses_seen & _SUCCESS
        if went_both_ways and new.reported_at - known.reported_at > _RESENT_WITHIN:
            return following is not None or failed != (known.status in ALERTING)
        return was_seen and has_new_error and known.status not in ALERTING
    assert new.ended_at
    if new.ended_at > known.ended_at:
        same_start = new.started_at is not None and new.started_at == known.started_at
        if new.status == known.status:
            return not same_start
        if failed and known.status in ALERTING:  # such as an abort that follows from the failure
            return not same_start and new.ended_at - known.ended_at > SLOW_CLOCK
        return was_seen
    # A kept report, or one from a slow clock, may tell of a failure before the stored attempt began.
    came_before = bool(new.started_at and known.started_at and new.ended_at < known.started_at)
    return failed and came_before and (has_new_error or not was_seen or known.status in ALERTING)


def merge(known: RunFacts, new: RunFacts) -> RunFacts:
    """Reports come late, twice and out of order, so the last to arrive does not simply win."""
    is_news = not new.statuses_seen & known.statuses_seen
    winner, other = (new, known) if is_news and _precedence(new) > _precedence(known) else (known, new)
    both_failed = known.status in ALERTING and new.status in ALERTING
    return winner._replace(
        statuses_seen=known.statuses_seen | new.statuses_seen,
        will_retry=winner.will_retry and (other.will_retry or not both_failed),
        started_at=winner.started_at or other.started_at,
        metadata_id=winner.metadata_id or other.metadata_id,
        url=winner.url or other.url,
        error=winner.error or other.error,
        partition=winner.partition or other.partition,
        host=winner.host or other.host,
    )


def revise(known: RunFacts, new: RunFacts) -> RunFacts:
    """For a report that sums up all that is known of the run, and so may correct an earlier one."""
    if new.status in UNDER_WAY:
        return merge(known, new)
    if (new.status, new.ended_at) == (known.status, known.ended_at):
        new = new._replace(at=known.at, reported_at=known.reported_at, late_at=known.late_at)
    return new._replace(statuses_seen=known.statuses_seen | new.statuses_seen)


def revises_another_attempt(known: RunFacts, new: RunFacts, following: RunFacts | None) -> bool:
    """It is about the last attempt, unless that one failed, was put right, and has now failed again."""
    was_put_right = known.statuses_seen & _ANY_FAILURE and known.status == RunStatus.SUCCESSFUL
    return following is not None or bool(was_put_right and new.status in ALERTING and new.at > known.at)


def _precedence(facts: RunFacts) -> tuple[int, float, int]:
    """An end outranks a run with errors, which outranks one under way. Of two ends the later counts."""
    if facts.ended_at is None:
        return 0, 0, _RANK[facts.status]
    return 1, facts.at.timestamp(), _RANK[facts.status]
