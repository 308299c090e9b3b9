"""Work that a process repeats by itself, and so needs neither the scheduler nor the broker."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.db import InterfaceError, OperationalError, close_old_connections

logger = logging.getLogger(__name__)


def keep_doing(
    name: str, job: Callable[[], object], interval: timedelta, sooner: threading.Event | None = None
) -> None:
    """On a thread of its own, for as long as the process lives, whatever the database does."""
    pause: Callable[[float], object] = sooner.wait if sooner else time.sleep

    def forever() -> None:
        while True:
            if sooner:
                sooner.clear()
            try:
                close_old_connections()
                job()
            except (OperationalError, InterfaceError) as error:
                logger.warning("The %s waits for the database: %s", name, error)
            except Exception:
                logger.exception("The %s failed, and will be tried again", name)
            pause(interval.total_seconds())

    threading.Thread(target=forever, name=name, daemon=True).start()
