"""What becomes of a message, and of each of its notices, after an attempt."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from channels.message import Topic
from channels.provider import Outcome, Result
from deliveries.attempt import Attempt
from deliveries.db.compiled import compiled
from deliveries.health import ChannelAnswer
from deliveries.models import ChannelHealth, Envelope, Notice
from deliveries.notices import NoticeRow
from deliveries.retry import MOST_UNANSWERED, RETRIED_FOR, is_final, retry_delay
from deliveries.source import alert_source

_ATTEMPTS_BEFORE_HALVING = 3


@dataclass(slots=True)
class Fate:
    attempt: Attempt
    outcome: Outcome
    superseded: bool = False  # another worker has taken over
    sent_again: bool = False  # by another worker, before this one could record its success
    failing_since: datetime | None = None  # of its newest notice; nothing if that had not failed before
    expired: list[NoticeRow] = field(default_factory=list)  # retried for long enough
    suspect: bool = False  # the receiver seems to work, only not for this message
    retry_at: datetime | None = None

    @property
    def sent(self) -> bool:
        return self.outcome.result is Result.SENT

    @property
    def unanswered(self) -> int:
        return self.attempt.envelope.unanswered + self.outcome.in_doubt

    @property
    def repeated_enough(self) -> bool:
        return self.outcome.in_doubt and self.unanswered >= MOST_UNANSWERED

    @property
    def state(self) -> Envelope.State:
        if self.sent:
            return Envelope.State.SENT
        return Envelope.State.PENDING if self.retry_at else Envelope.State.FAILED

    @property
    def answer(self) -> ChannelAnswer | None:
        if (channel := self.attempt.channel) is None:
            return None
        envelope, since = self.attempt.envelope, self.failing_since
        if self.outcome.about_address and self.outcome.result is Result.REJECTED:
            # Several people may have left. If the same check's other mails went, the channel works.
            since = min(envelope.created_at, since or envelope.created_at)
        return ChannelAnswer(channel, self.outcome, envelope.address, since)

    def decide(self, health: ChannelHealth, now: datetime) -> None:
        """Given the channel's health after this answer."""
        overtaken = health.delivered_since(self.failing_since)
        ended = self.sent or self.repeated_enough or 0 < len(self.expired) == len(self.attempt.notices)
        if not (ended or is_final(self.outcome, overtaken=overtaken, channel_dead=health.dead)):
            self.retry_at = now + retry_delay(self.outcome, now - (self.failing_since or now))


def open_fates(
    results: Sequence[tuple[Attempt, Outcome]], healths: Mapping[int, ChannelHealth], now: datetime
) -> list[Fate]:
    """With all that is known before the answers change the channels' health."""
    fates = [Fate(attempt, _after_plain_text(attempt.envelope, outcome)) for attempt, outcome in results]
    # A message that was sent is sent, even if the lease was lost meanwhile.
    latest = dict(_attempts_in_doubt({fate.attempt.envelope.pk for fate in fates if fate.sent}))
    for fate in fates:
        fate.sent_again = latest.get(fate.attempt.envelope.pk, 0) > fate.attempt.envelope.attempts
    unsent = {fate.attempt.envelope.pk for fate in fates if not fate.sent}
    if not unsent:
        return fates
    sending = Envelope.objects.filter(id__among=unsent, state=Envelope.State.SENDING)
    current_attempt = dict(sending.values_list("id", "attempts"))
    first_failures: dict[int, dict[int, datetime | None]] = defaultdict(dict)
    batched = Notice.objects.filter(envelope__among=unsent, state=Notice.State.BATCHED)
    for envelope_id, pk, since in batched.values_list("envelope", "id", "failing_since"):
        first_failures[envelope_id][pk] = since

    for fate in fates:
        if fate.sent:
            continue
        envelope = fate.attempt.envelope
        own = first_failures[envelope.pk]
        fate.superseded = current_attempt.get(envelope.pk) != envelope.attempts
        fate.failing_since = max(filter(None, own.values()), default=None) if all(own.values()) else None
        fate.expired = [n for n in fate.attempt.notices if now - (own.get(n.id) or now) >= RETRIED_FOR]
        fate.suspect = _is_suspect(fate, healths[envelope.channel_id])
    _spare_open_alerts([fate for fate in fates if fate.expired])
    return fates


@compiled
def _attempts_in_doubt(envelope_ids: Collection[int]) -> QuerySet[Any, Any]:
    return Envelope.objects.filter(id__among=envelope_ids, in_doubt=True).values_list("id", "attempts")


def _after_plain_text(envelope: Envelope, outcome: Outcome) -> Outcome:
    no_plainer_form = envelope.plain and outcome.result is Result.BAD_PAYLOAD
    return replace(outcome, result=Result.REJECTED) if no_plainer_form else outcome


def _is_suspect(fate: Fate, health: ChannelHealth) -> bool:
    envelope, outcome = fate.attempt.envelope, fate.outcome
    if outcome.result is not Result.RETRY or fate.unanswered or envelope.address:
        return False
    others_get_in = not health.failing_since and health.delivered_since(envelope.created_at)
    return outcome.too_large or (others_get_in and envelope.attempts >= _ATTEMPTS_BEFORE_HALVING)


def _spare_open_alerts(fates: Collection[Fate]) -> None:
    if fates:
        closed = alert_source().news({notice.alert_id for fate in fates for notice in fate.expired})
        for fate in fates:
            fate.expired = [n for n in fate.expired if n.topic != Topic.RAISED or n.alert_id in closed]
