"""New alerts find their incidents."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from alerts.incidents import storing
from alerts.incidents.causes.models import Follower
from alerts.incidents.life import Life, Occurrence, Turn, take_in
from deliveries.db.compiled import compiled


class Placed(NamedTuple):
    """An alert in its incident."""

    life: Life
    severity: str
    covered_by: str  # who had acknowledged it in advance


def gather(alerts: Sequence[Occurrence], now: datetime) -> tuple[list[Placed], list[tuple[Life, Turn]]]:
    """Stores the incidents. Returns a place for each alert, in order, and the turns to carry out."""
    if not alerts:
        return [], []
    lives = storing.recent({alert.asset_id for alert in alerts}, min(alert.at for alert in alerts))
    causes_ended = _causes_ended([life for found in lives.values() for life in found if not life.resolved_at])
    placed, turns = {}, []
    for position, alert in sorted(enumerate(alerts), key=lambda pair: pair[1].at):
        key = alert.asset_id, alert.problem
        cause_is_over = key in causes_ended and causes_ended[key] <= alert.at
        if cause_is_over:
            del causes_ended[key]
        life, taken = take_in(lives[key], alert, now, cause_is_over=cause_is_over)
        covered_by = life.acknowledged_by if life.covers_error(alert.signature, now) else ""
        placed[position] = Placed(life, life.severity_of(alert), covered_by)
        turns += taken
    storing.save(dict.fromkeys([*(one.life for one in placed.values()), *(life for life, _ in turns)]))
    return [placed[position] for position in range(len(alerts))], turns


def _causes_ended(lives: Sequence[Life]) -> dict[tuple[int, str], datetime]:
    """By asset and problem, for the followers that have not failed since."""
    by_id = {life.id: life for life in lives}
    ended = [(by_id[pk], at) for pk, at in _ends_of_causes(by_id)]
    return {(life.asset_id, life.problem): at for life, at in ended if life.last_alert_at <= at}


@compiled
def _ends_of_causes(incident_ids: Collection[int]) -> QuerySet[Any, Any]:
    orphans = Follower.objects.filter(incident__among=incident_ids, cause__resolved_at__isnull=False)
    return orphans.values_list("incident", Coalesce("cause__recovered_at", "cause__resolved_at"))
