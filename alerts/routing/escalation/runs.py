"""When a policy runs for an incident, and whom a follower's run spares. Pure: backtests ask the same."""

from collections.abc import Iterable, Mapping, Set
from datetime import datetime, timedelta
from typing import NamedTuple

from alerts.incidents.life import Life
from alerts.incidents.news import REMEMBERED_FOR

Destination = tuple[int, str]  # a channel's id and an address


class Run(NamedTuple):
    """The latest run of one policy for one incident. See `Escalation` for the fields."""

    opening: int
    started_at: datetime
    done: timedelta
    due_at: datetime | None
    alert_id: int = 0


class Try(NamedTuple):
    """An alert was sent, or could not be, or was left out as a follower."""

    at: datetime
    alert_id: int  # a later alert has a higher one
    raised_at: datetime
    resolved_at: datetime | None = None


class Taken(NamedTuple):
    """A step on its way to a destination."""

    family: int  # the id of the incident's cause, or else its own
    destination: Destination
    step: int  # its delay in seconds
    critical: bool


def why_stopped(life: Life) -> str:
    """Nothing while it is open."""
    if life.resolved_at:
        return "resolved"
    return f"acknowledged by {life.acknowledged_by}" if life.acknowledged_at else ""


def may_start(life: Life, last: Run | None, now: datetime) -> bool:
    """Once for each opening, and again when a day has passed and the last run is over."""
    if why_stopped(life):
        return False
    if last is None or last.opening != life.opening:
        return True
    return last.due_at is None and now - last.started_at >= REMEMBERED_FOR


def starts(life: Life, last: Run | None, reopened_at: datetime | None, attempt: Try) -> bool:
    """The first try of which this is true starts the clock."""
    if not may_start(life, last, attempt.at) or (reopened_at and attempt.at < reopened_at):
        return False
    if attempt.resolved_at and attempt.resolved_at <= attempt.at:  # the message told of its recovery
        return False
    if last is None or last.opening != life.opening:
        return True
    return came_after(last, attempt.alert_id, attempt.raised_at)


def came_after(run: Run, alert_id: int, raised_at: datetime) -> bool:
    """By time alone, a run that began while the clock was behind is older than the alerts that it told of."""
    return alert_id > run.alert_id and raised_at > run.started_at + run.done


def is_answered(
    follower: Life,
    cause: Life,
    hearers: Set[Destination],
    heard_of_cause: Set[Destination],
    shares_policy: bool,
    now: datetime,
) -> bool:
    """Whether the cause's acknowledgement keeps the follower's run waiting."""
    if cause.resolved_at or not cause.acknowledged_at:
        return False
    is_covered = cause.covers(now) or follower.last_alert_at <= cause.acknowledged_at
    return is_covered and (hearers <= heard_of_cause if hearers else shares_policy)


def is_spared(follower_id: int, step: Taken, lately: Mapping[Taken, Set[int]]) -> bool:
    """Whether its cause or another follower took the step. `lately` has the takers of the last 20 hours."""
    alike = (step, step._replace(critical=True))
    return any(pk != follower_id for one in alike for pk in lately.get(one, ()))


def wait_afresh(done: timedelta, delays: Iterable[timedelta], now: datetime) -> tuple[datetime, datetime]:
    """The start and the due time of a run whose wait for its next step begins again."""
    return now - done, now - done + min((delay for delay in delays if delay > done), default=done)
