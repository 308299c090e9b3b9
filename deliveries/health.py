"""A channel's pace and health follow from its answers."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from channels.models import Channel
from channels.provider import Outcome, Result
from deliveries.models import ChannelHealth
from deliveries.outbox import hurry_retries

# While a receiver is down, new immediate alerts gather for longer the longer it has been, so that it
# wakes to a few messages and not to one for each alert.
LONGEST_GATHERING = timedelta(minutes=1)


def note_health(answers: Sequence[tuple[Channel, Outcome]], now: datetime) -> None:
    healths = ChannelHealth.of({channel.pk for channel, _ in answers})
    mended = set()
    for channel, outcome in answers:
        health = healths[channel.pk]
        if pause := max(channel.provider.spacing, outcome.pause or timedelta()):
            health.next_send_at = max(now + pause, health.next_send_at or now)
        if outcome.result is Result.SENT:
            if health.failing_since and not channel.provider.needs_address:
                mended.add(channel.pk)
            health.last_sent_at, health.failing_since, health.last_error, health.dead = now, None, "", False
        elif outcome.result in (Result.RETRY, Result.DEAD):
            health.failing_since = health.failing_since or now
            health.last_error, health.dead = outcome.reason, outcome.result is Result.DEAD
            # One full mailbox says nothing about the next.
            if not (health.dead or channel.provider.needs_address):
                health.gather_until = now + min(now - health.failing_since, LONGEST_GATHERING)
    ChannelHealth.save_all(healths.values())
    hurry_retries(mended, now)
