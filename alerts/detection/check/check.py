"""The failure check: all news that nobody has heard of is queued, as one batch."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import pairwise
from uuid import uuid4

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
from deliveries.db.portions import FACT, Portions, spend
from deliveries.gathering import LONGEST_GATHERING, gathering, let_go
from deliveries.models import LogEntry, Notice
from deliveries.queueing import Route, enqueue

logger = logging.getLogger(__name__)

NO_RECIPIENTS = "No alert recipients configured"
_UNROUTED = "Tocsin broke while finding the recipients. The next check tries again; see the worker's output"
_GATHERING = "check:unfinished"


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
        ids = sorted([*owed, *_ids(sendable.filter(is_new), last)])
    check, batch = Check(at=now, started_by=started_by), f"check:{uuid4().hex}"
    outbox.release_for_check(now, batch)  # first, so that no failure is followed by the recovery before it
    queueing = _Queueing(check, batch, owed, overdue)
    queueing.queue(ids, last)
    let_go(_gathered(now), now, batch=batch)
    routed, unrouted = queueing.routed, queueing.unrouted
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


@dataclass
class _Queueing:
    check: Check
    batch: str
    owed: Sequence[int]
    overdue: Overdue
    routed: set[int] = field(default_factory=set)  # the alerts that have a route
    unrouted: set[int] = field(default_factory=set)  # those that could not be routed

    def queue(self, ids: Sequence[int], last: int) -> None:
        portions, start = Portions(ALERTS_AT_ONCE, ALERTS_AT_ONCE), 0
        while start <= last:
            size = min(portions.size, len(ids))
            part = range(start, ids[size] if size < len(ids) else last + 1)
            if portions.attempt(partial(self._queue_part, part, is_final=size == len(ids)), size):
                ids, start = ids[size:], part.stop

    def _queue_part(self, part: range, is_final: bool) -> None:
        """If there are several, their notices wait for the last, so that they share their messages."""
        check, now, overdue = self.check, self.check.at, self.overdue
        with alerts_lock():
            is_new = unchecked()
            sendable = _sendable(overdue, now).filter(id__range=(part[0], part[-1]))
            new = alert_rows(sendable.filter(is_new))
            # Asked again, since another check may have queued them meanwhile.
            still_owed = sendable.filter(~outbox.delivered_or_on_its_way(), ~is_new, id__among=self.owed)
            undelivered = alert_rows(still_owed) if self.owed else []
            spend(FACT * (len(new) + len(undelivered)))
            routes, broken = _route_what_can_be(undelivered + new)
            if broken:
                status, code = LogEntry.Status.RETRYING, ReasonCode.ROUTING_BROKE
                log.write([log.Line(status, code, _UNROUTED, broken)], now)
            # What another check has gathered may be for the same destinations.
            is_whole = is_final and not part.start and not _gathered(now).exists()
            with gathering(None if is_whole else now + LONGEST_GATHERING):
                batch = self.batch if is_whole else _GATHERING
                check.notices += enqueue(without_given_up(routes, overdue), now, batch)
            mark_late([pk for pk in overdue.ids if pk in part], now)
            reachable = {route.alert_id for route in routes if route.channel.active}
            if retried := reachable & {alert.id for alert in undelivered}:
                check.undelivered += Alert.objects.filter(id__among=retried, covered_at=None).count()
            self.routed.update(route.alert_id for route in routes)
            self.unrouted.update(about.alert_id for about in broken)
            if is_final:
                check.save()  # no sooner, as what is overdue counts from the last check that got this far
            outbox.wake_up.send()


def _gathered(now: datetime) -> QuerySet[Notice]:
    return Notice.objects.filter(due_at__gt=now, batch=_GATHERING)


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
