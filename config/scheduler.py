"""Celery beat's scheduler."""

import logging
from datetime import timedelta

from celery import beat
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from alerts.common.periodic.schedule import read_schedule
from deliveries.wake import WakeUp

logger = logging.getLogger(__name__)

_TICK = timedelta(seconds=1)
_wake_up = WakeUp("tocsin.start_due_tasks")


class Scheduler(beat.Scheduler):
    """Only wakes a worker when a task is due. The turn is taken in the database, where workers look too."""

    def tick(self, *args: object, **kwargs: object) -> float:
        try:
            now = timezone.now()
            if not any(task.is_due(now) for task in read_schedule()):
                return _TICK.total_seconds()
            _wake_up.send()
        except DatabaseError as error:
            logger.warning("The schedule was not read, and will be tried again: %s", error)
            connection.close()
        return 5 * _TICK.total_seconds()  # while no worker runs, wake-ups pile up in the broker
