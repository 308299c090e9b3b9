"""A fault in a part of Tocsin's own set-up is one alert, for as long as it lasts."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.catalog.models import AssetType
from alerts.incidents.alerts.models import Alert, Kind
from alerts.routing.raising import Finding, raise_alerts, resolve, reword
from channels.message import Severity
from deliveries.db.locks import alerts_lock


class OwnFault(NamedTuple):
    part: str  # such as "Channel ops"
    key: str  # it names the part, and when the fault began
    title: str
    summary: str


def alert_on(
    present: Callable[[], Sequence[OwnFault]], kind: Kind, problem: str, severity: Severity, now: datetime
) -> None:
    """`present` reads every fault of this kind. The alerts of any other are resolved."""
    raised = Alert.objects.unresolved().filter(kind=kind)
    if not (present() or raised.exists()):
        return
    with alerts_lock():
        faults = present()  # an earlier reading would resolve, for good, what was raised since
        parts = [AssetKey(fault.part, "tocsin", AssetType.SERVICE) for fault in faults]
        assets = asset_ids(parts)
        findings = [
            Finding(
                key=fault.key,
                asset_id=assets[part],
                kind=kind,
                problem=problem,
                severity=severity,
                title=fault.title,
                summary=fault.summary,
                occurred_at=now,
            )
            for fault, part in zip(faults, parts, strict=True)
        ]
        raise_alerts(findings, now)
        reword(findings)
        resolve(raised.exclude(key__among=[finding.key for finding in findings]), now)
