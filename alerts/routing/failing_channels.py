"""A channel that no longer delivers is itself an alert."""

from datetime import datetime, timedelta

from django.db.models import Q

from alerts.catalog.identity import AssetKey, asset_ids
from alerts.catalog.models import AssetType
from alerts.inbox.models import Alert, Kind
from alerts.inbox.raising import Finding, raise_alerts, resolve
from channels.message import Severity
from deliveries.models import ChannelHealth

# Long enough to outlast a blip, and for whoever is setting a channel up to get it right.
PATIENCE = timedelta(minutes=20)


def watch_channels(now: datetime) -> None:
    failing = ChannelHealth.objects.filter(failing_since__lte=now - PATIENCE, channel__active=True)
    by_asset = {
        AssetKey(f"Channel {health.channel.name}", "tocsin", AssetType.SERVICE): health
        for health in failing.select_related("channel")
    }
    assets = asset_ids(by_asset) if by_asset else {}
    findings = [
        Finding(
            key=f"channel:{health.pk}:{health.failing_since}",
            asset_id=assets[asset],
            kind=Kind.CHANNEL_FAILING,
            problem="delivery",
            severity=Severity.WARNING,
            title=f'The channel "{health.channel.name}" is not delivering',
            summary=health.last_error,
            occurred_at=now,
        )
        for asset, health in by_asset.items()
    ]
    raise_alerts(findings, now)
    mended = ~Q(key__among=[finding.key for finding in findings])
    resolve(Alert.objects.filter(mended, kind=Kind.CHANNEL_FAILING), now)
