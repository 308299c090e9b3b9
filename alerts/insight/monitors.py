"""How each of a table's monitors stands, and why."""

from enum import StrEnum
from typing import NamedTuple

from django.utils import timezone

from alerts.detection.smart.detectors.wording import number
from alerts.detection.tables import freshness, tables
from alerts.detection.tables.findings import local
from alerts.detection.tables.models import Measure, Reading
from alerts.detection.tables.tables import Table, Watched
from alerts.detection.tables.volume import rows
from alerts.incidents.alerts.models import Alert
from deliveries.db.sql import matching


class Status(StrEnum):
    LEARNING = "learning"
    HEALTHY = "healthy"
    ALERTING = "alerting"
    UNUSUAL = "unusual"  # with no open alert, as when it was history or someone resolved it


class Standing(NamedTuple):
    id: int
    source: str
    measure: str
    label: str
    status: Status
    sentence: str
    alert_id: int | None = None


def standings_of(table_id: int) -> list[Standing]:
    if not (table := tables.load([table_id]).get(table_id)):
        return []
    monitors = [one for one in table.monitors if one.last_at]
    newest = matching(Reading, ("monitor", "slot"), [(one.id, one.last_slot) for one in monitors])
    readings = {one.monitor_id: one for one in Reading.objects.filter(id__in=newest)} if monitors else {}
    alerts = Alert.objects.filter(id__among=[alert.id for alert in table.alerts]).order_by("id")
    open_alerts = {alert.details["monitor_id"]: alert for alert in alerts}
    standings = []
    for one in sorted(monitors, key=lambda one: (Measure.values.index(one.measure), one.source, one.name)):
        if alert := open_alerts.get(one.id):
            status, sentence = Status.ALERTING, alert.summary
        elif one.measure == Measure.FRESHNESS:
            status, sentence = _of_freshness(one, table)
        else:
            status, sentence = _of_last_load(one, table, readings[one.id])
        label = _label(one)
        standings.append(
            Standing(one.id, one.source, one.measure, label, status, sentence, alert.pk if alert else None)
        )
    return standings


def _label(monitor: Watched) -> str:
    is_metric = monitor.measure == Measure.METRIC
    what = monitor.name if is_metric else Measure(monitor.measure).label.capitalize()
    source = "" if monitor.source == "default" else monitor.source
    by = " ".join(filter(None, [source, "" if is_metric else monitor.name]))
    return f"{what} ({by})" if by else what


def _of_freshness(monitor: Watched, table: Table) -> tuple[Status, str]:
    due = freshness.deadline(monitor, table)
    last = due.loaded_at if due else monitor.last_at or monitor.heard_at
    loaded = f"Last loaded on {local(last, monitor, table)}"
    if not due:
        return Status.LEARNING, f"{loaded}. It takes a week, or four loads, to learn when the next is due."
    if freshness.is_overdue(monitor, table, timezone.now()):
        return Status.UNUSUAL, f"{loaded}; {due.sentence}."
    return Status.HEALTHY, f"{loaded}. It is stale after {local(due.at, monitor, table)}."


def _of_last_load(monitor: Watched, table: Table, last: Reading) -> tuple[Status, str]:
    is_metric, least = monitor.measure == Measure.METRIC, table.limits.min_rows
    when = local(last.at, monitor, table)
    if least is not None and not is_metric:
        loaded, is_limited = f"{rows(monitor.state['value'])} on {when}", monitor.state["limited"]
        status = Status.UNUSUAL if is_limited and monitor.state["value"] < least else Status.HEALTHY
        return status, f"{loaded}; the least allowed is {least:,}." if is_limited else f"{loaded}."
    amount = number(last.value) if is_metric else rows(last.value) + " added" * last.is_increment
    if last.low is None or last.high is None:
        was_judged = Reading.objects.filter(monitor=monitor.id, high__isnull=False).exists()
        return Status.HEALTHY if was_judged else Status.LEARNING, f"{amount} on {when}, which was not judged."
    status = Status.UNUSUAL if last.direction and not last.accepted else Status.HEALTHY
    return status, f"{amount} on {when}; {number(last.low)} to {number(last.high)} was usual."
