"""One try at sending one message."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from traceback import format_tb

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.contrib.auth import get_user_model

from channels.message import Message, Topic
from channels.models import Channel
from channels.provider import Outcome, Result
from deliveries.models import Envelope, Installation
from deliveries.notices import NoticeRow
from deliveries.source import alert_source
from templates_app.wording import default_subject

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Attempt:
    envelope: Envelope
    channel: Channel | None  # None if it was deleted while a lost worker held the message
    notices: Sequence[NoticeRow]
    subject: str = ""
    recovered: Collection[int] = ()  # alerts that the message itself showed as over


def attempts_at(
    envelopes: Iterable[Envelope], contents: Iterable[NoticeRow], channels: Mapping[int, Channel]
) -> list[Attempt]:
    by_envelope = defaultdict(list)
    for notice in contents:
        by_envelope[notice.envelope_id].append(notice)
    return [Attempt(e, channels.get(e.channel_id), by_envelope[e.pk]) for e in envelopes]


def compose(attempts: Sequence[Attempt]) -> list[Message]:
    """Each attempt's message, from its alerts as they stand now."""
    source = alert_source()
    items = source.describe({notice.alert_id for attempt in attempts for notice in attempt.notices})
    zones = time_zones({attempt.envelope.address for attempt in attempts})
    installation_id = str(Installation.current().uid)
    messages = []
    for attempt in attempts:
        envelope = attempt.envelope
        own = [items[notice.alert_id] for notice in attempt.notices if notice.alert_id in items]
        total = envelope.total if envelope.parts > 1 else len(own)
        attempt.subject = default_subject(envelope.topic, own, total)
        attempt.recovered = {item.id for item in own if item.state == Topic.RESOLVED}
        messages.append(
            Message(
                id=envelope.uid,
                topic=envelope.topic,
                subject=attempt.subject,
                items=own,
                url=source.message_url(envelope.uid),
                created_at=envelope.created_at,
                total=total,
                part=envelope.part,
                parts=envelope.parts,
                address=envelope.address,
                timezone=zones.get(envelope.address, "UTC"),
                installation_id=installation_id,
                installation_name=settings.INSTALLATION_NAME,
                plain=envelope.plain,
                timeouts={(notice.connect_timeout, notice.read_timeout) for notice in attempt.notices},
            )
        )
    return messages


def time_zones(addresses: set[str]) -> dict[str, str]:
    if not any(addresses):
        return {}
    return dict(get_user_model().objects.filter(email__among=addresses).values_list("email", "timezone"))


def send(channel: Channel | None, message: Message) -> Outcome:
    if channel is None or not message.items:
        return Outcome(Result.REJECTED, "Its channel or its alerts were deleted before it was sent")
    try:
        return channel.provider.send(channel.settings, message)
    except InvalidToken:
        return Outcome(
            Result.RETRY, "The channel's settings were encrypted with a key that this worker lacks"
        )
    except Exception as error:
        # Only the kind and the place: an exception's text may quote the channel's secret.
        kind = type(error).__name__
        logger.error("%s while sending on %s:\n%s", kind, channel, "".join(format_tb(error.__traceback__)))
        return Outcome(Result.RETRY, f"Tocsin broke while sending ({kind}); see the worker's output")
