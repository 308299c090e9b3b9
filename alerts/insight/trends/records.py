"""The rows that trends are counted from. They are read once, for any number of teams, periods and zones.

There may be millions, so the database sorts or sums them, and they come a page at a time.
"""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, time
from itertools import islice
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from django.db.models import Count, Exists, Expression, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, NullIf

from alerts.accounts.models import User
from alerts.facts.catalog.environments import in_environment
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Activity, Alert, Incident
from alerts.incidents.listing import asked_for, heads
from channels.message import Topic
from deliveries.db.epoch import Epoch
from deliveries.models import Envelope, LogEntry, LogLink

NIGHT_STARTS, NIGHT_ENDS = time(22), time(7)
ROWS_AT_ONCE = 10_000


class IncidentRecord(NamedTuple):
    at: float  # when it opened. Times and lengths are in seconds.
    asset_id: int
    severity: str
    is_acknowledged: bool
    is_recovered: bool


class WaitRecord(NamedTuple):
    """How long an incident took to be acknowledged, or to recover."""

    at: float
    asset_id: int
    seconds: float


class NightRecord(NamedTuple):
    """A person was sent an alert in their own night."""

    at: float
    asset_id: int
    user_id: int


class Repeats(NamedTuple):
    asset_id: int
    incidents: int
    answered: int  # of the incidents
    alerts: int


Record = TypeVar("Record", IncidentRecord, WaitRecord, NightRecord)


class Records:
    """`among` limits them to these assets. A cause and its followers are one incident."""

    def __init__(self, since: datetime, environment: str, among: Collection[int] | None) -> None:
        owned = Q() if among is None else Q(asset_id__among=among)
        self._since, self._of_assets = since, in_environment(environment, "asset_id") & owned

    def incidents(self) -> Iterator[list[IncidentRecord]]:
        rows = self._incidents().alias(recovery=_recovery())
        rows = rows.annotate(
            is_acknowledged=_is_acknowledged(), is_recovered=_by_itself() & Q(recovery__isnull=False)
        )
        return _pages(map(IncidentRecord._make, rows.values_list(*IncidentRecord._fields).iterator()))

    def to_acknowledge(self) -> Iterator[list[WaitRecord]]:
        """The shortest first. It is the first time that counts, since an incident that reopens forgets it."""
        answered = Coalesce(Subquery(_answers().order_by("id").values("at")[:1]), "acknowledged_at")
        seconds = Epoch(answered) - Epoch(Coalesce(_raised(), "opened_at"))
        rows = _waits(self._incidents().filter(_is_acknowledged()), seconds)
        return _pages(one if one.seconds >= 0 else one._replace(seconds=0) for one in rows)

    def to_recover(self) -> Iterator[list[WaitRecord]]:
        """The shortest first."""
        return _pages(_waits(self._incidents().filter(_by_itself()), _recovery() - Epoch("opened_at")))

    def nights(self) -> Iterator[list[NightRecord]]:
        """The oldest first."""
        users = {user.email: user for user in User.objects.only("email", "timezone")}
        news = Envelope.objects.filter(topic=Topic.RAISED, address__among=users)
        links = LogLink.objects.filter(
            self._of_assets,
            entry__status=LogEntry.Status.SENT,
            entry__at__gte=self._since,
            entry__message_id__in=news.values("uid"),
        )
        columns = "entry__at", "asset_id", "entry__recipient", "entry_id"
        return _pages(
            NightRecord(at.timestamp(), asset_id, user.pk)
            for at, asset_id, address, _ in links.order_by(*columns)
            .values_list(*columns)
            .distinct()
            .iterator()
            if (user := users.get(address)) and _is_night(at.astimezone(ZoneInfo(user.timezone)).time())
        )

    def repeats(self, start: datetime, end: datetime) -> list[Repeats]:
        """Of each asset that has alerted more than once."""
        is_answered = Q(acknowledged_at__isnull=False) | Q(covered_at__isnull=False)
        alerts = _alerts(start, end).filter(self._of_assets, asset__retired_at=None)
        rows = alerts.values("asset_id").annotate(
            incidents=Count("incident", distinct=True),
            answered=Count("incident", distinct=True, filter=is_answered),
            alerts=Count("*"),
        )
        return list(map(Repeats._make, rows.filter(alerts__gt=1).values_list(*Repeats._fields)))

    def _incidents(self) -> QuerySet[Incident]:
        incidents = heads(Incident.objects.filter(self._of_assets, asked_for()))
        return incidents.filter(opened_at__gte=self._since).annotate(at=Epoch("opened_at")).order_by()


def last_alerts(asset_ids: Collection[int], start: datetime, end: datetime) -> dict[int, tuple[int, str]]:
    """The id and the kind of each asset's."""
    latest = _alerts(start, end).filter(asset=OuterRef("pk")).order_by("-occurred_at", "-id")
    ids = Asset.objects.filter(id__among=asset_ids).values(last=Subquery(latest.values("id")[:1]))
    rows = Alert.objects.filter(id__in=ids).values_list("asset", "id", "kind", named=True)
    return {row.asset: (row.id, row.kind) for row in rows}


def _pages(records: Iterator[Record]) -> Iterator[list[Record]]:
    while page := list(islice(records, ROWS_AT_ONCE)):
        yield page


def _waits(incidents: QuerySet[Incident], seconds: Expression) -> Iterator[WaitRecord]:
    rows: Iterable[tuple[float, int, float]] = (
        incidents.annotate(seconds=seconds).order_by("seconds").values_list(*WaitRecord._fields).iterator()
    )
    return (one for one in map(WaitRecord._make, rows) if one.seconds is not None)


def _alerts(start: datetime, end: datetime) -> QuerySet[Alert]:
    return Alert.objects.filter(
        occurred_at__gte=start, occurred_at__lt=end, incident__isnull=False
    ).order_by()


def _answers() -> QuerySet[Activity]:
    return Activity.objects.filter(incident=OuterRef("pk"), action=Activity.Action.ACKNOWLEDGED)


def _is_acknowledged() -> Q:
    return Q(acknowledged_at__isnull=False) | Q(Exists(_answers()))


def _raised() -> Subquery:
    return Subquery(Alert.objects.filter(incident=OuterRef("pk")).order_by("id").values("raised_at")[:1])


def _by_itself() -> Q:
    return Q(resolved_at__isnull=False, resolved_by="")


def _recovery() -> NullIf:
    """One that was over when it was raised, and does not say since when, tells nothing of the time."""
    return NullIf(Epoch("recovered_at"), Epoch(_raised()))


def _is_night(clock: time) -> bool:
    return clock >= NIGHT_STARTS or clock < NIGHT_ENDS
