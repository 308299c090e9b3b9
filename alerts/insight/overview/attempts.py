"""Each channel's recent attempts to send, in one query."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count
from pydantic import BaseModel

from deliveries.models import LogEntry

DELIVERY_PERIOD = timedelta(hours=24)
_STATUSES = (LogEntry.Status.SENT, LogEntry.Status.RETRYING, LogEntry.Status.FAILED)


class Outcomes(NamedTuple):
    sent: int = 0
    retrying: int = 0
    failed: int = 0


class Attempts(BaseModel):
    at: datetime
    by_channel: dict[int, Outcomes]

    @property
    def total(self) -> int:
        return sum(map(sum, self.by_channel.values()))


def count_attempts(now: datetime) -> Attempts:
    rows = LogEntry.objects.filter(status__in=_STATUSES, at__gte=now - DELIVERY_PERIOD)
    counts = {
        (pk, status): n for status, pk, n in rows.values_list("status", "channel").annotate(Count("id"))
    }
    by_channel = {pk: Outcomes(*(counts.get((pk, one), 0) for one in _STATUSES)) for pk, _ in counts if pk}
    return Attempts(at=now, by_channel=by_channel)
