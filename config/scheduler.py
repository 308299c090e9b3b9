"""Celery beat's scheduler."""

import logging
from typing import Any

from django.db import Error as DatabaseError
from django.db import connection
from django_celery_beat.schedulers import DatabaseScheduler, ModelEntry

logger = logging.getLogger(__name__)

_UNTIL_SENT = {"retry": True, "retry_policy": {"max_retries": None, "interval_step": 1, "interval_max": 5}}


class Scheduler(DatabaseScheduler):
    """The library's ends beat if the database fails, and skips a task's turn if the broker does."""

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

    def apply_entry(self, entry: ModelEntry, producer: Any = None) -> None:
        entry.options |= _UNTIL_SENT
        super().apply_entry(entry, producer)
