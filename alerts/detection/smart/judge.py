"""What new batches, and new settings, mean for their entities."""

from collections.abc import Collection, Sequence
from datetime import datetime
from operator import attrgetter

from django.db.models import QuerySet

from alerts.common.alert_window import is_history
from alerts.detection.smart import patterns
from alerts.detection.smart.detectors import Anomaly, Sample
from alerts.detection.smart.detectors.episodes import retract
from alerts.detection.smart.detectors.rows import lacks_week, learn_week
from alerts.detection.smart.history import samples_by_entity
from alerts.detection.smart.limits import follow_limits
from alerts.detection.smart.models import MEASURES, Batch, Entity
from alerts.detection.smart.patterns import Watched
from alerts.detection.smart.teaching import complete_accepted_rest
from alerts.facts.uptime.lateness import Arrival

_measures = attrgetter(*MEASURES)


def judge_batches(batch_ids: Collection[int], now: datetime) -> None:
    samples = samples_by_entity(Batch.objects.filter(id__among=batch_ids))
    entities = patterns.load(Entity.objects.filter(id__among=samples))
    _learn_weeks([entity for entity in entities if lacks_week(entity.state)])
    arrival = Arrival()
    for entity in entities:
        _note_latest(entity, samples[entity.id])
        _judge(entity, samples[entity.id], arrival, now)
    patterns.store(entities, now)


def reconsider(entities: QuerySet[Entity], now: datetime) -> None:
    """After a change of settings: end what was switched off, apply the limits, move the deadlines."""
    loaded = patterns.load(entities.filter(pattern__isnull=False))
    for entity in loaded:
        _judge(entity, (), Arrival(), now)
        follow_limits(entity, now)
        entity.look_again(now)
    patterns.store(loaded, now)


def _learn_weeks(entities: Sequence[Watched]) -> None:
    if entities:
        stored = samples_by_entity(Batch.objects.filter(entity__among=[entity.id for entity in entities]))
        for entity in entities:
            learn_week(entity.state, entity.engine.settings, entity.engine.calendar, stored[entity.id])


def _judge(entity: Watched, samples: Sequence[Sample], arrival: Arrival, now: datetime) -> None:
    for event in entity.engine.judge(entity.state, samples, now).events:
        if isinstance(event, Anomaly) and is_history(event.at, now, arrival.late_at(event.at, now)):
            # History raises nothing, but a problem that began in it and goes on must still be told.
            retract(entity.state, event)
        else:
            entity.events.append(event)
    complete_accepted_rest(entity.state)
    entity.look_again(now)


def _note_latest(entity: Watched, samples: Sequence[Sample]) -> None:
    newest = entity.state.get("last_batch", 0)
    for sample in samples:
        if sample.at and sample.at.timestamp() >= newest:
            if sample.source_rows is None or sample.target_rows is None:  # only a pair can be compared
                sample = sample._replace(source_rows=None, target_rows=None)
            pairs = zip(entity.measures, _measures(sample), strict=True)
            entity.measures = [known if given is None else given for known, given in pairs]
