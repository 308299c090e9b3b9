"""Celery beat's scheduler."""

import logging

from django.db import Error as DatabaseError
from django.db import connection
from django_celery_beat.schedulers import DatabaseScheduler

logger = logging.getLogger(__name__)


class Scheduler(DatabaseScheduler):
    """The library's ends beat if the database fails while the schedule is being read."""

    def setup_schedule(self) -> None:
        """The first tick reads it. This runs before beat has waited for the database."""

    def tick(self) -> float:
        try:
            return float(super().tick())
        except DatabaseError as error:
            logger.warning("The schedule was not read, and will be tried again: %s", error)
            connection.close()
            self._initial_read, self._heap = True, None
            return float(self.max_interval)
