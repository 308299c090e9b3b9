"""A condition raises one alert, which its end resolves."""

from collections.abc import Collection
from datetime import datetime

from alerts.common.alert_window import is_history
from alerts.facts.services.models import Condition
from alerts.facts.uptime.lateness import Arrival
from alerts.incidents.alerts.models import Alert, Kind
from alerts.routing.raising import Finding, raise_alerts, resolve


def judge_conditions(ids: Collection[int], now: datetime) -> None:
    conditions = list(Condition.objects.filter(id__among=ids).order_by("started_at", "id"))
    arrival = Arrival()
    findings = [
        Finding(
            key=f"condition:{condition.pk}:{condition.episode}",
            asset_id=condition.asset_id,
            kind=Kind.SERVICE_ALERT,
            problem=condition.fingerprint,
            severity=condition.severity,
            title=condition.title,
            summary=condition.summary,
            # Not its start: one that has fired for days behind a silence is news now.
            occurred_at=condition.changed_at,
            details={**condition.details, "started_at": condition.started_at.isoformat()},
            late_at=late_at,
        )
        for condition in conditions
        for at in [condition.ended_at or condition.changed_at]
        for late_at in [arrival.late_at(at, condition.changed_at)]
        if not is_history(at, condition.changed_at, late_at)
    ]
    raise_alerts(findings, now)

    # An end also covers earlier starts of the same condition, whose own end may never have been sent.
    ended = {(c.asset_id, c.fingerprint): c.started_at for c in conditions if c.ended_at}
    if ended:
        unresolved = Alert.objects.unresolved().filter(
            kind=Kind.SERVICE_ALERT, asset__among={asset_id for asset_id, _ in ended}
        )
        over = [
            pk
            for pk, asset_id, problem, details in unresolved.values_list("id", "asset", "problem", "details")
            if (asset_id, problem) in ended
            and datetime.fromisoformat(details["started_at"]) <= ended[asset_id, problem]
        ]
        resolve(Alert.objects.filter(id__among=over), now)
