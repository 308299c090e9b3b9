"""What the detectors learn when someone says that an alert was expected."""

from datetime import datetime
from typing import cast

from django.db.models import Max, Min, Q

from alerts.detection.smart import patterns
from alerts.detection.smart.detectors import AnomalyType, EntityState, habits, rests
from alerts.detection.smart.models import Batch, Entity
from alerts.detection.smart.patterns import AcceptedEpisode, Watched
from alerts.incidents.alerts.models import Alert


def teach(alert: Alert, now: datetime, *, is_latest: bool) -> None:
    """Hold `alerts_lock`. An episode that has had a later alert still stands. No fixed limit is changed."""
    entities = patterns.load(Entity.objects.filter(pk=patterns.entity_id_of(alert), pattern__isnull=False))
    for entity in entities:
        state = entity.state
        episode = state["episodes"].get(alert.kind)
        is_current = is_latest and episode is not None and episode["since"] <= _just_after(alert)
        if alert.kind == AnomalyType.THROUGHPUT:
            outcome = entity.engine.accept(state, alert.occurred_at)
            if is_current:
                entity.events += outcome.events
            elif episode:
                state["episodes"][alert.kind] = episode
        elif alert.kind == AnomalyType.LATENCY_PATTERN:
            _accept_latency(entity, alert, now, is_current)
        elif alert.kind == AnomalyType.STALL:
            _accept_silence(entity, alert, now)
        if episode and is_current:
            # It stays open, or the next batch or look would raise the alert again.
            cast(AcceptedEpisode, episode)["accepted"] = True
        entity.look_again(now)
    patterns.store(entities, now)


def _just_after(alert: Alert) -> float:
    return alert.occurred_at.timestamp() + 1e-6  # stored times are rounded to microseconds


def _accept_latency(entity: Watched, alert: Alert, now: datetime, is_current: bool) -> None:
    """A spike becomes a habit, and a rise that has lasted becomes the baseline."""
    if not (pattern := entity.state.get("latency")):
        return
    has_lasted = alert.details["raised_seconds"] >= entity.engine.settings.latency_window_minutes * 60
    if has_lasted and is_current and "rise" in pattern:
        pattern["baseline"] = pattern.pop("rise")["mean"]
    else:
        for _ in range(habits.REPEATS):
            habits.remember(pattern["spikes"], alert.details["ratio"], now.timestamp())


def _accept_silence(entity: Watched, alert: Alert, now: datetime) -> None:
    """It becomes a weekly rest."""
    edges = Batch.objects.filter(entity=entity.id).aggregate(
        begun=Max("at", filter=Q(at__lt=alert.occurred_at)),
        ended=Min("at", filter=Q(at__gte=alert.occurred_at)),
    )
    if edges["begun"]:
        begun, ended = int(edges["begun"].timestamp()), int((edges["ended"] or now).timestamp())
        if ended - begun < rests.WEEK:
            known = entity.state.setdefault("rests", [])
            known[:] = sorted([*known, [begun, ended, rests.WEEK]])[-rests.KEPT :]


def complete_accepted_rest(state: EntityState) -> None:
    """A silence that was accepted while it lasted has ended, so its whole length is known now."""
    match state.get("rests", [])[-2:]:
        case [[begun, _, rests.WEEK], [start, ended, _]] if start == begun and ended - begun < rests.WEEK:
            state["rests"][-2:] = [[begun, ended, rests.WEEK]]
