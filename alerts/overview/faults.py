"""What keeps a message from arriving, and where to mend it."""

from datetime import datetime
from typing import NamedTuple

from django.conf import settings
from django.urls import reverse

from alerts.routing.failing_channels import PATIENCE
from channels.configure import stored_settings
from channels.models import Channel


class Fault(NamedTuple):
    text: str
    fix: str
    url: str = ""  # by default, the workflow's page


def channel_fault(channel: Channel, now: datetime) -> Fault | None:
    health = getattr(channel, "health", None)
    if not channel.active:
        trouble = "is inactive"
    elif health and health.failing_since and (health.dead or health.failing_since <= now - PATIENCE):
        trouble = "is not delivering"
    elif _lacks_mail_server(channel):
        trouble = "has no mail server"
    else:
        return None
    if channel.built_in:
        log = reverse("admin:deliveries_logentry_changelist")
        return Fault(f"The installation's mail {trouble}: check EMAIL_URL", "Open the log", log)
    url = reverse("admin:channels_channel_change", args=[channel.pk])
    return Fault(f'The channel "{channel}" {trouble}', "Open the channel", url)


def _lacks_mail_server(channel: Channel) -> bool:
    return channel.type == "email" and not (
        settings.EMAIL_URL or getattr(stored_settings(channel), "host", "")
    )
