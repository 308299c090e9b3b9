"""Noticing that a clock was ahead."""

from datetime import datetime
from typing import Any

from django.db.models import Max, QuerySet, Value
from django_celery_beat.models import PeriodicTask

from alerts.common.periodic.models import Turn
from alerts.detection.check.models import Check
from alerts.facts.events.models import Event
from alerts.facts.uptime.models import Uptime
from alerts.facts.workflows.models import Run
from alerts.system.models import CLOCK_TOLERANCE, Pulse
from deliveries.db.compiled import compiled
from deliveries.models import Envelope, LogEntry, Notice


def times_ahead(now: datetime) -> dict[int, datetime]:
    """For each of the columns below that holds a future time, by its number, the latest one."""
    return {column: at for column, at in _latest_after(now + CLOCK_TOLERANCE) if at}


@compiled
def _latest_after(limit: datetime) -> QuerySet[Any, Any]:
    # A clock that leaps ahead makes every task due, and dates what is done then. Each is quick to search.
    columns: list[tuple[Any, str]] = [
        (Pulse.objects, "at"),
        (Check.objects, "at"),
        (Run.objects, "at"),
        (Event.objects, "at"),
        (LogEntry.objects, "at"),
        (Uptime.objects, "back_at"),
        (PeriodicTask.objects, "last_run_at"),
        (PeriodicTask.objects, "date_changed"),
        (Notice.objects.filter(due_at__gt=limit), "created_at"),
        (Envelope.objects.filter(due_at__gt=limit), "created_at"),
        # Leases are shorter than the tolerance.
        (Envelope.objects.filter(state=Envelope.State.SENDING), "due_at"),
        (Turn.objects, "due_at"),
    ]
    first, *others = (
        rows.filter(**{f"{name}__gt": limit}).order_by().values_list(Value(number)).annotate(Max(name))
        for number, (rows, name) in enumerate(columns)
    )
    latest: QuerySet[Any, Any] = first.union(*others, all=True)
    return latest
