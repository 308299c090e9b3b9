"""The last look before sending: inactive channels, removed destinations, mutes, digests and quiet hours."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import QuerySet

from channels.message import Topic
from channels.models import Channel, Pace
from deliveries import log, notices
from deliveries.codes import ReasonCode
from deliveries.db.compiled import compiled
from deliveries.db.sql import update_rows
from deliveries.doubt import follow_up_dropped
from deliveries.holds import hold_on, starts_methods
from deliveries.models import Envelope, LogEntry, Notice
from deliveries.notices import NoticeRow
from deliveries.outbox import answered
from deliveries.quiet import QuietCalendar
from deliveries.source import Hold, alert_source

_LOOK_AGAIN = timedelta(milliseconds=300)
_UNTIL_ACTIVE = timedelta(hours=1)  # saving the channel has them looked at sooner


class Sorted(NamedTuple):
    cleared: list[NoticeRow]
    unsendable: list[NoticeRow]  # they have no active channel
    stopped: list[tuple[NoticeRow, Hold]]

    def joined_by(self, more: "Sorted") -> "Sorted":
        return Sorted(
            sorted(self.cleared + more.cleared),
            self.unsendable + more.unsendable,
            self.stopped + more.stopped,
        )


def screen(
    due: Sequence[NoticeRow], channels: Mapping[int, Channel], now: datetime, later: Collection[str] = ()
) -> list[NoticeRow]:
    """Return the notices that may go now. The others are held or ended, and logged.

    With what was held come the notices that should share its message, unless their address is for `later`.
    """
    found = _without_removed(_sort_out(due, channels, now), _waited(due), now)
    if any(notice.state == Notice.State.HELD for notice in due):
        found = _with_what_awaits_check(_with_newly_due(found, channels, now, later), channels, now, later)
    log.write(
        [*_end_unsendable(found.unsendable, channels, now), *_apply_holds(found.stopped, channels)], now
    )
    ended = [*found.unsendable, *(notice for notice, hold in found.stopped if not hold.until)]
    follow_up_dropped((notice.envelope_id for notice in ended), now)
    return _with_methods_in_order(found.cleared, channels, now)


def _with_methods_in_order(
    cleared: list[NoticeRow], channels: Mapping[int, Channel], now: datetime
) -> list[NoticeRow]:
    """The delays of a person's later methods count from the end of whatever held their first."""
    turns = {
        n.turn for n in cleared if n.state == Notice.State.HELD and starts_methods(n, channels[n.channel_id])
    }
    if not turns:
        return cleared
    later = Notice.objects.filter(
        alert_id__among={alert_id for alert_id, *_ in turns},
        occasion=Notice.Occasion.UNANSWERED,
        state__in=(Notice.State.WAITING, Notice.State.HELD),
        delay__isnull=False,
    )
    delays = dict(later.values_list("id", "delay"))
    due = {n.id: now + timedelta(seconds=delays[n.id] or 0) for n in notices.read(later) if n.turn in turns}
    update_rows(Notice, ["id", "state", "due_at"], [(pk, Notice.State.WAITING, at) for pk, at in due.items()])
    return [notice for notice in cleared if notice.id not in due]


def _sort_out(due: Sequence[NoticeRow], channels: Mapping[int, Channel], now: datetime) -> Sorted:
    muted, quiet = _mute_holds(due, now) | _answered(due), QuietCalendar()
    found, digests = Sorted([], [], []), []
    for notice in due:
        channel = channels.get(notice.channel_id)
        if channel and channel.active:
            hold, digest_from = hold_on(notice, channel, muted.get(notice.id), quiet, now)
            if digest_from != notice.digest_from:
                digests.append((notice.id, digest_from))
            if hold:
                found.stopped.append((notice, hold))
            else:
                found.cleared.append(notice)
        elif channel and channel.is_pager and notice.topic != Topic.RAISED:
            reason = f'Waits until "{channel.name}" is active again'  # only we can close its incident
            found.stopped.append((notice, Hold(now + _UNTIL_ACTIVE, ReasonCode.CHANNEL_INACTIVE, reason)))
        else:
            found.unsendable.append(notice)
    update_rows(Notice, ["id", "digest_from"], digests)
    return found


def _mute_holds(due: Sequence[NoticeRow], now: datetime) -> dict[int, Hold]:
    """By notice."""
    raised = alert_source().holds({n.alert_id for n in due if n.topic == Topic.RAISED}, now)
    news = alert_source().news_holds({n.alert_id for n in due if n.topic != Topic.RAISED}, now)
    if not (raised or news):
        return {}
    return {
        n.id: hold for n in due if (hold := (raised if n.topic == Topic.RAISED else news).get(n.alert_id))
    }


def _answered(due: Sequence[NoticeRow]) -> dict[int, Hold]:
    """By notice: people's later methods, where the incident is no longer open."""
    later = [notice for notice in due if notice.occasion == Notice.Occasion.UNANSWERED]
    news = alert_source().news({notice.alert_id for notice in later}) if later else {}
    return {notice.id: answered(news[notice.alert_id]) for notice in later if notice.alert_id in news}


def _waited(due: Sequence[NoticeRow]) -> set[int]:
    """The notices that were routed long enough ago for their alerts' destinations to have changed."""
    retried = set(_retried({notice.envelope_id for notice in due if notice.envelope_id}))
    later = Notice.Occasion.UNANSWERED
    return {
        n.id
        for n in due
        if n.topic == Topic.RAISED
        and n.occasion != Notice.Occasion.ASSIGNED
        and (n.state == Notice.State.HELD or n.held_for or n.id in retried or n.occasion == later)
    }


@compiled
def _retried(envelope_ids: Collection[int]) -> QuerySet[Any, Any]:
    tried = Notice.objects.filter(envelope__among=envelope_ids, failing_since__isnull=False)
    return tried.values_list("id", flat=True)


def _without_removed(found: Sorted, waited: set[int], now: datetime) -> Sorted:
    if not waited:
        return found
    leaving = [notice for notice in (*found.cleared, *found.unsendable) if notice.id in waited]
    staying = [notice for notice, hold in found.stopped if hold.until and notice.id in waited]
    reasons = alert_source().reroute([*leaving, *staying], {notice.id for notice in leaving}, now)
    return Sorted(
        [notice for notice in found.cleared if notice.id not in reasons],
        [notice for notice in found.unsendable if notice.id not in reasons],
        [(notice, hold) for notice, hold in found.stopped if notice.id not in reasons]
        + [
            (notice, Hold(None, ReasonCode.DESTINATION_REMOVED, reasons[notice.id]))
            for notice in (*leaving, *staying)
            if notice.id in reasons
        ],
    )


def _with_newly_due(
    found: Sorted, channels: Mapping[int, Channel], now: datetime, later: Collection[str]
) -> Sorted:
    seen = {n.id for n in (*found.cleared, *found.unsendable, *(notice for notice, _ in found.stopped))}
    due = notices.read(
        Notice.objects.filter(due_at__lte=now, channel__among=channels).exclude(address__among=later)
    )
    new = [notice for notice in due if notice.id not in seen]
    return found.joined_by(_sort_out(new, channels, now)) if new else found


def _with_what_awaits_check(
    found: Sorted, channels: Mapping[int, Channel], now: datetime, later: Collection[str]
) -> Sorted:
    """Or a failure after the night's last check would follow the morning's message as a second one."""
    places = {
        (notice.channel_id, notice.address)
        for notice in found.cleared
        if notice.state == Notice.State.HELD and channels[notice.channel_id].pace == Pace.CHECK
    }
    if not places:
        return found
    alert_source().queue_ahead_of_check(places, now)
    news = notices.read(Notice.objects.filter(state=Notice.State.AWAITING_CHECK))
    notices.change(
        (n for n in news if (n.channel_id, n.address) in places), state=Notice.State.WAITING, due_at=now
    )
    found = _with_newly_due(found, channels, now, later)
    # A check may have come first, at the same moment.
    unbatched = [
        n._replace(batch="") if (n.channel_id, n.address) in places and not n.occasion else n
        for n in found.cleared
    ]
    return found._replace(cleared=unbatched)


def _apply_holds(
    stopped: Sequence[tuple[NoticeRow, Hold]], channels: Mapping[int, Channel]
) -> list[log.Line]:
    # Leaving its batch is what lets a night's checks arrive as one message.
    rows = [
        (notice.id, Notice.State.HELD if hold.until else Notice.State.CANCELLED, hold.until, hold.reason, "")
        for notice, hold in stopped
    ]
    update_rows(Notice, ["id", "state", "due_at", "held_for", "batch"], rows)
    held = [
        (notice, hold.code, hold.reason)
        for notice, hold in stopped
        if hold.until and hold.reason != notice.held_for
    ]
    dropped = [(notice, hold.code, hold.reason) for notice, hold in stopped if not hold.until]
    return [
        *log.per_destination(LogEntry.Status.HELD, held, channels),
        *log.per_destination(LogEntry.Status.CANCELLED, dropped, channels),
    ]


def _end_unsendable(
    unsendable: Sequence[NoticeRow], channels: Mapping[int, Channel], now: datetime
) -> list[log.Line]:
    """Log notices for inactive channels: as skipped if another channel has the alert, else as failed."""
    if not unsendable:
        return []
    elsewhere = Notice.objects.filter(
        alert_id__among={notice.alert_id for notice in unsendable}, topic=Topic.RAISED, channel__active=True
    )
    covered = set()
    undecided: dict[int, datetime] = {}  # when another channel will first be tried
    names = ["alert_id", "state", "due_at", "envelope__state", "envelope__attempts"]
    for other in elsewhere.values_list(*names, "channel__health__next_send_at", named=True):
        untried = other.envelope__state == Envelope.State.SENDING or not other.envelope__attempts
        if other.state in (Notice.State.SENT, Notice.State.HELD, Notice.State.COVERED):
            covered.add(other.alert_id)
        elif other.state == Notice.State.WAITING or (other.state == Notice.State.BATCHED and untried):
            tried_at = max(filter(None, (now, other.due_at, other.channel__health__next_send_at)))
            undecided[other.alert_id] = min(tried_at, undecided.get(other.alert_id, tried_at))
    undecided = {alert_id: at for alert_id, at in undecided.items() if alert_id not in covered}

    ended = [notice for notice in unsendable if notice.alert_id not in undecided]
    notices.change(ended, state=Notice.State.FAILED, due_at=None)
    postponed = [
        (notice.id, Notice.State.WAITING, undecided[notice.alert_id] + _LOOK_AGAIN)
        for notice in unsendable
        if notice.alert_id in undecided
    ]
    update_rows(Notice, ["id", "state", "due_at"], postponed)

    def line(notice: NoticeRow) -> log.Line:
        channel = channels.get(notice.channel_id)
        status = LogEntry.Status.SKIPPED if notice.alert_id in covered else LogEntry.Status.FAILED
        code = ReasonCode.CHANNEL_INACTIVE if channel else ReasonCode.CHANNEL_DELETED
        reason = f'The channel "{channel.name}" is inactive' if channel else "The channel was deleted"
        return log.Line(status, code, reason, [notice], channel, notice.address, rule_id=notice.rule_id)

    return [line(notice) for notice in ended]
