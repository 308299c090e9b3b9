"""What new reports mean for their tables' monitors. Any number of tables cost the same queries."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta

from django.db.models import Q

from alerts.common.alert_window import is_history
from alerts.detection.tables import freshness, tables, volume
from alerts.detection.tables.models import Measure, Reading
from alerts.detection.tables.points import MOST_METRICS, Point, Report, Series, points_of, reports_among
from alerts.detection.tables.tables import Table, Watched
from alerts.detection.tables.verdicts import Verdicts
from alerts.facts.events.models import Event

# For this long after it began, a monitor that gets an earlier load learns everything again, in order.
YOUNG = timedelta(days=14)
_REREAD, _MOST_REREAD = timedelta(days=120), 200_000
_OUTLASTS_RELEARNING = ("told", "covered", "accepted")


def judge_tables(event_ids: Collection[int], now: datetime) -> None:
    if not (reports := reports_among(Event.objects.filter(id__among=event_ids))):
        return
    loaders = {(report.table_id, report.source, report.data.get("workflow", "")) for report in reports}
    known = tables.load({report.table_id for report in reports}, loaders)
    points = _by_series(reports, known)
    monitors = _monitors_of(points, known, now)
    afresh = {key: one for key, one in monitors.items() if _must_relearn(one, points[key], now)}
    earlier = _earlier_points(afresh, known, event_ids, now)
    if relearning := [one.id for one in afresh.values() if one.count]:
        Reading.objects.filter(monitor__among=relearning).delete()

    verdicts = Verdicts(now)
    steps = [(point, one, True) for key, one in monitors.items() for point in points[key]]
    steps += [(point, one, False) for key, one in afresh.items() for point in earlier[key]]
    judged_until = {one: one.last_at for one in afresh.values()}
    for one in afresh.values():
        _forget(one, now)
    for point, one, is_new in sorted(
        steps, key=lambda step: (step[0].at, step[0].report.at, step[0].report.id)
    ):
        table = known[one.asset_id]
        if outcome := _take(one, point, table):
            until = judged_until.get(one)
            if is_new and not (until and point.at < until) and (outcome.is_normal or _is_news(point, table)):
                verdicts.of_load(one, table, outcome, point.report)
    for table in known.values():
        verdicts.of_freshness(table)
    tables.save({*monitors.values(), *(one for table in known.values() for one in table.of_freshness)})
    verdicts.carry_out(known.values())


def _by_series(reports: Iterable[Report], known: Mapping[int, Table]) -> defaultdict[Series, list[Point]]:
    found = defaultdict(list)
    for report in reports:
        if table := known.get(report.table_id):
            for key, point in points_of(report, table.limits.watch_metrics):
                found[key].append(point)
    return found


def _monitors_of(
    points: Mapping[Series, list[Point]], known: Mapping[int, Table], now: datetime
) -> dict[Series, Watched]:
    """Those that are new are created."""
    stored = {Series(m.asset_id, m.source, m.measure, m.name): m for t in known.values() for m in t.monitors}
    new = {}
    for key in points:
        siblings = known[key.asset].monitors
        if key in stored or (
            key.measure == Measure.METRIC and _metrics(siblings, key.source) >= MOST_METRICS
        ):
            continue
        new[key] = Watched(*key, since=now, heard_at=min(point.report.at for point in points[key]))
        siblings.append(new[key])
    tables.create(new.values())
    return {key: stored[key] for key in points if key in stored} | new


def _metrics(monitors: Iterable[Watched], source: str) -> int:
    return sum(one.measure == Measure.METRIC and one.source == source for one in monitors)


def _must_relearn(monitor: Watched, points: Iterable[Point], now: datetime) -> bool:
    if not (last := monitor.last_at):
        return True
    times = [point.report.at if point.report.is_observed else point.at for point in points]
    if now - monitor.since < YOUNG:
        return min(times) < last
    # Later on, one late report is not worth it, but history from before its time is.
    return any(now - _REREAD < at < min(monitor.since, last) for at in times)


def _earlier_points(
    monitors: Mapping[Series, Watched],
    known: Mapping[int, Table],
    event_ids: Collection[int],
    now: datetime,
) -> dict[Series, list[Point]]:
    """From the stored reports, but for those that still wait to be judged."""
    if not monitors:
        return {}
    ids = {key.asset for key in monitors}
    stored = Event.objects.filter(Q(asset__among=ids) | Q(table__among=ids), at__gte=now - _REREAD)
    found = _by_series(reports_among(stored.exclude(id__among=event_ids), _MOST_REREAD), known)
    return {key: [p for p in found[key] if p.report.at <= one.heard_at] for key, one in monitors.items()}


def _forget(monitor: Watched, now: datetime) -> None:
    if now - monitor.since >= YOUNG:
        monitor.since = now  # more of that history may follow
    monitor.state = {key: value for key, value in monitor.state.items() if key in _OUTLASTS_RELEARNING}
    monitor.last_at, monitor.count = None, 0


def _take(monitor: Watched, point: Point, table: Table) -> volume.Outcome | None:
    report, outcome = point.report, None
    if monitor.last_at is None:
        monitor.heard_at = report.at
    calendar = table.calendar(monitor.source, report.data.get("workflow", ""))
    if monitor.measure == Measure.FRESHNESS:
        is_load = freshness.take(monitor, point, table, calendar)
    else:
        outcome = volume.take(monitor, point, table, calendar)
        is_load = outcome is not None
    if outcome:
        if is_accepted := outcome.reading.at.timestamp() in monitor.state.get("accepted", ()):
            volume.accept(monitor, outcome.reading.at, calendar)
        monitor.note(outcome.reading._replace(accepted=is_accepted))
    if is_load:
        monitor.last_at, monitor.observed = point.at, report.is_observed
        monitor.workflow, monitor.run_id = report.data.get("workflow", ""), report.data.get("run_id", "")
    monitor.heard_at = max(monitor.heard_at, report.at)
    return outcome


def _is_news(point: Point, table: Table) -> bool:
    """A source may always report its loads a day or more after their time."""
    report = point.report
    lags = (freshness.usual_lag(one) for one in table.of_freshness if one.source == report.source)
    known_at = min(point.at + next(lags, timedelta()), report.at)
    return not is_history(known_at, report.reported_at, report.late_at)
