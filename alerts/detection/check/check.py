"""The failure check: all news that nobody has heard of is queued, as one batch."""

import logging
from collections.abc import Sequence

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from alerts.detection.check.expiring_tokens import watch_tokens
from alerts.detection.check.failing_channels import watch_channels
from alerts.detection.check.models import Check
from alerts.detection.check.overdue import Overdue, mark_late, overdue_alerts, without_given_up
from alerts.detection.judging import judge_backlog
from alerts.incidents.alerts.models import Alert, AlertRow, is_news, note_checked, unchecked
from alerts.incidents.causes import regroup
from alerts.routing.resolver.routes import routes_for
from deliveries import log, outbox
from deliveries.codes import ReasonCode
from deliveries.db.isolating import isolating
from deliveries.db.locks import alerts_lock
from deliveries.models import LogEntry
from deliveries.queueing import Route, enqueue

logger = logging.getLogger(__name__)

NO_RECIPIENTS = "No alert recipients configured"
_UNROUTED = "Tocsin broke while finding the recipients. The next check tries again; see the worker's output"


def run_check(started_by: str) -> Check:
    """Checks take turns, so of several that start together the first finds everything."""
    judge_backlog()
    regroup.wake_up.send()  # a worker does meanwhile what the first message would have to wait for
    with alerts_lock():
        now = timezone.now()
        watch_tokens(now)
        watch_channels(now)
        overdue = overdue_alerts(now)
        check = Check.objects.create(at=now, started_by=started_by)
        last = Alert.objects.aggregate(last=Max("id", default=0))["last"]
        routed, unrouted = _queue(check, overdue)
    # Apart, so that the messages leave meanwhile. Should this fail, the next check meets the same notices.
    with alerts_lock():
        new = Alert.objects.filter(unchecked(), id__lte=last).exclude(id__among=unrouted)
        unsent = _reasons_for_silence(new, routed)
        log.write(unsent, now)
        check.new_alerts, check.skipped = new.count(), len(unsent)
        check.save()
        note_checked(last, unrouted, now)
    return check


def _queue(check: Check, overdue: Overdue) -> tuple[set[int], list[int]]:
    """Returns the alerts that have a route, and those that could not be routed."""
    now, batch = check.at, f"check:{check.pk}"
    sendable = Alert.objects.filter(is_news(now) | Q(id__among=overdue.ids), acknowledged_at__isnull=True)
    is_new = unchecked()
    new = _rows(sendable.filter(is_new))
    undelivered = _rows(sendable.filter(~outbox.delivered_or_on_its_way(), ~is_new))
    routes, unrouted = _route_what_can_be(undelivered + new)
    if unrouted:
        log.write([log.Line(LogEntry.Status.RETRYING, ReasonCode.ROUTING_BROKE, _UNROUTED, unrouted)], now)
    outbox.release_for_check(now, batch)
    check.notices = enqueue(without_given_up(routes, overdue), now, batch)
    mark_late(overdue, now)
    reachable = {route.alert_id for route in routes if route.channel.active}
    check.undelivered = sum(alert.id in reachable for alert in undelivered)
    check.save()
    outbox.wake_up.send()
    return {route.alert_id for route in routes}, [about.alert_id for about in unrouted]


def _route_what_can_be(alerts: Sequence[AlertRow]) -> tuple[list[Route], list[log.About]]:
    """Also the alerts that could not be routed."""
    unrouted = []

    def leave_out(alert: AlertRow, error: Exception) -> None:
        logger.error("Cannot route the alert %s", alert.id, exc_info=error)
        unrouted.append(log.About(alert.id, alert.asset_id))

    parts = isolating(lambda some: routes_for(some, timezone.now(), record=True), alerts, leave_out)
    return [route for part in parts for route in part], unrouted


def _rows(alerts: QuerySet[Alert]) -> list[AlertRow]:
    return sorted(map(AlertRow._make, alerts.values_list(*AlertRow._fields)))


def _reasons_for_silence(new: QuerySet[Alert], routed: set[int]) -> list[log.Line]:
    """A log line for each new alert that goes nowhere. Later checks do not repeat it."""
    silent = new.exclude(id__among=routed).filter(~outbox.delivered_or_on_its_way())
    silent = silent.exclude(withheld_for__gt="", withheld_until=None)  # logged when it was raised
    lines = []
    for pk, asset_id, title, by in sorted(silent.values_list("id", "asset_id", "title", "acknowledged_by")):
        if by:
            status, code = LogEntry.Status.CANCELLED, ReasonCode.ACKNOWLEDGED
            reason = f"Acknowledged by {by} before the check"
        else:
            status, code, reason = LogEntry.Status.SKIPPED, ReasonCode.NO_RECIPIENTS, NO_RECIPIENTS
        lines.append(log.Line(status, code, reason, [log.About(pk, asset_id)], subject=title))
    return lines
