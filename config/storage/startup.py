"""What a long-running process makes sure of before it touches anything."""

import logging
import time
from datetime import timedelta

from django.db import OperationalError, connection

from config.storage.keys import claim_key
from config.storage.schema import Schema

logger = logging.getLogger(__name__)

_BETWEEN_TRIES = timedelta(seconds=2)


def await_database() -> None:
    """Waits for what may mend by itself. Raises `CommandError` for a wrong key or a newer schema."""
    while reason := _reason_to_wait():
        logger.warning("Waiting to start. %s", reason)
        time.sleep(_BETWEEN_TRIES.total_seconds())


def _reason_to_wait() -> str:
    try:
        schema = Schema()
        schema.refuse_newer()
        if schema.is_behind:
            return "The database is empty or from an older release. Run `tocsin migrate`."
        claim_key()
    except OperationalError as error:
        return f"Cannot open the database: {error}"
    finally:
        connection.close()
    return ""
