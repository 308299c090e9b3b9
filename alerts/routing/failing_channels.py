"""A channel that no longer delivers is itself an alert."""

from datetime import datetime, timedelta

from alerts.inbox.models import Kind
from alerts.inbox.own_troubles import OwnTrouble, alert_on
from channels.message import Severity
from deliveries.models import ChannelHealth

# Long enough to outlast a blip, and for whoever is setting a channel up to get it right.
PATIENCE = timedelta(minutes=20)


def watch_channels(now: datetime) -> None:
    alert_on(lambda: _troubles(now), Kind.CHANNEL_FAILING, "delivery", Severity.WARNING, now)


def _troubles(now: datetime) -> list[OwnTrouble]:
    failing = ChannelHealth.objects.filter(failing_since__lte=now - PATIENCE, channel__active=True)
    return [
        OwnTrouble(
            f"Channel {health.channel.name}",
            f"channel:{health.pk}:{health.failing_since}",
            f'The channel "{health.channel.name}" is not delivering',
            health.last_error,
        )
        for health in failing.select_related("channel")
    ]
