"""The three alerts, as they are worded and keyed."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from alerts.expectations.durations import spell_duration
from alerts.expectations.models import Expectation
from alerts.inbox.models import Kind
from alerts.inbox.raising import Finding
from alerts.workflows.models import RunTiming
from channels.message import Severity


def local(moment: datetime, expected: Expectation) -> str:
    return f"{moment.astimezone(ZoneInfo(expected.timezone)):%a %d %b %H:%M %Z}"


def missed(expected: Expectation, due: datetime) -> Finding:
    # Keyed by the last start, so that a workflow that stays away is one alert and not one for each run.
    absent_since = max(expected.since, expected.last_start or expected.since)
    return Finding(
        key=f"missed:{expected.pk}:{absent_since.isoformat()}",
        asset_id=expected.pk,
        kind=Kind.RUN_MISSED,
        problem=Kind.RUN_MISSED,
        severity=Severity.CRITICAL,
        title=f"{expected.asset.name} did not start",
        summary=f"A run was due at {local(due, expected)}, and none had started "
        f"{spell_duration(expected.grace)} later.",
        occurred_at=due + expected.grace,
        details={
            "schedule": expected.schedule,
            "timezone": expected.timezone,
            "due_at": due.isoformat(),
            "grace_seconds": expected.grace.total_seconds(),
        },
    )


def overlong(expected: Expectation, run: RunTiming, start: datetime, limit: timedelta) -> Finding:
    if run.ended_at:
        title, how = "ran too long", f"took {spell_duration(run.ended_at - start)}, over"
    else:
        title, how = "is running too long", f"started at {local(start, expected)} and is still going, past"
    summary = f"Run {run.run_id} {how} its limit of {spell_duration(limit)}."
    return _about_run(Kind.RUN_OVERLONG, expected, run, title, summary, start + limit, limit)


def too_short(expected: Expectation, run: RunTiming, length: timedelta, limit: timedelta) -> Finding:
    summary = (
        f"Run {run.run_id} succeeded after {spell_duration(length)}, "
        f"and is expected to take at least {spell_duration(limit)}."
    )
    return _about_run(Kind.RUN_TOO_SHORT, expected, run, "ended suspiciously fast", summary, run.at, limit)


def _about_run(
    kind: Kind,
    expected: Expectation,
    run: RunTiming,
    title: str,
    summary: str,
    at: datetime,
    limit: timedelta,
) -> Finding:
    return Finding(
        key=f"{kind}:{run.id}",
        asset_id=expected.pk,
        kind=kind,
        problem=kind,
        severity=Severity.WARNING,
        title=f"{expected.asset.name} {title}",
        summary=summary,
        occurred_at=min(at, run.at) if run.ended_at else at,  # a reporter's clock may be ahead
        run_id=run.id,
        details={"limit_seconds": limit.total_seconds()},
    )
