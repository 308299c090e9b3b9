"""The web processes keep the heartbeat, because reports are lost while they are down, whatever workers do."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import datetime, timedelta

from django.db import close_old_connections
from django.db.models import Case, F, Value, When
from django.utils import timezone

from alerts.uptime.models import Uptime
from deliveries.sql import insert_rows, writing

logger = logging.getLogger(__name__)

BEAT_INTERVAL = timedelta(seconds=5)
OUTAGE = timedelta(seconds=30)


def beat() -> None:
    with writing():
        now = timezone.now()
        back_at = Case(When(until__lt=now - OUTAGE, then=Value(now)), default=F("back_at"))
        if not Uptime.objects.update(back_at=back_at, until=now):
            insert_rows(Uptime, ["id", "first_at", "until"], [(1, now, now)])


def is_beating(now: datetime) -> bool:
    return Uptime.objects.filter(until__gt=now - 3 * BEAT_INTERVAL).exists()


def keep_beating() -> None:
    keep_doing("heartbeat", beat, BEAT_INTERVAL)


def keep_doing(name: str, record: Callable[[], None], interval: timedelta) -> None:
    """On a thread of its own, for as long as the process lives, whatever the database does."""

    def forever() -> None:
        while True:
            try:
                close_old_connections()
                record()
            except Exception as error:
                logger.warning("The %s was not recorded: %s", name, error)
            time.sleep(interval.total_seconds())

    threading.Thread(target=forever, name=name, daemon=True).start()
