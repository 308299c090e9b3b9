"""Whether a channel can be counted on to deliver."""

from datetime import datetime, timedelta

from django.conf import settings

from channels.configure import stored_settings
from channels.models import Channel
from deliveries.mail_server import with_mail_server

# Long enough to outlast a blip, and for whoever is setting a channel up to get it right.
PATIENCE = timedelta(minutes=20)


def fault_of(channel: Channel, now: datetime) -> str:
    """Empty if it works, else the rest of a sentence about it. Read channels with their `health`."""
    health = getattr(channel, "health", None)
    if not channel.active:
        return "is inactive"
    if health and health.failing_since and (health.dead or health.failing_since <= now - PATIENCE):
        return "is not delivering"
    return "has no mail server" if lacks_mail_server(channel) else ""


def lacks_mail_server(channel: Channel) -> bool:
    return channel.type == "email" and not (
        settings.EMAIL_URL or getattr(stored_settings(with_mail_server(channel)), "host", "")
    )
