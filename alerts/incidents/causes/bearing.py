"""Which stored alerts could have a part in a grouping."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Step
from alerts.incidents.alerts.models import INFORMATIONAL_KINDS, Alert, Kind
from alerts.incidents.causes.symptoms import LINEAGE_WINDOW, SAME_ERROR_WINDOW
from deliveries.db.compiled import compiled

LOOK_BACK = 1_000  # alerts
_UNGROUPED = sorted({*INFORMATIONAL_KINDS, Kind.CHANNEL_FAILING, Kind.TOKEN_EXPIRY})
_LATEST = 5  # of each problem's older alerts: enough for the attempts of its last run
_Edge = Asset.upstream.through


class Bearing(NamedTuple):
    """An alert that may have a part in a grouping."""

    id: int
    asset: int
    kind: str
    link: int | None


def in_lineage() -> Q:
    return Q(
        Exists(_Edge.objects.filter(to_asset=OuterRef("asset")))
        | Exists(_Edge.objects.filter(from_asset=OuterRef("asset")))
        | Exists(Step.objects.filter(run=OuterRef("run")))
    )


def looking_back(moment: datetime, wanted: datetime) -> datetime:
    """As far back as wanted, or less in a storm, where every message would reread all of it."""
    return next(iter(_time_of_earlier(moment, wanted, skip=LOOK_BACK)), wanted)


@compiled
def _time_of_earlier(moment: datetime, since: datetime, *, skip: int) -> QuerySet[Any, Any]:
    earlier = Alert.objects.filter(occurred_at__lt=moment, occurred_at__gte=since).order_by("-occurred_at")
    return earlier.values_list("occurred_at", flat=True)[skip : skip + 1]


def alerts_bearing_on(since: datetime) -> dict[int, Bearing]:
    """The alerts from that time on, and the earlier ones that could explain them."""
    horizon = looking_back(since, since - SAME_ERROR_WINDOW)
    rows = [*_from_then_on(horizon), *_latest_in_lineage(since - LINEAGE_WINDOW, horizon)]
    return {alert.id: alert for alert in map(Bearing._make, rows)}


@compiled
def _from_then_on(since: datetime) -> QuerySet[Any, Any]:
    alerts = Alert.objects.exclude(kind__in=_UNGROUPED)
    return alerts.filter(occurred_at__gte=since).values_list(*Bearing._fields)


@compiled
def _latest_in_lineage(since: datetime, until: datetime) -> QuerySet[Any, Any]:
    alerts = Alert.objects.exclude(kind__in=_UNGROUPED)
    older = alerts.filter(in_lineage(), occurred_at__gte=since, occurred_at__lt=until)
    place = Window(RowNumber(), partition_by=["asset", "kind"], order_by=["-occurred_at", "-id"])
    return older.annotate(place=place).filter(place__lte=_LATEST).values_list(*Bearing._fields)
