"""Send test message."""

from uuid import uuid4

from django.conf import settings
from django.utils import timezone

from channels.message import Message, Topic
from channels.models import Channel
from channels.provider import Outcome, Result
from deliveries import log
from deliveries.attempt import send
from deliveries.compose import time_zones
from deliveries.health import note_health
from deliveries.models import Installation, LogEntry
from deliveries.notices import outbox_lock
from templates_app.samples import sample_item


def send_test(
    channel: Channel, address: str = "", timeouts: tuple[float | None, float | None] = (None, None)
) -> Outcome:
    """Send a made-up failure through the real sender, and log the answer."""
    now = timezone.now()
    message = Message(
        id=uuid4().hex,
        topic=Topic.RAISED,
        subject=f"Test message from {settings.INSTALLATION_NAME}",
        items=[sample_item(now)],
        url=f"{settings.BASE_URL}/",
        created_at=now,
        total=1,
        address=address,
        timezone=time_zones({address}).get(address, "UTC"),
        installation_id=str(Installation.current().uid),
        installation_name=settings.INSTALLATION_NAME,
        is_test=True,
        timeouts=[timeouts],
    )
    if channel.active:
        outcome = send(channel, message)
    else:
        outcome = Outcome(Result.REJECTED, f'The channel "{channel.name}" is inactive, so it never sends')
    status = LogEntry.Status.SENT if outcome.result is Result.SENT else LogEntry.Status.FAILED
    line = log.Line(
        status,
        outcome.reason,
        [],
        channel,
        address,
        message.id,
        1,
        subject=message.subject,
        content=outcome.content,
    )
    with outbox_lock():
        note_health([(channel, outcome)], timezone.now())
        log.write([line], now)
    return outcome
