"""Writing down what came of attempts: the log, the message's future, the channel's health."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from channels.message import Topic
from channels.provider import Outcome, Result
from deliveries import log, notices
from deliveries.attempt import Attempt
from deliveries.codes import ReasonCode
from deliveries.db.locks import outbox_lock
from deliveries.db.sql import update_rows
from deliveries.doubt import follow_up_dropped
from deliveries.envelopes import set_apart
from deliveries.fate import Fate, open_fates
from deliveries.health import note_health
from deliveries.models import ChannelHealth, Envelope, LogEntry, Notice
from deliveries.notices import NoticeRow
from deliveries.outbox import follow_up
from deliveries.retry import MOST_UNANSWERED, RETRIED_FOR
from deliveries.source import alert_source
from deliveries.stand_ins import stand_in

_EXPIRED = f"Given up after {RETRIED_FOR.days} days of retries, since the alert is no longer open"
_REPEATED_ENOUGH = f"After {MOST_UNANSWERED} attempts that may have arrived, it is not sent again"


def record(results: Sequence[tuple[Attempt, Outcome]], now: datetime, tells_of_channel: bool = True) -> None:
    with outbox_lock():
        healths = ChannelHealth.of({attempt.envelope.channel_id for attempt, _ in results})
        # A failure after the lease was lost is in the log already, and may be only this worker's own.
        fates = [fate for fate in open_fates(results, healths, now) if not fate.superseded]
        telling = (fate.answer for fate in fates if tells_of_channel or fate.repeated_enough)
        if answers := [answer for answer in telling if answer]:
            note_health(answers, {answer.channel.pk: healths[answer.channel.pk] for answer in answers}, now)
        for fate in fates:
            fate.decide(healths[fate.attempt.envelope.channel_id], now)
        _store_envelopes(fates)
        _store_notices(fates, now)
        _follow_up_late(fates, now)
        follow_up_dropped([f.attempt.envelope.pk for f in fates if f.outcome.in_doubt and f.retry_at], now)
        suspects = [fate.attempt for fate in fates if fate.suspect and fate.retry_at]
        channels = {attempt.channel.pk: attempt.channel for attempt in suspects if attempt.channel}
        set_apart([attempt.envelope for attempt in suspects if attempt.channel], channels, now)
        log.write([line for fate in fates for line in _lines(fate)], now)
        stand_in([pair for fate in fates for pair in _not_reaching(fate)], now)


def _not_reaching(fate: Fate) -> list[tuple[NoticeRow, str]]:
    """Of a person's method that has failed twice, or in a way that no retry soon will mend."""
    channel, outcome = fate.attempt.channel, fate.outcome
    if fate.sent or not (channel and channel.built_in) or outcome.result is Result.BAD_PAYLOAD:
        return []
    is_soon = fate.retry_at and outcome.result is Result.RETRY and not (outcome.pause or fate.failing_since)
    return [] if is_soon else [(n, f"{channel} is failing: {outcome.reason}") for n in fate.attempt.notices]


def _store_envelopes(fates: Sequence[Fate]) -> None:
    changes, posted = [], []
    for fate in fates:
        envelope, outcome = fate.attempt.envelope, fate.outcome
        plain = envelope.plain or outcome.result is Result.BAD_PAYLOAD
        in_doubt = envelope.in_doubt or outcome.in_doubt
        changes.append((envelope.pk, fate.state, fate.retry_at, plain, in_doubt, fate.unanswered))
        if outcome.reference:
            posted.append((envelope.pk, outcome.reference, envelope.thread_id if outcome.in_thread else None))
    update_rows(Envelope, ["id", "state", "due_at", "plain", "in_doubt", "unanswered"], changes)
    update_rows(Envelope, ["id", "reference", "thread_id"], posted)


def _store_notices(fates: Sequence[Fate], now: datetime) -> None:
    sent = (notice for fate in fates if fate.sent for notice in fate.attempt.notices)
    notices.change(sent, state=Notice.State.SENT, due_at=None)
    failures = [fate for fate in fates if not fate.sent and fate.outcome.result is not Result.BAD_PAYLOAD]
    if failures:
        envelope_ids = [fate.attempt.envelope.pk for fate in failures]
        unsent = Notice.objects.filter(envelope__among=envelope_ids, state=Notice.State.BATCHED)
        unsent.filter(failing_since=None).update(failing_since=now)
    ended = [n.id for f in fates if not f.sent for n in (f.expired if f.retry_at else f.attempt.notices)]
    if ended:
        Notice.objects.filter(id__among=ended, state=Notice.State.BATCHED).update(state=Notice.State.FAILED)


def _lines(fate: Fate) -> Iterator[log.Line]:
    attempt, outcome, envelope = fate.attempt, fate.outcome, fate.attempt.envelope
    remarks = [outcome.reason.rstrip(".")]
    if attempt.remark:
        remarks.append(attempt.remark.rstrip("."))
    if outcome.in_doubt:
        remarks.append("It may have arrived")
    if fate.sent:
        status, code = LogEntry.Status.SENT, ReasonCode.DELIVERED
        if envelope.in_doubt:
            remarks.append("Possibly sent twice: an earlier attempt got no answer")
        elif fate.sent_again:
            remarks.append("Possibly sent twice: another worker tried again before this was recorded")
    elif fate.retry_at:
        status, code = LogEntry.Status.RETRYING, ReasonCode.SEND_FAILED
        if fate.suspect and len(attempt.notices) > 1:
            remarks.append("Its alerts are tried again now, in two smaller messages")
        else:
            remarks.append(f"Next attempt at {fate.retry_at:%a %d %b %H:%M:%S} UTC")
    else:
        status, code = LogEntry.Status.FAILED, ReasonCode.SEND_FAILED
        if fate.repeated_enough or fate.expired:
            code = ReasonCode.UNCONFIRMED if fate.repeated_enough else ReasonCode.EXPIRED
            remarks.append(_REPEATED_ENOUGH if fate.repeated_enough else _EXPIRED)
    given_up = set(fate.expired if fate.retry_at else ())
    about = [notice for notice in attempt.notices if notice not in given_up] if given_up else attempt.notices
    yield log.Line(
        status,
        code,
        ". ".join(remarks),
        about,
        attempt.channel,
        envelope.address,
        message_id=envelope.uid,
        attempt=envelope.attempts,
        possibly_repeated=envelope.in_doubt or fate.sent_again,
        subject=attempt.subject,
        content=outcome.content,
        rule_id=log.only_rule(about),
    )
    if given_up:
        reason = f"{outcome.reason.rstrip('.')}. {_EXPIRED}"
        decisions = [(notice, ReasonCode.EXPIRED, reason) for notice in fate.expired]
        channels = {attempt.channel.pk: attempt.channel} if attempt.channel else {}
        yield from log.per_destination(LogEntry.Status.FAILED, decisions, channels)


def _follow_up_late(fates: Sequence[Fate], now: datetime) -> None:
    """Alerts may have been acknowledged or resolved before their message got through, or may have."""
    heard = [
        fate.attempt
        for fate in fates
        if fate.sent or (not fate.retry_at and (fate.unanswered or fate.attempt.envelope.in_doubt))
    ]
    channels = {
        a.channel.pk: a.channel
        for a in heard
        if a.channel
        and (a.channel.tracks_state or a.channel.send_recovery or any(n.followed for n in a.notices))
    }
    told = [
        notice
        for attempt in heard
        if attempt.envelope.topic == Topic.RAISED and (channel := channels.get(attempt.envelope.channel_id))
        for notice in attempt.notices
        if notice.occasion != Notice.Occasion.ASSIGNED
        and (notice.alert_id not in attempt.recovered or channel.is_pager)
    ]
    if told:
        news = alert_source().news({notice.alert_id for notice in told})
        follow_up([(n, news[n.alert_id]) for n in told if n.alert_id in news], channels, now)
