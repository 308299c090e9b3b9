"""The monitors' alerts: how they are worded, raised and ended."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef

from alerts.common.durations import spell_duration
from alerts.common.signature import error_signature
from alerts.detection.smart.detectors.wording import number
from alerts.detection.tables.freshness import Deadline
from alerts.detection.tables.models import Measure
from alerts.detection.tables.points import BUILDS
from alerts.detection.tables.tables import Table, Watched
from alerts.detection.tables.volume import Outcome, rows
from alerts.facts.catalog.severity import failure_severity
from alerts.incidents.alerts.models import Alert, Incident, Kind
from alerts.routing.raising import Finding, raise_alerts, resolve
from alerts.routing.rules.models import Match
from channels.message import Severity
from channels.text import cut

STALE = "stale"


def local(moment: datetime, monitor: Watched, table: Table) -> str:
    return f"{moment.astimezone(table.calendar(monitor.source, monitor.workflow).zone):%a %d %b %H:%M %Z}"


def stale(monitor: Watched, table: Table, due: Deadline, at: datetime) -> Finding:
    age = spell_duration(at - due.loaded_at, rounded=True)
    return Finding(
        key=f"stale:{monitor.id}:{due.at.timestamp()}",
        asset_id=table.id,
        kind=Kind.TABLE_STALE,
        problem=STALE,
        severity=_severity(monitor, table, Severity.CRITICAL),
        title=f"{table.name} is stale",
        summary=f"Last loaded {age} ago, on {local(due.loaded_at, monitor, table)}; {due.sentence}.",
        occurred_at=at,
        details=_details(monitor, table)
        | {"loaded_at": due.loaded_at.isoformat(), "due_at": due.at.isoformat()},
        signature=error_signature(STALE),
    )


def unusual(monitor: Watched, table: Table, outcome: Outcome) -> Finding:
    reading, is_metric = outcome.reading, monitor.measure == Measure.METRIC
    is_short = reading.direction == "down" and not is_metric
    is_empty = is_short and 0 in (reading.value, monitor.state["value"])  # it gained none, or has none
    summary = f"{outcome.sentence}."
    if is_metric:
        title = f"{cut(monitor.name, 60)} of {table.name} is {number(reading.value)}"
    elif reading.is_increment:
        title = f"{table.name} {'lost' if reading.value < 0 else 'gained'} {rows(abs(reading.value))}"
        summary = f"Added: {summary} It now has {rows(monitor.state['value'])}."
    else:
        is_load = monitor.measure == Measure.ROWS_WRITTEN or monitor.name == BUILDS
        title = f"{table.name} {'loaded' if is_load else 'has'} {rows(reading.value)}"
    measured = {
        "value": reading.value,
        "low": reading.low,
        "high": reading.high,
        "direction": reading.direction,
    }
    return Finding(
        key=f"table:{monitor.id}:{reading.at.timestamp()}:{table.limits.min_rows}",
        asset_id=table.id,
        kind=Kind.TABLE_METRIC if is_metric else Kind.TABLE_VOLUME,
        problem=f"metric {monitor.name}" if is_metric else "volume",
        severity=_severity(monitor, table, Severity.CRITICAL if is_short else Severity.WARNING),
        title=title,
        summary=summary,
        occurred_at=reading.at,
        details=_details(monitor, table) | measured | {"loaded_at": reading.at.isoformat()},
        signature=error_signature("empty" if is_empty else reading.direction),
    )


def _severity(monitor: Watched, table: Table, at_most: Severity) -> str:
    return failure_severity(
        table.severity or table.loader(monitor.source, monitor.workflow).severity, at_most
    )


def _details(monitor: Watched, table: Table) -> dict[str, Any]:
    of_run = {"source": monitor.source, "workflow": monitor.workflow, "run_id": monitor.run_id}
    return {"table": table.name, "monitor_id": monitor.id, "measure": monitor.measure, **of_run}


def raise_for_tables(found: Sequence[Finding], now: datetime) -> None:
    """An incident stays off the list until a rule has matched one of its alerts."""
    if raised := raise_alerts(found, now):
        incidents = Alert.objects.filter(id__among=raised.values()).values("incident")
        matched = Exists(Match.objects.filter(alert__incident=OuterRef("pk")))
        Incident.objects.filter(~matched, id__in=incidents).update(unasked=True)


def end_alerts(tables: Iterable[Table], ended: Mapping[int, datetime], now: datetime) -> None:
    """`ended` has, by monitor, when its problem ended."""
    ends = {
        alert.id: max(at, alert.occurred_at)
        for table in tables
        for alert in table.alerts
        if (at := ended.get(alert.details["monitor_id"]))
    }
    if ends:
        resolve(Alert.objects.filter(id__among=ends), now, ended_at=ends)
