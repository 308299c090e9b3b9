"""When the failure check would have run, by today's schedule."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime, timedelta

from django_celery_beat.models import CrontabSchedule

from alerts.common.periodic.built_in import CHECK_TASK
from alerts.common.periodic.schedule import read_schedule
from alerts.detection.check.next_check import next_check
from alerts.insight.backtest.history import PERIOD

# How long a replay goes on after its history, so that what waits for a check or a digest is counted.
RUN_OUT = timedelta(days=1)
_FINEST = timedelta(seconds=10)
_MINUTE = timedelta(minutes=1)


class CheckTimes:
    def __init__(self, now: datetime) -> None:
        start, end, times = now - PERIOD, now + RUN_OUT, list[datetime]()
        schedule = read_schedule()
        anchor = next_check(now, schedule).at or now
        for task in (one.row for one in schedule if one.row.task == CHECK_TASK and one.next_at):
            if task.interval:
                every = max(task.schedule.run_every, _FINEST)
                times += (
                    anchor + every * n for n in range((start - anchor) // every, (end - anchor) // every + 1)
                )
            elif task.crontab:
                times += _minutes_of(task.crontab, start, end)
        self._times = sorted(times)

    def first_from(self, moment: datetime) -> datetime | None:
        position = bisect_left(self._times, moment)
        return self._times[position] if position < len(self._times) else None


def _minutes_of(crontab: CrontabSchedule, start: datetime, end: datetime) -> Iterator[datetime]:
    """As Celery reads it. Unlike in cron, a range may wrap around, and both kinds of day must match."""
    wanted, zone, at = crontab.schedule, crontab.timezone, start.replace(second=0, microsecond=0)
    while (at := at + _MINUTE) <= end:
        local = at.astimezone(zone)
        if (
            local.minute in wanted.minute
            and local.hour in wanted.hour
            and local.day in wanted.day_of_month
            and local.month in wanted.month_of_year
            and local.isoweekday() % 7 in wanted.day_of_week
        ):
            yield at
