"""Alerts that Tocsin was in no state to send. A check takes them up whatever their age, as late."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Exists, Max, OuterRef, Q

from alerts.common.alert_window import LATE_AFTER
from alerts.detection.check.models import Check
from alerts.facts.uptime.heartbeat import outages
from alerts.incidents.alerts.models import Alert, is_news, unchecked
from channels.message import Topic
from deliveries.models import Notice
from deliveries.queueing import Route


class Overdue(NamedTuple):
    interrupted: set[int]  # an outage began within their 24 hours
    unseen: set[int]  # the others whose 24 hours passed without a check

    @property
    def ids(self) -> set[int]:
        return self.interrupted | self.unseen


def overdue_alerts(now: datetime) -> Overdue:
    """Ask before the check is stored."""
    alerts, is_new = Alert.objects.values_list("id", flat=True), unchecked()
    last_check = Check.objects.aggregate(at=Max("at"))["at"]
    interrupted: set[int] = set()
    for start, end in reversed(outages(now)):
        if last_check and end < last_check:
            break
        # One that ends now is still going on: this check was run without a server.
        if end - start >= LATE_AFTER and end < now:
            undelivered = _has_notice(Notice.State.FAILED, *Notice.UNFINISHED)
            interrupted.update(alerts.filter(is_news(start), is_new | undelivered, raised_at__lte=start))
    return Overdue(interrupted, set(alerts.filter(is_new, ~is_news(now))) - interrupted)


def without_given_up(routes: Sequence[Route], overdue: Overdue) -> Sequence[Route]:
    """A destination that was tried, and failed, did not wait for a check."""
    if not overdue.unseen:
        return routes
    failed = Notice.objects.filter(
        alert_id__among=overdue.unseen, topic=Topic.RAISED, step=0, state=Notice.State.FAILED
    )
    given_up = set(failed.values_list("alert_id", "channel_id", "address"))
    return [route for route in routes if (route.alert_id, route.channel.pk, route.address) not in given_up]


def mark_late(overdue_ids: Sequence[int], now: datetime) -> None:
    """Once their routes are queued: those that someone is still to hear of start their 24 hours afresh."""
    if overdue_ids:
        is_waiting = _has_notice(*Notice.UNFINISHED) | (
            Q(withheld_for="") & ~_has_notice(*Notice.State.values)
        )
        Alert.objects.filter(is_waiting, id__among=overdue_ids, acknowledged_at=None).update(late_at=now)


def _has_notice(*states: str) -> Exists:
    first = Notice.objects.filter(alert_id=OuterRef("pk"), topic=Topic.RAISED, step=0, only_follows=None)
    return Exists(first.filter(state__in=states))
