"""Trouble with a part of Tocsin's own set-up is one alert, for as long as it lasts."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.catalog.models import AssetType
from alerts.incidents.alerts.models import Alert, Kind
from alerts.routing.raising import Finding, raise_alerts, resolve, reword
from channels.message import Severity
from deliveries.db.locks import alerts_lock


class OwnTrouble(NamedTuple):
    part: str  # such as "Channel ops"
    key: str  # it names the part, and when the trouble began
    title: str
    summary: str


def alert_on(
    present: Callable[[], Sequence[OwnTrouble]], kind: Kind, problem: str, severity: Severity, now: datetime
) -> None:
    """`present` reads every trouble of this kind. The alerts of any other are resolved."""
    raised = Alert.objects.unresolved().filter(kind=kind)
    if not (present() or raised.exists()):
        return
    with alerts_lock():
        troubles = present()  # an earlier reading would resolve, for good, what was raised since
        parts = [AssetKey(trouble.part, "tocsin", AssetType.SERVICE) for trouble in troubles]
        assets = asset_ids(parts)
        findings = [
            Finding(trouble.key, assets[part], kind, problem, severity, trouble.title, trouble.summary, now)
            for trouble, part in zip(troubles, parts, strict=True)
        ]
        raise_alerts(findings, now)
        reword(findings)
        resolve(raised.exclude(key__among=[finding.key for finding in findings]), now)
