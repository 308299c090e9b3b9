"""Counts and times over a recent period, each in a fixed number of queries."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, FloatField, Func, Q, QuerySet

from alerts.catalog.models import WORKFLOW_TYPES, Asset
from alerts.inbox.models import INFORMATIONAL_KINDS, Alert, Kind
from alerts.overview.unheard import Fault, channel_fault
from channels.models import Channel
from deliveries.models import LogEntry

ALERT_PERIOD = timedelta(days=7)
DELIVERY_PERIOD = timedelta(hours=24)
_NOISIEST = 10
_ATTEMPTS = (LogEntry.Status.SENT, LogEntry.Status.RETRYING, LogEntry.Status.FAILED)


class Noisy(NamedTuple):
    asset: Asset
    kind: str
    alerts: int
    acknowledged: int
    is_workflow: bool


class Delivery(NamedTuple):
    channel: Channel
    fault: Fault | None
    sent: int
    retrying: int
    failed: int


def recent_alerts(now: datetime) -> QuerySet[Alert]:
    return Alert.objects.filter(occurred_at__gte=now - ALERT_PERIOD).exclude(kind__in=INFORMATIONAL_KINDS)


def noisiest(alerts: QuerySet[Alert]) -> list[Noisy]:
    groups = alerts.values_list("asset", "kind").annotate(total=Count("id"), seen=Count("acknowledged_at"))
    rows = list(groups.filter(total__gt=1).order_by("-total", "asset", "kind")[:_NOISIEST])
    assets = Asset.objects.in_bulk([row[0] for row in rows])
    return [
        Noisy(assets[pk], Kind(kind).label.capitalize(), total, seen, assets[pk].type in WORKFLOW_TYPES)
        for pk, kind, total, seen in rows
    ]


def response_times(alerts: QuerySet[Alert]) -> dict[str, Any]:
    """Medians, so that one alert forgotten over a weekend does not hide the usual."""
    counts = alerts.aggregate(
        total=Count("id"),
        open=Count("id", filter=Q(state=Alert.State.OPEN)),
        acknowledged=Count("acknowledged_at"),
        recovered=Count("resolved_at"),
    )
    return counts | {
        "to_acknowledge": _median(alerts, "acknowledged_at", counts["acknowledged"]),
        "to_recover": _median(alerts, "resolved_at", counts["recovered"]),
    }


class _Instant(Func):
    """A time to subtract in order to sort. On SQLite, Django would call Python for each row."""

    template = "%(expressions)s"
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="julianday(%(expressions)s)", **extra)


def _median(alerts: QuerySet[Alert], end: str, count: int) -> timedelta | None:
    if not count:
        return None
    ended = alerts.filter(**{f"{end}__isnull": False}).order_by(_Instant(end) - _Instant("raised_at"))
    middle = ended.values_list("raised_at", end)[(count - 1) // 2 : count // 2 + 1]
    spans = [last - first for first, last in middle]
    return sum(spans, timedelta()) / len(spans) if spans else None


def delivery_health(now: datetime) -> list[Delivery]:
    """The channels in trouble come first."""
    attempts = LogEntry.objects.filter(status__in=_ATTEMPTS, at__gte=now - DELIVERY_PERIOD)
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for status, channel_id, count in attempts.values_list("status", "channel").annotate(Count("id")):
        counts[channel_id][status] = count
    rows = [
        Delivery(channel, channel_fault(channel, now), *(counts[channel.pk][status] for status in _ATTEMPTS))
        for channel in Channel.with_built_in.select_related("health").order_by("name")
    ]
    return sorted(rows, key=lambda row: (not row.channel.active, not row.fault, -row.failed - row.retrying))
