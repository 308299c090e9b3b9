"""Counts and times over a recent period, in a fixed number of queries."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, F, FloatField, Func, Q, QuerySet
from django.db.models.functions import Coalesce
from pydantic import BaseModel

from alerts.incidents.alerts.models import INFORMATIONAL_KINDS, Alert, State
from deliveries.models import LogEntry

ALERT_PERIOD = timedelta(days=7)
DELIVERY_PERIOD = timedelta(hours=24)
_NOISIEST = 10
_ATTEMPTS = (LogEntry.Status.SENT, LogEntry.Status.RETRYING, LogEntry.Status.FAILED)


class Repeats(NamedTuple):
    asset_id: int
    kind: str
    alerts: int
    acknowledged: int


class Attempts(NamedTuple):
    sent: int = 0
    retrying: int = 0
    failed: int = 0


class Figures(BaseModel):
    at: datetime
    total: int
    open: int
    acknowledged: int
    recovered: int
    # Medians, so that one alert forgotten over a weekend does not hide the usual.
    to_acknowledge: timedelta | None
    to_recover: timedelta | None
    noisiest: list[Repeats]
    attempts: dict[int, Attempts]  # by channel

    @property
    def rows_read(self) -> int:
        return self.total + sum(map(sum, self.attempts.values()))


def count_figures(now: datetime) -> Figures:
    alerts = Alert.objects.filter(occurred_at__gte=now - ALERT_PERIOD).exclude(kind__in=INFORMATIONAL_KINDS)
    counts = alerts.aggregate(
        total=Count("id"),
        open=Count("id", filter=Q(state=State.OPEN)),
        acknowledged=Count("acknowledged_at"),
        recovered=Count("resolved_at"),
    )
    groups = alerts.values_list("asset", "kind").annotate(total=Count("id"), seen=Count("acknowledged_at"))
    # One that was over when it was raised, and does not say since when, tells nothing of the time.
    timed_recoveries = alerts.filter(Q(recovered_at__isnull=False) | Q(resolved_at__gt=F("raised_at")))
    return Figures(
        at=now,
        **counts,
        to_acknowledge=_median(
            alerts.filter(acknowledged_at__isnull=False), F("raised_at"), F("acknowledged_at")
        ),
        to_recover=_median(timed_recoveries, F("occurred_at"), Coalesce("recovered_at", "resolved_at")),
        noisiest=list(groups.filter(total__gt=1).order_by("-total", "asset", "kind")[:_NOISIEST]),
        attempts=_attempts(now),
    )


def _attempts(now: datetime) -> dict[int, Attempts]:
    rows = LogEntry.objects.filter(status__in=_ATTEMPTS, at__gte=now - DELIVERY_PERIOD)
    counts = {
        (pk, status): n for status, pk, n in rows.values_list("status", "channel").annotate(Count("id"))
    }
    return {pk: Attempts(*(counts.get((pk, status), 0) for status in _ATTEMPTS)) for pk, _ in counts if pk}


class _Instant(Func):
    """A time to subtract in order to sort. On SQLite, Django would call Python for each row."""

    template = "%(expressions)s"
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="julianday(%(expressions)s)", **extra)


def _median(alerts: QuerySet[Alert], start: F, end: F | Func) -> timedelta | None:
    if not (count := alerts.count()):
        return None
    middle = alerts.order_by(_Instant(end) - _Instant(start)).values_list(start, end)[
        (count - 1) // 2 : count // 2 + 1
    ]
    spans = [last - first for first, last in middle]
    return sum(spans, timedelta()) / len(spans) if spans else None
