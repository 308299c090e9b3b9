"""A channel that no longer delivers is itself an alert, and what waits for it may need another way."""

from datetime import datetime

from alerts.incidents.alerts.models import Kind
from alerts.routing.channel_state import PATIENCE
from alerts.routing.own_faults import OwnFault, alert_on
from alerts.routing.rerouting import reroute_stranded
from alerts.routing.resolver.last_resorts import part_name
from channels.message import Severity
from deliveries.models import ChannelHealth


def watch_channels(now: datetime) -> None:
    alert_on(lambda: _faults(now), Kind.CHANNEL_FAILING, "delivery", Severity.WARNING, now)
    reroute_stranded(now)


def _faults(now: datetime) -> list[OwnFault]:
    failing = ChannelHealth.objects.filter(failing_since__lte=now - PATIENCE, channel__active=True)
    return [
        OwnFault(
            part_name(Kind.CHANNEL_FAILING, health.channel.name),
            f"channel:{health.pk}:{health.failing_since}",
            f'The channel "{health.channel.name}" is not delivering',
            health.last_error,
        )
        for health in failing.select_related("channel")
    ]
