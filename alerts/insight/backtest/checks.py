"""When the failure check would have run, by today's schedule."""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from cronsim import CronSim
from django_celery_beat.models import PeriodicTask

from alerts.common.periodic.built_in import CHECK_TASK
from alerts.detection.check.next_check import next_check
from alerts.insight.backtest.history import PERIOD

# How long a replay goes on after its history, so that what waits for a check or a digest is counted.
RUN_OUT = timedelta(days=1)
_FINEST = timedelta(seconds=10)


class CheckTimes:
    def __init__(self, now: datetime) -> None:
        start, end, times = now - PERIOD, now + RUN_OUT, list[datetime]()
        anchor = next_check(now).at or now
        for task in PeriodicTask.objects.filter(task=CHECK_TASK, enabled=True):
            if task.interval:
                every = max(task.schedule.run_every, _FINEST)
                times += (
                    anchor + every * n for n in range((start - anchor) // every, (end - anchor) // every + 1)
                )
            elif cron := task.crontab:
                fields = (cron.minute, cron.hour, cron.day_of_month, cron.month_of_year, cron.day_of_week)
                moments = CronSim(" ".join(fields), start.astimezone(cron.timezone))
                times += (at.astimezone(UTC) for at in takewhile(end.__ge__, moments))
        self._times = sorted(times)

    def first_from(self, moment: datetime) -> datetime | None:
        position = bisect_left(self._times, moment)
        return self._times[position] if position < len(self._times) else None
