"""What a long-running process makes sure of before it touches anything."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from django.db import InterfaceError, OperationalError, connection

from alerts.common.periodic.built_in import create_missing_tasks
from config.storage.keys import claim_key
from config.storage.schema import DatabaseSchema

logger = logging.getLogger(__name__)

T = TypeVar("T")
_BETWEEN_TRIES = timedelta(seconds=2)


class NotMigratedError(Exception):
    pass


def patiently(step: Callable[[], T]) -> T:
    """Take a step of starting, again and again while the database is away or the disk is full."""
    while True:
        try:
            return step()
        except (OperationalError, InterfaceError) as error:
            logger.warning("Waiting to start. Cannot use the database: %s", error)
        except (NotMigratedError, OSError) as error:
            logger.warning("Waiting to start. %s", error)
        finally:
            connection.close()
        time.sleep(_BETWEEN_TRIES.total_seconds())


def await_database() -> None:
    """Waits for what may mend by itself. Raises `CommandError` for a wrong key or a newer schema."""
    patiently(_open_database)


def _open_database() -> None:
    schema = DatabaseSchema()
    schema.refuse_newer()
    if schema.is_behind:
        raise NotMigratedError("The database is empty or from an older release. Run `tocsin migrate`.")
    claim_key()
    create_missing_tasks()
