"""What has happened to an alert, and what will happen next."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from alerts.detection.check.next_check import next_check
from alerts.incidents.alerts.models import Activity, Alert, AlertRow
from alerts.routing.incidents.sifting import foresee
from alerts.routing.resolver.routes import routes_for
from channels.message import Topic
from channels.models import Channel
from deliveries.codes import ReasonCode
from deliveries.models import Envelope, LogEntry, Notice
from deliveries.notices import NoticeRow, channels_of, read
from deliveries.outbox import UNCONFIRMED
from deliveries.queueing import Route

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


class LeftOut(NamedTuple):
    destination: str
    code: ReasonCode
    reason: str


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
    left_out: bool = False  # a destination has done without it, or will, because of its incident
    # Why a destination for which it waits, or which the next check would add, will do without it.
    foreseen: dict[tuple[int, str], LeftOut] = field(default_factory=dict)


def steps_of(alert: Alert, with_log: bool) -> tuple[list[TimelineEntry], bool]:
    """Oldest first, and whether older log rows were left out."""
    steps = [TimelineEntry(alert.raised_at, "raised")]
    if alert.acknowledged_at:
        steps.append(TimelineEntry(alert.acknowledged_at, "acknowledged", alert.acknowledged_by, alert.note))
    if alert.covered_at and alert.covered_at != alert.acknowledged_at:
        steps.append(TimelineEntry(alert.covered_at, "covered", text=how_covered(alert)))
    if by := alert.details.get("expected_by"):
        at = datetime.fromisoformat(alert.details["expected_at"])
        steps.append(TimelineEntry(at, "marked as expected", by, alert.details["expected_note"]))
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


def how_covered(alert: Alert) -> str:
    """For an alert with `covered_at`."""
    taken_on = Activity.objects.filter(
        incident=alert.incident_id,
        action__in=(Activity.Action.ACKNOWLEDGED, Activity.Action.RESOLVED),
        at__lte=alert.covered_at,
    )
    last = taken_on.exclude(by="").order_by("at", "id").last()
    what = f"{last.action} by {last.by}" if last else Activity.Action.ACKNOWLEDGED
    return f"Incident {alert.incident_id} was {what}, so from then on only webhooks get this alert."


def prospect_of(alert: Alert, now: datetime) -> Prospect:
    raised = Notice.objects.filter(alert_id=alert.pk, topic=Topic.RAISED)
    notices = list(raised.select_related("envelope").order_by("id"))
    unfinished = [notice for notice in notices if notice.state in Notice.UNFINISHED]
    channels = channels_of(unfinished)
    unsifted = read(raised.filter(state__in=(Notice.State.WAITING, Notice.State.HELD)))
    due = {notice.pk: max(now, notice.due_at or now) for notice in unfinished}
    ends = {
        row.id: hold
        for row in unsifted
        if row.channel_id in channels
        and (hold := _end_of(row, channels[row.channel_id], due.get(row.id, now)))
    }
    names = {pk: channel.name for pk, channel in channels.items()}
    prospect = Prospect(
        sent=any(notice.state == Notice.State.SENT for notice in notices),
        waiting=[
            Waiting(
                destination_name(names.get(notice.channel_id, "A deleted channel"), notice.address),
                _next_attempt(notice, now),
                "In a summary" if notice.occasion == Notice.Occasion.REPEATS else "",
            )
            for notice in unfinished
            if notice.pk not in ends
        ],
        left_out=bool(ends) or any(notice.state == Notice.State.COVERED for notice in notices),
        foreseen={(n.channel_id, n.address): ends[n.id] for n in unsifted if n.id in ends},
        may_have_arrived=any(notice.envelope and notice.envelope.in_doubt for notice in notices),
        held_until=min(
            (n.due_at for n in unfinished if n.due_at and n.state == Notice.State.HELD and n.pk not in ends),
            default=None,
        ),
    )
    undelivered = not (prospect.sent or unfinished or prospect.left_out)
    if alert.acknowledged_at or alert.withheld_for or not (undelivered or alert.checked_at is None):
        return prospect
    if alert.is_history(now):
        prospect.too_old = True
        return prospect
    # The check will ask the same resolver, and skip the destinations that already have their notice.
    revivable = set(
        raised.filter(state=Notice.State.FAILED).exclude(UNCONFIRMED).values_list("id", flat=True)
    )
    settled = {(n.channel_id, n.address) for n in notices if n.pk not in revivable and not n.step}
    row = AlertRow(*(getattr(alert, name) for name in AlertRow._fields))
    routes = [
        r for r in routes_for([row], now) if r.channel.active and (r.channel.pk, r.address) not in settled
    ]
    for route in routes:
        if hold := _end_of(_as_notice(route), route.channel, now):
            prospect.foreseen[route.channel.pk, route.address], prospect.left_out = hold, True
    routes = [route for route in routes if (route.channel.pk, route.address) not in prospect.foreseen]
    prospect.upcoming = [(route.channel.pk, route.address) for route in routes]
    upcoming = {destination_name(route.channel.name, route.address): route.reason for route in routes}
    prospect.waiting += [Waiting(destination, None, reason) for destination, reason in upcoming.items()]
    if upcoming or not (settled or prospect.sent or prospect.left_out):
        prospect.awaits_check = True
        prospect.check_at, prospect.check_overdue = next_check(now)
    return prospect


def _end_of(notice: NoticeRow, channel: Channel, at: datetime) -> LeftOut | None:
    hold = foresee(notice, channel, at)
    if not hold or hold.until:
        return None
    return LeftOut(destination_name(channel.name, notice.address), hold.code, hold.reason)


def _as_notice(route: Route) -> NoticeRow:
    known = {name: getattr(route, name, None) for name in NoticeRow._fields}
    return NoticeRow._make((known | {"id": 0, "channel_id": route.channel.pk}).values())


def _next_attempt(notice: Notice, now: datetime) -> datetime | None:
    if notice.state != Notice.State.BATCHED or notice.envelope is None:
        return notice.due_at
    return now if notice.envelope.state == Envelope.State.SENDING else notice.envelope.due_at


def destination_name(channel: str, address: str) -> str:
    return f"{channel} ({address})" if channel and address not in channel else channel or address
