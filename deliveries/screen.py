"""The last look before sending: inactive channels, mutes, digests and quiet hours."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from channels.message import Topic
from channels.models import Channel
from deliveries import log, notices
from deliveries.digest import digest_holds
from deliveries.models import Envelope, LogEntry, Notice
from deliveries.notices import NoticeRow
from deliveries.quiet import QuietCalendar
from deliveries.source import Hold, alert_source
from deliveries.sql import update_rows

_LOOK_AGAIN = timedelta(milliseconds=300)
_UNTIL_ACTIVE = timedelta(hours=1)  # saving the channel has them looked at sooner


def screen(due: Sequence[NoticeRow], channels: Mapping[int, Channel], now: datetime) -> list[NoticeRow]:
    """Return the notices that may go now. The others are held or ended, and logged."""
    cleared, unsendable, stopped = sort_out(due, channels, now)
    log.write([*_end_unsendable(unsendable, channels, now), *_apply_holds(stopped, channels)], now)
    return cleared


def sort_out(
    due: Sequence[NoticeRow], channels: Mapping[int, Channel], now: datetime
) -> tuple[list[NoticeRow], list[NoticeRow], list[tuple[NoticeRow, Hold]]]:
    """Those that may go, those without an active channel, and those that something holds."""
    muted = alert_source().holds({notice.alert_id for notice in due}, now)
    digests = digest_holds(due, channels, muted, now)
    quiet = QuietCalendar()

    def hold_on(notice: NoticeRow, channel: Channel) -> Hold | None:
        if notice.topic == Topic.RAISED and notice.alert_id in muted:
            return muted[notice.alert_id]
        if wakes_nobody(notice.topic, channel):
            return None
        return digests.get(notice.id) or quiet.hold(channel.pk, notice.address, notice.critical, now)

    cleared, unsendable, stopped = [], [], []
    for notice in due:
        channel = channels.get(notice.channel_id)
        if channel and not channel.active and channel.provider.is_pager and notice.topic != Topic.RAISED:
            # Only we can close its incident.
            stopped.append(
                (notice, Hold(now + _UNTIL_ACTIVE, f'Waits until "{channel.name}" is active again'))
            )
        elif channel is None or not channel.active:
            unsendable.append(notice)
        elif hold := hold_on(notice, channel):
            stopped.append((notice, hold))
        else:
            cleared.append(notice)
    return cleared, unsendable, stopped


def wakes_nobody(topic: str, channel: Channel) -> bool:
    """News that only ends the paging, or edits a message."""
    posts_a_reply = topic == Topic.RESOLVED and channel.provider.has_threads
    return topic != Topic.RAISED and channel.provider.tracks_state and not posts_a_reply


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
        (notice, hold.reason) for notice, hold in stopped if hold.until and hold.reason != notice.held_for
    ]
    dropped = [(notice, hold.reason) for notice, hold in stopped if not hold.until]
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
    for alert_id, state, progress, attempts, *waits in elsewhere.values_list(
        "alert_id",
        "state",
        "envelope__state",
        "envelope__attempts",
        "due_at",
        "channel__health__next_send_at",
    ):
        untried = state == Notice.State.BATCHED and (progress == Envelope.State.SENDING or not attempts)
        if state in (Notice.State.SENT, Notice.State.HELD):
            covered.add(alert_id)
        elif state == Notice.State.WAITING or untried:
            tried_at = max(filter(None, (now, *waits)))
            undecided[alert_id] = min(tried_at, undecided.get(alert_id, tried_at))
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
        reason = f'The channel "{channel.name}" is inactive' if channel else "The channel was deleted"
        return log.Line(status, reason, [notice], channel, notice.address)

    return [line(notice) for notice in ended]
