"""Due notices become messages, one for each destination."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import uuid4

from django.utils import timezone

from channels.configure import stored_settings
from channels.models import Channel, Pace
from deliveries import notices
from deliveries.models import ChannelHealth, Envelope, Notice
from deliveries.notices import NoticeRow, outbox_lock
from deliveries.screen import screen, sort_out
from deliveries.sql import append_rows, update_rows
from deliveries.threads import threads_for

# On an immediate channel the first alert goes at once, and those right behind it share the next message.
BURST = timedelta(milliseconds=700)


def release(now: datetime) -> None:
    with outbox_lock():
        due = notices.read(Notice.objects.filter(due_at__lte=now))
        if due:
            channels = notices.channels_of(due)
            sealed = _seal(_gather_bursts(screen(due, channels, now), now), channels, now)
            rows = [(pk, envelope_id, Notice.State.BATCHED, None) for pk, envelope_id in sealed.items()]
            update_rows(Notice, ["id", "envelope", "state", "due_at"], rows)


def seal_ahead(unsaved: Sequence[NoticeRow], passed_over: set[int]) -> dict[int, int]:
    """Envelopes for a batch of due notices that have yet to be stored, so that each is written only once.

    A channel with anything else to consider gets none, and is left to `release`.
    """
    now = timezone.now()  # not the batch's own time: notices may have come due while it was routed
    channels = notices.channels_of(unsaved)
    passed_over = passed_over | {pk for pk, channel in channels.items() if channel.pace == Pace.DIGEST}
    for stored in (
        Notice.objects.filter(due_at__lte=now),  # they go first, or in the same message
        Notice.objects.filter(alert_id__among={notice.alert_id for notice in unsaved}),
    ):
        passed_over.update(stored.values_list("channel", flat=True).distinct())
    cleared, _, stopped = sort_out([n for n in unsaved if n.channel_id not in passed_over], channels, now)
    held = {notice.channel_id for notice, _ in stopped}
    return _seal([notice for notice in cleared if notice.channel_id not in held], channels, now)


def _gather_bursts(cleared: list[NoticeRow], now: datetime) -> list[NoticeRow]:
    channel_ids = {notice.channel_id for notice in cleared if not notice.batch}
    if not channel_ids:
        return cleared
    busy_until, ready = {}, []
    for health in ChannelHealth.of(channel_ids).values():
        until = max(health.gather_until or now, health.next_send_at or now)
        if until > now:
            busy_until[health.pk] = until
        else:
            health.gather_until = now + BURST
            ready.append(health)
    ChannelHealth.save_all(ready)
    waiting = {n.id: busy_until[n.channel_id] for n in cleared if not n.batch and n.channel_id in busy_until}
    update_rows(Notice, ["id", "due_at"], list(waiting.items()))
    return [notice for notice in cleared if notice.id not in waiting]


def _seal(released: Sequence[NoticeRow], channels: dict[int, Channel], now: datetime) -> dict[int, int]:
    """Returns the envelope of each notice."""
    messages = defaultdict(list)
    threads = threads_for(released, channels, now)
    for n in released:
        messages[n.channel_id, n.address, n.topic, n.template, threads.get(n.id), n.batch].append(n)
    doubted = _envelopes_in_doubt(released)

    envelopes, contents = [], []
    for (channel_id, *identity, _), members in messages.items():
        size = capacity(channels[channel_id]) or len(members)
        parts = [members[start : start + size] for start in range(0, len(members), size)]
        for number, part in enumerate(parts, start=1):
            # A provider that takes one alert at a time gets whole messages, not parts of one.
            numbering = (number, len(parts), len(members)) if size > 1 else (1, 1, 1)
            in_doubt = any(notice.envelope_id in doubted for notice in part)
            envelopes.append((uuid4().hex, channel_id, *identity, *numbering, in_doubt))
            contents.append(part)

    names = [
        "uid",
        "channel",
        "address",
        "topic",
        "template",
        "thread_id",
        "part",
        "parts",
        "total",
        "in_doubt",
    ]
    ids = append_rows(Envelope, names, envelopes, due_at=now, created_at=now)
    return {notice.id: pk for pk, part in zip(ids, contents, strict=True) for notice in part}


def capacity(channel: Channel) -> int | None:
    if (settings := stored_settings(channel)) is None:
        return None  # sending will say so in the log; the other channels must not wait
    return channel.provider.items_per_message(settings)


def _envelopes_in_doubt(released: Sequence[NoticeRow]) -> set[int]:
    """Earlier messages that held these notices and may have arrived after all."""
    earlier = {notice.envelope_id for notice in released if notice.envelope_id}
    if not earlier:
        return set()
    return set(Envelope.objects.filter(id__among=earlier, in_doubt=True).values_list("id", flat=True))
