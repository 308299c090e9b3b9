"""A report without times looks new, so deleting its fact must leave a trace.

Repeats are caught when they are judged, which keeps the cost away from the requests that store them.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db.models import Exists, F, Model, OuterRef, Q, QuerySet
from django.utils import timezone

from alerts.common.alert_window import ALERT_WINDOW
from alerts.facts.events.models import Event
from alerts.facts.forgotten.models import ForgottenEvent, ForgottenRun
from alerts.facts.workflows.models import Run
from deliveries.db.compiled import compiled
from deliveries.db.sql import insert_rows

_RUN = ("asset", "run_id", "attempt", "statuses_seen")
_ADD_STATUSES = (
    "(asset_id, run_id, attempt) DO UPDATE SET "
    f"statuses_seen = {ForgottenRun._meta.db_table}.statuses_seen | excluded.statuses_seen"
)


def remember_runs(runs: QuerySet[Run]) -> None:
    insert_rows(ForgottenRun, _RUN, list(runs.values_list(*_RUN)), on_conflict=_ADD_STATUSES)


def remember_events(events: QuerySet[Event]) -> None:
    # One with a time of its own would come back as history. A key with a colon is unique to its arrival.
    timeless = events.filter(at=F("reported_at")).exclude(key__contains=":")
    insert_rows(ForgottenEvent, ["key"], list(timeless.values_list("key")))


def without_forgotten(kind: str, ids: Collection[int]) -> Collection[int]:
    """Delete again the facts that only repeat a deleted one, and return the rest."""
    model: type[Model]
    if kind == "run":
        model, rows = Run, _repeated_runs(ids, timezone.now() - ALERT_WINDOW)
    elif kind == "event":
        model, rows = Event, _repeated_events(ids)
    else:
        return ids
    if found := {pk for (pk,) in rows}:
        model._default_manager.filter(id__among=found).delete()
    return set(ids) - found


@compiled
def _repeated_runs(ids: Collection[int], recent: datetime) -> QuerySet[Any, Any]:
    # A status that the deleted run never had is news.
    known = ForgottenRun.objects.filter(
        asset=OuterRef("asset"),
        run_id=OuterRef("run_id"),
        attempt=OuterRef("attempt"),
        statuses_seen=F("statuses_seen").bitor(OuterRef("statuses_seen")),
    )
    # So is a recent time of its own: the id is being used again.
    timed = Q(started_at__gte=recent) | (Q(ended_at__gte=recent) & ~Q(ended_at=F("reported_at")))
    return _locked(Run.objects.filter(Exists(known), ~timed, id__among=ids))


@compiled
def _repeated_events(ids: Collection[int]) -> QuerySet[Any, Any]:
    known = ForgottenEvent.objects.filter(key=OuterRef("key"))
    return _locked(Event.objects.filter(Exists(known), id__among=ids))


def _locked(repeats: QuerySet[Any]) -> QuerySet[Any, Any]:
    """Locked, so that no report adds a status to a run between this reading and its deletion."""
    return repeats.order_by("id").select_for_update().values_list("id")
