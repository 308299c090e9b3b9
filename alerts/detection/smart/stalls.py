"""Entities whose batches have stopped, found in a fixed number of queries for each portion."""

from collections.abc import Collection
from datetime import datetime

from alerts.common.alert_window import ALERT_WINDOW
from alerts.detection.smart import patterns
from alerts.detection.smart.detectors.clocks import last_heard
from alerts.detection.smart.detectors.episodes import moment
from alerts.detection.smart.detectors.stall import overdue_after_outage
from alerts.detection.smart.history import starts_of
from alerts.detection.smart.models import Entity
from alerts.detection.smart.patterns import Watched
from alerts.facts.uptime.models import Uptime
from deliveries.db.locks import alerts_lock
from deliveries.gathering import in_portions

ENTITIES_AT_ONCE = 1_000


def watch_stalls(uptime: Uptime, now: datetime) -> None:
    due = Entity.objects.filter(pattern__look_at__lt=uptime.until)

    def watch(ids: Collection[int]) -> None:
        with alerts_lock():
            if entities := patterns.load(due.filter(id__among=ids)):
                _watch(entities, uptime, now)

    in_portions(watch, sorted(due.values_list("id", flat=True)), ENTITIES_AT_ONCE, now)


def _watch(entities: Collection[Watched], uptime: Uptime, now: datetime) -> None:
    relevant_since = min(
        moment(entity.state["last_batch"] - entity.engine.settings.stall_grace_minutes * 60)
        for entity in entities
    )
    starts = starts_of({entity.asset_id for entity in entities}, relevant_since)
    for entity in entities:
        _check(entity, entity.engine.start_in_force(entity.state, starts[entity.asset_id]), uptime)
    patterns.store(entities, now)


def _check(entity: Watched, start: datetime | None, uptime: Uptime) -> None:
    engine, state = entity.engine, entity.state
    last_batch, settings = moment(last_heard(state)), engine.settings
    restarts = []
    if entity.resumed_at and last_batch < entity.resumed_at:
        restarts.append(entity.resumed_at)
    if uptime.back_at and last_batch < uptime.back_at:
        overdue = overdue_after_outage(state, settings, engine.holidays, uptime.back_at.timestamp())
        restarts.append(moment(overdue - settings.stall_grace_minutes * 60))  # a start whose grace ends then
    if restarts:
        start = max(start or moment(state["first_batch"]), *restarts)
    # A feed that had long stopped when its history was loaded is no news.
    oldest = (entity.look_at or uptime.until) - ALERT_WINDOW
    entity.events += [
        event for event in engine.check(state, uptime.until, start).events if event.at >= oldest
    ]
    entity.look_at = engine.stall_deadline(state, start)
