"""A worker takes due messages under a lease. If it dies, the lease ends and another takes over."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from channels.message import Message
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
from deliveries.wake import WakeUp

LEASE = timedelta(seconds=20)
ALERTS_AT_ONCE = 5_000  # bounds the memory of a claim, and how long it holds the lock
WORKER_LOST = Outcome(Result.RETRY, "The worker stopped while sending", in_doubt=True)
_call_for_help = WakeUp("tocsin.deliver", any_worker=True)


def claims(limit: int) -> Iterator[list[tuple[Attempt, Message]]]:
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


def claim(limit: int, now: datetime) -> list[tuple[Attempt, Message]]:
    with outbox_lock():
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
    """The longest due messages whose channels are neither paused nor fully busy; news first."""
    in_flight = Counter(_channels_of_those_being_sent())
    chosen: list[Envelope] = []
    channels: dict[int, Channel] = {}
    served: set[int] = set()
    alerts = 0
    # One channel's backlog can fill a whole page, so read on past the channels already served.
    while len(chosen) < limit:
        page = _due(now, served, limit=limit)
        channels |= {pk: with_mail_server(one) for pk, one in notices.channels_of(page).items()}
        for envelope in page:
            served.add(envelope.channel_id)
            channel = channels.get(envelope.channel_id)
            if not channel or in_flight[channel.pk] < channel.provider.parallel:
                in_flight[envelope.channel_id] += 1
                chosen.append(envelope)
                alerts += _size_of(envelope)
                if len(chosen) == limit or alerts >= ALERTS_AT_ONCE:
                    return chosen, channels
        if len(page) < limit:
            break
    return chosen, channels


@compiled
def _channels_of_those_being_sent() -> QuerySet[Any, Any]:
    sending = Envelope.objects.filter(state=Envelope.State.SENDING, due_at__isnull=False)
    return sending.values_list("channel_id", flat=True)


@compiled
def _due(now: datetime, served: Collection[int], *, limit: int) -> QuerySet[Envelope]:
    paused = ChannelHealth.objects.filter(next_send_at__gt=now).values("pk")
    due = Envelope.objects.filter(state=Envelope.State.PENDING, due_at__lte=now).exclude(channel__in=paused)
    return due.exclude(channel__among=served).order_by("behind", "due_at", "id")[:limit]


def _size_of(envelope: Envelope) -> int:
    """Roughly, in alerts."""
    return envelope.total // envelope.parts
