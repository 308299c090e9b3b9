"""One try at sending one message."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from traceback import format_tb

from cryptography.fernet import InvalidToken

from channels.message import Message
from channels.models import Channel
from channels.network.addresses import public_only
from channels.provider import Outcome, Result
from deliveries.models import Envelope
from deliveries.notices import NoticeRow
from templates_app.rendering import worded

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Attempt:
    envelope: Envelope
    channel: Channel | None  # None if it was deleted while a lost worker held the message
    notices: Sequence[NoticeRow]
    subject: str = ""
    remark: str = ""  # why it lacks its template's wording
    recovered: Collection[int] = ()  # alerts that the message itself showed as over
    taken_over: bool = False  # by another worker, so nothing more of it may leave


def attempts_at(
    envelopes: Iterable[Envelope], contents: Iterable[NoticeRow], channels: Mapping[int, Channel]
) -> list[Attempt]:
    by_envelope = defaultdict(list)
    for notice in contents:
        by_envelope[notice.envelope_id].append(notice)
    return [Attempt(e, channels.get(e.channel_id), by_envelope[e.pk]) for e in envelopes]


def carry_out(attempt: Attempt, message: Message) -> Outcome:
    """Word the message and send it. It runs on a sending thread, with no lock held and no database."""
    if attempt.channel and message.items:
        try:
            message, attempt.remark = worded(message, html=attempt.channel.provider.shows_html)
        except Exception as error:
            return own_fault(error, attempt.channel)
        if attempt.envelope.template and not message.rules:
            attempt.remark = "The default wording was used, because its rule has been deleted"
        attempt.subject = message.subject
    return send(attempt.channel, message)


def send(channel: Channel | None, message: Message) -> Outcome:
    if channel is None or not (message.items or message.body):
        return Outcome(Result.DROPPED, "Its channel or its alerts were deleted before it was sent")
    try:
        with public_only(bool(channel.public_only)):
            return channel.provider.send(channel.settings, message)
    except InvalidToken:
        return Outcome(
            Result.RETRY, "The channel's settings were encrypted with a key that this worker lacks"
        )
    except Exception as error:
        return own_fault(error, channel)


def own_fault(error: Exception, channel: Channel | None) -> Outcome:
    # Only the kind and the place: an exception's text may quote the channel's secret.
    kind = type(error).__name__
    logger.error("%s while sending on %s:\n%s", kind, channel, "".join(format_tb(error.__traceback__)))
    return Outcome(Result.RETRY, f"Tocsin broke while sending ({kind}); see the worker's output")
