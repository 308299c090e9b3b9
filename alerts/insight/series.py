"""The history behind a monitor or a smart alert, with the band that applied."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from operator import attrgetter

from alerts.common.tones import tone
from alerts.detection.smart.detectors import Sample
from alerts.detection.smart.detectors.drift import percent_apart
from alerts.detection.smart.models import Batch, Entity
from alerts.detection.smart.patterns import entity_id_of
from alerts.detection.smart.policy import policies_of
from alerts.detection.smart.simulate import MOST_FOR_A_CHART
from alerts.detection.tables.models import Measure, Monitor, Reading
from alerts.incidents.alerts.models import MONITOR_KINDS, SMART_KINDS, Alert, Kind
from channels.series import SECONDS, Line, Point

_BEFORE, _AFTER = 90, 20  # batches around a smart alert
# A smart alert's bands need a replay of its batches, which delays other messages, so mail gets few.
_REPLAYS_FOR_MAIL, _BATCHES_FOR_MAIL = 5, 2_000
_USUAL, _ALLOWED = "Usual", "Allowed"
_MEASURE_OF: dict[str, str] = {
    Kind.THROUGHPUT: "rows",
    Kind.LATENCY_PATTERN: "latency_ms",
    Kind.LATENCY_THRESHOLD: "latency_ms",
    Kind.ROW_COUNT_DRIFT: "source_rows",
    Kind.STALL: "at",
}


def line_of(alert: Alert) -> Line | None:
    """None if its kind has no history, or that is no longer kept."""
    if alert.kind in SMART_KINDS:
        return _of_smart_alert(alert, MOST_FOR_A_CHART, _AFTER)
    return _of_monitors_alerts([alert]).get(alert.pk) if alert.kind in MONITOR_KINDS else None


def lines_for_mail(alert_ids: Collection[int]) -> dict[int, Line]:
    """By alert. Each ends with what the alert found."""
    alerts = list(
        Alert.objects.filter(id__among=alert_ids, kind__in=MONITOR_KINDS | SMART_KINDS).order_by("id")
    )
    lines: dict[int, Line | None] = {**_of_monitors_alerts([a for a in alerts if a.kind in MONITOR_KINDS])}
    for alert in [alert for alert in alerts if alert.kind in SMART_KINDS][:_REPLAYS_FOR_MAIL]:
        lines[alert.pk] = _of_smart_alert(alert, _BATCHES_FOR_MAIL, 0)
    return {
        alert.pk: line._replace(points=points)
        for alert in alerts
        if (line := lines.get(alert.pk)) and (points := [p for p in line.points if p.at <= alert.occurred_at])
    }


def lines_of_monitors(monitor_ids: Collection[int], alerts: Sequence[Alert] = ()) -> dict[int, Line]:
    """By monitor. Each of `alerts` is marked on its monitor's line."""
    readings, alert_of = _readings(monitor_ids), {alert.details["monitor_id"]: alert for alert in alerts}
    return {
        monitor.pk: _of_monitor(monitor, readings[monitor.pk], alert_of.get(monitor.pk))
        for monitor in Monitor.objects.filter(id__among=readings).only("measure", "name")
    }


def _of_monitors_alerts(alerts: Sequence[Alert]) -> dict[int, Line]:
    readings = _readings({alert.details["monitor_id"] for alert in alerts}) if alerts else {}
    monitors = Monitor.objects.filter(id__among=readings).only("measure", "name") if readings else ()
    by_id = {monitor.pk: monitor for monitor in monitors}
    return {
        alert.pk: _of_monitor(monitor, readings[monitor.pk], alert)
        for alert in alerts
        if (monitor := by_id.get(alert.details["monitor_id"]))
    }


def _readings(monitor_ids: Collection[int]) -> dict[int, list[Reading]]:
    readings = defaultdict(list)
    for reading in Reading.objects.filter(monitor__among=monitor_ids).order_by("at"):
        readings[reading.monitor_id].append(reading)
    return readings


def _of_monitor(monitor: Monitor, readings: Sequence[Reading], alert: Alert | None) -> Line:
    # A series may switch between totals and increments, which do not share a scale.
    subject = next((one for one in readings if alert and one.at == alert.occurred_at), readings[-1])
    points = {one.at: _point(one) for one in readings if one.is_increment == subject.is_increment}
    if alert and (found := _found_by_monitor(alert)):
        points[found.at] = found
    ordered = sorted(points.values(), key=attrgetter("at"))
    if monitor.measure == Measure.FRESHNESS:
        return Line("Time between loads", ordered, SECONDS, band_label=_ALLOWED, marks_label="Late")
    title = "Rows added" if subject.is_increment else Measure(monitor.measure).label.capitalize()
    title, unit = (monitor.name, "") if monitor.measure == Measure.METRIC else (title, "rows")
    is_limited = ordered[-1].low is not None and ordered[-1].high is None
    return Line(title, ordered, unit, band_label=_ALLOWED if is_limited else _USUAL, marks_label="Unusual")


def _point(reading: Reading) -> Point:
    point = Point(reading.at, reading.value, reading.low, reading.high)
    if reading.accepted:
        return point._replace(tone="plain", note="Marked as expected")
    note = {"down": "Too low", "up": "Too high" if reading.low is not None else "Late"}.get(reading.direction)
    return point._replace(tone="warn", note=note) if note else point


def _found_by_monitor(alert: Alert) -> Point | None:
    details = alert.details
    if alert.kind != Kind.TABLE_STALE:
        return marked(Point(alert.occurred_at, details["value"], details["low"], details["high"]), alert)
    # The load that is missing has no reading.
    loaded_at, due_at = (datetime.fromisoformat(details[name]) for name in ("loaded_at", "due_at"))
    waited, allowed = alert.occurred_at - loaded_at, due_at - loaded_at
    return marked(Point(alert.occurred_at, waited.total_seconds(), None, allowed.total_seconds()), alert)


def marked(point: Point, alert: Alert) -> Point:
    if "expected_by" in alert.details:
        return point._replace(tone="plain", note="Marked as expected")
    return point._replace(tone=tone(alert.severity), note=alert.summary)


def _of_smart_alert(alert: Alert, most: int, after: int) -> Line | None:
    if not (entity := Entity.objects.filter(pk=entity_id_of(alert)).first()):
        return None
    is_learnt = alert.kind in (Kind.THROUGHPUT, Kind.LATENCY_PATTERN)
    batches = Batch.objects.filter(entity=entity, **{f"{_MEASURE_OF[alert.kind]}__isnull": False})
    rows = batches.values_list(*Sample._fields)
    earlier = list(rows.filter(at__lte=alert.occurred_at).order_by("-at")[: most if is_learnt else _BEFORE])
    if not earlier:
        return None
    later = rows.filter(at__gt=alert.occurred_at).order_by("at")[:after]
    samples = [Sample._make(row) for row in (*reversed(earlier), *later)]
    line, found = (_learnt if is_learnt else _limited)(alert, entity, samples)
    points = {point.at: point for point in line.points[-_BEFORE - len(later) :]}
    points[found.at] = marked(found, alert)
    return line._replace(points=sorted(points.values(), key=attrgetter("at")))


def _learnt(alert: Alert, entity: Entity, samples: Sequence[Sample]) -> tuple[Line, Point]:
    """The line, and what the alert found."""
    engine = policies_of([entity.asset_id])[entity.asset_id].engine_for(entity.key, entity.name)
    replayed, at, details = engine.replay(samples, chart=True).points, alert.occurred_at, alert.details
    if alert.kind == Kind.THROUGHPUT:
        bands = {point.at: (band.low, band.high) for point in replayed if (band := point.rows_band)}
        points = [Point(s.at, s.rows or 0, *bands.get(s.at, ())) for s in samples if s.at]
        found = Point(at, details["rows"], details.get("low"), details.get("high"))
        return Line("Throughput", points, "rows", band_label=_USUAL), found
    highs: Mapping[datetime, float] = {p.at: p.latency_band.high / 1000 for p in replayed if p.latency_band}
    points = [Point(s.at, (s.latency_ms or 0) / 1000, None, highs.get(s.at)) for s in samples if s.at]
    found = Point(at, details["latency_ms"] / 1000, None, highs.get(at))
    return Line("Latency", points, SECONDS, band_label=_USUAL), found


def _limited(alert: Alert, entity: Entity, samples: Sequence[Sample]) -> tuple[Line, Point]:
    at, details = alert.occurred_at, alert.details
    if alert.kind == Kind.ROW_COUNT_DRIFT:
        limit = details["threshold_percent"]
        return drift_line(samples, limit), Point(at, details["drift_percent"], None, limit)
    if alert.kind == Kind.LATENCY_THRESHOLD:
        limit = details["threshold_ms"] / 1000
        points = [Point(s.at, (s.latency_ms or 0) / 1000, None, limit) for s in samples if s.at]
        found = Point(at, details["latency_ms"] / 1000, None, limit)
        return Line("Latency", points, SECONDS, band_label=_ALLOWED), found
    limit, times = details["threshold_seconds"], [sample.at for sample in samples if sample.at]
    points = [Point(end, (end - start).total_seconds(), None, limit) for start, end in pairwise(times)]
    found = Point(at, details["silent_seconds"], None, limit)
    return Line("Time between batches", points, SECONDS, band_label=_ALLOWED), found


def drift_line(samples: Sequence[Sample], limit: float | None) -> Line:
    points = [
        Point(sample.at, percent_apart(sample.source_rows, sample.target_rows), None, limit)
        for sample in samples
        if sample.at and sample.source_rows is not None and sample.target_rows is not None
    ]
    return Line("Drift from the source", points, "%", band_label=_ALLOWED)
