"""Incidents between their rows and memory. Whoever changes one holds the alerts' lock."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from alerts.incidents.alerts.models import Activity, Incident
from alerts.incidents.life import HEALTHY_FOR, Life, Turn
from deliveries.db.compiled import compiled
from deliveries.db.sql import append_rows, insert_rows, update_rows

_ALL = [field.name for field in fields(Life)]
_CHANGING = [name for name in _ALL if name not in ("id", "asset_id", "problem")]
_OF_A_NEW_ONE = _ALL[: _ALL.index("opening") + 1]  # nobody has acted on it yet


class Entry(NamedTuple):
    """For the timeline. See `Activity` for the fields."""

    incident_id: int
    action: str
    by: str = ""
    detail: str = ""
    note: str = ""
    until: datetime | None = None
    severity: str = ""

    @classmethod
    def of(cls, life: Life, turn: Turn) -> "Entry":
        action = Activity.Action.RESOLVED if turn.resolves else Activity.Action.REOPENED
        return cls(life.id, action, detail=turn.value)


def load(incidents: QuerySet[Incident]) -> list[Life]:
    return _lives(incidents.values_list(*_ALL))


def _lives(rows: Iterable[Any]) -> list[Life]:
    return sorted((Life(*row) for row in rows), key=attrgetter("id"))


def recent(asset_ids: Collection[int], since: datetime) -> defaultdict[tuple[int, str], list[Life]]:
    """By asset and problem: those that an alert from that time on could belong to."""
    lives = defaultdict(list)
    for life in _lives(_unresolved_at(asset_ids, since - HEALTHY_FOR)):
        lives[life.asset_id, life.problem].append(life)
    return lives


@compiled
def _unresolved_at(asset_ids: Collection[int], moment: datetime) -> QuerySet[Any, Any]:
    lately = Q(resolved_at=None) | Q(resolved_at__gte=moment)
    return Incident.objects.filter(lately, asset__among=asset_ids).values_list(*_ALL)


def save(lives: Collection[Life]) -> None:
    """New ones get their ids."""
    names, values = ["id", *_CHANGING], attrgetter("id", *_CHANGING)
    # The resolved first, as a problem has only one unresolved incident at any moment.
    update_rows(Incident, names, [values(life) for life in lives if life.id and life.resolved_at])
    update_rows(Incident, names, [values(life) for life in lives if life.id and not life.resolved_at])
    new, values = [life for life in lives if not life.id], attrgetter(*_OF_A_NEW_ONE)
    for life, pk in zip(new, append_rows(Incident, _OF_A_NEW_ONE, list(map(values, new))), strict=True):
        life.id = pk


def write_timeline(entries: Sequence[Entry], now: datetime) -> None:
    insert_rows(Activity, Entry._fields, list(map(tuple, entries)), shared={"at": now}, on_conflict="")
    update_rows(Incident, ["id", "note"], [(one.incident_id, one.note) for one in entries if one.note])
