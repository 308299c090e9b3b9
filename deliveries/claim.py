"""A worker takes due messages under a lease. If it dies, the lease ends and another takes over."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, QuerySet, When
from django.utils import timezone

from channels.message import Message, Topic
from channels.models import Channel
from channels.provider import Outcome, Result
from deliveries import notices
from deliveries.attempt import Attempt, attempts_at, own_fault
from deliveries.compose import compose
from deliveries.db.compiled import compiled
from deliveries.db.isolating import isolating
from deliveries.db.locks import outbox_lock
from deliveries.db.sql import update_rows
from deliveries.envelopes import contents, merge_retries
from deliveries.mail_server import with_mail_server
from deliveries.models import ChannelHealth, Envelope
from deliveries.outbox import cancel_if_empty
from deliveries.record import record
from deliveries.screen import screen
from deliveries.source import alert_source
from deliveries.wake import WakeUp

LEASE = timedelta(seconds=20)
ALERTS_AT_ONCE = 5_000  # bounds the memory of a claim, and how long it holds the lock
SHORT = 10  # alerts; such a message goes ahead of a storm's
_FIRST_PAGE = 20  # a storm of mail would read hundreds of messages for every four that can go
WORKER_LOST = Outcome(Result.RETRY, "The worker stopped while sending", in_doubt=True)
_call_for_help = WakeUp("tocsin.deliver", any_worker=True)


def claims(
    limit: int, between: Callable[[], object] = lambda: None
) -> Iterator[list[tuple[Attempt, Message]]]:
    """Up to `limit` messages. Large ones are claimed a few at a time, while the earlier ones are sent."""
    while True:
        claimed = claim(limit, timezone.now())
        yield claimed
        limit -= len(claimed)
        is_large = sum(_size_of(attempt.envelope) for attempt, _ in claimed) >= ALERTS_AT_ONCE
        if is_large or (claimed and not limit):
            _call_for_help.send()
        if not (limit and is_large):
            return
        between()


def claim(limit: int, now: datetime) -> list[tuple[Attempt, Message]]:
    with alert_source().causes_as_of_now(), outbox_lock():
        envelopes, channels = _next_in_line(limit, now)
        if not envelopes:
            return []
        envelopes = merge_retries(envelopes, channels, now)
        # Screened again, because quiet hours may have begun while a retry waited.
        attempts = attempts_at(envelopes, screen(contents(envelopes), channels, now), channels)
        if emptied := [attempt.envelope.pk for attempt in attempts if not attempt.notices]:
            cancel_if_empty(emptied)
        attempts = [attempt for attempt in attempts if attempt.notices]
        for attempt in attempts:
            attempt.envelope.attempts += 1
        leases = [(a.envelope.pk, Envelope.State.SENDING, now + LEASE, a.envelope.attempts) for a in attempts]
        update_rows(Envelope, ["id", "state", "due_at", "attempts"], leases)
        # Before the commit, so that a failure here leaves nothing claimed and unsent.
        return _composed(attempts, now)


def _composed(attempts: list[Attempt], now: datetime) -> list[tuple[Attempt, Message]]:
    """A message that cannot be composed is retried alone, or it would stay first in line for good."""

    def retry_later(attempt: Attempt, error: Exception) -> None:
        record([(attempt, own_fault(error, attempt.channel))], now, tells_of_channel=False)

    parts = isolating(lambda some: list(zip(some, compose(some), strict=True)), attempts, retry_later)
    return [pair for part in parts for pair in part]


def renew(envelope_ids: Collection[int], now: datetime) -> None:
    with outbox_lock():
        Envelope.objects.filter(id__among=envelope_ids, state=Envelope.State.SENDING).update(
            due_at=now + LEASE
        )


def take_over_lost(now: datetime) -> None:
    with outbox_lock():
        if lost := list(Envelope.objects.filter(state=Envelope.State.SENDING, due_at__lte=now)):
            attempts = attempts_at(lost, contents(lost), notices.channels_of(lost))
            record([(attempt, WORKER_LOST) for attempt in attempts], now, tells_of_channel=False)


def _next_in_line(limit: int, now: datetime) -> tuple[list[Envelope], dict[int, Channel]]:
    """Of the channels that are neither paused nor fully busy: news first, the short first, then by age."""
    in_flight = Counter(_channels_of_those_being_sent())
    chosen: list[Envelope] = []
    channels: dict[int, Channel] = {}
    busy: set[int] = set()
    alerts, size = 0, min(limit, _FIRST_PAGE)
    # One channel's backlog can fill a whole page, so read on past the channels that are busy.
    while len(chosen) < limit:
        page = _due(now, busy, [envelope.pk for envelope in chosen], limit=size)
        channels |= {pk: with_mail_server(one) for pk, one in notices.channels_of(page).items()}
        for envelope in page:
            channel = channels.get(envelope.channel_id)
            if channel and in_flight[channel.pk] >= channel.provider.parallel:
                busy.add(channel.pk)
                continue
            in_flight[envelope.channel_id] += 1
            chosen.append(envelope)
            alerts += _size_of(envelope)
            if len(chosen) == limit or alerts >= ALERTS_AT_ONCE:
                return chosen, channels
        if len(page) < size:
            break
        size = limit
    return chosen, channels


@compiled
def _channels_of_those_being_sent() -> QuerySet[Any, Any]:
    sending = Envelope.objects.filter(state=Envelope.State.SENDING, due_at__isnull=False)
    return sending.values_list("channel_id", flat=True)


@compiled
def _due(now: datetime, busy: Collection[int], chosen: Collection[int], *, limit: int) -> QuerySet[Envelope]:
    paused = ChannelHealth.objects.filter(next_send_at__gt=now).values("pk")
    due = Envelope.objects.filter(state=Envelope.State.PENDING, due_at__lte=now).exclude(channel__in=paused)
    # Never a recovery, whose asset's next failure must not overtake it.
    is_long = Case(When(topic=Topic.RAISED, total__gt=SHORT, then=True), default=False)
    return (
        due.exclude(channel__among=busy)
        .exclude(id__among=chosen)
        .order_by("behind", is_long, "due_at", "id")[:limit]
    )


def _size_of(envelope: Envelope) -> int:
    """Roughly, in alerts."""
    return envelope.total // envelope.parts
