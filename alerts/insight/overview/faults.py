"""What keeps a message from arriving, and where to mend it."""

from datetime import datetime
from typing import NamedTuple

from django.urls import reverse

from alerts.routing.channel_state import fault_of
from channels.models import Channel


class Fault(NamedTuple):
    text: str
    fix: str
    url: str = ""  # by default, the workflow's page


def channel_fault(channel: Channel, now: datetime) -> Fault | None:
    if not (fault := fault_of(channel, now)):
        return None
    if channel.built_in:
        log = reverse("admin:deliveries_logentry_changelist")
        return Fault(f"The installation's mail {fault}: check EMAIL_URL", "Open the log", log)
    url = reverse("admin:channels_channel_change", args=[channel.pk])
    return Fault(f'The channel "{channel}" {fault}', "Open the channel", url)
