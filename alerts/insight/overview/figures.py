"""Counts and times over a recent period, in a fixed number of queries."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, F, FloatField, Func, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from pydantic import BaseModel

from alerts.common.environments import PRODUCTION
from alerts.facts.catalog.environments import in_environment
from alerts.incidents.alerts.models import Activity, Alert, Incident, State
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.listing import asked_for, heads
from deliveries.models import LogEntry

ALERT_PERIOD = timedelta(days=7)
DELIVERY_PERIOD = timedelta(hours=24)
_NOISIEST = 10
_ATTEMPTS = (LogEntry.Status.SENT, LogEntry.Status.RETRYING, LogEntry.Status.FAILED)


class Repeats(NamedTuple):
    asset_id: int
    kind: str
    incidents: int
    alerts: int
    acknowledged: int  # of the incidents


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
    alerts: int
    # Medians, so that one incident forgotten over a weekend does not hide the usual.
    to_acknowledge: timedelta | None
    to_recover: timedelta | None
    noisiest: list[Repeats]
    attempts: dict[int, Attempts]  # by channel

    @property
    def rows_read(self) -> int:
        return self.alerts + sum(map(sum, self.attempts.values()))


def count_figures(now: datetime, environment: str = PRODUCTION) -> Figures:
    """Of the incidents that had an alert in the period. A cause and its followers count as one."""
    regroup()
    alerts = Alert.objects.filter(
        in_environment(environment), occurred_at__gte=now - ALERT_PERIOD, incident__isnull=False
    )
    recent = Q(id__in=alerts.values("incident"))
    own_alerts = Alert.objects.filter(incident=OuterRef("pk")).order_by("id")
    answers = Activity.objects.filter(incident=OuterRef("pk"), action=Activity.Action.ACKNOWLEDGED)
    incidents = heads(Incident.objects.filter(asked_for())).filter(recent)
    incidents = incidents.annotate(
        raised_at=Subquery(own_alerts.values("raised_at")[:1]),
        # The first time, since an incident that reopens forgets it.
        answered_at=Coalesce(Subquery(answers.order_by("id").values("at")[:1]), "acknowledged_at"),
    )
    answered, recovered = Q(answered_at__isnull=False), Q(resolved_at__isnull=False, resolved_by="")
    counts = incidents.aggregate(
        total=Count("id"), acknowledged=Count("id", filter=answered), recovered=Count("id", filter=recovered)
    )
    # One that was over when it was raised, and does not say since when, tells nothing of the time.
    timed_recoveries = incidents.filter(recovered, ~Q(recovered_at=F("raised_at")))
    seen = Q(acknowledged_at__isnull=False) | Q(covered_at__isnull=False)
    groups = alerts.values_list("asset", "kind").annotate(
        incidents=Count("incident", distinct=True),
        total=Count("id"),
        seen=Count("incident", distinct=True, filter=seen),
    )
    noisiest = groups.filter(total__gt=1, asset__retired_at=None).order_by(
        "-incidents", "-total", "asset", "kind"
    )
    return Figures(
        at=now,
        **counts,
        open=heads(Incident.objects.filter(asked_for(), state=State.OPEN)).filter(recent).count(),
        alerts=alerts.count(),
        to_acknowledge=_median(incidents.filter(answered), F("raised_at"), F("answered_at")),
        to_recover=_median(timed_recoveries, F("opened_at"), F("recovered_at")),
        noisiest=list(noisiest[:_NOISIEST]),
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


def _median(incidents: QuerySet[Any], start: F, end: F) -> timedelta | None:
    if not (count := incidents.count()):
        return None
    middle = incidents.order_by(_Instant(end) - _Instant(start)).values_list(start, end)[
        (count - 1) // 2 : count // 2 + 1
    ]
    spans = [last - first for first, last in middle]
    return sum(spans, timedelta()) / len(spans) if spans else None
