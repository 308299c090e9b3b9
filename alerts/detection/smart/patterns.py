"""Loading entities for the detectors, and storing what they conclude. Hold `alerts_lock` throughout."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NotRequired, cast

import orjson
from django.db.models import QuerySet

from alerts.detection.smart import detectors
from alerts.detection.smart.detectors import AnomalyType, Engine, EntityState, Recovery, status_of
from alerts.detection.smart.detectors.episodes import moment
from alerts.detection.smart.detectors.state import Episode
from alerts.detection.smart.models import MEASURES, Entity, Pattern
from alerts.detection.smart.policy import policies_of
from alerts.incidents.alerts.models import Alert
from alerts.routing.raising import Finding, raise_alerts, resolve
from deliveries.db.sql import upsert_rows

LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)
# An entity that is overdue as soon as it is judged may be in the middle of a backfill.
SETTLE = timedelta(seconds=15)

HEADLINES = {
    AnomalyType.LATENCY_THRESHOLD: "is over its latency threshold",
    AnomalyType.ROW_COUNT_DRIFT: "has drifted from its source",
    AnomalyType.STALL: "has stalled",
    AnomalyType.THROUGHPUT: "has unusual throughput",
    AnomalyType.LATENCY_PATTERN: "has unusual latency",
}


@dataclass(slots=True)
class Watched:
    id: int
    asset_id: int
    pipeline: str
    label: str
    engine: Engine
    state: EntityState
    measures: list[float | None]
    look_at: datetime | None
    resumed_at: datetime | None
    events: list[detectors.Anomaly | Recovery] = field(default_factory=list)

    def look_again(self, now: datetime) -> None:
        """At the earliest time that it could stall. The stall check then allows for the pipeline's start."""
        earliest = self.engine.stall_deadline(self.state, LONG_AGO)
        self.look_at = earliest and (earliest if earliest > now else now + SETTLE)


class AcceptedEpisode(Episode):
    accepted: NotRequired[bool]  # someone said that its latest alert was expected


def standing_episodes(state: EntityState) -> dict[str, Episode]:
    """The open ones that count against its status."""
    episodes = cast(dict[str, AcceptedEpisode], state.get("episodes", {}))
    return {kind: episode for kind, episode in episodes.items() if not episode.get("accepted")}


def problem_of(entity_id: int, anomaly: str) -> str:
    return f"{anomaly}:{entity_id}"


def entity_id_of(alert: Alert) -> int:
    return int(alert.problem.rpartition(":")[2])


def alerts_of(entity: Entity) -> QuerySet[Alert]:
    problems = [problem_of(entity.pk, anomaly) for anomaly in AnomalyType]
    return Alert.objects.filter(asset=entity.asset_id, problem__among=problems)


def load(entities: QuerySet[Entity]) -> list[Watched]:
    stored = [f"pattern__{name}" for name in ("state", "look_at", "resumed_at", *MEASURES)]
    rows = list(
        entities.order_by("id").values_list("id", "asset", "asset__name", "key", "name", *stored, named=True)
    )
    policies = policies_of({row.asset for row in rows}) if rows else {}
    return [
        Watched(
            id=row.id,
            asset_id=row.asset,
            pipeline=row.asset__name,
            label=row.name or row.key,
            engine=policies[row.asset].engine_for(row.key, row.name),
            state=orjson.loads(row.pattern__state or "{}"),
            measures=[getattr(row, f"pattern__{name}") for name in MEASURES],
            look_at=row.pattern__look_at,
            resumed_at=row.pattern__resumed_at,
        )
        for row in rows
    ]


def store(entities: Collection[Watched], now: datetime) -> None:
    for entity in entities:
        for event in entity.events:
            if not isinstance(event, Recovery) and (episode := entity.state["episodes"].get(event.type)):
                cast(AcceptedEpisode, episode).pop("accepted", None)
    rows = [
        (
            entity.id,
            orjson.dumps(entity.state).decode(),
            entity.engine.settings.enabled,
            status_of({"episodes": standing_episodes(entity.state)}),
            moment(entity.state["last_batch"]) if "last_batch" in entity.state else None,
            entity.look_at,
            *entity.measures,
        )
        for entity in entities
    ]
    upsert_rows(
        Pattern, ["entity", "state", "monitored", "status", "last_batch_at", "look_at", *MEASURES], rows
    )
    _tell([entity for entity in entities if entity.events], now)


def _tell(entities: Collection[Watched], now: datetime) -> None:
    findings = []
    recovered: dict[str, list[str]] = {}  # for each problem, the alerts that came after its last recovery
    for entity in entities:
        for event in entity.events:
            problem = problem_of(entity.id, event.type)
            if isinstance(event, Recovery):
                recovered[problem] = []
            else:
                findings.append(_alert(entity, event, problem))
                recovered.get(problem, []).append(findings[-1].key)
    raise_alerts(findings, now)
    if recovered:
        ended = Alert.objects.filter(asset__among={e.asset_id for e in entities}, problem__among=recovered)
        resolve(ended.exclude(key__among=[key for keys in recovered.values() for key in keys]), now)


def _alert(entity: Watched, finding: detectors.Anomaly, problem: str) -> Finding:
    return Finding(
        key=f"{problem}:{finding.at.isoformat()}",
        asset_id=entity.asset_id,
        kind=finding.type,
        problem=problem,
        severity=finding.severity,
        title=f"{entity.label} in {entity.pipeline} {HEADLINES[finding.type]}",
        summary=finding.message,
        occurred_at=finding.at,
        details={"entity": entity.label, "since": finding.since.isoformat(), **finding.values},
    )
