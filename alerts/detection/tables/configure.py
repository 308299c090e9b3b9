"""What people tell monitors: fixed limits, and that an alert was expected."""

from collections.abc import Collection, Mapping
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any

from django.core.exceptions import ValidationError
from django.dispatch import receiver
from django.utils import timezone

from alerts.common.alert_window import is_history
from alerts.detection.expectations.configure import pause_changed
from alerts.detection.smart.detectors import loads
from alerts.detection.tables import tables, volume
from alerts.detection.tables.models import Limits, Measure, Monitor, Reading, TableLimits
from alerts.detection.tables.points import MOST_METRICS
from alerts.detection.tables.tables import Table, Watched, limits_of
from alerts.detection.tables.verdicts import Verdicts
from alerts.facts.catalog.own_settings import audit_own, store_own
from alerts.incidents.alerts.models import MONITOR_KINDS, Alert
from alerts.routing.raising import resolve
from channels.models import timezone_choices
from deliveries.db.locks import alerts_lock

MOST_ROWS = 2**63 - 1
_ACCEPTED_KEPT = 20


def check_limits(limits: Limits) -> None:
    """Raises ValidationError, by field."""
    problems = {}
    if limits.freshness is not None and not limits.freshness:
        problems["freshness"] = "This must be over zero. Leave it empty to go by what is learnt."
    if limits.min_rows is not None and not 0 <= limits.min_rows <= MOST_ROWS:
        problems["min_rows"] = f"Give a number from 0 to {MOST_ROWS:,}."
    if len(limits.watch_metrics) > MOST_METRICS:
        problems["watch_metrics"] = f"List at most {MOST_METRICS} names or patterns."
    if limits.timezone and limits.timezone not in dict(timezone_choices()):
        problems["timezone"] = "This is not a time zone's name, such as Europe/Rome."
    if problems:
        raise ValidationError(problems)


def save_limits(wanted: Mapping[int, Limits]) -> None:
    with alerts_lock():
        before = limits_of(wanted)
        if changed := {pk: limits for pk, limits in wanted.items() if limits != before[pk]}:
            for limits in changed.values():
                check_limits(limits)
            store_limits(changed)
            audit_own(TableLimits, before, changed)


def store_limits(changed: Mapping[int, Limits]) -> None:
    """Each table's last load is judged again by them. The caller checks them, and tells the audit trail."""
    with alerts_lock():
        now, before = timezone.now(), limits_of(changed)
        store_own(TableLimits, changed, Limits())
        known, verdicts, unwatched = tables.load(changed), Verdicts(now), []
        for table in known.values():
            for one in table.monitors:
                if one.measure == Measure.METRIC:
                    if not any(fnmatchcase(one.name, pattern) for pattern in table.limits.watch_metrics):
                        verdicts.end(one, now)
                        unwatched.append(one.id)
                elif one.measure != Measure.FRESHNESS and table.limits.min_rows != before[table.id].min_rows:
                    _follow_min_rows(one, table, verdicts, now)
            verdicts.of_freshness(table)
        tables.save([one for table in known.values() for one in table.monitors])
        Monitor.objects.filter(id__among=unwatched).delete()
        verdicts.carry_out(known.values())


def _follow_min_rows(monitor: Watched, table: Table, verdicts: Verdicts, now: datetime) -> None:
    if table.limits.min_rows is None or not monitor.last_at:
        verdicts.end(monitor, now)
        return
    calendar = table.calendar(monitor.source, monitor.workflow)
    outcome = volume.by_limit(monitor, now, table.limits.min_rows, calendar)
    if outcome.is_normal or not is_history(monitor.heard_at, now, None):
        verdicts.of_load(monitor, table, outcome)


def teach(alert: Alert) -> bool:
    """Tell its monitor that this was expected, and resolve it. False if it has no monitor."""
    if alert.kind not in MONITOR_KINDS:
        return False
    with alerts_lock():
        now, table = timezone.now(), tables.load([alert.asset_id]).get(alert.asset_id)
        found = (one for one in table.monitors if one.id == alert.details["monitor_id"]) if table else ()
        if not (table and (monitor := next(iter(found), None))):
            return False
        calendar, verdicts = table.calendar(monitor.source, monitor.workflow), Verdicts(now)
        at = datetime.fromisoformat(alert.details["loaded_at"])
        is_standing = any(one.id == alert.pk for one in table.alerts)
        if monitor.measure != Measure.FRESHNESS:
            volume.accept(monitor, at, calendar)
            monitor.state["accepted"] = [
                *monitor.state.get("accepted", [])[1 - _ACCEPTED_KEPT :],
                at.timestamp(),
            ]
            Reading.objects.filter(monitor=monitor.id, at=at).update(accepted=True)
            if is_standing:
                verdicts.end(monitor, now)
        elif monitor.last_at == at:  # a load since then has taught it the longer gap already
            for one in table.of_freshness:
                if one.state.get("told"):
                    loads.accept_silence(one.state["arrivals"], table.calendar(one.source, one.workflow))
            verdicts.of_freshness(table)
        tables.save(table.monitors)
        verdicts.carry_out([table])
        resolve(Alert.objects.filter(pk=alert.pk), now)  # also one that a fixed limit raised
    return True


@receiver(pause_changed)
def _follow_retirement(asset_ids: Collection[int], **_: Any) -> None:
    """A revived table's load is expected from now on."""
    if not (ids := set(Monitor.objects.filter(asset__among=asset_ids).values_list("asset", flat=True))):
        return
    now, known = timezone.now(), tables.load(ids)
    monitors = [one for table in known.values() for one in table.monitors]
    for one in monitors:
        one.state.pop("told", None)
        one.state.pop("covered", None)
        one.state["revived_at"] = now.timestamp()
        one.look_at = now if one.measure == Measure.FRESHNESS else None
    tables.save(monitors)
