"""Noticing that a clock was ahead."""

from datetime import datetime
from typing import Any

from django_celery_beat.models import PeriodicTask

from alerts.detection.check.models import Check
from alerts.facts.events.models import Event
from alerts.facts.uptime.models import Uptime
from alerts.facts.workflows.models import Run
from alerts.system.models import CLOCK_TOLERANCE, Pulse

# A clock that leaps ahead makes every task due, and dates reports. Each of these is quick to search.
_WITNESSES: list[tuple[Any, str]] = [
    (Pulse, "at"),
    (Check, "at"),
    (Run, "at"),
    (Event, "at"),
    (Uptime, "back_at"),
    (PeriodicTask, "last_run_at"),
    (PeriodicTask, "date_changed"),
]


def latest_time_ahead(now: datetime) -> datetime | None:
    first, *others = (
        model.objects.filter(**{f"{name}__gt": now + CLOCK_TOLERANCE}).order_by().values_list(name, flat=True)
        for model, name in _WITNESSES
    )
    latest: datetime | None = first.union(*others, all=True).order_by("-at").first()
    return latest
