"""Noticing that a clock was ahead."""

from datetime import datetime

from django_celery_beat.models import PeriodicTask

from alerts.routing.models import Check
from alerts.system.models import CLOCK_TOLERANCE, Pulse
from alerts.uptime.models import Uptime

# A clock that leaps ahead makes every task due and looks like the end of an outage, so it marks one of these.
_WITNESSES = [
    (Pulse, "at"),
    (Check, "at"),
    (Uptime, "back_at"),
    (PeriodicTask, "last_run_at"),
    (PeriodicTask, "date_changed"),
]


def latest_time_ahead(now: datetime) -> datetime | None:
    first, *others = (
        model.objects.filter(**{f"{name}__gt": now + CLOCK_TOLERANCE}).order_by().values_list(name, flat=True)
        for model, name in _WITNESSES
    )
    return max(first.union(*others, all=True), default=None)
