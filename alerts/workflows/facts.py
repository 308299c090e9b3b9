"""What is known of one attempt, and how a further report changes that."""

from datetime import datetime
from typing import NamedTuple

from alerts.workflows.models import ALERTING, UNDER_WAY, RunStatus
from alerts.workflows.reports import BareRunReport

_RANK: dict[str, int] = {status: rank for rank, status in enumerate(RunStatus)}
_MAY_HAVE_NO_END = UNDER_WAY | {RunStatus.RUNNING_ERROR}


class RunFacts(NamedTuple):
    status: str
    statuses_seen: int
    will_retry: bool
    started_at: datetime | None
    ended_at: datetime | None
    at: datetime
    reported_at: datetime
    metadata_id: str
    url: str
    error: str


def facts_of(report: BareRunReport, now: datetime) -> RunFacts:
    status, ended_at = report.status, report.ended_at
    if status in UNDER_WAY:
        ended_at, at = None, report.started_at or now
    else:
        at = ended_at or now
        if status not in _MAY_HAVE_NO_END:
            ended_at = at
    return RunFacts(
        status,
        1 << _RANK[status],
        report.will_retry,
        report.started_at,
        ended_at,
        min(at, now),  # a reporter's clock may be ahead
        now,
        report.metadata_id,
        report.url,
        report.error,
    )


def was_under_way(statuses_seen: int) -> bool:
    return bool(statuses_seen & (1 << _RANK[RunStatus.PENDING] | 1 << _RANK[RunStatus.RUNNING]))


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
    )


def revise(known: RunFacts, new: RunFacts) -> RunFacts:
    """For a report that sums up all that is known of the run, and so may correct an earlier one."""
    if new.status in UNDER_WAY:
        return merge(known, new)
    if (new.status, new.ended_at) == (known.status, known.ended_at):
        new = new._replace(at=known.at, reported_at=known.reported_at)
    return new._replace(statuses_seen=known.statuses_seen | new.statuses_seen)


def _precedence(facts: RunFacts) -> tuple[int, float, int]:
    """An end outranks a run in trouble, which outranks one under way. Of two ends the later counts."""
    if facts.ended_at is None:
        return 0, 0, _RANK[facts.status]
    return 1, facts.at.timestamp(), _RANK[facts.status]
