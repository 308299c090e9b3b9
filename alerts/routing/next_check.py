"""When the scheduler will next start the failure check."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Max
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from alerts.routing.apps import CHECK_TASK
from alerts.routing.models import BY_SCHEDULE, Check

_LATE = timedelta(minutes=5)


class NextCheck(NamedTuple):
    at: datetime | None  # none if the periodic task is switched off
    overdue: bool = False


def next_check(now: datetime) -> NextCheck:
    tasks = PeriodicTask.objects.filter(task=CHECK_TASK, enabled=True)
    # The scheduler writes `last_run_at` only every few minutes, so the checks themselves may know better.
    recent = Check.objects.filter(started_by=BY_SCHEDULE, at__gte=now - timedelta(days=1))
    latest = recent.aggregate(at=Max("at"))["at"]
    times = []
    for task in tasks.select_related("interval", "crontab", "solar", "clocked"):
        last = max(filter(None, [task.last_run_at or task.date_changed, latest]))
        if task.interval:
            times.append(last + task.schedule.run_every)
        else:
            times.append(task.schedule.remaining_estimate(last.astimezone(task.schedule.tz)) + timezone.now())
    return NextCheck(min(times), min(times) < now - _LATE) if times else NextCheck(None)
