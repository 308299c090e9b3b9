"""By when a table's next load is due. Nothing here reads the database or the clock."""

from datetime import datetime, timedelta
from statistics import median_high
from typing import NamedTuple

from alerts.common.alert_window import is_history
from alerts.common.durations import spell_duration
from alerts.detection.smart.detectors import loads
from alerts.detection.smart.detectors.loads import Calendar
from alerts.detection.tables.points import Point
from alerts.detection.tables.tables import NewReading, Table, Watched
from alerts.detection.tables.volume import is_same_count

_DAY = timedelta(days=1)
_LAGS_KEPT = 5
_SETTLING = timedelta(seconds=20)  # more of an import may be on its way


class Deadline(NamedTuple):
    loaded_at: datetime  # the last load
    expected: datetime
    at: datetime
    sentence: str


def take(monitor: Watched, point: Point, table: Table, calendar: Calendar) -> bool:
    """Whether it is a new load."""
    state, report = monitor.state, point.report
    if monitor.last_at and point.at <= monitor.last_at:
        return False
    if not report.tells_of_load and (state.get("has_times") or is_same_count(monitor, point)):
        return False
    if monitor.last_at:
        gap, due = point.at - monitor.last_at, _after(monitor.last_at, monitor, table, calendar)
        allowed = (due.at - monitor.last_at).total_seconds() if due else None
        direction = "up" if due and point.at > due.at else ""
        monitor.note(NewReading(point.at, gap.total_seconds(), None, allowed, direction))
        # Loads that are reported together, as history is, do not show how long a report usually takes.
        if report.at - monitor.heard_at > gap / 2 and not report.is_observed:
            state["lags"] = [*state.get("lags", [])[1 - _LAGS_KEPT :], (report.at - point.at).total_seconds()]
    loads.arrive(state.setdefault("arrivals", {}), point.at, calendar)
    is_old = is_history(point.at, report.reported_at, report.late_at)
    state |= {"value": point.value, "has_times": report.tells_of_load, "imported": is_old}
    state["is_built"] = report.is_build
    return True


def deadline(monitor: Watched, table: Table) -> Deadline | None:
    """None while it is learning. A limit is met by anyone's load, and so is what was only observed."""
    if not (last := monitor.last_at):
        return None
    calendar = table.calendar(monitor.source, monitor.workflow)
    latest = max(one.last_at for one in table.of_freshness if one.last_at)
    due = _after(latest if table.limits.freshness else last, monitor, table, calendar)
    if due and monitor.observed and not table.limits.freshness and latest > last + (due.expected - last) / 2:
        return due._replace(loaded_at=latest, at=latest + (due.at - last))
    return due


def usual_lag(monitor: Watched) -> timedelta:
    """From a load to its report."""
    return timedelta(seconds=median_high(monitor.state.get("lags", [0])))


def is_overdue(monitor: Watched, table: Table, now: datetime) -> bool:
    return bool((due := deadline(monitor, table)) and due.at < now)


def arm(monitor: Watched, table: Table, now: datetime) -> None:
    """Sets when to look whether it is stale. Only a look at the table can show that of an observed one."""
    due = None if monitor.state.get("told") else deadline(monitor, table)
    if not due or (monitor.observed and monitor.heard_at <= due.at):
        monitor.look_at = None
    elif monitor.state.get("imported") and not monitor.observed:
        # A table that had long stopped when its history was loaded is no news.
        is_news = table.limits.freshness or not is_history(due.at, now, None)
        monitor.look_at = max(due.at, now + _SETTLING) if is_news else None
    else:
        monitor.look_at = due.at


def _after(last: datetime, monitor: Watched, table: Table, calendar: Calendar) -> Deadline | None:
    if limit := table.limits.freshness:
        at = last + limit
        while calendar.is_off(at.timestamp()):
            at += _DAY
        return Deadline(last, at, at, f"its limit is {spell_duration(limit)}")
    if not (due := loads.due(monitor.state.get("arrivals", {}), calendar)):
        return None
    lag = usual_lag(monitor)
    return Deadline(last, due.expected + lag, due.deadline + lag, due.sentence)
