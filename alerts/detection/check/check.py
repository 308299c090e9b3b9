"""The failure check: all news that nobody has heard of is queued, as one batch."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from alerts.detection.check.expiring_tokens import watch_tokens
from alerts.detection.check.failing_channels import watch_channels
from alerts.detection.check.models import Check
from alerts.detection.check.overdue import Overdue, mark_late, overdue_alerts, without_given_up
from alerts.detection.judging import judge_backlog
from alerts.incidents.alerts.models import (
    BUILD_KINDS,
    Alert,
    AlertRow,
    alert_rows,
    is_news,
    note_checked,
    unchecked,
)
from alerts.incidents.causes import regroup
from alerts.routing.resolver.routes import ALERTS_AT_ONCE, routes_for
from deliveries import log, outbox
from deliveries.codes import ReasonCode
from deliveries.db.isolating import isolating
from deliveries.db.locks import alerts_lock
from deliveries.models import LogEntry, Notice
from deliveries.queueing import Route, enqueue

logger = logging.getLogger(__name__)

NO_RECIPIENTS = "No alert recipients configured"
_UNROUTED = "Tocsin broke while finding the recipients. The next check tries again; see the worker's output"
_GATHERING = "check:unfinished"
_SHOULD_IT_DIE = timedelta(minutes=5)  # what an unfinished check has queued goes by itself after this


def run_check(started_by: str) -> Check:
    """Each transaction takes a bounded part of the alerts, so that other work can go between."""
    judge_backlog()
    regroup.wake_up.send()  # a worker does meanwhile what the first message would have to wait for
    with alerts_lock():
        now = timezone.now()
        watch_tokens(now)
        watch_channels(now)
        overdue = overdue_alerts(now)
        last = Alert.objects.aggregate(last=Max("id", default=0))["last"]
        sendable, is_new = _sendable(overdue, now), unchecked()
        owed = _ids(sendable.filter(~is_new, ~outbox.delivered_or_on_its_way()), last)
        *earlier, final = _parts([*owed, *_ids(sendable.filter(is_new), last)], last)
    check, routed, unrouted = Check(at=now, started_by=started_by), set[int](), set[int]()
    for part in [*earlier, final]:
        with alerts_lock():
            if part is final:
                check.save()  # no sooner, as what is overdue counts from the last check that got this far
            _queue(check, part, owed, overdue, routed, unrouted)
    # Apart, so that the messages leave meanwhile. Should this fail, the next check meets the same notices.
    for part in _parts(_ids(Alert.objects.filter(unchecked()), last), last):
        with alerts_lock():
            new = Alert.objects.filter(unchecked(), id__lte=part[-1]).exclude(id__among=unrouted)
            unsent = _reasons_for_silence(new, routed)
            log.write(unsent, now)
            check.new_alerts += new.count()
            check.skipped += len(unsent)
            check.save()
            note_checked(part[-1], [pk for pk in unrouted if pk <= part[-1]], now)
    return check


def _ids(alerts: QuerySet[Alert], last: int) -> list[int]:
    return list(alerts.filter(id__lte=last).values_list("id", flat=True))


def _parts(ids: Sequence[int], last: int) -> list[range]:
    """The ids up to `last`, in ranges that each hold a bounded number of these."""
    starts = [0, *sorted(ids)[ALERTS_AT_ONCE::ALERTS_AT_ONCE], last + 1]
    return [range(*ends) for ends in pairwise(starts)]


def _sendable(overdue: Overdue, now: datetime) -> QuerySet[Alert]:
    return Alert.objects.filter(is_news(now) | Q(id__among=overdue.ids), acknowledged_at__isnull=True)


def _queue(
    check: Check, part: range, owed: Sequence[int], overdue: Overdue, routed: set[int], unrouted: set[int]
) -> None:
    """Notes the alerts that have a route, and those that could not be routed.

    Until the check is stored, notices wait for those of its later parts, so that they share their messages.
    """
    now, is_new = check.at, unchecked()
    sendable = _sendable(overdue, now).filter(id__range=(part[0], part[-1]))
    new = alert_rows(sendable.filter(is_new))
    # Asked again, since another check may have queued them meanwhile.
    still_owed = sendable.filter(~outbox.delivered_or_on_its_way(), ~is_new, id__among=owed)
    undelivered = alert_rows(still_owed) if owed else []
    routes, broken = _route_what_can_be(undelivered + new)
    if broken:
        log.write([log.Line(LogEntry.Status.RETRYING, ReasonCode.ROUTING_BROKE, _UNROUTED, broken)], now)
    batch = f"check:{check.pk}" if check.pk else _GATHERING
    if check.pk:
        outbox.release_for_check(now, batch)
        Notice.objects.filter(due_at__gt=now, batch=_GATHERING).update(due_at=now, batch=batch)
    else:
        routes = [replace(route, due_at=route.due_at or now + _SHOULD_IT_DIE) for route in routes]
    check.notices += enqueue(without_given_up(routes, overdue), now, batch)
    mark_late([pk for pk in overdue.ids if pk in part], now)
    reachable = {route.alert_id for route in routes if route.channel.active}
    if retried := reachable & {alert.id for alert in undelivered}:
        check.undelivered += Alert.objects.filter(id__among=retried, covered_at=None).count()
    routed.update(route.alert_id for route in routes)
    unrouted.update(about.alert_id for about in broken)
    if check.pk:
        check.save()
    outbox.wake_up.send()


def _route_what_can_be(alerts: Sequence[AlertRow]) -> tuple[list[Route], list[log.About]]:
    """Also the alerts that could not be routed."""
    unrouted = []

    def leave_out(alert: AlertRow, error: Exception) -> None:
        logger.error("Cannot route the alert %s", alert.id, exc_info=error)
        unrouted.append(log.About(alert.id, alert.asset_id))

    parts = isolating(lambda some: routes_for(some, timezone.now(), record=True), alerts, leave_out)
    return [route for part in parts for route in part], unrouted


def _reasons_for_silence(new: QuerySet[Alert], routed: set[int]) -> list[log.Line]:
    """A log line for each new alert that goes nowhere. Later checks do not repeat it."""
    silent = new.exclude(id__among=routed).filter(~outbox.delivered_or_on_its_way())
    silent = silent.filter(withheld_for="")  # logged when it was raised
    silent = silent.exclude(kind__in=BUILD_KINDS)  # its run has the line, if nobody hears of that either
    lines = []
    rows = silent.values_list("id", "asset_id", "title", "acknowledged_by", "acknowledged_at")
    for pk, asset_id, title, by, acknowledged_at in sorted(rows):
        if acknowledged_at:
            status, code = LogEntry.Status.CANCELLED, ReasonCode.ACKNOWLEDGED
            reason = f"Acknowledged by {by} before the check"
        else:
            status, code, reason = LogEntry.Status.SKIPPED, ReasonCode.NO_RECIPIENTS, NO_RECIPIENTS
        lines.append(log.Line(status, code, reason, [log.About(pk, asset_id)], subject=title))
    return lines
