"""When a worker will next start the failure check."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from alerts.common.periodic.built_in import CHECK_TASK
from alerts.common.periodic.schedule import Scheduled, read_schedule


class NextCheck(NamedTuple):
    at: datetime | None  # none if the periodic task is switched off
    overdue: bool = False


def next_check(now: datetime, schedule: Iterable[Scheduled] | None = None) -> NextCheck:
    checks = [task for task in schedule or read_schedule() if task.row.task == CHECK_TASK and task.next_at]
    times = [task.turn.since if task.turn else task.next_at for task in checks]
    return NextCheck(min(filter(None, times), default=None), any(task.is_late(now) for task in checks))
