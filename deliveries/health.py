"""A channel's pace and health follow from its answers."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from channels.models import Channel
from channels.provider import Outcome, Result
from deliveries.models import ChannelHealth, Envelope, Notice
from deliveries.outbox import hurry_retries
from deliveries.retry import RETRIED_FOR
from deliveries.source import alert_source

# While a receiver is down, new immediate alerts gather for longer the longer it has been, so that it
# is not asked once for each alert.
LONGEST_GATHERING = timedelta(minutes=1)
MOST_REFUSALS = 3


class ChannelAnswer(NamedTuple):
    channel: Channel
    outcome: Outcome
    address: str = ""
    # If the channel has delivered anything since then, a refusal is this message's own fault.
    in_question_since: datetime | None = None


def note_health(
    answers: Sequence[ChannelAnswer], healths: Mapping[int, ChannelHealth], now: datetime
) -> None:
    """Changes the healths, and saves them."""
    mended, refusing = set(), set()
    for answer in answers:
        channel, outcome, health = answer.channel, answer.outcome, healths[answer.channel.pk]
        if pause := max(channel.provider.spacing, outcome.pause or timedelta()):
            health.next_send_at = max(now + pause, health.next_send_at or now)
        if outcome.result is Result.SENT:
            if health.failing_since or health.refusals:
                mended.add(channel.pk)
            health.forget_faults()
            health.last_sent_at = now
        elif _tells_of_channel(answer, health):
            if outcome.result is Result.DEAD or not _is_refusal(outcome):
                _note_fault(answer, health, now)
            elif _count_refusal(answer, health):
                if outcome.result is Result.REJECTED and not health.dead:
                    refusing.add(channel.pk)
                _note_fault(answer, health, now)
    ChannelHealth.save_all(healths.values())
    hurry_retries(mended, now)
    _take_back_refusals([healths[pk] for pk in refusing if healths[pk].dead], now)


def _is_refusal(outcome: Outcome) -> bool:
    """Of one message or one address. It takes several to show that the channel is at fault."""
    return outcome.result is Result.REJECTED or outcome.about_address


def _tells_of_channel(answer: ChannelAnswer, health: ChannelHealth) -> bool:
    if answer.outcome.result in (Result.BAD_PAYLOAD, Result.DROPPED):
        return False
    return not (_is_refusal(answer.outcome) and health.delivered_since(answer.in_question_since))


def _count_refusal(answer: ChannelAnswer, health: ChannelHealth) -> bool:
    """Returns whether there have been too many in a row, and not all of one address."""
    address = answer.address if answer.outcome.about_address else ""
    health.refused_address = address if not health.refusals or address == health.refused_address else ""
    health.refusals += 1
    return health.refusals >= MOST_REFUSALS and not health.refused_address


def _note_fault(answer: ChannelAnswer, health: ChannelHealth, now: datetime) -> None:
    health.failing_since = health.failing_since or now
    health.last_error, health.dead = answer.outcome.reason, answer.outcome.result is not Result.RETRY
    # One deferred mail says little about the next.
    if not (health.dead or answer.channel.provider.needs_address):
        health.gather_until = now + min(now - health.failing_since, LONGEST_GATHERING)


def _take_back_refusals(healths: Collection[ChannelHealth], now: datetime) -> None:
    """The first refusals were blamed on their addresses. It was the channel, so their alerts wait for it."""
    for health in healths:
        since = max(filter(None, (health.last_sent_at, now - RETRIED_FOR)))
        refused = Notice.objects.filter(
            channel=health.pk,
            state=Notice.State.FAILED,
            failing_since__gt=since,
            envelope__state=Envelope.State.FAILED,
            envelope__in_doubt=False,
        )
        alerts = alert_source().describe(set(refused.values_list("alert_id", flat=True)))
        wanted = [pk for pk, alert in alerts.items() if not alert.acknowledged_by]
        refused.filter(alert_id__among=wanted).update(state=Notice.State.WAITING, due_at=now, batch="")
