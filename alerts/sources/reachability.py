"""A source that cannot be read is one alert, until it answers again."""

from datetime import datetime

from django.db.models import QuerySet

from alerts.catalog.identity import AssetKey, asset_ids
from alerts.catalog.models import AssetType
from alerts.inbox.models import Alert, Kind
from alerts.inbox.raising import Finding, alerts_lock, raise_alerts, resolve, reword
from alerts.sources.models import PollState
from channels.message import Severity

# Failed polls in a row, a minute apart: enough to outlast a restart of the tool.
PATIENCE = 3


def unreachable_sources() -> set[str]:
    """The `Asset.source` names whose polls keep failing, so that nothing is known of their recent runs."""
    return set(_unreachable().values_list("source__name", flat=True))


def sources_read_until() -> dict[str, datetime]:
    """For each polled `Asset.source`, the time up to which its runs are known."""
    states = PollState.objects.filter(source__active=True)
    return {
        name: read_until or watched_since
        for name, read_until, watched_since in states.values_list(
            "source__name", "read_until", "watched_since"
        )
    }


def watch_sources(now: datetime) -> None:
    failing = _unreachable().select_related("source")
    raised = Alert.objects.unresolved().filter(kind=Kind.SOURCE_UNREACHABLE)
    if not (failing.exists() or raised.exists()):
        return
    with alerts_lock():
        by_asset = {AssetKey(f"Source {s.source.name}", "tocsin", AssetType.SERVICE): s for s in failing}
        assets = asset_ids(by_asset) if by_asset else {}
        findings = [
            Finding(
                key=f"source:{state.pk}:{state.failing_since}",
                asset_id=assets[asset],
                kind=Kind.SOURCE_UNREACHABLE,
                problem="polling",
                severity=Severity.CRITICAL,
                title=f'The source "{state.source.name}" cannot be reached',
                summary=state.last_error,
                occurred_at=now,
            )
            for asset, state in by_asset.items()
        ]
        raise_alerts(findings, now)
        reword(findings)
        resolve(raised.exclude(key__among=[finding.key for finding in findings]), now)


def _unreachable() -> QuerySet[PollState]:
    return PollState.objects.filter(source__active=True, failures__gte=PATIENCE)
