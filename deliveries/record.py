"""Writing down what came of attempts: the log, the message's future, the channel's health."""

from collections.abc import Sequence
from datetime import datetime

from channels.message import Topic
from channels.provider import Outcome, Result
from deliveries import log, notices
from deliveries.attempt import Attempt
from deliveries.health import note_health
from deliveries.models import Envelope, LogEntry, Notice
from deliveries.notices import outbox_lock
from deliveries.outbox import follow_up
from deliveries.retry import retry_delay
from deliveries.source import alert_source
from deliveries.sql import update_rows


def record(results: Sequence[tuple[Attempt, Outcome]], now: datetime, tells_of_channel: bool = True) -> None:
    with outbox_lock():
        envelopes = Envelope.objects.filter(id__among=[attempt.envelope.pk for attempt, _ in results])
        stored = {pk: (tries, state) for pk, tries, state in envelopes.values_list("id", "attempts", "state")}
        lines, changes, sent, failed = [], [], [], []
        for attempt, outcome in results:
            envelope = attempt.envelope
            delay = retry_delay(outcome, envelope.attempts, now - envelope.created_at, envelope.plain)
            retry_at = None if delay is None else now + delay
            lines.append(_line(attempt, outcome, retry_at))
            if outcome.result is Result.SENT:  # true even if the lease was lost meanwhile
                state = Envelope.State.SENT
                sent.append(attempt)
            elif stored.get(envelope.pk) != (envelope.attempts, Envelope.State.SENDING):
                continue  # another worker has taken over
            elif retry_at:
                state = Envelope.State.PENDING
            else:
                state = Envelope.State.FAILED
                failed.append(envelope.pk)
            plain = envelope.plain or outcome.result is Result.BAD_PAYLOAD
            changes.append((envelope.pk, state, retry_at, plain, envelope.in_doubt or outcome.in_doubt))

        update_rows(Envelope, ["id", "state", "due_at", "plain", "in_doubt"], changes)
        posted = [
            (
                attempt.envelope.pk,
                outcome.reference,
                attempt.envelope.thread_id if outcome.in_thread else None,
            )
            for attempt, outcome in results
            if outcome.reference
        ]
        update_rows(Envelope, ["id", "reference", "thread_id"], posted)
        if failed:
            unsent = Notice.objects.filter(envelope__among=failed, state=Notice.State.BATCHED)
            unsent.update(state=Notice.State.FAILED)
        notices.change((n for attempt in sent for n in attempt.notices), state=Notice.State.SENT, due_at=None)
        _follow_up_late(sent, now)
        if tells_of_channel:
            note_health([(attempt.channel, outcome) for attempt, outcome in results if attempt.channel], now)
        log.write(lines, now)


def _line(attempt: Attempt, outcome: Outcome, retry_at: datetime | None) -> log.Line:
    envelope = attempt.envelope
    remarks = [outcome.reason.rstrip(".")]
    if attempt.remark:
        remarks.append(attempt.remark.rstrip("."))
    if outcome.in_doubt:
        remarks.append("It may have arrived")
    if outcome.result is Result.SENT:
        status = LogEntry.Status.SENT
        if envelope.in_doubt:
            remarks.append("Possibly sent twice: an earlier attempt got no answer")
    elif retry_at:
        status = LogEntry.Status.RETRYING
        remarks.append(f"Next attempt at {retry_at:%H:%M:%S} UTC")
    else:
        status = LogEntry.Status.FAILED
    return log.Line(
        status,
        ". ".join(remarks),
        attempt.notices,
        attempt.channel,
        envelope.address,
        message_id=envelope.uid,
        attempt=envelope.attempts,
        possibly_repeated=envelope.in_doubt,
        subject=attempt.subject,
        content=outcome.content,
    )


def _follow_up_late(sent: Sequence[Attempt], now: datetime) -> None:
    """Alerts may have been acknowledged or resolved before their message got through."""
    channels = {
        a.channel.pk: a.channel
        for a in sent
        if a.channel and (a.channel.provider.tracks_state or a.channel.send_recovery)
    }
    told = [
        notice
        for attempt in sent
        if attempt.envelope.topic == Topic.RAISED and (channel := channels.get(attempt.envelope.channel_id))
        for notice in attempt.notices
        if notice.alert_id not in attempt.recovered or channel.provider.is_pager
    ]
    if told:
        news = alert_source().news({notice.alert_id for notice in told})
        follow_up([(n, news[n.alert_id]) for n in told if n.alert_id in news], channels, now)
