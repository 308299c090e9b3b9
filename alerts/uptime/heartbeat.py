"""The web processes keep the heartbeat, because reports are lost while they are down, whatever workers do."""

from datetime import datetime, timedelta

from django.db.models import Case, F, Value, When
from django.utils import timezone

from alerts.repeating import keep_doing
from alerts.uptime.models import Uptime
from deliveries.sql import insert_rows, writing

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
