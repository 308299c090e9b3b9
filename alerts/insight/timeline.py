"""What has happened to an alert, and what will happen next."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from alerts.detection.check.next_check import next_check
from alerts.incidents.alerts.models import Alert, AlertRow
from alerts.routing.resolver.routes import routes_for
from channels.message import Topic
from channels.models import Channel
from deliveries.models import Envelope, LogEntry, Notice
from deliveries.outbox import UNCONFIRMED

MAX_LOG_ROWS = 200


class TimelineEntry(NamedTuple):
    at: datetime
    status: str
    who: str = ""  # the person who acknowledged, or the destination
    text: str = ""
    subject: str = ""


class Waiting(NamedTuple):
    destination: str
    until: datetime | None  # without one, it waits for the check
    reason: str = ""


@dataclass
class Prospect:
    """Why nothing has been sent, or what still will be."""

    sent: bool
    waiting: list[Waiting]
    may_have_arrived: bool = False  # a message with it got no answer
    held_until: datetime | None = None
    too_old: bool = False
    awaits_check: bool = False
    check_at: datetime | None = None  # without one, the check is switched off
    check_overdue: bool = False
    upcoming: Sequence[tuple[int, str]] = ()  # the channels and addresses that the next check will add


def steps_of(alert: Alert, with_log: bool) -> tuple[list[TimelineEntry], bool]:
    """Oldest first, and whether older log rows were left out."""
    steps = [TimelineEntry(alert.raised_at, "raised")]
    if alert.acknowledged_at:
        steps.append(TimelineEntry(alert.acknowledged_at, "acknowledged", alert.acknowledged_by, alert.note))
    if alert.resolved_at:
        steps.append(TimelineEntry(alert.resolved_at, "resolved"))
    log = LogEntry.objects.filter(links__alert_id=alert.pk).defer("content").order_by("-id")
    rows = list(log[: MAX_LOG_ROWS + 1]) if with_log else []
    steps += [
        TimelineEntry(
            row.at, row.status, destination_name(row.channel_name, row.recipient), row.reason, row.subject
        )
        for row in reversed(rows[:MAX_LOG_ROWS])
    ]
    return sorted(steps, key=attrgetter("at")), len(rows) > MAX_LOG_ROWS


def prospect_of(alert: Alert, now: datetime) -> Prospect:
    raised = Notice.objects.filter(alert_id=alert.pk, topic=Topic.RAISED)
    notices = list(raised.select_related("envelope").order_by("id"))
    unfinished = [notice for notice in notices if notice.state in Notice.UNFINISHED]
    names = dict(
        Channel.with_built_in.filter(id__among={n.channel_id for n in unfinished}).values_list("id", "name")
    )
    prospect = Prospect(
        sent=any(notice.state == Notice.State.SENT for notice in notices),
        waiting=[
            Waiting(
                destination_name(names.get(notice.channel_id, "A deleted channel"), notice.address),
                _next_attempt(notice, now),
            )
            for notice in unfinished
        ],
        may_have_arrived=any(notice.envelope and notice.envelope.in_doubt for notice in notices),
        held_until=min(
            (n.due_at for n in unfinished if n.due_at and n.state == Notice.State.HELD), default=None
        ),
    )
    undelivered = not (prospect.sent or unfinished)
    never_sent = alert.withheld_for
    if alert.acknowledged_at or never_sent or not (undelivered or alert.checked_at is None):
        return prospect
    if alert.is_history(now):
        prospect.too_old = True
        return prospect
    # The check will ask the same resolver, and skip the destinations that already have their notice.
    revivable = set(
        raised.filter(state=Notice.State.FAILED).exclude(UNCONFIRMED).values_list("id", flat=True)
    )
    settled = {(n.channel_id, n.address) for n in notices if n.pk not in revivable}
    row = AlertRow(*(getattr(alert, field) for field in AlertRow._fields))
    routes = [
        r for r in routes_for([row], now) if r.channel.active and (r.channel.pk, r.address) not in settled
    ]
    prospect.upcoming = [(route.channel.pk, route.address) for route in routes]
    upcoming = {destination_name(route.channel.name, route.address): route.reason for route in routes}
    prospect.waiting += [Waiting(destination, None, reason) for destination, reason in upcoming.items()]
    if upcoming or not (settled or prospect.sent):
        prospect.awaits_check = True
        prospect.check_at, prospect.check_overdue = next_check(now)
    return prospect


def _next_attempt(notice: Notice, now: datetime) -> datetime | None:
    if notice.state != Notice.State.BATCHED or notice.envelope is None:
        return notice.due_at
    return now if notice.envelope.state == Envelope.State.SENDING else notice.envelope.due_at


def destination_name(channel: str, address: str) -> str:
    return f"{channel} ({address})" if channel and address else channel or address
