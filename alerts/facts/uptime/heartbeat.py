"""The web processes keep the heartbeat, because reports are lost while they are down, whatever workers do."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from alerts.common.repeating import keep_doing
from alerts.facts.uptime.models import Uptime
from deliveries.db.sql import insert_rows, writing

BEAT_INTERVAL = timedelta(seconds=5)
OUTAGE = timedelta(seconds=30)
OUTAGES_KEPT = 200


class Outage(NamedTuple):
    start: datetime
    end: datetime


def beat() -> None:
    with writing():
        now = timezone.now()
        if Uptime.objects.filter(until__range=(now - OUTAGE, now + OUTAGE)).update(until=now):
            return
        insert_rows(Uptime, ["id", "first_at", "until"], [(1, now, now)])
        uptime = Uptime.objects.select_for_update().get()
        past = _outages_of(uptime, now)[-OUTAGES_KEPT:]
        uptime.outages = [[moment.isoformat() for moment in outage] for outage in past]
        uptime.back_at, uptime.until = past[-1].end if past else None, now
        uptime.save()


def outages(now: datetime) -> list[Outage]:
    """Oldest first, with one that no heartbeat has ended yet."""
    uptime = Uptime.objects.first()
    return _outages_of(uptime, now) if uptime else []


def _outages_of(uptime: Uptime, now: datetime) -> list[Outage]:
    stored = (Outage._make(map(datetime.fromisoformat, times)) for times in uptime.outages)
    # One that ends in the future was a clock that jumped ahead.
    past = [outage for outage in stored if outage.end <= now + OUTAGE]
    return [*past, Outage(uptime.until, now)] if uptime.until < now - OUTAGE else past


def is_beating(now: datetime) -> bool:
    return Uptime.objects.filter(until__gt=now - 3 * BEAT_INTERVAL).exists()


def keep_beating() -> None:
    keep_doing("heartbeat", beat, BEAT_INTERVAL)
