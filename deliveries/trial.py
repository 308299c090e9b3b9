"""Messages that are sent while the caller waits, and are about no stored alert."""

from dataclasses import replace
from uuid import uuid4

from django.conf import settings
from django.utils import timezone

from channels.message import Message, RuleInfo, Topic
from channels.models import Channel
from channels.provider import Outcome, Result
from deliveries import log
from deliveries.attempt import send
from deliveries.codes import ReasonCode
from deliveries.compose import time_zones
from deliveries.db.locks import outbox_lock
from deliveries.health import ChannelAnswer, note_health
from deliveries.mail_server import with_mail_server
from deliveries.models import ChannelHealth, Installation, LogEntry
from templates_app.rendering import worded
from templates_app.samples import sample_item


def send_test(
    channel: Channel,
    address: str = "",
    timeouts: tuple[float | None, float | None] = (None, None),
    rule: RuleInfo | None = None,
) -> Outcome:
    """Send a made-up failure through the real sender, in the rule's words if any, and log the answer."""
    message = _message(address, f"Test message from {settings.INSTALLATION_NAME}", f"{settings.BASE_URL}/")
    message = replace(
        message, items=[sample_item(message.created_at)], total=1, is_test=True, timeouts=[timeouts]
    )
    return _send(channel, message, ReasonCode.TEST_MESSAGE, rule)


def send_plain(channel: Channel, address: str, subject: str, text: str, url: str) -> Outcome:
    """Send a text, and log the answer."""
    message = replace(_message(address, subject, url), body=text, own_subject=True)
    return _send(channel, message, ReasonCode.PLAIN_MESSAGE)


def _message(address: str, subject: str, url: str) -> Message:
    return Message(
        id=uuid4().hex,
        topic=Topic.RAISED,
        subject=subject,
        items=[],
        url=url,
        created_at=timezone.now(),
        total=0,
        address=address,
        timezone=time_zones({address}).get(address, "UTC"),
        installation_id=str(Installation.current().uid),
        installation_name=settings.INSTALLATION_NAME,
    )


def _send(channel: Channel, message: Message, code: ReasonCode, rule: RuleInfo | None = None) -> Outcome:
    now, address = message.created_at, message.address
    if channel.active:
        message, remark = _in_words_of(rule, message, channel) if rule else (message, "")
        outcome = send(with_mail_server(channel), message)
        if remark:
            outcome = replace(outcome, reason=f"{outcome.reason.rstrip('.')}. {remark}")
    else:
        outcome = Outcome(Result.DROPPED, f'The channel "{channel.name}" is inactive, so it never sends')
    status = LogEntry.Status.SENT if outcome.result is Result.SENT else LogEntry.Status.FAILED
    line = log.Line(
        status,
        code,
        outcome.reason,
        [],
        channel,
        address,
        message_id=message.id,
        attempt=1,
        subject=message.subject,
        content=outcome.content,
    )
    # A test is not sent again as plain text, so for it a refusal of the content is the last word.
    verdict = replace(outcome, result=Result.REJECTED) if outcome.result is Result.BAD_PAYLOAD else outcome
    with outbox_lock():
        note_health(
            [ChannelAnswer(channel, verdict, address)], ChannelHealth.of([channel.pk]), timezone.now()
        )
        log.write([line], now)
    return outcome


def _in_words_of(rule: RuleInfo, message: Message, channel: Channel) -> tuple[Message, str]:
    message = replace(message, rules={item.id: rule for item in message.items}, wording=rule.wording)
    message, remark = worded(message, html=channel.provider.shows_html)
    # A template's subject would otherwise read like a real alert's.
    return replace(message, subject=f"Test: {message.subject}") if message.own_subject else message, remark
