"""Why entities are not healthy, in a fixed number of queries."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Max

from alerts.detection.smart import limits, patterns
from alerts.detection.smart.detectors import AnomalyType, PatternStatus, stall
from alerts.detection.smart.detectors.episodes import moment
from alerts.detection.smart.models import Entity, Pattern
from alerts.facts.workflows.models import WorkflowStatus
from alerts.incidents.alerts.models import Alert
from channels.text import cut, headline


class Reason(NamedTuple):
    sentence: str
    alert_id: int | None = None  # the cooldown may have held the alert back


def reasons_of(shown: Sequence[Pattern], now: datetime) -> dict[int, list[Reason]]:
    """By entity, the gravest first. The patterns come `with_shown_status`, and with their entities."""
    monitored = [pattern for pattern in shown if pattern.monitored]
    errors = _errors({p.entity.asset_id for p in monitored if p.shown_status == PatternStatus.ERROR})  # type: ignore[attr-defined]
    reasons = {p.pk: [errors[p.entity.asset_id]] for p in monitored if p.entity.asset_id in errors}
    unhealthy = [pattern.pk for pattern in monitored if pattern.status != PatternStatus.HEALTHY]
    entities = patterns.load(Entity.objects.filter(id__among=unhealthy)) if unhealthy else []
    alerts = _latest_alerts(entities) if entities else {}
    for entity in entities:
        breaches, episodes = limits.verdicts(entity), patterns.standing_episodes(entity.state)
        if AnomalyType.STALL in episodes:
            engine = entity.engine
            breaches[AnomalyType.STALL] = stall.breach(
                entity.state, engine.settings, engine.holidays, now.timestamp()
            )
        for kind, episode in sorted(episodes.items(), key=lambda pair: pair[1]["severity"] != "critical"):
            alert = alerts.get(patterns.problem_of(entity.id, kind))
            if alert and alert.occurred_at < moment(episode["since"]):
                alert = None
            if breach := breaches.get(AnomalyType(kind)):
                sentence = breach.message
            else:
                sentence = alert.summary if alert else f"It {patterns.HEADLINES[AnomalyType(kind)]}."
            reasons.setdefault(entity.id, []).append(Reason(sentence, alert.pk if alert else None))
    return reasons


def _errors(pipelines: set[int]) -> dict[int, Reason]:
    latest = WorkflowStatus.objects.filter(asset__among=pipelines).values_list("asset", "run__error")
    failed = "The pipeline's latest run failed"
    return {
        pk: Reason(f"{failed}: {cut(headline(error), 160)}" if error else f"{failed}.")
        for pk, error in (latest if pipelines else ())
    }


def _latest_alerts(entities: Sequence[patterns.Watched]) -> dict[str, Alert]:
    """By problem."""
    problems = [patterns.problem_of(one.id, kind) for one in entities for kind in one.state["episodes"]]
    alerts = Alert.objects.filter(asset__among={one.asset_id for one in entities}, problem__among=problems)
    newest = alerts.values("problem").annotate(last=Max("id")).values("last")
    return {alert.problem: alert for alert in Alert.objects.filter(id__in=newest)}
