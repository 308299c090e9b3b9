"""The three alerts, as they are worded and keyed."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from alerts.common.durations import spell_duration
from alerts.detection.expectations.models import Expectation
from alerts.detection.expectations.schedules import EARLY, Cron
from alerts.facts.catalog.severity import failure_severity
from alerts.facts.workflows.models import RunTiming
from alerts.incidents.alerts.models import Kind
from alerts.routing.raising import Finding
from channels.message import Severity

# How far a wrong time zone moves a run. Less than this is only a late start.
_LEAST_SHIFT = timedelta(minutes=30) - EARLY
_MOST_SHIFT = timedelta(hours=14)


def local(moment: datetime, expected: Expectation) -> str:
    return f"{moment.astimezone(ZoneInfo(expected.timing.timezone)):%a %d %b %H:%M %Z}"


def absence_key(expected: Expectation) -> str:
    """By the last start, so that a workflow that stays away is one alert and not one for each run."""
    absent_since = max(expected.since, expected.last_start or expected.since)
    return f"missed:{expected.pk}:{absent_since.isoformat()}"


def holiday_ahead(expected: Expectation) -> str:
    """A sentence if, but for a holiday, a run would be due sooner."""
    if not (expected.holidays and (timetable := expected.timetable) and expected.next_due()):
        return ""
    due = timetable.next_due(expected.asked_since, expected.last_start)
    name = expected.holiday_window.name_at(due)
    return name and f"No run is expected at {local(due, expected)}: it is {name}."


def why_not_asked(expected: Expectation) -> list[str]:
    """About the runs since the last that started."""
    is_current = not expected.last_start or expected.last_start <= expected.asked_since
    return list(filter(None, [expected.excuse if is_current else "", holiday_ahead(expected)]))


def missed(
    expected: Expectation, due: datetime, deadline: datetime, back_at: datetime | None, start: datetime | None
) -> Finding:
    """`back_at` ends an outage in which the run may have been reported. `start` is the last run's."""
    late = spell_duration(deadline - due)
    summary = f"A run was due at {local(due, expected)}, and none had started {late} later."
    if back_at:
        summary += f" Tocsin was down until {local(back_at, expected)}, so a report may have been lost."
    if start and _is_at_another_hour(expected, start):
        summary += (
            f" The last run started at {local(start, expected)}, when none was due:"
            f" check that the schedule's time zone, {expected.timing.timezone}, is the job's."
        )
    return Finding(
        key=absence_key(expected),
        asset_id=expected.pk,
        kind=Kind.RUN_MISSED,
        problem=Kind.RUN_MISSED,
        severity=failure_severity(expected.asset.severity),
        title=f"{expected.asset.name} did not start",
        summary=summary,
        occurred_at=deadline,
        details={
            "schedule": expected.timing.schedule,
            "timezone": expected.timing.timezone,
            "due_at": due.isoformat(),
            "grace_seconds": expected.grace.total_seconds(),
        },
    )


def _is_at_another_hour(expected: Expectation, start: datetime) -> bool:
    if not isinstance(cron := expected.timetable, Cron):
        return False
    on_time = cron.is_due_between(start - max(expected.grace, _LEAST_SHIFT), start + _LEAST_SHIFT)
    return not on_time and cron.is_due_between(start - _MOST_SHIFT, start + _MOST_SHIFT)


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
        severity=failure_severity(expected.asset.severity, Severity.WARNING),
        title=f"{expected.asset.name} {title}",
        summary=summary,
        occurred_at=min(at, run.at) if run.ended_at else at,  # a reporter's clock may be ahead
        run_id=run.id,
        details={"limit_seconds": limit.total_seconds()},
        late_at=run.late_at if run.ended_at else None,
    )
