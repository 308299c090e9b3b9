"""When each periodic task is due, by the schedules that administrators edit."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from alerts.common.periodic.models import Turn

LATE = timedelta(minutes=5)


class Scheduled(NamedTuple):
    row: PeriodicTask
    next_at: datetime | None  # none if it is switched off, or its schedule never comes round
    turn: Turn | None

    def is_due(self, now: datetime) -> bool:
        due_at = self.turn.due_at if self.turn else self.next_at
        return due_at is not None and due_at <= now

    def is_late(self, now: datetime) -> bool:
        """Whether it should have ended well some time ago."""
        since = self.turn.since if self.turn else self.next_at
        return since is not None and since < now - LATE

    @property
    def error(self) -> str:
        return self.turn.error if self.turn else ""


def read_schedule() -> list[Scheduled]:
    rows = PeriodicTask.objects.select_related("interval", "crontab", "solar", "clocked", "turn")
    return [Scheduled(row, _next_at(row), getattr(row, "turn", None)) for row in rows.order_by("name")]


def _next_at(row: PeriodicTask) -> datetime | None:
    if not row.enabled or not row.scheduler:
        return None
    last: datetime = row.last_run_at or row.date_changed
    start: datetime | None = row.start_time
    if row.clocked:
        at: datetime = row.clocked.clocked_time
        return max(at, start or at)
    if start and (not row.last_run_at or last < start):
        if row.interval:
            return start
        last = start - timedelta(seconds=1)
    try:
        if row.interval:
            at = last + row.schedule.run_every
        else:
            zone = row.crontab.timezone if row.crontab else last.tzinfo
            at = row.schedule.remaining_estimate(last.astimezone(zone)) + timezone.now()
    except (RuntimeError, ValueError, OverflowError, ImportError):
        return None  # such as 31 February, or a solar schedule without its library
    return at
